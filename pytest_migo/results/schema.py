"""The current format of `results.json`.

Field names are released API: users read them in the file, on `migo_results` and in the alert
hook. That includes the fields of the imported value types. Other changes than new optional fields
need a new `FORMAT_VERSION` and a step in `migrations`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pytest_migo.alignment.counts import Edit
from pytest_migo.core.case import format_group_name
from pytest_migo.core.transcript import Segment
from pytest_migo.detectors.finding import Finding, KeywordCount
from pytest_migo.diagnostics.frequent_errors import FrequentErrors
from pytest_migo.diagnostics.run_diff import RunDiff
from pytest_migo.metrics.aggregates import DistributionSummary
from pytest_migo.metrics.case_result import CaseKey, CaseStatus, ReferenceChange, ReferencePoint
from pytest_migo.metrics.measurements import Measurement
from pytest_migo.plan.plan import Rules
from pytest_migo.stats.nist import NistTest

FORMAT_VERSION = 2

Role = Literal["candidate", "baseline"]
GateStatus = Literal["passed", "failed", "not_run"]
VerdictName = Literal["worse", "better", "same", "inconclusive"]


@dataclass(frozen=True, slots=True, kw_only=True)
class CaseRecord:
    """The stored form of a `CaseResult`, which documents the fields."""

    id: str
    category: str
    condition: str | None = None
    position: int = 0
    status: CaseStatus
    problem: str | None = None
    xfail: str | None = None
    reference: str | None = None
    hypothesis: str | None = None
    speaker: str | None = None
    language: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)

    metrics: Mapping[str, Measurement] = field(default_factory=dict)
    wer: float | None = None
    errors: int = 0
    words: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0
    character_errors: int | None = None
    characters: int | None = None

    findings: tuple[Finding, ...] = ()
    taboo_checked: bool = True
    keywords: Mapping[str, KeywordCount] = field(default_factory=dict)
    causes: Mapping[str, float] = field(default_factory=dict)

    audio: str | None = None
    audio_name: str | None = None
    url: str | None = None
    audio_sha256: str | None = None
    offset: float = 0.0
    duration: float | None = None
    channel: int | None = None
    degradation: str | None = None

    audio_seconds: float | None = None
    inference_seconds: float | None = None
    fresh: bool = False
    detected_language: str | None = None
    confidence: float | None = None
    segments: tuple[Segment, ...] = ()  # of the hypothesis

    cues: tuple[Segment, ...] = ()  # the segments of the reference
    alternatives: bool = False
    normalized_reference: str = ""
    edits: tuple[Edit, ...] = ()

    reference_points: tuple[ReferencePoint, ...] = ()
    reference_change: ReferenceChange | None = None

    @property
    def group(self) -> str:
        return format_group_name(self.category, self.condition)

    @property
    def key(self) -> CaseKey:
        return self.group, self.id


@dataclass(frozen=True, slots=True, kw_only=True)
class AggregateRecord:
    """Pooled over the scored cases. A value that is not measurable is None."""

    metrics: Mapping[str, float] = field(default_factory=dict)  # only the measurable ones
    wer: float | None
    errors: int
    words: int
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0
    cases: int = 0
    scored: int = 0
    mer: float | None = None
    wil: float | None = None
    wip: float | None = None
    word_accuracy: float | None = None
    sentence_error_rate: float | None = None
    case_wer: DistributionSummary | None = None
    audio_seconds: float | None = None
    # Released fields that repeat an entry of `metrics`. A new metric needs none.
    cer: float | None = None
    taboo: int = 0
    hallucinations: int = 0
    keyword_recall: float | None = None
    keyword_precision: float | None = None
    language_accuracy: float | None = None
    rtfx: float | None = None  # seconds of audio per second of inference


@dataclass(frozen=True, slots=True, kw_only=True)
class RunRecord:
    """One model on one plan."""

    plan: str
    model: str
    role: Role
    identity: Mapping[str, Any]
    normalizer: str
    overall: AggregateRecord
    categories: Mapping[str, AggregateRecord]
    # By "speaker", "training" or a metadata column, and then by each of its values.
    groups: Mapping[str, Mapping[str, AggregateRecord]] = field(default_factory=dict)
    frequent_errors: FrequentErrors = field(default_factory=FrequentErrors)
    unused_keywords: tuple[str, ...] = ()  # the plan's keywords that occur in no reference
    removed_cases: tuple[CaseKey, ...] = ()  # in a saved baseline, but not in the plan
    # In a shard: the distinct digests of each file that a `python:` model read. None: missing.
    input_digests: Mapping[str, tuple[str | None, ...]] = field(default_factory=dict)
    cases: tuple[CaseRecord, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class GateRecord:
    """One threshold of one category. `category=None` is the entire plan."""

    plan: str
    model: str
    category: str | None
    metric: str
    value: float | None
    limit: float
    status: GateStatus
    reason: str = ""  # never contains transcript text, so that alerts can include it


@dataclass(frozen=True, slots=True, kw_only=True)
class MetricComparisonRecord:
    delta: float | None  # the candidate's value minus the baseline's
    interval: tuple[float, float] | None
    verdict: VerdictName


@dataclass(frozen=True, slots=True, kw_only=True)
class ComparisonRecord:
    """A candidate against the baseline. The deltas are candidate minus baseline, in WER."""

    plan: str
    model: str
    baseline: str
    category: str | None
    delta: float | None
    interval: tuple[float, float] | None
    median_delta: float | None
    p_value: float | None
    verdict: VerdictName
    rule: str | None  # the value of a `stats.comparison.Rule`
    reason: str = ""
    tolerance: float = 0.0
    unit: str = "recording"  # the value of a `stats.clusters.ClusterUnit`
    units: int = 0  # the number of clusters
    detectable: float | None = None  # the minimum detectable effect
    collapsed_recordings: tuple[str, ...] = ()  # under the candidate
    baseline_collapsed_recordings: tuple[str, ...] = ()
    metrics: Mapping[str, MetricComparisonRecord] = field(default_factory=dict)
    # The same cases against the baseline's reference point, unless that is the baseline itself.
    reference_point: "ComparisonRecord | None" = None

    @property
    def deciding_comparison(self) -> "ComparisonRecord":
        """The comparison with the reference point if that one blocked, or else this one."""
        return self.reference_point if self.rule == "drift" and self.reference_point else self


@dataclass(frozen=True, slots=True, kw_only=True)
class ChangeRecord:
    """Diagnostics of the difference between a candidate and the baseline. They decide no gate."""

    plan: str
    model: str
    baseline: str
    contrast: RunDiff
    nist: tuple[NistTest, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class PlanRecord:
    name: str
    digest: str = ""  # of its cases and rules
    sizes: Mapping[str, int] = field(default_factory=dict)  # the case count of each category
    rules: Rules = field(default_factory=Rules)
    snr: Mapping[str, float] = field(default_factory=dict)  # of each condition that adds noise

    @property
    def case_count(self) -> int:
        return sum(self.sizes.values())


@dataclass(frozen=True, slots=True, kw_only=True)
class Provenance:
    run_id: str = ""
    time: str = ""  # ISO 8601, UTC
    commit: str | None = None
    versions: Mapping[str, str] = field(default_factory=dict)
    # Maps the digests of each saved baseline's path to the id of the run that it contained.
    baselines: Mapping[str, str] = field(default_factory=dict)
    audio: str | None = None  # in a shard: a digest of the local audio of all shards


@dataclass(frozen=True, slots=True, kw_only=True)
class Results:
    format: int = FORMAT_VERSION
    passed: bool | None  # None: nothing failed, but some gates did not run
    problems: tuple[str, ...] = ()  # errors of the run, apart from those of gates and cases
    shard: tuple[int, int] | None = None
    provenance: Provenance = Provenance()
    plans: tuple[PlanRecord, ...] = ()
    gates: tuple[GateRecord, ...] = ()
    comparisons: tuple[ComparisonRecord, ...] = ()
    changes: tuple[ChangeRecord, ...] = ()
    runs: tuple[RunRecord, ...]
