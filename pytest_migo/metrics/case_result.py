"""The result of one case under one model. `results.schema.CaseRecord` is its stored form."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pytest_migo.alignment.counts import Counts, Edit
from pytest_migo.core.case import format_group_name
from pytest_migo.core.transcript import Transcript
from pytest_migo.detectors.finding import Finding, KeywordCount
from pytest_migo.metrics.measurements import Measurement

CaseKey = tuple[str, str]  # group and id; unique within a plan
CaseStatus = Literal["scored", "error", "unavailable", "skipped"]
Scope = Literal["plan", "category"]


@dataclass(frozen=True, slots=True, kw_only=True)
class AudioInfo:
    """Identifies the audio of a case."""

    path: str | None = None  # may contain a `${VAR}`
    name: str | None = None  # the path as the plan or manifest gives it
    url: str | None = None
    offset: float = 0.0
    duration: float | None = None
    channel: int | None = None
    degradation_digest: str | None = None  # of the condition's settings and noise file
    sha256: str | None = None  # of the entire file
    decoded_seconds: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ReferencePoint:
    """An earlier model's transcript of a case, from which regression tolerances are measured."""

    scopes: tuple[Scope, ...]  # the gates that use it
    model: str
    hypothesis: str
    detected_language: str | None = None
    metrics: Mapping[str, Measurement] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class ReferenceChange:
    """The difference between the current reference and that of a saved result."""

    edit_count: int
    word_count: int  # of the longer reference
    matches_hypothesis: bool  # the saved transcript confirms the current reference


@dataclass(frozen=True, slots=True, kw_only=True)
class CaseResult:
    id: str
    category: str
    condition: str | None = None
    index: int = 0  # among the plan's cases
    speaker: str | None = None
    language: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    audio: AudioInfo = AudioInfo()
    reference: Transcript | None = None
    has_alternatives: bool = False
    xfail: str | None = None  # the reason why the case is exempt from per-case thresholds

    status: CaseStatus
    problem: str | None = None  # why the case is not scored
    hypothesis: Transcript | None = None
    inference_seconds: float | None = None
    is_fresh: bool = False  # transcribed in this run, and not read from a cache or file

    counts: Counts = field(default_factory=Counts)
    normalized_reference: str = ""  # its words, joined by single spaces
    edits: tuple[Edit, ...] = ()
    findings: tuple[Finding, ...] = ()
    is_taboo_checked: bool = True  # False if the lexicon does not cover the language
    keywords: Mapping[str, KeywordCount] = field(default_factory=dict)
    metrics: Mapping[str, Measurement] = field(default_factory=dict)
    causes: Mapping[str, float] = field(default_factory=dict)

    # A scope without an entry has `hypothesis` as its reference point.
    reference_points: tuple[ReferencePoint, ...] = ()
    reference_change: ReferenceChange | None = None

    # Scoring processes pickle every result, and plain tuples are faster to pickle than `Edit`s.
    def __getstate__(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return state | {"edits": list(map(tuple, self.edits))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state["edits"] = tuple(map(Edit._make, state["edits"]))
        CaseResult.__init__(self, **state)

    @property
    def group(self) -> str:
        return format_group_name(self.category, self.condition)

    @property
    def key(self) -> CaseKey:
        return self.group, self.id

    @property
    def recording_key(self) -> tuple[str, ...]:
        """Equal for all cases that are cut from one recording."""
        source = self.audio.sha256 or self.audio.path or self.audio.url or self.audio.name
        return (source,) if source else (self.category, self.id)

    @property
    def reference_text(self) -> str:
        return self.reference.text if self.reference else ""

    @property
    def hypothesis_text(self) -> str:
        return self.hypothesis.text if self.hypothesis else ""

    @property
    def detected_language(self) -> str | None:
        return self.hypothesis.language if self.hypothesis else None


CasePair = tuple[CaseResult, CaseResult]  # baseline, candidate


def group_cases(
    cases: Iterable[CaseResult], get_label: Callable[[CaseResult], str | None]
) -> dict[str, list[CaseResult]]:
    """The cases by label, in order of appearance. Cases whose label is None are omitted."""
    groups = defaultdict(list)
    for case in cases:
        if (label := get_label(case)) is not None:
            groups[label].append(case)
    return dict(groups)
