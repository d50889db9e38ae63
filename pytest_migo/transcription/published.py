"""Downloads checkpoints from the URLs in a toolkit's model list."""

import json
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from pytest_migo import __version__
from pytest_migo.core.errors import MigoError, TransientError, UsageError
from pytest_migo.support.filesystem import ensure_directory, write_atomically
from pytest_migo.support.hashing import hash_bytes
from pytest_migo.support.retry import RetryPolicy
from pytest_migo.transcription.backend import Lookup
from pytest_migo.transcription.caching.digests import read_memo
from pytest_migo.transcription.worker.runners.archives import is_archive

if TYPE_CHECKING:
    from requests import Response

_RETRY_POLICY = RetryPolicy.from_exponential_backoff(retries=3, max_delay_seconds=60)
_TIMEOUT_SECONDS = 60
_CHUNK_BYTES = 1 << 16


def fetch_checkpoint(url: str, lookup: Lookup, retry_policy: RetryPolicy = _RETRY_POLICY) -> Path:
    """Return the cached file for `url`, downloading it if absent. A URL identifies one version."""
    url_parts = urlsplit(url)
    directory = lookup.cache / "published" / hash_bytes(url.encode())[:16]
    path = directory / PurePosixPath(url_parts.path).name
    if path.is_file():
        return path
    if lookup.offline:
        raise UsageError(
            f"'{lookup.target}' has not been downloaded. Run once online, without --migo-offline."
        )
    from filelock import FileLock

    try:
        ensure_directory(directory)
        with FileLock(directory / ".lock"):
            if not path.is_file():
                retry_policy.call_with_retries(lambda: _download_archive(url, path))
    except (MigoError, OSError) as error:
        raise UsageError(
            f"'{lookup.target}' could not be downloaded from {url_parts.hostname}: {error} "
            f"Retry, or download {url} manually and use its path as the target."
        ) from error
    return path


def _download_archive(url: str, path: Path) -> None:
    """Download to a partial file, which the next attempt or run continues."""
    import requests
    from requests.exceptions import ProxyError, SSLError

    partial_path, validator_path = path.with_name(".partial"), path.with_name(".validator")
    # Zenodo blocks the default User-Agent of requests. Ranges count the bytes before decoding.
    headers = {"User-Agent": f"pytest-migo/{__version__}", "Accept-Encoding": "identity"}
    offset = partial_path.stat().st_size if partial_path.exists() else 0
    if offset and isinstance(validator := read_memo(validator_path), str):
        headers |= {"Range": f"bytes={offset}-", "If-Range": validator}
    try:
        with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
            is_continuation = response.headers.get("Content-Range", "").startswith(
                f"bytes {offset}-"
            )
            if response.status_code == 416 or (response.status_code == 206 and not is_continuation):
                partial_path.unlink(missing_ok=True)
                raise TransientError("the server did not resume the download.")
            _check_status(response)
            with partial_path.open("ab" if response.status_code == 206 else "wb") as file:
                if response.status_code != 206:
                    write_atomically(validator_path, json.dumps(_get_validator(response)))
                file.writelines(response.iter_content(_CHUNK_BYTES))
            # A server can send less than the requested range.
            total = response.headers.get("Content-Range", "").rpartition("/")[2]
            if total.isdecimal() and partial_path.stat().st_size != int(total):
                raise TransientError("the response is incomplete.")
    except requests.RequestException as error:
        # Proxy and certificate errors come from the configuration, so a retry cannot help.
        error_type = MigoError if isinstance(error, ProxyError | SSLError) else TransientError
        # The exception's message may contain a proxy URL with its password.
        raise error_type(f"the connection failed ({type(error).__name__}).") from error
    validator_path.unlink(missing_ok=True)
    # A proxy's login page must not be cached as the model.
    if not is_archive(partial_path):
        partial_path.unlink()
        raise MigoError("the response is not a checkpoint.")
    partial_path.replace(path)


def _check_status(response: "Response") -> None:
    from pytest_migo.support.http import RETRYABLE_STATUS_CODES, parse_retry_after

    message = f"the server returned HTTP {response.status_code}."
    if response.status_code in RETRYABLE_STATUS_CODES:
        raise TransientError(message, parse_retry_after(response.headers.get("Retry-After", "")))
    if not response.ok:
        raise MigoError(message)


def _get_validator(response: "Response") -> str | None:
    """Return the value for `If-Range`, or None if the download cannot be resumed safely."""
    tag = response.headers.get("ETag")
    if response.headers.get("Content-Encoding", "identity") != "identity":
        return None
    return tag if tag and not tag.startswith("W/") else response.headers.get("Last-Modified")
