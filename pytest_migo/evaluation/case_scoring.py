"""A case and its `Transcription` become a scored `CaseResult`."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

from pytest_migo.alignment.scorer import Scorer
from pytest_migo.audio.degrade import hash_degradation
from pytest_migo.core.case import Case
from pytest_migo.core.errors import CaseError, UnavailableError, UsageError
from pytest_migo.core.languages import get_primary_language
from pytest_migo.core.transcript import Transcript
from pytest_migo.detectors.finding_detector import FindingDetector
from pytest_migo.evaluation.parallel import map_in_processes
from pytest_migo.evaluation.providers import SavedTranscription, TranscriptProvider
from pytest_migo.metrics.case_result import AudioInfo, CaseResult, ReferenceChange, ReferencePoint
from pytest_migo.metrics.measurements import Measurement, safe_divide
from pytest_migo.metrics.registry import METRICS
from pytest_migo.plan.plan import Rules
from pytest_migo.results.store import RunKey
from pytest_migo.support.gc_control import disable_gc
from pytest_migo.support.redaction import redact_paths
from pytest_migo.support.urls import get_public_url
from pytest_migo.transcription.transcript import Transcription

# Unrelated texts still share function words, so their edit rate is near 0.9 rather than 1.
_MAX_RELATED_EDIT_RATE = 0.75


def create_unscored_result(case: Case, index: int) -> CaseResult:
    """Unless the case is skipped, its status is `error` until it is scored."""
    path = str(case.audio) if case.audio else None
    return CaseResult(
        id=case.id,
        category=case.category,
        condition=case.condition,
        index=index,
        speaker=case.speaker,
        language=case.language,
        metadata=case.metadata,
        audio=AudioInfo(
            # A path that the manifest gives in full contains no variable to redact.
            path=redact_paths(path) if path and path != case.audio_name else path,
            name=case.audio_name,
            url=get_public_url(case.remote) if case.remote else None,
            offset=case.offset,
            duration=case.duration,
            channel=case.channel,
            degradation_digest=hash_degradation(case.degradation) if case.degradation else None,
        ),
        reference=case.reference,
        has_alternatives=case.alternatives,
        xfail=case.xfail,
        status="skipped" if case.skip else "error",
        problem=case.skip,
    )


def create_failed_result(case: CaseResult, error: Exception) -> CaseResult:
    is_unavailable = isinstance(error, UnavailableError)
    return replace(case, status="unavailable" if is_unavailable else "error", problem=str(error))


class CaseScorer:
    """Scores cases under the rules of one plan. Its results depend only on the arguments."""

    def __init__(
        self,
        rules: Rules,
        plan_languages: Iterable[str | None] = (),
        plan_directory: Path = Path(),
    ) -> None:
        """`plan_languages` are those of all of the plan's cases, regardless of any selection."""
        self._rules = rules
        self._plan_languages = frozenset(plan_languages)
        self.has_custom_normalizer = ":" in rules.normalizer
        if self.has_custom_normalizer:
            _add_import_path(re.split("[.:]", rules.normalizer)[0], plan_directory)
        self._metrics = [metric for metric in METRICS.values() if metric.is_enabled(rules)]
        self.reset_caches()

    def reset_caches(self) -> None:
        rules = self._rules
        self.text_scorer = Scorer(
            rules.normalizer, spellings=rules.spellings, keep_hesitations=rules.keep_hesitations
        )
        self._detector = FindingDetector(rules, self.text_scorer, self._plan_languages)

    def __reduce__(self) -> tuple[type["CaseScorer"], tuple[object, ...]]:
        return CaseScorer, (self._rules, self._plan_languages)

    def score_case(self, case: CaseResult, transcription: Transcription) -> CaseResult:
        """The scored form of the unscored `case`, or its failed form if it cannot be scored."""
        try:
            if isinstance(transcription, SavedTranscription):
                return self._rescore_case(case, transcription)
            audio = case.audio
            sha256, seconds = transcription.audio_sha256, transcription.audio_seconds
            if (audio.sha256, audio.decoded_seconds) != (sha256, seconds):
                audio = replace(audio, sha256=sha256, decoded_seconds=seconds)
            return self._score_transcription(case, transcription, audio)
        except CaseError as error:
            return create_failed_result(case, error)

    def _score_transcription(
        self, case: CaseResult, transcription: Transcription, audio: AudioInfo
    ) -> CaseResult:
        hypothesis = transcription.transcript
        language = case.language or hypothesis.language
        alignment = self.text_scorer.align_texts(
            reference=case.reference_text,
            hypothesis=hypothesis.text,
            language=language,
            alternatives=case.has_alternatives,
        )
        findings, keywords = self._detector.analyze_case(
            reference=case.reference_text,
            transcript=hypothesis,
            alignment=alignment,
            language=language,
        )
        measurements: dict[str, Measurement] = {}  # filled below, to copy the result only once
        result = replace(
            case,
            status="scored",
            problem=None,
            audio=audio,
            hypothesis=hypothesis,
            inference_seconds=transcription.inference_seconds,
            is_fresh=transcription.fresh,
            counts=alignment.counts,
            normalized_reference=" ".join(alignment.reference_words),
            edits=alignment.edits,
            findings=findings,
            is_taboo_checked=self._detector.can_detect_taboo(language, case.reference_text),
            keywords=keywords,
            metrics=measurements,
        )
        measurements |= {
            metric.name: measurement
            for metric in self._metrics
            if (measurement := metric.measure_case(result, alignment)) is not None
        }
        return result

    def _rescore_case(self, case: CaseResult, transcription: SavedTranscription) -> CaseResult:
        """Score against the current reference. The result keeps the saved audio's identity."""
        saved = transcription.saved_result
        if case.reference is None:
            raise CaseError("it has no reference")
        if _has_language_changed(saved, case):
            raise CaseError(
                f"it was transcribed as '{saved.language}', and is now '{case.language}'"
            )
        audio = replace(saved.audio, path=case.audio.path)
        return replace(
            self._score_transcription(case, transcription, audio),
            reference_points=tuple(
                self._rescore_point(point, case) for point in saved.reference_points
            ),
            reference_change=self._measure_reference_change(saved, case),
        )

    def _rescore_point(self, point: ReferencePoint, case: CaseResult) -> ReferencePoint:
        transcript = Transcript(point.hypothesis, language=point.detected_language)
        result = self._score_transcription(case, Transcription(transcript=transcript), case.audio)
        return replace(point, metrics=result.metrics)

    def _measure_reference_change(
        self, saved: CaseResult, current: CaseResult
    ) -> ReferenceChange | None:
        if saved.reference is None or saved.reference_text == current.reference_text:
            return saved.reference_change

        def count_edits(case: CaseResult, text: str) -> tuple[int, int]:
            """The edit distance from `case.reference` to `text`, and the longer one's length."""
            counts = self.text_scorer.align_texts(
                reference=case.reference_text,
                hypothesis=text,
                language=current.language or saved.detected_language,
                alternatives=case.has_alternatives,
            ).counts
            return counts.errors, counts.words + max(counts.insertions - counts.deletions, 0)

        edit_count, word_count = count_edits(current, saved.reference_text)
        if not edit_count:
            return saved.reference_change
        saved_rate, current_rate = (
            safe_divide(*count_edits(case, saved.hypothesis_text)) or 0 for case in (saved, current)
        )
        return ReferenceChange(
            edit_count=edit_count,
            word_count=word_count,
            matches_hypothesis=current_rate < min(saved_rate, _MAX_RELATED_EDIT_RATE),
        )


