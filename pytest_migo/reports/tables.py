"""Builds the plain-text tables of the terminal, Markdown and HTML reports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from pytest_migo.diagnostics.frequent_errors import ErrorCount
from pytest_migo.reports.columns import list_aggregate_columns
from pytest_migo.reports.formatting import (
    MISSING_VALUE,
    format_count,
    format_number,
    format_percent,
    format_points,
    join_names,
)
from pytest_migo.reports.messages import (
    OVERALL,
    format_category,
    format_run_title,
    list_failed_gates,
)
from pytest_migo.results.package_versions import find_version_differences
from pytest_migo.results.schema import (
    ChangeRecord,
    ComparisonRecord,
    PlanRecord,
    Results,
    RunRecord,
)

_MAX_ROWS = 100
_MAX_DETAIL_ROWS = 5
_MAX_VERSION_ROWS = 12
# The rules whose p-value does not come from the permutation test against the baseline.
_TESTS_BY_RULE = {
    "median": "Wilcoxon signed-rank test",
    "gross": "gross error test",
    "drift": "test against the reference point",
}
_RUNTIME_KEYS = ("engine", "device")  # of a run's `identity`


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    has_transcript_text: bool = False  # excludes the table from `summary.md`, which may be public
    is_primary: bool = False  # the HTML report shows it next to the verdict


def build_tables(results: Results, *, detailed: bool = False) -> list[Table]:
    """`detailed` adds every metric of every category, and the NIST significance tests."""
    tables = []
    for plan in results.plans:
        runs = [run for run in results.runs if run.plan == plan.name]
        if not any(run.cases for run in runs):
            continue
        tables += [_build_category_table(results, plan, runs), _build_totals_table(plan, runs)]
        tables.append(_build_versions_table(plan, runs, detailed=detailed))
        tables += _build_group_tables(plan, runs, detailed=detailed)
        if detailed:
            tables += map(_build_metrics_table, runs)
        changes = [change for change in results.changes if change.plan == plan.name]
        for change in changes:
            tables += [_build_comparison_table(results, change), *_build_diff_tables(change)]
            if detailed:
                tables.append(_build_nist_table(change))
        if changes or detailed:
            tables.append(_build_frequent_errors_table(runs))
    return [_truncate_table(table) for table in tables if table.rows]


def build_score_tables(results: Results) -> list[Table]:
    """The tables of `migo score`, which has one model and no gates."""
    [plan], runs = results.plans, results.runs
    return [
        _build_metrics_table(runs[0]),
        *_build_group_tables(plan, runs, detailed=False),
        _build_totals_table(plan, runs),
    ]


def _truncate_table(table: Table) -> Table:
    if len(table.rows) <= _MAX_ROWS:
        return table
    rows = [*table.rows[: _MAX_ROWS - 1], table.rows[-1]]
    note = f"{len(table.rows) - _MAX_ROWS:,} more rows are in results.json. {table.note}"
    return replace(table, rows=rows, note=note.strip())


def _build_category_table(results: Results, plan: PlanRecord, runs: Sequence[RunRecord]) -> Table:
    comparisons = {
        (comparison.model, comparison.category): comparison
        for comparison in results.comparisons
        if comparison.plan == plan.name
    }
    failed_scopes = {
        (gate.model, gate.category) for gate in list_failed_gates(results) if gate.plan == plan.name
    }

    def format_cell(run: RunRecord, category: str | None, case_count: int) -> str:
        aggregate = run.overall if category is None else run.categories[category]
        text = format_percent(aggregate.wer)
        if aggregate.scored < case_count:
            text += f" on {format_count(aggregate.scored, 'case')}"
        if run.role == "candidate":
            if comparison := comparisons.get((run.model, category)):
                text += f" ({format_points(comparison.delta)}, {comparison.verdict})"
            if (run.model, category) in failed_scopes:
                text += " FAILED"
        return text

    return Table(
        f"{plan.name}: word error rate",
        ["category", "cases", *map(format_run_title, runs)],
        [
            [
                format_category(category),
                f"{case_count:,}",
                *(format_cell(run, category, case_count) for run in runs),
            ]
            for category, case_count in (*plan.sizes.items(), (None, plan.case_count))
        ],
        is_primary=True,
    )


def _build_totals_table(plan: PlanRecord, runs: Sequence[RunRecord]) -> Table:
    rows = [
        [label, *(format_cell(run.overall) for run in runs)]
        for label, format_cell in list_aggregate_columns(is_detail=False).items()
    ]
    rows += [
        [key, *(str(run.identity.get(key) or MISSING_VALUE) for run in runs)]
        for key in _RUNTIME_KEYS
    ]
    return Table(
        f"{plan.name}: totals",
        ["", *map(format_run_title, runs)],
        [row for row in rows if set(row[1:]) != {MISSING_VALUE}],
    )


def _build_versions_table(plan: PlanRecord, runs: Sequence[RunRecord], *, detailed: bool) -> Table:
    differences = find_version_differences([run.identity for run in runs])
    rows = [[name, *(v or MISSING_VALUE for v in row)] for name, row in differences.items()]
    omitted_count = 0 if detailed else max(0, len(rows) - _MAX_VERSION_ROWS)
    return Table(
        f"{plan.name}: package versions that differ",
        ["package", *map(format_run_title, runs)],
        rows[: len(rows) - omitted_count],
        f"{omitted_count:,} more are in report.html." if omitted_count else "",
    )


def _build_group_tables(
    plan: PlanRecord, runs: Sequence[RunRecord], *, detailed: bool
) -> Iterator[Table]:
    for column in dict.fromkeys(column for run in runs for column in run.groups):
        if column == "speaker" and not detailed and column not in plan.rules.group_by:
            continue
        wers_by_run = [
            {value: aggregate.wer for value, aggregate in run.groups.get(column, {}).items()}
            for run in runs
        ]
        values = list(dict.fromkeys(value for wers in wers_by_run for value in wers))
        yield Table(
            f"{plan.name}: word error rate by {column}",
            [column, *map(format_run_title, runs)],
            [
                [value, *(format_percent(wers.get(value)) for wers in wers_by_run)]
                for value in (values if column == "condition" else sorted(values))
            ],
        )


def _build_metrics_table(run: RunRecord) -> Table:
    columns = list_aggregate_columns(is_detail=True)
    return Table(
        f"{run.plan}: {format_run_title(run)}",
        ["category", *columns],
        [
            [name, *(format_cell(aggregate) for format_cell in columns.values())]
            for name, aggregate in (*run.categories.items(), (OVERALL, run.overall))
        ],
        "SER (sentence error rate) is the fraction of cases with an error. "
        "The columns min to max are statistics of the per-case WER.",
    )


def _build_comparison_table(results: Results, change: ChangeRecord) -> Table:
    comparisons = [
        comparison
        for comparison in results.comparisons
        if (comparison.plan, comparison.model) == (change.plan, change.model)
    ]
    rules = {comparison.rule for comparison in comparisons}
    other_tests = [f"; {rule}: {test}" for rule, test in _TESTS_BY_RULE.items() if rule in rules]
    note = (
        "MDE: minimum detectable effect at 80% power. "
        f"The p-values are one-sided (cluster permutation test{''.join(other_tests)})."
    )
    if drifts := [
        f"{format_category(comparison.category)} {format_points(comparison.reference_point.delta)}"
        for comparison in comparisons
        if comparison.reference_point
    ]:
        note += f" Change since the baseline's reference point: {join_names(drifts)}."
    comparisons.sort(key=lambda comparison: comparison.category is None)
    return Table(
        f"{change.model} vs. {change.baseline}: change in WER, in percentage points",
        ["category", "verdict", "pooled", "95% CI", "median", "p-value", "MDE"],
        [_format_comparison_row(comparison) for comparison in comparisons],
        note,
    )


def _format_comparison_row(comparison: ComparisonRecord) -> list[str]:
    return [
        format_category(comparison.category),
        f"{comparison.verdict} ({comparison.rule})" if comparison.rule else comparison.verdict,
        format_points(comparison.delta),
        " to ".join(map(format_points, comparison.interval or ())) or MISSING_VALUE,
        format_points(comparison.median_delta),
        format_number(comparison.p_value, ".2g"),
        format_points(comparison.detectable),
    ]


def _build_diff_tables(change: ChangeRecord) -> Iterator[Table]:
    diff, run_titles = change.contrast, [f"{change.baseline} (baseline)", change.model]
    for verb, cases in (("regressed", diff.worsened), ("improved", diff.improved)):
        yield Table(
            f"{change.model}: cases that {verb} most",
            ["case", *run_titles],
            [
                [
                    f"{case.category}/{case.id}",
                    _format_case_score(case.baseline_wer, case.baseline_errors),
                    _format_case_score(case.candidate_wer, case.candidate_errors),
                ]
                for case in cases[:_MAX_DETAIL_ROWS]
            ],
        )
    yield Table(
        f"{change.model}: {format_count(diff.new_count, 'new error')}, {diff.fixed_count:,} fixed",
        ["new", "fixed"],
        _format_error_rows([diff.new_errors, diff.fixed_errors]),
        has_transcript_text=True,
    )
    yield Table(
        f"{change.model}: keywords with lower recall",
        ["keyword", "occurrences", *run_titles],
        [
            [
                loss.keyword,
                *map(str, (loss.spoken, loss.baseline_recognized, loss.candidate_recognized)),
            ]
            for loss in diff.keywords_lost[: 2 * _MAX_DETAIL_ROWS]
        ],
    )
    correlation_note = ""
    if diff.speaker_correlation is not None:
        correlation_note = (
            f"Correlation of the two models' WERs over {len(diff.speakers):,} speakers: "
            f"{diff.speaker_correlation:.2f}."
        )
    yield Table(
        f"{change.model}: speakers that regressed most",
        ["speaker", *run_titles],
        [
            [
                speaker.speaker,
                format_percent(speaker.baseline_wer),
                format_percent(speaker.candidate_wer),
            ]
            for speaker in diff.speakers[:_MAX_DETAIL_ROWS]
            if speaker.candidate_wer > speaker.baseline_wer
        ],
        correlation_note,
    )


def _build_nist_table(change: ChangeRecord) -> Table:
    return Table(
        f"{change.model}: NIST significance tests (not used by gates)",
        ["test", "p-value", "better model"],
        [
            [test.name, format_number(test.p_value, ".2g"), test.better or MISSING_VALUE]
            for test in change.nist
        ],
    )


def _format_case_score(wer: float | None, error_count: int) -> str:
    return f"{format_percent(wer)} ({format_count(error_count, 'error')})"


def _build_frequent_errors_table(runs: Sequence[RunRecord]) -> Table:
    rows = [
        [kind if index == 0 else "", *cells]
        for kind in ("substitutions", "deletions", "insertions", "hesitations")
        for index, cells in enumerate(
            _format_error_rows([getattr(run.frequent_errors, kind) for run in runs])
        )
    ]
    header = ["", *map(format_run_title, runs)]
    return Table(f"{runs[0].plan}: frequent errors", header, rows, has_transcript_text=True)


def _format_error_rows(columns: Sequence[Sequence[ErrorCount]]) -> list[Sequence[str]]:
    cells = (
        [
            f"{error.reference or '*'} -> {error.hypothesis or '*'} ({error.count:,})"
            for error in column[:_MAX_DETAIL_ROWS]
        ]
        for column in columns
    )
    return list(zip_longest(*cells, fillvalue=""))
