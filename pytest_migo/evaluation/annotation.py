"""Adds the diagnostics that need all results of a run: bad references and likely causes."""

import heapq
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pytest_migo import __version__
from pytest_migo.core.errors import CaseError, MigoError
from pytest_migo.diagnostics.causes import measure_likely_causes
from pytest_migo.diagnostics.reference_audit.suspects import find_suspect_references
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.plan.plan import Plan
from pytest_migo.results.store import ResultStore
from pytest_migo.support.filesystem import write_atomically
from pytest_migo.support.hashing import hash_value
from pytest_migo.support.variables import resolve_stored_path
from pytest_migo.transcription.transcript import TranscriptionJob

MIN_ANALYZED_WER = 0.25
MAX_ANALYZED_CASES = 10
MAX_ANALYZED_SECONDS = 120.0


def mark_bad_references(store: ResultStore) -> None:
    for plan in dict.fromkeys(run.plan for run in store.runs):
        # Candidates first, since the first of two equally reliable models is quoted.
        keys = sorted(store.runs, key=lambda run: run.role != "candidate")
        runs = [store.runs[run] for run in keys if run.plan == plan]
        for key, finding in find_suspect_references([run.list_cases() for run in runs]).items():
            for run in runs:
                if case := run.get_case(key):
                    others = [other for other in case.findings if other.kind != finding.kind]
                    run.add_case(replace(case, findings=(*others, finding)))


def add_likely_causes(store: ResultStore, plans: Mapping[str, Plan], cache_directory: Path) -> None:
    """Analyze the worst cases of each candidate."""
    for run, results in store.runs.items():
        if run.role != "candidate":
            continue
        plan = plans[run.plan]
        settings = __version__, sorted(plan.causes.vocabulary or ()), plan.causes.language_model
        directory = cache_directory / "causes" / hash_value(settings)[:32]
        cases = [
            case for case in results.list_cases() if (case.counts.wer or 0) >= MIN_ANALYZED_WER
        ]
        for case in heapq.nlargest(MAX_ANALYZED_CASES, cases, key=lambda case: case.counts.errors):
            results.add_case(replace(case, causes=_get_cached_causes(case, plan, directory)))


def _get_cached_causes(case: CaseResult, plan: Plan, directory: Path) -> dict[str, float]:
    """Decoding the audio again would take a third of the time of a run without inference."""
    audio = case.audio
    if not audio.sha256:
        return _measure_causes(case, plan)
    inputs = (
        *(audio.sha256, audio.offset, audio.duration, audio.channel, audio.degradation_digest),
        *(audio.decoded_seconds, case.reference_text, case.normalized_reference),
    )
    path = directory / hash_value(inputs)[:32]
    with suppress(OSError, ValueError, TypeError, AttributeError):  # missing or corrupt
        return {name: float(value) for name, value in json.loads(path.read_bytes()).items()}
    causes = _measure_causes(case, plan)
    with suppress(MigoError):  # an unwritable cache affects only speed
        write_atomically(path, json.dumps(causes))
    return causes


def _measure_causes(case: CaseResult, plan: Plan) -> dict[str, float]:
    audio, samples = case.audio, None
    if audio.path and audio.sha256:
        from pytest_migo.transcription.samples import load_samples

        is_too_long = (audio.decoded_seconds or 0) > MAX_ANALYZED_SECONDS
        request = TranscriptionJob(
            audio=resolve_stored_path(audio.path),
            language=case.language,
            offset=audio.offset,
            duration=MAX_ANALYZED_SECONDS if is_too_long else audio.duration,
            channel=audio.channel,
            degradation=plan.conditions.get(case.condition or ""),
        )
        with suppress(CaseError):  # saved output is scored even if its audio is unreadable
            samples = load_samples(request)
    return measure_likely_causes(case, samples, plan.causes)
