"""A test case: an audio source and its reference transcript."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pytest_migo.core.transcript import Transcript

DEFAULT_CATEGORY = "default"


@dataclass(frozen=True, slots=True, kw_only=True)
class Degradation:
    """Seeded audio effects that are applied before transcription."""

    speed: float | None = None
    reverb: float | None = None  # RT60, in seconds
    snr: float | None = None  # dB
    noise: Literal["white", "pink", "brown"] | Path = "pink"
    telephone: bool = False
    codec: Literal["mp3", "opus", "aac", "mulaw", "alaw"] | None = None
    bitrate: int | None = None  # kbit/s
    gain: float | None = None  # dB
    seed: int = 0


@dataclass(frozen=True, slots=True)
class Remote:
    """A remote audio source. `address` is a YouTube video id or a URL, depending on `kind`."""

    kind: Literal["youtube", "url"]
    address: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Case:
    """A test case. The plan loader sets `category` and `language` if a manifest omits them."""

    id: str
    origin: str  # "file:line", for messages
    category: str = ""
    condition: str | None = None
    degradation: Degradation | None = None
    audio: Path | None = None
    audio_name: str | None = None  # the unresolved path from the plan or manifest
    remote: Remote | None = None
    offset: float = 0.0
    duration: float | None = None
    channel: int | None = None  # 0-based; None mixes all channels
    reference: Transcript | None = None  # None until a remote case's subtitles are fetched
    reference_column: str | None = None  # the manifest's column that holds `reference`
    alternatives: bool = False  # the reference uses NIST's { a / b / @ }
    language: str | None = None
    detect_language: bool = False  # `language` is only a label, not passed to the model
    speaker: str | None = None
    skip: str | None = None
    xfail: str | None = None  # the reason why the case is expected to fail its per-case thresholds
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def reference_text(self) -> str | None:
        return self.reference.text if self.reference else None

    @property
    def group(self) -> str:
        return format_group_name(self.category, self.condition)

    @property
    def key(self) -> tuple[str, str]:
        """The case's identifier, which is unique within its plan."""
        return self.group, self.id


def format_group_name(category: str, condition: str | None) -> str:
    """Return `category` or `category@condition`, the group name in gates and reports."""
    return f"{category}@{condition}" if condition else category


def get_default_case_id(audio_name: str, offset: float) -> str:
    """Return `audio_name` without its extension, followed by `@OFFSET` unless `offset` is 0."""
    return append_offset(os.path.splitext(audio_name)[0], offset)


def append_offset(name: str, offset: float) -> str:
    return f"{name}@{offset:.6f}".rstrip("0").rstrip(".") if offset else name
