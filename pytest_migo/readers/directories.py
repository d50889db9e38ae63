"""Locates audio and text files in directories."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pytest_migo.core.errors import UsageError
from pytest_migo.core.raw_formats import RAW_FORMAT_BY_SUFFIX

# In order of preference, if several files have the same stem.
AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".sph", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".m4b", ".aac", ".wma"),
    *(".aif", ".aiff", ".aifc", ".au", ".caf", ".amr", ".ac3", ".mp2", ".spx", ".w64"),
    *(".wv", ".ape", ".mka", ".weba", ".webm", ".mp4", ".m4v", ".mkv", ".mov", ".avi", ".wmv"),
    *(".flv", ".mpg", ".mpeg", ".mpga", ".ogv", ".3gp", ".mts"),
    *RAW_FORMAT_BY_SUFFIX,
)
_AUDIO_DIRECTORY_NAMES = ("sph", "wavs", "wav", "audio")
_IGNORED_NAMES = frozenset({"__MACOSX", "__pycache__", "node_modules"})


def is_audio(name: str) -> bool:
    return name.lower().endswith(AUDIO_SUFFIXES)


def remove_suffix(name: str) -> str:
    return os.path.splitext(name)[0]


def list_files(directory: Path) -> list[str]:
    """List `directory` recursively, as sorted relative file paths with forward slashes.

    Hidden files and virtual environments are excluded. Symbolic links are followed.
    """
    try:
        return sorted(_walk_directory(directory, "", frozenset()))
    except OSError as error:
        raise UsageError(
            f"{error.filename}: cannot read this directory: {error.strerror}."
        ) from error


def _walk_directory(directory: Path, prefix: str, ancestors: frozenset[Path]) -> Iterator[str]:
    real_path = directory.resolve()
    if real_path in ancestors or (prefix and (directory / "pyvenv.cfg").exists()):
        return
    for entry in list(os.scandir(directory)):
        if entry.name.startswith(".") or entry.name in _IGNORED_NAMES:
            continue
        name = prefix + entry.name
        if entry.is_dir():
            yield from _walk_directory(Path(entry), f"{name}/", ancestors | {real_path})
        else:
            yield name


def group_by_stem(names: Iterable[str], suffixes: tuple[str, ...]) -> dict[str, list[str]]:
    """Map each stem to its file names, in the order of `suffixes`. Other suffixes are ignored."""
    ranked_names = [
        (suffixes.index(suffix), name)
        for name in names
        if (suffix := os.path.splitext(name)[1].lower()) in suffixes
    ]
    groups = defaultdict(list)
    for _, name in sorted(ranked_names):
        groups[remove_suffix(name)].append(name)
    return dict(groups)


def resolve_recipe_path(name: str, directory: Path) -> Path:
    """Resolve the Kaldi or Lhotse path `name` against `directory` or up to three ancestors."""
    candidates = (base_directory / name for base_directory in (directory, *directory.parents[:3]))
    return next((path for path in candidates if os.path.exists(path)), directory / name)


def index_nearby_audio(manifest_path: Path) -> dict[str, Path]:
    """Map the names and stems of the audio files near `manifest_path` to their paths.

    The manifest's directory overrides its conventional subdirectories, which override its parent's.
    """
    root = manifest_path.absolute().parent
    directories = [
        base_directory / name
        for base_directory in (root.parent, root)
        for name in _AUDIO_DIRECTORY_NAMES
    ]
    audio_paths = {}
    for directory in (*directories, root):
        with suppress(OSError):
            for stem, (name, *_) in group_by_stem(os.listdir(directory), AUDIO_SUFFIXES).items():
                audio_paths[stem] = audio_paths[name] = directory / name
    return audio_paths
