"""Removes the credentials of URLs from cache keys, installed metadata and uv's output."""

import json
import re
from pathlib import Path

from pytest_migo.support.filesystem import write_atomically
from pytest_migo.support.redaction import redact_url
from pytest_migo.transcription.caching.digests import read_memo

URL_PATTERN = re.compile(r"\w+://\S+")
_REMOTE_URL = re.compile(
    r"\b(?!file:)(?P<scheme>\w+://)(?:[^/\s]*@)?(?P<host>[^/?#\s]*)(?P<path>[^?#\s]*?)"
    r"(?:[?#]\S*?)?(?=[`'\").,:;]*(?:\s|$))"
)
# `redact_url` removes these parameters, but they can also select the file.
_AMBIGUOUS_PARAMETER = re.compile(r"[?&#](?:key|code|h|hash)=[^&#]*", re.IGNORECASE)


def remove_credentials(line: str) -> str:
    """Return a form of a requirements line that is unchanged by the rotation of a credential."""
    return URL_PATTERN.sub(
        lambda url: redact_url(url[0]) + "".join(_AMBIGUOUS_PARAMETER.findall(url[0])), line
    )


def shorten_urls(text: str) -> str:
    """Reduce remote URLs to scheme, host and last path component, since a path can have a token."""

    def shorten_url(url: re.Match[str]) -> str:
        parent, separator, name = url["path"].rstrip("/").rpartition("/")
        return f"{url['scheme']}{url['host']}{'/...' if parent else ''}{separator}{name}"

    return _REMOTE_URL.sub(shorten_url, text)


def redact_direct_urls(site_directory: Path) -> None:
    """Shorten the source URLs that uv has recorded for the packages in `site_directory`."""
    for path in site_directory.glob("*.dist-info/direct_url.json"):
        match read_memo(path):
            case {"url": str(url), **fields} if (short_url := shorten_urls(url)) != url:
                write_atomically(path, json.dumps({"url": short_url, **fields}))
