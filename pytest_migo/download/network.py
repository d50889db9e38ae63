"""The proxy, cookies and timeout of download requests."""

import re
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from pytest_migo.core.errors import UsageError, create_missing_extra_error
from pytest_migo.plan.plan import Download
from pytest_migo.readers.text_files import read_text
from pytest_migo.support.variables import expand_variables, resolve_path

REQUIRED_MODULES = ("yt_dlp", "youtube_transcript_api")
DEFAULT_TIMEOUT_SECONDS = 30.0

_COOKIE_LINE = re.compile(r"(?:[^\t]*\t){4}[\d.]*\t[^\t]*\t[^\t]*")


@dataclass(frozen=True, slots=True, kw_only=True)
class NetworkConfig:
    proxy: str | None = field(repr=False)
    proxy_template: str | None = field(repr=False)  # before variable expansion, for redaction
    cookies: str | None = field(repr=False)  # the content of the cookie file
    timeout_seconds: float

    @classmethod
    def from_settings(
        cls, settings: Download, directory: Path, timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS
    ) -> Self:
        """Expand a plan's `download` section. The cookie path is relative to `directory`."""
        cookie_path = resolve_path(settings.cookies, directory) if settings.cookies else None
        return cls(
            proxy=expand_variables(settings.proxy) if settings.proxy else None,
            proxy_template=settings.proxy,
            cookies=_read_cookies(cookie_path) if cookie_path else None,
            timeout_seconds=timeout_seconds,
        )

    @property
    def proxies(self) -> dict[str, str]:
        """A new `proxies` argument for requests, which mutates the mapping."""
        return {"http": self.proxy, "https": self.proxy} if self.proxy else {}


def require_youtube_extra(feature: str) -> None:
    if not all(map(find_spec, REQUIRED_MODULES)):
        raise create_missing_extra_error(feature, "youtube")


def _read_cookies(path: Path) -> str:
    text = read_text(path, file_kind="cookie file", max_size_mb=20)
    # Validated here, because yt-dlp prints an invalid line including its secret.
    for line_number, line in enumerate(text.split("\n"), 1):
        line = line.removeprefix("#HttpOnly_")
        if line.strip() and not line.startswith("#") and not _COOKIE_LINE.fullmatch(line):
            raise UsageError(
                f"{path}:{line_number}: invalid cookie line. Export the cookies in Netscape format."
            )
    return f"# Netscape HTTP Cookie File\n{text}"
