"""`migo audit`: checks references against hypotheses, and transcripts that have no references."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import combinations
from pathlib import Path
from typing import Literal

from pytest_migo.core.errors import UsageError
from pytest_migo.detectors.taboo import TabooScanner
from pytest_migo.diagnostics.agreement import compute_mutual_agreement
from pytest_migo.diagnostics.reference_audit.suspects import find_suspect_references
from pytest_migo.evaluation.standalone import run_plans
from pytest_migo.plan.loader import load_plan
from pytest_migo.plan.plan import Lexicon
from pytest_migo.readers.saved_output import read_saved_output
from pytest_migo.readers.text_files import read_text
from pytest_migo.readers.word_lists import read_word_list
from pytest_migo.reports.formatting import format_count, format_percent, sanitize_line
from pytest_migo.results.conversion import convert_to_case_result
from pytest_migo.results.files import MAX_RESULTS_MEGABYTES, read_results
from pytest_migo.results.schema import Results, RunRecord

_LEVELS: dict[str, Literal["severe", "children"]] = {"severe": "severe", "children": "children"}


class _FileKind(StrEnum):
    PLAN = "a plan"
    RESULTS = "results"
    TRANSCRIPTS = "transcripts"


@dataclass(frozen=True, slots=True, kw_only=True)
class SuspectReference:
    plan: str
    category: str
    id: str
    evidence: str


@dataclass(frozen=True, slots=True, kw_only=True)
class TabooWord:
    file: str
    id: str
    text: str
    context: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Agreement:
    first: str
    second: str
    recordings: int
    agreement: float | None


@dataclass(frozen=True, slots=True)
class AuditReport:
    """Its fields are the keys of `migo audit --json`."""

    suspects: list[SuspectReference] = field(default_factory=list)
    taboo: list[TabooWord] = field(default_factory=list)
    agreements: list[Agreement] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # the inputs that could not be audited

    def format_lines(self) -> list[str]:
        lines = [
            f"{case.plan}/{case.category}/{case.id}: {case.evidence}" for case in self.suspects
        ]
        lines += [
            f"{word.file}: {word.id}: '{word.text}' in: {word.context}" for word in self.taboo
        ]
        return [sanitize_line(line) for line in (*lines, *self.summary)]


def audit_files(
    paths: Sequence[Path],
    *,
    models: Sequence[str],
    lexicon: str | None,
    device: str,
    offline: bool,
    cache: Path,
) -> AuditReport:
    """`paths` are all plans, all results, or all saved transcripts."""
    kinds = {_detect_file_kind(path): path for path in paths}
    if len(kinds) > 1:
        contents = " and ".join(f"{path} contains {kind}" for kind, path in kinds.items())
        raise UsageError(f"{contents}. For a plan's saved output, use --model transcripts:FILE.")
    [kind] = kinds
    if models and kind is not _FileKind.PLAN:
        raise UsageError(f"--model requires a plan, but {paths[0]} contains {kind}.")
    if lexicon and kind is not _FileKind.TRANSCRIPTS:
        raise UsageError(f"--lexicon requires saved transcripts, but {paths[0]} contains {kind}.")
    if kind is _FileKind.TRANSCRIPTS:
        return audit_transcripts(paths, _load_lexicon(lexicon or "severe"))
    if kind is _FileKind.RESULTS:
        return audit_references([read_results(path) for path in paths])
    plans = [load_plan(path) for path in paths]
    if not models and not all(plan.models for plan in plans):
        raise UsageError(
            "The audit requires a model, such as --model whisper-small. Two models detect more."
        )
    return audit_references([run_plans(plans, models, device=device, offline=offline, cache=cache)])


def audit_references(all_results: Sequence[Results]) -> AuditReport:
    """Runs on plans of the same name are audited together, even if they are in different files."""
    report = AuditReport()
    runs_by_plan: dict[str, list[RunRecord]] = defaultdict(list)
    for results in all_results:
        report.problems.extend(results.problems)
        for run in results.runs:
            runs_by_plan[run.plan].append(run)
    for plan, runs in runs_by_plan.items():
        _audit_plan(plan, runs, report)
    if report.suspects:
        report.summary.append(
            "Listen to each case. Correct its reference, or set `skip: REASON` on the case."
        )
    return report


def _audit_plan(plan: str, runs: Sequence[RunRecord], report: AuditReport) -> None:
    cases = [case for run in runs for case in run.cases if not case.condition]
    references = {(case.key, case.reference) for case in cases if case.status == "scored"}
    scored_keys = {key for key, _ in references}
    if len(references) > len(scored_keys):
        raise UsageError(
            f"The results of '{plan}' have different references. Audit each file separately."
        )
    findings = find_suspect_references(
        [list(map(convert_to_case_result, run.cases)) for run in runs]
    )
    suspects = [
        SuspectReference(plan=plan, category=key[0], id=key[1], evidence=finding.text)
        for key, finding in findings.items()
        if key in scored_keys
    ]
    report.suspects.extend(suspects)
    models = dict.fromkeys(run.model for run in runs)
    report.summary.append(
        f"{plan}: {len(suspects):,} of {format_count(len(scored_keys), 'reference')} suspect, "
        f"by {', '.join(models)}." + " A second model would find more." * (len(models) == 1)
    )
    failed_cases = {
        case.key: case for case in cases if case.status == "error" and case.key not in scored_keys
    }
    if first_case := next(iter(failed_cases.values()), None):
        report.problems.append(
            f"{plan}: {format_count(len(failed_cases), 'case')} not audited. "
            f"{first_case.id}: {first_case.problem}"
        )
    elif not scored_keys:
        report.problems.append(f"{plan}: no case was scored, so none was audited.")


def audit_transcripts(paths: Sequence[Path], lexicon: Lexicon) -> AuditReport:
    report, scanner = AuditReport(), TabooScanner(lexicon)
    systems: list[tuple[str, dict[str, list[str]]]] = []
    for path in paths:
        texts, previous_count = defaultdict(list), len(report.taboo)
        for case_id, text in read_saved_output(path).iterate_texts():
            if text is None:
                report.problems.append(f"{path}: '{case_id}' has no transcript.")
                continue
            texts[case_id].append(text)
            report.taboo.extend(
                TabooWord(file=str(path), id=case_id, text=finding.text, context=finding.context)
                for finding in scanner.scan_text(text)
            )
        systems.append((str(path), texts))
        taboo_count = format_count(len(report.taboo) - previous_count, "taboo word")
        report.summary.append(f"{path}: {taboo_count} in {format_count(len(texts), 'recording')}.")
    for (first, first_texts), (second, second_texts) in combinations(systems, 2):
        if not (common_ids := first_texts.keys() & second_texts.keys()):
            report.problems.append(f"{first} and {second} have no id in common to compare.")
            continue
        agreement = compute_mutual_agreement(
            (text for case_id in common_ids for text in first_texts[case_id]),
            (text for case_id in common_ids for text in second_texts[case_id]),
        )
        report.agreements.append(
            Agreement(first=first, second=second, recordings=len(common_ids), agreement=agreement)
        )
        report.summary.append(
            f"Mutual agreement of {first} and {second}: "
            f"{'no words' if agreement is None else format_percent(agreement)}, "
            f"on the {format_count(len(common_ids), 'recording')} that both have."
        )
    return report


def _detect_file_kind(path: Path) -> _FileKind:
    if path.suffix.lower() in (".yaml", ".yml"):
        return _FileKind.PLAN
    if path.suffix.lower() != ".json":
        return _FileKind.TRANSCRIPTS
    text = read_text(path, file_kind="file", max_size_mb=MAX_RESULTS_MEGABYTES)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        # It is either JSON Lines with the suffix .json, or a truncated results file.
        is_results = "".join(text[:40].split()).startswith('{"format":')
        return _FileKind.RESULTS if is_results else _FileKind.TRANSCRIPTS
    keys = document.keys() if isinstance(document, dict) else set()
    if "runs" in keys:
        return _FileKind.RESULTS
    return (
        _FileKind.PLAN if keys & {"cases", "categories", "args", "etag"} else _FileKind.TRANSCRIPTS
    )


def _load_lexicon(name: str) -> Lexicon:
    if name in _LEVELS:
        return Lexicon(level=_LEVELS[name])
    words = read_word_list(Path(name), file_kind="lexicon (severe, children or a file)")
    return Lexicon(level=None, add=words)
