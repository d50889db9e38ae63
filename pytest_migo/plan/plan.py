"""The value types of a validated plan.

They also declare the plan's options: `schema.py` derives its keys, types and defaults from these
fields. A field's `metadata` contains constraints in the syntax of `pydantic.Field`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pytest_migo.core.case import Case, Degradation

MODEL_NAME = re.compile(r"[\w.-]+")

# Metric name to limit. Rates are fractions. A disabled threshold is None.
Thresholds = Mapping[str, float | None]
AlertKind = Literal["webhook", "slack", "teams", "email", "apprise"]


@dataclass(frozen=True, slots=True, kw_only=True)
class EnvironmentSpec:
    """A virtual environment to create. `${VAR}` in the values is not yet expanded."""

    python: str | None = field(default=None, metadata={"min_length": 1})
    packages: tuple[str, ...] = field(default=(), repr=False)  # lines of a requirements file
    requirements: str | None = field(default=None, metadata={"min_length": 1})  # such a file


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelEntry:
    """A model from a plan or a command-line option. Paths in `spec` are relative to `directory`."""

    spec: str = field(metadata={"min_length": 1})
    directory: Path
    name: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    version: str | None = field(default=None, metadata={"min_length": 1})
    timeout: float | None = field(default=None, metadata={"gt": 0})  # seconds per case
    environment: EnvironmentSpec | str | None = None  # a string is an existing directory
    origin: str = "--migo-model"  # "file:line" or the option name, for error messages


@dataclass(frozen=True, slots=True, kw_only=True)
class Lexicon:
    """The taboo word list: a built-in level, extended by `add`, excluding `allow`."""

    level: Literal["severe", "children"] | None = "severe"
    add: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Rules:
    """Scoring and gating options. Results store them, so that gates can be evaluated again."""

    normalizer: str = "standard"
    spellings: Mapping[str, str] = field(default_factory=dict)
    keep_hesitations: bool = False
    cer: bool = False
    lexicon: Lexicon = Lexicon()
    keywords: tuple[str, ...] = ()
    group_by: tuple[str, ...] = ()
    seen_speakers: tuple[str, ...] | None = None
    on_inconclusive: Literal["pass", "fail"] = "pass"
    thresholds: Mapping[str, Thresholds] = field(default_factory=dict)  # by group, in plan order
    overall: Thresholds = field(default_factory=dict)

    def get_thresholds(self, group: str | None) -> Thresholds:
        """Return the thresholds of `group`, or the overall thresholds if it is None."""
        return self.overall if group is None else self.thresholds[group]


@dataclass(frozen=True, slots=True, kw_only=True)
class Causes:
    """Optional error-cause measurements, in addition to the audio features."""

    vocabulary: frozenset[str] | None = None
    language_model: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Alert:
    """The notification target for a failed run. `${VAR}` in `address` is not yet expanded."""

    kind: AlertKind
    address: str = field(repr=False)
    transcripts: bool = False
    origin: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Download:
    """Network options for remote cases. `${VAR}` in the values is not yet expanded."""

    cookies: str | None = None
    proxy: str | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    name: str
    path: Path
    cases: tuple[Case, ...]
    rules: Rules = Rules()
    models: Mapping[str, ModelEntry] = field(default_factory=dict)
    baseline: ModelEntry | None = None
    conditions: Mapping[str, Degradation] = field(default_factory=dict)
    causes: Causes = Causes()
    alerts: tuple[Alert, ...] = ()
    download: Download = Download()
