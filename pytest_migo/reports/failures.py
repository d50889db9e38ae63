"""Formats the failure text of test items: the value, the limit and alignment excerpts."""

import heapq
from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, takewhile

from rich.cells import cell_len

from pytest_migo.gates.baseline import RegressionResult
from pytest_migo.gates.gate import GateSpec
from pytest_migo.gates.regression import count_paired_errors
from pytest_migo.gates.thresholds import find_unscored_cases
from pytest_migo.metrics.case_result import CasePair, CaseResult
from pytest_migo.metrics.registry import METRICS
from pytest_migo.plan.plan import Rules
from pytest_migo.reports.formatting import (
    format_count,
    format_percent,
    format_points,
    join_names,
    sanitize_line,
)
from pytest_migo.reports.messages import format_gate_scope
from pytest_migo.reports.reasons import (
    describe_pairing_error,
    describe_regression,
    describe_regression_gate,
)
from pytest_migo.reports.terminal import pad_cells
from pytest_migo.results.schema import GateRecord
from pytest_migo.stats.comparison import Verdict

_MAX_WORST_CASES = 3
_MAX_PROBLEMS = 8
_MAX_EXCERPTS = 2
_CONTEXT_WORDS = 3
_WINDOW_WORDS = 30
_LINE_WIDTH = 90
_MAX_WORD_CHARACTERS = 30
_ROW_LABELS = ("REF:", "HYP:", "    ")


def format_case_failure(model: str, case: CaseResult, reason: str) -> str:
    lines = [f"Case '{case.id}' in category '{case.group}' failed for model '{model}'. {reason}"]
    return _join_lines(lines + (_render_alignment(case) if case.status == "scored" else []))


def format_threshold_failure(
    spec: GateSpec,
    failed_gates: Sequence[GateRecord],
    cases: Sequence[CaseResult],
    rules: Rules,
    run_problems: Collection[str],
) -> str:
    reasons = " ".join(gate.reason for gate in failed_gates)
    lines = [f"Gate failed for {format_gate_scope(spec)}. {reasons}"]
    unscored_cases = find_unscored_cases(cases, rules)
    lines += _list_problems(((case, case.problem or "") for case in unscored_cases), run_problems)
    metrics = [
        METRICS[gate.metric]
        for gate in failed_gates
        if gate.value is not None and gate.metric in METRICS
    ]
    for metric in metrics:
        lines += _list_findings(cases, metric.finding_kinds)
        if terms := metric.list_failed_terms(cases):
            lines.append(f"Missed keywords: {join_names(terms)}.")
    orders = {metric.worst_case_order for metric in metrics} - {None}
    if orders and not unscored_cases:
        is_by_count = "error_count" in orders
        lines.append("Worst cases:")
        for case in heapq.nlargest(
            _MAX_WORST_CASES,
            [case for case in cases if case.counts.errors],
            key=lambda case: case.counts.errors if is_by_count else case.counts.wer or 0,
        ):
            lines += [
                f"- {_format_case_name(case)}: {_format_case_score(case)}",
                *_render_alignment(case),
            ]
    return _join_lines(lines)


def format_inconclusive_skip(spec: GateSpec, result: RegressionResult) -> str | None:
    """The skip message of a gate that passed with the verdict `inconclusive`."""
    if result.verdict is not Verdict.INCONCLUSIVE:
        return None
    return sanitize_line(
        f"Inconclusive for {format_gate_scope(spec)}: {describe_regression(result)}"
    )


def format_regression_failure(
    spec: GateSpec, result: RegressionResult, run_problems: Collection[str]
) -> str:
    comparison, statistics = result.comparison, result.comparison.test.statistics
    lines = [f"Gate failed for {format_gate_scope(spec)}. {describe_regression_gate(result)}"]
    if statistics.interval:
        lower, upper = map(format_points, statistics.interval)
        lines.append(
            f"Change in pooled {comparison.metric.label} from {comparison.baseline}: "
            f"{format_points(statistics.delta)} points (95% CI {lower} to {upper}), "
            f"tolerance {format_points(comparison.test.tolerance, has_sign=False)}."
        )
    lines += _list_problems(
        ((unpaired.case, describe_pairing_error(unpaired)) for unpaired in result.unpaired_cases),
        run_problems,
    )
    if result.removed_cases:
        names = join_names(map("/".join, result.removed_cases))
        lines.append(f"- {names}: in the baseline, but not in the plan")

    def get_error_delta(pair: CasePair) -> int:
        return count_paired_errors(comparison.metric, *pair).error_delta

    if regressed_pairs := [pair for pair in comparison.pairs if get_error_delta(pair) > 0]:
        lines.append("Cases that regressed most:")
    for baseline, case in heapq.nlargest(_MAX_WORST_CASES, regressed_pairs, key=get_error_delta):
        baseline_wer = format_percent(baseline.counts.wer)
        lines.append(
            f"- {_format_case_name(case)}: {_format_case_score(case)} (baseline WER {baseline_wer})"
        )
        lines += _render_alignment(
            case, ignored_positions={edit.position for edit in baseline.edits}
        )
    return _join_lines(lines)


