"""The settings of a run that apply to all of its models."""

import re
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from pytest_migo.core.errors import UsageError

_DEVICE_PATTERN = re.compile(r"auto|cpu|mps|cuda(:[0-9]+)?")


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    cache: Path
    device: str = "auto"
    offline: bool = False
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex)  # shared by xdist workers
    process_count: int = 1  # the number of the run's processes on this machine
    refresh: bool = False  # ignore the cache entries of earlier runs
    ray: str | None = None  # the address of a Ray cluster

    def __post_init__(self) -> None:
        if not _DEVICE_PATTERN.fullmatch(self.device):
            raise UsageError(
                f"--migo-device: '{self.device}' is not a valid device. "
                "Choose from: auto, cpu, cuda, cuda:N, mps."
            )
        # Tests may change the working directory while a model runs.
        object.__setattr__(self, "cache", Path(self.cache).absolute())
