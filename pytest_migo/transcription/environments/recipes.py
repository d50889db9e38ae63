"""Reads an environment's packages and requirements files into a `Recipe`."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import parse_qs, unquote

from pytest_migo.core.errors import UsageError
from pytest_migo.plan.plan import EnvironmentSpec
from pytest_migo.readers.text_files import read_text
from pytest_migo.support.hashing import hash_value
from pytest_migo.support.variables import expand_variables, resolve_path
from pytest_migo.transcription.dependencies.snapshot import hash_dependency
from pytest_migo.transcription.environments.environment import Recipe
from pytest_migo.transcription.worker.files import MAX_DIRECTORY_FILES, list_files

EDITABLE_OPTION = re.compile(r"^(-e|--editable)[\s=]*")

_MAX_INCLUDE_DEPTH = 16
_MAX_REQUIREMENTS_MB = 16
_COMMENT = re.compile(r"(^|\s)#.*")
_INCLUDE = re.compile(r"(?:-(?P<short>[rc])|--(?P<long>requirement|constraint))[\s=]*(?P<path>.+)")
# `PATH`, `NAME @ PATH` or `--find-links PATH`, with optional extras and a marker.
_LOCAL_SOURCE = re.compile(
    r"(?:(?:-f|--find-links)[\s=]*|[\w.\[\], -]+@\s*)?(?:file:(?://)?)?"
    r"(?P<path>[^-].*?)(?:\[[^]]*\])?(?:\s*;.*|\s+--hash.*)?"
)
# The files that declare the dependencies of a project. The first three can read the last.
_METADATA_PATTERNS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt")
_INVALID_CHARACTER = re.compile(r"[\0\ud800-\udfff]")
# Building a project writes these into its directory.
_BUILD_OUTPUT = re.compile(r"^build/|\.egg-info/")


def create_recipe(
    spec: EnvironmentSpec, extra_packages: Sequence[str], directory: Path, cache_directory: Path
) -> Recipe:
    include = [f"-r {spec.requirements}"] if spec.requirements else []
    lines = list(_iterate_lines([*spec.packages, *include, *extra_packages], directory, False, 0))
    for text in (spec.python or "", *(line for line, _ in lines)):
        if match := _INVALID_CHARACTER.search(text):
            raise UsageError(
                f"`environment` has the invalid character U+{ord(match[0]):04X} in `python` or "
                "in a requirement. Remove it."
            )
    requirements = tuple(
        expand_variables(line) for line, is_constraint in lines if not is_constraint
    )
    digests = [
        (_hash_metadata if EDITABLE_OPTION.match(line) else hash_source_files)(
            path, cache_directory
        )
        for line in requirements
        if (path := find_local_source(line, directory))
    ]
    return Recipe(
        python=expand_variables(spec.python or "{}.{}".format(*sys.version_info)),
        requirements=requirements,
        constraints=tuple(expand_variables(line) for line, is_constraint in lines if is_constraint),
        directory=directory,
        local_digest=hash_value(digests) if digests else None,
        template=" ".join(line for line, _ in lines),
    )


def hash_source_files(root: Path, cache_directory: Path, suffix: str = "") -> str:
    """Hash a wheel, or the files of a project whose names end with `suffix`."""
    if (files := list_files(root, cache_directory)) is None:
        raise UsageError(
            f"`environment` installs from {root}, which is a shared temporary directory or has "
            f"over {MAX_DIRECTORY_FILES:,} files. Build a wheel, and install that."
        )
    names = ((file.relative_to(root).as_posix(), file) for file in files)
    return hash_value(
        {
            name: hash_dependency(file, cache_directory)
            for name, file in names
            if name.endswith(suffix) and not _BUILD_OUTPUT.search(name)
        }
    )


def _hash_metadata(project: Path, cache_directory: Path) -> str:
    """An editable project is linked, so only a change of its metadata requires an installation."""
    files = (file for pattern in _METADATA_PATTERNS for file in sorted(project.glob(pattern)))
    return hash_value({file.name: hash_dependency(file, cache_directory) for file in files})


def _iterate_lines(
    lines: Iterable[str], directory: Path, is_constraint: bool, depth: int
) -> Iterator[tuple[str, bool]]:
    """Yield each line and whether it is a constraint, with `-r` and `-c` files inlined."""
    for raw_line in lines:
        if not (line := _COMMENT.sub("", raw_line).strip()):
            continue
        if not (include := _INCLUDE.fullmatch(line)) or "://" in include["path"]:
            yield line, is_constraint
            continue
        path = resolve_path(include["path"], directory)
        if depth == _MAX_INCLUDE_DEPTH:
            raise UsageError(
                f"{path}: requirements files are nested over {_MAX_INCLUDE_DEPTH} levels deep. "
                "Remove the file that includes itself."
            )
        text = read_text(path, file_kind="requirements file", max_size_mb=_MAX_REQUIREMENTS_MB)
        text = re.sub(r"\\\r?\n", " ", text)
        has_constraints = is_constraint or (include["short"] or include["long"]).startswith("c")
        yield from _iterate_lines(text.splitlines(), path.parent, has_constraints, depth + 1)


def find_local_source(line: str, directory: Path) -> Path | None:
    """Return the local file or directory from which `line` installs."""
    if not (match := _LOCAL_SOURCE.fullmatch(EDITABLE_OPTION.sub("", line))):
        return None
    name = match["path"]
    if "file:" in line or EDITABLE_OPTION.match(line):
        name, _, fragment = name.partition("#")
        name = unquote(name) if "file:" in line else name
        name = os.path.join(name, *parse_qs(fragment).get("subdirectory", ()))
    is_package_name = (
        match.start("path") == 0 and line.startswith(name) and re.fullmatch(r"\w[\w-]*", name)
    )
    path = Path(os.path.normpath(directory / os.path.expanduser(name)))
    return path if not is_package_name and os.path.exists(path) else None