def _list_problems(
    problems: Iterable[tuple[CaseResult, str]], run_problems: Collection[str]
) -> Iterator[str]:
    ids_by_problem = defaultdict(list)
    for case, problem in problems:
        # A model error is reported once, by the first case that raises it.
        message = "the model could not run" if problem in run_problems else problem
        ids_by_problem[message].append(case.id)
    for problem, ids in islice(ids_by_problem.items(), _MAX_PROBLEMS):
        yield f"- {join_names(ids)}: {problem}"
    if len(ids_by_problem) > _MAX_PROBLEMS:
        yield "See the `problem` column of cases.csv for the other errors."


def _list_findings(cases: Iterable[CaseResult], kinds: frozenset[str]) -> Iterator[str]:
    matches = (
        (case, finding) for case in cases for finding in case.findings if finding.kind in kinds
    )
    for case, finding in islice(matches, _MAX_PROBLEMS):
        time_text = "" if finding.time is None else f" at {finding.time:.1f} s"
        confidence_text = (
            "" if finding.confidence is None else f", confidence {finding.confidence:.0%}"
        )
        context = f' in "{finding.context}"' if finding.context not in ("", finding.text) else ""
        yield (
            f"- {_format_case_name(case)}: {finding.kind}{time_text}{confidence_text}: "
            f'"{finding.text[:200]}"{context[:300]}'
        )


def _format_case_name(case: CaseResult) -> str:
    return f"{case.group}/{case.id}"


def _format_case_score(case: CaseResult) -> str:
    wer, errors = format_percent(case.counts.wer), format_count(case.counts.errors, "error")
    return f"WER {wer}, {errors} in {case.counts.words:,} words"


def _render_alignment(case: CaseResult, ignored_positions: Collection[int] = ()) -> list[str]:
    """Excerpts that start at the window with the most edits outside `ignored_positions`."""
    positions = [edit.position for edit in case.edits if edit.position not in ignored_positions]
    if not positions:
        return []
    first_index = max(
        range(len(positions)),
        key=lambda index: bisect(positions, positions[index] + _WINDOW_WORDS) - index,
    )
    # Columns are built only as far as the excerpts can extend, since a case can be hours long.
    visible_positions = positions[first_index : first_index + _LINE_WIDTH]
    max_position = visible_positions[-1] + _LINE_WIDTH
    columns = list(takewhile(lambda column: column[0] <= max_position, _iterate_columns(case)))
    error_indices = [
        index
        for index, (position, *_, edit_kind) in enumerate(columns)
        if edit_kind and position in visible_positions
    ]
    lines: list[str] = []
    end = 0
    for index in error_indices:
        if index < end:
            continue
        if len(lines) == len(_ROW_LABELS) * _MAX_EXCERPTS:
            return [*lines, "    ..."]
        start = end = max(index - _CONTEXT_WORDS, end)
        widths: list[int] = []
        while end < len(columns) and (end <= index or sum(widths) + len(widths) < _LINE_WIDTH):
            widths.append(max(map(cell_len, columns[end][1:])))
            end += 1
        for row_index, label in enumerate(_ROW_LABELS, start=1):
            cells = (str(column[row_index]) for column in columns[start:end])
            lines.append(f"    {label} {pad_cells(cells, widths, separator=' ')}")
    return [*lines, "    ..."] if first_index else lines


def _iterate_columns(case: CaseResult) -> Iterator[tuple[int, str, str, str]]:
    """The position, reference word, hypothesis word and edit kind of each alignment column."""
    words = case.normalized_reference.split()

    def iterate_matches(start: int, end: int) -> Iterator[tuple[int, str, str, str]]:
        return ((index, words[index], words[index], "") for index in range(start, end))

    position = 0
    for edit in case.edits:
        yield from iterate_matches(position, edit.position)
        yield (
            edit.position,
            edit.reference[:_MAX_WORD_CHARACTERS] or "*",
            edit.hypothesis[:_MAX_WORD_CHARACTERS] or "*",
            edit.kind,
        )
        position = edit.position + (edit.kind != "I")
    yield from iterate_matches(position, len(words))


def _join_lines(lines: Iterable[str]) -> str:
    return "\n".join(map(sanitize_line, lines))
