"""Locates a checkpoint on disk or on the Hugging Face Hub, and computes its identity."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from pytest_migo.core.errors import UsageError
from pytest_migo.support.file_states import get_file_state
from pytest_migo.transcription.backend import Located, Lookup
from pytest_migo.transcription.caching.digests import (
    get_memo_path,
    hash_path,
    list_file_names,
    read_memo,
    write_memo,
)

_HUB_ID = re.compile(r"(?P<repository>\w[\w.-]*(/\w[\w.-]*)?)(@(?P<revision>[\w./-]+))?")
_COMMIT_HASH = re.compile(r"[0-9a-f]{40}")
# These repositories no longer receive new weights, so the Hub is queried only once for them.
_FROZEN_REPOSITORY_PREFIXES = ("openai/whisper-", "facebook/wav2vec2-")


def locate_checkpoint(lookup: Lookup, *, patterns: Sequence[str] | None = None) -> Located:
    """Find a local file or directory, or download `REPOSITORY[@REVISION]` to a directory.

    Only the files that match any of `patterns` (all, if None) are downloaded and are part of the
    identity. As on the Hub, `*` also matches `/`.
    """
    if not lookup.target:
        raise UsageError("The model's target is empty. Specify a path or a Hub id after the colon.")
    path = _get_target_path(lookup)
    if os.path.exists(path):
        identity = {"sha256": hash_path(path, lookup.cache, patterns=patterns)}
        return Located(location=os.path.abspath(path), identity=identity)
    hub_id = _HUB_ID.fullmatch(lookup.target)
    # A typo in `runs/ckpt-900` must not download a model of the Hub user `runs`.
    has_local_parent = "/" in lookup.target and os.path.isdir(path.parent)
    if not hub_id or (has_local_parent and not hub_id["revision"]):
        hint = f", or use {lookup.target}@main for a Hub repository" if hub_id else ""
        raise UsageError(
            f"There is no checkpoint at {os.path.abspath(path)}. Check the path{hint}."
        )
    snapshot = _get_snapshot(hub_id["repository"], hub_id["revision"], patterns, lookup)
    # Users edit downloaded files, so the commit hash does not identify the weights.
    digest = hash_path(snapshot, lookup.cache, patterns=patterns)
    identity = {"repository": hub_id["repository"], "commit": snapshot.name, "sha256": digest}
    return Located(location=str(snapshot), identity=identity)


def stat_checkpoint_files(lookup: Lookup) -> dict[str, object]:
    """Return the state of a local checkpoint file, or of its directory's entries, by name."""
    path = _get_target_path(lookup)
    try:
        files = list(path.iterdir()) if path.is_dir() else [path]
    except (OSError, ValueError):
        return {}
    return {file.name: state for file in files if (state := get_file_state(file))}


def _get_target_path(lookup: Lookup) -> Path:
    return lookup.directory / os.path.expanduser(lookup.target)


def _is_immutable(repository: str, revision: str | None) -> bool:
    if revision:
        return bool(_COMMIT_HASH.fullmatch(revision))
    return repository.startswith(_FROZEN_REPOSITORY_PREFIXES)


def _get_snapshot(
    repository: str, revision: str | None, patterns: Sequence[str] | None, lookup: Lookup
) -> Path:
    """Return the directory of a commit. A branch can move, so every run resolves it again."""
    if not _is_immutable(repository, revision):
        return _download_snapshot(repository, revision, patterns, lookup)
    # Importing the Hub client would dominate the time of a fully cached run.
    memo_path = get_memo_path(lookup.cache, [repository, revision, patterns])
    match read_memo(memo_path):
        case {"directory": str(directory), "files": [*file_names]}:
            if file_names == list_file_names(Path(directory), patterns):
                return Path(directory)
    snapshot = _download_snapshot(repository, revision, patterns, lookup)
    write_memo(
        memo_path, {"directory": str(snapshot), "files": list_file_names(snapshot, patterns)}
    )
    return snapshot


def _download_snapshot(
    repository: str, revision: str | None, patterns: Sequence[str] | None, lookup: Lookup
) -> Path:
    try:
        from huggingface_hub import HfApi, constants, errors, snapshot_download
        from huggingface_hub.utils.tqdm import disable_progress_bars
    except ImportError as error:
        raise UsageError(
            f"Downloading '{repository}' requires huggingface_hub. Install the backend's extra."
        ) from error

    is_offline = lookup.offline or constants.HF_HUB_OFFLINE
    expected_commit = None
    try:
        if not is_offline and not _is_immutable(repository, revision):
            # The client falls back to its cache when a request fails, so an outdated commit
            # would be gated instead of the current one.
            expected_commit = HfApi().model_info(repository, revision=revision, timeout=30).sha
        with disable_progress_bars():
            directory = snapshot_download(
                repository,
                revision=revision,
                allow_patterns=None if patterns is None else list(patterns),
                local_files_only=is_offline,
            )
        snapshot = Path(directory)
        if expected_commit not in (None, snapshot.name):
            raise ConnectionError(f"expected commit {expected_commit}, got {snapshot.name}")
    except errors.RevisionNotFoundError as error:
        raise UsageError(
            f"'{repository}' has no revision '{revision}'. Use an existing branch, tag or commit."
        ) from error
    except Exception as error:  # The client propagates the exceptions of its HTTP library.
        raise UsageError(_format_download_error(error, lookup, is_offline=is_offline)) from error
    if not list_file_names(snapshot, patterns):
        raise UsageError(
            f"'{repository}' has no file that matches {', '.join(patterns or ['*'])}. "
            "Check that the repository has this backend's checkpoint format."
        )
    return snapshot


def _format_download_error(error: Exception, lookup: Lookup, *, is_offline: bool) -> str:
    prefix = f"'{lookup.target}' is not a path in {lookup.directory}, and"
    if is_offline:
        return f"{prefix} has not been downloaded. Run once online, without --migo-offline."
    cause = error if hasattr(error, "response") else error.__cause__ or error
    status = getattr(getattr(cause, "response", None), "status_code", None)
    if status in (401, 403, 404):
        return (
            f"{prefix} the Hugging Face Hub does not have it or denied access (HTTP {status}). "
            "Check the repository id; for a private or gated model, set HF_TOKEN."
        )
    # The client's message can contain a proxy URL with its password.
    reason = (
        f"HTTP {status}" if status else getattr(cause, "strerror", None) or type(cause).__name__
    )
    return (
        f"{prefix} could not be downloaded from the Hugging Face Hub ({reason}). "
        "Retry, or pass --migo-offline to use an earlier download."
    )
