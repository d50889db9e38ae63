"""`migo score`: scores saved output against references, without a plan file."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pytest_migo.core.case import DEFAULT_CATEGORY, Case
from pytest_migo.core.errors import CaseError, UsageError
from pytest_migo.core.transcript import Transcript
from pytest_migo.evaluation.case_scoring import (
    CaseScorer,
    RunCase,
    create_unscored_result,
    score_cases,
)
from pytest_migo.evaluation.execution_plan import ExecutionPlan
from pytest_migo.evaluation.gating import GateEvaluator
from pytest_migo.evaluation.providers import TranscriptFileProvider
from pytest_migo.evaluation.results_builder import build_results
from pytest_migo.metrics.case_result import CaseKey
from pytest_migo.plan.plan import Rules
from pytest_migo.readers.formats import whisper
from pytest_migo.readers.manifest import is_single_transcript, read_manifest
from pytest_migo.readers.references import is_hypothesis_file, read_hypothesis, read_reference
from pytest_migo.readers.saved_output import SavedOutput, read_saved_output
from pytest_migo.readers.text_files import check_encoding
from pytest_migo.readers.validation import (
    check_columns,
    check_unique_ids,
    check_utf8_name,
    parse_language,
)
from pytest_migo.results.schema import PlanRecord, Provenance, Results
from pytest_migo.results.store import ResultStore, RunKey
from pytest_migo.support.gc_control import disable_gc
from pytest_migo.transcription.transcript import Transcription

_Matches = dict[CaseKey, Transcription | CaseError]


@disable_gc()
def score_files(
    *,
    references: Path,
    transcripts: Path,
    rules: Rules,
    language: str,
    alternatives: bool,
    columns: Mapping[str, str],
    encoding: str,
    references_format: str | None = None,
    transcripts_format: str | None = None,
) -> Results:
    language = parse_language(language, "--language")
    for path in (references, transcripts):
        check_utf8_name(str(path))
    scorer = CaseScorer(rules)
    check_encoding(encoding, "--encoding")
    is_whisper_output = transcripts_format == whisper.READER.name or (
        transcripts_format is None and whisper.is_output_file(transcripts)
    )
    if (
        references_format is None
        and (is_whisper_output or (transcripts_format is None and is_hypothesis_file(transcripts)))
        and is_single_transcript(references, columns=columns, encoding=encoding)
    ):
        cases, matches = _read_text_pair(references, transcripts, encoding, is_whisper_output)
    else:
        # Read first: if it is a damaged transcript of one recording, `references` is no manifest.
        saved_output = read_saved_output(transcripts, format=transcripts_format)
        rows = read_manifest(
            references, columns=columns, encoding=encoding, format=references_format
        )
        cases, matches = _match_manifest(rows, saved_output)
    check_columns(rules.group_by, cases, "--by")
    sizes = Counter(case.group for case in cases)
    record = PlanRecord(
        name=references.stem,
        sizes=dict(sizes),
        rules=replace(rules, thresholds={group: {} for group in sizes}),
    )
    run = RunKey(record.name, "candidate", transcripts.stem)
    execution_plan = ExecutionPlan({record.name: record}, (run,))

    unscored_cases = []
    for index, case in enumerate(cases):
        code = parse_language(case.language or language, case.origin)
        case = replace(case, language=code, alternatives=case.alternatives or alternatives)
        unscored_cases.append(RunCase(run, create_unscored_result(case, index)))
    store, provider = ResultStore([run]), TranscriptFileProvider(lambda: matches)
    for _, result in score_cases(unscored_cases, {run: provider}, {record.name: scorer}):
        store.add_case(run, result)
    evaluator = GateEvaluator(execution_plan, store)
    return build_results(evaluator, evaluator.evaluate_gates(execution_plan.gates), Provenance())


def _match_manifest(rows: list[Case], saved_output: SavedOutput) -> tuple[list[Case], _Matches]:
    cases = [replace(case, category=case.category or DEFAULT_CATEGORY) for case in rows]
    check_unique_ids(cases)
    for case in cases:
        if case.reference_text is None:
            raise UsageError(f"{case.origin}: this row has no reference text to score against.")
    matches = saved_output.match_cases(cases)
    return cases, {
        key: match
        if isinstance(match, CaseError)
        else Transcription(transcript=Transcript(match.text))
        for key, match in matches.items()
    }


def _read_text_pair(
    references: Path, transcripts: Path, encoding: str, is_whisper_output: bool
) -> tuple[list[Case], _Matches]:
    case = Case(
        id=references.stem,
        origin=str(references),
        category=DEFAULT_CATEGORY,
        reference=read_reference(references, encoding=encoding),
    )
    text = (whisper.read_transcript if is_whisper_output else read_hypothesis)(transcripts).text
    is_copy = text.strip() and text.split() == (case.reference_text or "").split()
    # Whisper's formats are never references, so they can hold the output of a perfect model.
    if not is_whisper_output and (is_copy or references.samefile(transcripts)):
        error = CaseError(
            f"{transcripts} is the reference {references} or a copy of it. If it is model output, "
            'save it as JSON: {"text": "..."}.'
        )
        return [case], {case.key: error}
    return [case], {case.key: Transcription(transcript=Transcript(text))}
