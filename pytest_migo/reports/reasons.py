"""The `reason` text of gates and comparisons. It never contains transcript text."""

from pytest_migo.gates.baseline import RegressionFailure, RegressionResult
from pytest_migo.gates.gate import ThresholdFailure, ThresholdResult
from pytest_migo.gates.large_loss import (
    MIN_ERROR_DELTA,
    MIN_LARGE_RATE_INCREASE,
    MIN_LARGE_RELATIVE_INCREASE,
)
from pytest_migo.gates.pairing import PairingError, UnpairedCase
from pytest_migo.gates.regression import Comparison, DriftEffect
from pytest_migo.metrics.registry import METRICS
from pytest_migo.reports.formatting import (
    format_count,
    format_percent,
    format_points,
    format_value,
    format_value_and_limit,
    join_names,
)
from pytest_migo.stats.comparison import Basis, PairedTestResult, Rule

REFRESH_ADVICE = (
    "To refresh a saved baseline, run its model with "
    "--migo-baseline none --migo-save-baseline FILE."
)
_MAX_NAMED_RECORDINGS = 10
_PAIRING_ERRORS = {
    PairingError.CANDIDATE_UNSCORED: "the candidate has no score for it",
    PairingError.BASELINE_UNSCORED: "the baseline has no score for it",
    PairingError.DIFFERENT_AUDIO: "its audio differs from the baseline's",
    PairingError.DIFFERENT_URL: "its URL differs from the baseline's",
    PairingError.DIFFERENT_RANGE: "its offset, duration or channel differs from the baseline's",
    PairingError.DIFFERENT_CONDITION: "its condition's settings differ from the baseline's",
    PairingError.DIFFERENT_REFERENCE: (
        "its reference differs from the baseline's by more than a minor correction"
    ),
}


def describe_threshold(result: ThresholdResult) -> str:
    """Why the threshold failed, or "" if it passed."""
    if result.failure is None:
        return ""
    unscored_text = f"{result.unscored_count:,} of {result.case_count:,} cases could not be scored."
    if result.failure is ThresholdFailure.UNSCORED_CASES:
        return unscored_text
    metric = METRICS[result.metric]
    value, limit = format_value_and_limit(result.value, result.limit, metric.unit)
    match result.failure:
        case ThresholdFailure.LIMIT_EXCEEDED:
            direction = "under" if metric.higher_is_better else "over"
            return f"The {metric.label} is {value}, {direction} the limit of {limit}."
        case ThresholdFailure.LOWER_BOUND_EXCEEDED:
            return (
                f"The {metric.label} is at least {value}, over the limit of {limit}, even if the "
                "remaining cases have no errors."
            )
        case ThresholdFailure.INCOMPLETE_DATA:
            limit = format_value(result.limit, metric.unit)
            return f"The threshold `{metric.name}: {limit}` cannot pass on incomplete data."
    cause = metric.unmeasurable_reason
    if result.failure is ThresholdFailure.NO_SCORED_CASES:
        cause = "every case is skipped"
    return (
        f"The {metric.label} cannot be measured: {cause}. "
        f"Set `{metric.name}: null` to disable this threshold."
    )


def describe_case_violation(result: ThresholdResult) -> str:
    value, limit = format_value_and_limit(result.value, result.limit, METRICS[result.metric].unit)
    return f"Its value of {value} violates the threshold `{result.metric}: {limit}`."


def describe_pairing_error(unpaired: UnpairedCase) -> str:
    text = _PAIRING_ERRORS[unpaired.error]
    if unpaired.error is PairingError.BASELINE_UNSCORED and unpaired.baseline:
        return f"{text}: {unpaired.baseline.problem}"
    return text


def describe_regression_gate(result: RegressionResult) -> str:
    reason = describe_regression(result)
    match result.failure:
        case RegressionFailure.WORSE if result.comparison.decision.rule is Rule.DRIFT:
            return f"{reason} {REFRESH_ADVICE}"
        case RegressionFailure.NOT_MEASURABLE:
            return (
                f"The change in {result.comparison.metric.label} cannot be measured: no reference "
                "words were scored. Set `regression: null` to disable this gate."
            )
        case RegressionFailure.INCONCLUSIVE:
            return f"{reason} The gate fails because the plan sets `on_inconclusive: fail`."
    return reason


def describe_regression(result: RegressionResult) -> str:
    """The reason for `result.verdict`."""
    if result.failure is not RegressionFailure.INCOMPLETE_DATA:
        return describe_comparison(result.comparison)
    errors = [unpaired.error for unpaired in result.unpaired_cases]
    sentences = []
    if errors:
        sentences.append(
            f"{format_count(len(errors), 'case')} cannot be compared with the baseline."
        )
    if replaced_count := errors.count(PairingError.DIFFERENT_REFERENCE):
        sentences.append(
            "The baseline was saved on other data: it differs by more than a minor correction in "
            f"{format_count(replaced_count, 'reference')}."
        )
    if result.removed_cases:
        sentences.append(
            f"The plan lacks or skips {len(result.removed_cases):,} of the baseline's cases."
        )
    if result.removed_cases or set(errors) != {PairingError.CANDIDATE_UNSCORED}:
        sentences.append(REFRESH_ADVICE)
    return " ".join(sentences)


