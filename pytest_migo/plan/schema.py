"""The keys of a plan file. `migo schema` prints them as a JSON Schema for editors.

A section lists only the keys that the loader converts. `derive_keys` adds all others.
"""

# ruff: noqa: RUF012 (pydantic copies mutable defaults for each instance)

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag, ValidationError

from pytest_migo.core.case import Degradation
from pytest_migo.core.errors import UsageError
from pytest_migo.plan.plan import Alert, Causes, Download, EnvironmentSpec, ModelEntry, Rules
from pytest_migo.plan.section import Section, Text, derive_keys
from pytest_migo.plan.thresholds import ThresholdsSection
from pytest_migo.plan.yaml_parser import MarkedMapping

_MAX_EXACT_INTEGER = 2**53  # in JSON

Name = Annotated[Text, Field(min_length=1)]
WordListSource = list[Text] | str  # the words, or the path of a file that lists them


class CaseSection(Section):
    id: Name | None = None
    audio: Name | None = None
    youtube: Name | None = None
    url: Name | None = None
    text: Text | None = None
    text_file: Name | None = None
    offset: Annotated[float, Field(ge=0)] = 0.0
    duration: Annotated[float, Field(gt=0)] | None = None
    channel: Annotated[int, Field(ge=0, le=_MAX_EXACT_INTEGER)] | None = None
    manifest: Name | None = None
    format: Name | None = None
    columns: dict[str, Text] = {}
    encoding: str = "utf-8"
    category: Name | None = None
    language: Name | None = None
    speaker: Name | None = None
    alternatives: bool | None = None
    skip: Name | None = None
    xfail: Name | None = None
    metadata: dict[str, Any] = {}


class CategorySection(Section):
    thresholds: ThresholdsSection = {}
    language: Name | None = None
    alternatives: bool | None = None
    cases: list[CaseSection] = []


@derive_keys(EnvironmentSpec)
class EnvironmentSection(Section):
    """The Python version and the packages of a virtual environment to create."""

    non_blank_keys = frozenset({"python", "packages", "requirements"})


@derive_keys(ModelEntry, exclude=("directory", "name", "origin"))
class ModelSection(Section):
    """A model's spec and options."""

    non_blank_keys = frozenset({"environment"})

    environment: (
        Annotated[
            Annotated[Name, Tag("directory")] | Annotated[EnvironmentSection, Tag("section")],
            Discriminator(lambda value: "directory" if isinstance(value, str) else "section"),
        ]
        | None
    ) = None


class LexiconSection(Section):
    level: Literal["severe", "children", "none"] = "severe"
    add: WordListSource = []
    allow: WordListSource = []
    prune: str | None = None


@derive_keys(
    Degradation,
    speed={"ge": 0.5, "le": 2},
    reverb={"gt": 0, "le": 10},
    snr={"ge": -30, "le": 100},
    bitrate={"ge": 6, "le": 320},
    gain={"ge": -100, "le": 100},
    seed={"ge": 0, "le": _MAX_EXACT_INTEGER},
)
class ConditionSection(Section):
    noise: str | None = None
    categories: Annotated[list[Name], Field(min_length=1)] | None = None
    thresholds: ThresholdsSection = {}


@derive_keys(Causes)
class CausesSection(Section):
    vocabulary: str | None = None


@derive_keys(Alert, exclude=("kind", "address", "origin"))
class AlertSection(Section):
    webhook: str | None = None
    slack: str | None = None
    teams: str | None = None
    email: str | None = None
    apprise: str | None = None


@derive_keys(Download)
class DownloadSection(Section):
    """Network options for remote cases."""


def _expand_model_shorthand(value: Any) -> Any:
    return {"spec": value} if isinstance(value, str) else value


def _expand_lexicon_shorthand(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return {"level": value} if value in ("severe", "children") else {"level": "none", "add": value}


def _replace_null_section(value: Any) -> Any:
    return {} if value is None else value


@derive_keys(Rules, exclude=("keep_hesitations",))
class PlanFile(Section):
    """A pytest-migo plan."""

    # A value that a template left blank must not weaken the gate.
    non_blank_keys = frozenset({"baseline", "on_inconclusive", "lexicon", "normalizer"})

    format: Annotated[int, Field(ge=1, le=1)] = 1
    name: Name | None = None
    baseline: Name | None = None
    language: Name = "en"
    hesitations: Literal["ignore", "keep"] = "ignore"
    alternatives: bool = False
    seen_speakers: WordListSource | None = None
    lexicon: Annotated[
        LexiconSection,
        BeforeValidator(_expand_lexicon_shorthand, json_schema_input_type=str | LexiconSection),
    ] = Field(default_factory=LexiconSection)
    keywords: WordListSource = []
    thresholds: ThresholdsSection = {}
    overall: ThresholdsSection = {}
    models: dict[
        str,
        Annotated[
            ModelSection,
            BeforeValidator(_expand_model_shorthand, json_schema_input_type=str | ModelSection),
        ],
    ] = {}
    cases: list[CaseSection] = []
    categories: dict[str, Annotated[CategorySection, BeforeValidator(_replace_null_section)]] = {}
    conditions: dict[str, ConditionSection] = {}
    causes: CausesSection = Field(default_factory=CausesSection)
    alerts: list[AlertSection] = []
    download: DownloadSection = Field(default_factory=DownloadSection)


# pydantic's messages name Python types. These replacements use YAML's terms.
_MESSAGES_BY_ERROR_TYPE = {
    **dict.fromkeys(("model_type", "dict_type"), "expected keys with values, like {key: value}"),
    **dict.fromkeys(("list_type", "tuple_type"), "expected a list, with '- ' before each entry"),
    "string_type": "expected text. Put quotes around text that starts with [ or {",
    "missing": "this key is required",
}


def validate_plan(tree: MarkedMapping) -> PlanFile:
    try:
        return PlanFile.model_validate(tree)
    except ValidationError as error:
        details = error.errors()[0]
    node: Any = tree
    origin, key = tree.origin, ""
    for path_element in details["loc"]:
        if path_element in getattr(node, "origins", ()):
            origin, node = node.origins[path_element], node[path_element]
            key = path_element if isinstance(path_element, str) else key
    if details["type"] == "missing":
        key = str(details["loc"][-1])
    if details["loc"] == ("format",):
        raise UsageError(
            f"{origin}: this version of pytest-migo reads plans of format 1, not '{node}'. "
            "Upgrade pytest-migo."
        )
    default_message = details["msg"].removeprefix("Value error, ")
    message = _MESSAGES_BY_ERROR_TYPE.get(details["type"], default_message)
    raise UsageError(f"{origin}: {key}: {message}.")