class RunCase(NamedTuple):
    run: RunKey
    case: CaseResult


def score_cases(
    unscored_cases: Iterable[RunCase],
    providers: Mapping[RunKey, TranscriptProvider],
    scorers: Mapping[str, CaseScorer],
) -> list[RunCase]:
    """Score cases in bulk, in several processes if they are large. `scorers` are by plan name."""
    results = []
    # The runs of one case form one batch, so that its reference is normalized once.
    batches = defaultdict(list)
    with disable_gc():
        for run, case in unscored_cases:
            try:
                if case.status == "skipped":
                    results.append(RunCase(run, case))
                else:
                    transcription = providers[run].get_transcription(case.key)
                    batches[run.plan, case.key].append((run, case, transcription))
            except CaseError as error:
                results.append(RunCase(run, create_failed_result(case, error)))
        for batch_results in map_in_processes(
            partial(_score_batch, scorers),
            list(batches.values()),
            [sum(len(case.reference_text) for _, case, _ in batch) for batch in batches.values()],
            # A custom normalizer may depend on the state of this process.
            max_processes=1 if any(s.has_custom_normalizer for s in scorers.values()) else None,
        ):
            results += batch_results
        # Every later garbage collection would traverse the tokens of the cached references.
        for scorer in scorers.values():
            scorer.reset_caches()
    return results


def _score_batch(
    scorers: Mapping[str, CaseScorer], batch: Sequence[tuple[RunKey, CaseResult, Transcription]]
) -> list[RunCase]:
    return [
        RunCase(run, scorers[run.plan].score_case(case, transcription))
        for run, case, transcription in batch
    ]


def _add_import_path(module: str, plan_directory: Path) -> None:
    """A custom normalizer may be in the plan's directory or the working directory."""
    directories = [str(plan_directory.absolute()), str(Path.cwd())]
    if spec := PathFinder.find_spec(module, directories):
        imported_path = getattr(sys.modules.get(module), "__file__", spec.origin)
        if spec.origin and imported_path != spec.origin:
            raise UsageError(
                f"the normalizer's module {spec.origin} has the name of the imported module "
                f"{imported_path}. Rename it."
            )
        sys.path[:0] = directories


def _has_language_changed(saved: CaseResult, current: CaseResult) -> bool:
    """A baseline that was transcribed in the wrong language would make any candidate pass."""
    if saved.language == current.language or saved.audio.decoded_seconds is None:
        return False
    if not (saved.language and current.language):
        return False
    saved_languages = (saved.detected_language or saved.language, saved.language)
    return get_primary_language(current.language) not in map(get_primary_language, saved_languages)