def describe_comparison(comparison: Comparison) -> str:
    metric, test = comparison.metric, comparison.test
    label = f"The error rate of {metric.label}" if metric.higher_is_better else metric.label
    if comparison.drift_effect and (drift := comparison.reference_point):
        reason = describe_comparison(drift)
        if comparison.drift_effect is DriftEffect.CUMULATIVE_LOSS:
            reason = (
                f"{label} rose by {_format_magnitude(drift.test.statistics.delta)} over successive "
                "runs. The gate fails on this cumulative increase, not a "
                "significance test."
            )
        return f"Against the baseline's reference point ({drift.baseline}): {reason}"
    if comparison.decision.rule is Rule.LARGE:
        reason = (
            f"{label} rose by {_format_magnitude(test.statistics.delta)}, "
            f"{_format_error_counts(test)}. The gate fails on the effect size, not a "
            "significance test: the increase exceeds the tolerance by more than "
            f"{format_points(MIN_LARGE_RATE_INCREASE, 0, has_sign=False)} points, and is at least "
            f"{format_percent(MIN_LARGE_RELATIVE_INCREASE, 0)} and {MIN_ERROR_DELTA} errors."
        )
    else:
        reason = f"{_describe_test(test, label)}{_describe_clustering(test)}."
    if names := comparison.collapsed_recordings:
        reason += (
            f" The candidate collapsed on {format_count(len(names), 'recording')} (the baseline "
            f"on {len(comparison.baseline_collapsed_recordings):,}): "
            f"{join_names(names, _MAX_NAMED_RECORDINGS)}."
        )
    return reason


def _describe_test(test: PairedTestResult, label: str) -> str:
    basis, p_value = test.decision.basis, test.decision.p_value
    if basis is Basis.RULE:
        return _describe_significant_change(test, label)
    if basis is Basis.NO_DATA:
        cause = "No case was scored for both models"
        if test.sample.clips:
            cause = "The references contain no words"
        return f"{cause}, so there is no {label} to compare"
    if basis is Basis.IDENTICAL_ERRORS:
        return "Both models make exactly the same errors"
    delta, margin = format_value(test.statistics.delta, "points"), _format_magnitude(test.margin)
    change = f"{label} changed by {delta} over {_format_cluster_count(test)}"
    if basis is Basis.NONINFERIOR:
        return f"{change}, which rules out a regression of more than {margin}"
    if basis is Basis.NOT_SIGNIFICANT_AT_ALPHA:
        conclusion = (
            f"suggests a regression, but p = {p_value:.2g} is above {test.alpha:.2g}, this gate's "
            "significance level after controlling the family-wise error rate"
        )
    else:
        conclusion = f"neither confirms nor rules out a regression of more than {margin}"
    if (error_delta := test.outlier_error_delta) is not None:
        detail = f"a single case has {error_delta:,} more errors, and may be an outlier"
    else:
        effect = _format_magnitude(test.min_detectable_effect)
        detail = f"the minimum detectable effect is about {effect}"
    return f"{change}, which {conclusion}; {detail}"


def _describe_significant_change(test: PairedTestResult, label: str) -> str:
    rule, p_value, total = test.decision.rule, test.decision.p_value or 0, test.sample.total
    delta = test.statistics.median_delta if rule is Rule.MEDIAN else test.statistics.delta
    if delta is None:
        return (
            f"Insertions on non-speech audio rose from {total.baseline_errors:,} to "
            f"{total.candidate_errors:,}"
        )
    change = f"{label} {'rose' if delta > 0 else 'fell'} by {_format_magnitude(delta)}"
    if rule is Rule.GROSS:
        return (
            f"{change}, {_format_error_counts(test)}, which is significant in the gross error test"
        )
    p_text = "p < 0.0001" if p_value < 0.0001 else f"p = {p_value:.2g}"
    clusters = _format_cluster_count(test)
    if rule is Rule.MEDIAN:
        return f"{change} in the median of {clusters} (Wilcoxon signed-rank test, {p_text})"
    return f"{change} over {clusters} (cluster permutation test, {p_text})"


def _describe_clustering(test: PairedTestResult) -> str:
    """A clause that is empty unless the test used finer clusters than speakers or recordings."""
    coarsest, clustering = test.sample.clusterings[0], test.statistics.clustering
    if clustering is not coarsest:
        cause = f"{len(coarsest.clusters):,} {coarsest.unit}s are too few or too unequal in size"
    elif test.sample.single_cluster_unit:
        cause = f"one {test.sample.single_cluster_unit} is too few"
    else:
        return ""
    return f". The test treats {clustering.unit}s as clusters, because {cause}"


def _format_cluster_count(test: PairedTestResult) -> str:
    clustering = test.statistics.clustering
    return format_count(len(clustering.clusters), clustering.unit)


def _format_error_counts(test: PairedTestResult) -> str:
    total = test.sample.total
    return f"from {total.baseline_errors:,} errors to {total.candidate_errors:,}"


def _format_magnitude(delta: float | None) -> str:
    return f"{format_points(abs(delta or 0), has_sign=False)} points"
