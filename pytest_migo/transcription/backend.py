"""The interface of built-in and third-party backends."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from pytest_migo.plan.plan import EnvironmentSpec
from pytest_migo.transcription.environments.environment import Environment
from pytest_migo.transcription.worker.runner import Located, Runner, Setup

__all__ = [
    "Backend",
    "Dependencies",
    "Engine",
    "Located",
    "Lookup",
    "Options",
    "Setup",
    "map_files",
]

_MAX_LABEL_CHARACTERS = 60


class Options(BaseModel):
    """A backend's options. Plans pass every value as a string, which pydantic converts.

    All options are part of the model's identity, except those declared with `Field(exclude=True)`.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)


@dataclass(frozen=True, slots=True, kw_only=True)
class Lookup:
    """The argument of `Backend.locate`. A relative `target` is resolved against `directory`."""

    target: str
    directory: Path
    options: Any
    cache: Path
    offline: bool
    environment: Environment | None = None  # None if the model runs in pytest's environment

    @property
    def search_path(self) -> tuple[str, ...] | None:
        return self.environment.search_path if self.environment else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Engine:
    """The inference runtime of a backend on one device type. It is part of a model's identity."""

    name: str
    requires: tuple[str, ...]  # distributions, in addition to `Backend.requires`
    extra: str


@dataclass(slots=True)
class Dependencies:
    """The statically detected inputs of a model that has no `Located.identity`."""

    paths: list[Path] = field(default_factory=list)  # files and directories, in a stable order
    values: list[str] = field(default_factory=list)  # such as the versions of packages
    # These can differ between machines that run the same model, so only the cache compares them.
    host_paths: list[Path] = field(default_factory=list)
    host_values: list[str] = field(default_factory=list)


def map_files(source: Path, destination: str) -> dict[str, Path]:
    """Map destination paths to the file `source`, or to the non-hidden files below it."""
    if not source.is_dir():
        return {destination: source} if source.is_file() else {}
    paths = (file.relative_to(source) for file in sorted(source.rglob("*")) if file.is_file())
    return {
        f"{destination}/{path.as_posix()}": source / path
        for path in paths
        if not any(part.startswith((".", "__pycache__")) for part in path.parts)
    }


class Backend(Runner):
    """A model type. Importing its module must be fast, so `__init__` imports the toolkit.

    `locate` runs in the caller's process. The instance is created in a worker process.
    """

    options_type: ClassVar[type[Options]] = Options
    # Distributions that must be installed. Their versions are part of a model's identity.
    requires: ClassVar[tuple[str, ...]] = ()
    extra: ClassVar[str | None] = None
    uses_device: ClassVar[bool] = False
    # The model is a remote service, which is not called under --migo-offline.
    uses_network: ClassVar[bool] = False
    # `locate` receives the target with `${VAR}` unexpanded, so that no message can leak a value.
    has_secret_target: ClassVar[bool] = False
    # The base class, from the package `worker`, that a worker instantiates instead of this class.
    # Only a backend that has one can run in an `environment`.
    runner_type: ClassVar[type[Runner] | None] = None
    # The environment that is created if a distribution in `requires` is not installed.
    default_environment: ClassVar[EnvironmentSpec | None] = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # An inherited runner would bypass the methods that the subclass overrides.
        if "runner_type" not in vars(cls):
            cls.runner_type, cls.default_environment = None, None

    @classmethod
    def locate(cls, lookup: Lookup) -> Located:
        """Find or download the model without importing its toolkit, or raise `UsageError`."""
        return Located(location=lookup.target)

    @classmethod
    def select_engine(cls, options: Any, device: str) -> Engine | None:
        """Return the engine that runs the model on `device`, if the backend has several."""
        return None

    @classmethod
    def format_target(cls, target: str) -> str:
        """Return the display name of `target` for reports. It must contain no secret."""
        suffix = "/".join(Path(target).parts[-2:])
        is_short = len(target) <= _MAX_LABEL_CHARACTERS or suffix == target
        return target if is_short else f".../{suffix}"

    @classmethod
    def list_model_files(cls, setup: Setup) -> dict[str, Path]:
        """Return the files to upload to a Ray node, by destination: `weights/*` or `project/*`."""
        location = Path(setup.located.location)
        return map_files(location, f"weights/{location.name}") if location.is_absolute() else {}

    @classmethod
    def find_dependencies(cls, setup: Setup) -> Dependencies:
        """Return the files and packages that identify a model without `Located.identity`."""
        return Dependencies(paths=list(cls.list_model_files(setup).values()))
