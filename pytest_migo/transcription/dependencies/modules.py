"""Resolves module names and installed versions without importing anything."""

import glob
import json
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit

_PROBE_TIMEOUT_SECONDS = 60
_SEARCH_PATH_QUERY_CODE = "import sys; print('\\n'.join(sys.path))"


def iterate_module_specs(
    name: str, search_path: Sequence[str], *, use_import_hooks: bool = True
) -> Iterator[ModuleSpec]:
    """Yield the existing specs of `a`, `a.b` and `a.b.c` for the name `a.b.c`.

    `use_import_hooks` must be false if `search_path` belongs to another environment.
    """
    top_module, *parts = name.split(".")
    spec = PathFinder.find_spec(top_module, search_path)
    if (
        use_import_hooks
        and (spec is None or spec.origin is None)
        and getattr(sys.modules.get(top_module), "__spec__", True)
    ):
        spec = find_spec(top_module) or spec  # An editable install can have a custom finder.
    while spec:
        yield spec
        if not parts or not spec.submodule_search_locations:
            return
        spec = PathFinder.find_spec(parts.pop(0), list(spec.submodule_search_locations))


def read_installed_record(top_module: str, site_directory: Path) -> list[str]:
    """Return the version and the source hashes of the distribution that provides `top_module`."""
    pattern = re.compile(rf"^{re.escape(top_module)}(?:/[^,\n]*)?\.py,\S+", re.MULTILINE)
    records = sorted(site_directory.glob(f"{top_module}-*.dist-info/RECORD", case_sensitive=False))
    lines = []
    for record in records or sorted(site_directory.glob("*.dist-info/RECORD")):
        text = record.read_text("utf-8", errors="replace")
        if f"\n{top_module}" in f"\n{text}" and (matches := pattern.findall(text)):
            lines += [record.parent.name, *sorted(matches)]
    return lines


def query_search_path(interpreter: str, working_directory: Path) -> list[str]:
    """Return the `sys.path` of `interpreter`, followed by the projects of its editable installs."""
    try:
        output = subprocess.run(
            [interpreter, "-c", _SEARCH_PATH_QUERY_CODE],
            cwd=working_directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROBE_TIMEOUT_SECONDS,
            text=True,
            errors="surrogateescape",
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    directories = [working_directory / line for line in output.splitlines() if line]
    return [*map(str, directories), *list_editable_projects(directories)]


def list_editable_projects(search_path: Iterable[str | Path]) -> list[str]:
    # Unlike `Path.glob`, this creates no object for each of the other packages.
    files = (
        Path(parent, name)
        for parent in search_path
        for name in sorted(glob.glob("*.dist-info/direct_url.json", root_dir=parent))
    )
    return [project for file in files if (project := find_editable_project(file.parent))]


def find_editable_project(metadata_directory: Path) -> str | None:
    with suppress(OSError, ValueError):
        match json.loads((metadata_directory / "direct_url.json").read_bytes()):
            case {"url": str(url), "dir_info": {"editable": True}}:
                return unquote(urlsplit(url).path)
    return None
