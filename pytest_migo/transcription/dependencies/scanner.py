"""Collects the files that a model references or imports, transitively, without running it."""

import glob
import os
import re
import shutil
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib.machinery import PathFinder
from pathlib import Path

from pytest_migo.support.hashing import hash_bytes
from pytest_migo.transcription.backend import Dependencies
from pytest_migo.transcription.dependencies import modules
from pytest_migo.transcription.dependencies.python_source import parse_python_source
from pytest_migo.transcription.worker.files import find_site_directory

_PYTHON_EXECUTABLE = re.compile(r"(python|pypy)[\d.]*t?(\.exe)?")
# These differ between machines that run the same model.
_LAUNCHER_EXECUTABLE = re.compile(
    rf"{_PYTHON_EXECUTABLE.pattern}|(ba|da|z)?sh|env|uvx?|poetry|node|perl|nice|timeout"
)
_CONFIGURATION_SUFFIXES = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf")
_MAX_SCRIPT_BYTES = 1 << 20
_MAX_PATH_CHARACTERS = 1024
_COMMENT_OR_REDIRECTION = re.compile(r"""(?m)(?:^|\s)#.*|>>?\s*(?:"[^"\n]*"|\S+)""")
_SHELL_WORD = re.compile(r""""([^"\n]*)"|'([^'\n]*)'|([^\s"'`;|&<>()\[\],]+)""")
_FILE_NAME = re.compile(r"[\w./~-]*\w\.[a-z]\w{0,4}")
_VARIABLE_PREFIX = re.compile(r".*(?:\$\w+|[)}])/")
_SHARED_DIRECTORY_VARIABLE = re.compile(r"(.*_)?HOME|.*CACHE.*|XDG_.*|USERPROFILE|VIRTUAL_ENV")
_USES_PARENT_DIRECTORY = re.compile(rb"""\w\.parent\b|parents\[|["']\.\.["']|dirname\(\S*dirname""")


class DependencyScanner:
    def __init__(
        self, plan_directory: Path, working_directory: Path, *, use_import_hooks: bool = True
    ) -> None:
        self._use_import_hooks = use_import_hooks
        self._dependencies = Dependencies()
        self._directories = [plan_directory, working_directory]
        self._working_directory = working_directory
        self._interpreter = shutil.which("python3") or sys.executable
        self._query_search_path = cache(
            lambda interpreter: modules.query_search_path(interpreter, working_directory)
        )
        self._pending_scans: deque[Callable[[], None]] = deque()
        self._visited_keys: set[object] = set()
        self._site_directories: set[Path] = set()
        PathFinder.invalidate_caches()

    def scan_module(self, name: str, search_path: Sequence[str]) -> Dependencies:
        self._add_module(name, search_path, is_entry_point=True)
        return self._run_pending_scans()

    def scan_command(self, program: str, arguments: Sequence[str]) -> Dependencies:
        self._add_program(Path(program), is_model=True)
        is_launcher = bool(_LAUNCHER_EXECUTABLE.fullmatch(Path(program).name))
        for argument in arguments:
            if is_launcher and "/" not in argument and (executable := shutil.which(argument)):
                self._add_program(Path(executable), is_model=True)
        self._add_arguments(arguments, [self._working_directory], is_command_line=True)
        dependencies = self._run_pending_scans()
        # The imports of installed packages are not followed, and a command's cannot be observed.
        for directory in sorted(self._site_directories):
            dependencies.host_values += sorted(path.name for path in directory.glob("*-info"))
        return dependencies

    def _run_pending_scans(self) -> Dependencies:
        while self._pending_scans:
            with suppress(OSError):  # A program can be executable and not readable.
                self._pending_scans.popleft()()
        return self._dependencies

    def _mark_visited(self, key: object) -> bool:
        """Return whether this is the first visit."""
        is_new = key not in self._visited_keys
        self._visited_keys.add(key)
        return is_new

    def _add_program(self, path: Path, *, is_model: bool) -> None:
        if _PYTHON_EXECUTABLE.fullmatch(path.name):
            self._interpreter = str(path)
        elif path.name in ("uv", "poetry"):
            self._interpreter = shutil.which(self._directories[0] / ".venv/bin/python") or "python3"
        if _LAUNCHER_EXECUTABLE.fullmatch(path.name) or not (
            is_model or _find_script_interpreter(path)
        ):
            self._dependencies.host_paths.append(path)
        else:
            self._add_path(path)

    def _add_arguments(
        self, arguments: Sequence[str], directories: Sequence[Path], *, is_command_line: bool
    ) -> None:
        uses_python = False
        for previous, argument in zip(["", *arguments], arguments, strict=False):
            if _PYTHON_EXECUTABLE.fullmatch(os.path.basename(argument)):
                uses_python = True
            if argument.startswith("-m") or previous == "-m":
                name = argument if previous == "-m" else argument[2:]
                if all(part.isidentifier() for part in name.split(".")):
                    search_path = self._get_search_path(directories, self._interpreter)
                    self._add_module(name, search_path, is_entry_point=True)
            if re.fullmatch(r"-[a-zA-Z]*c", previous) and " " in argument:
                self._scan_shell(argument, directories)
                if uses_python or is_command_line:
                    search_path = self._get_search_path(directories, self._interpreter)
                    self._scan_python(os.fsencode(argument), directories[0], search_path)
            if not is_command_line and "/" not in argument and (program := shutil.which(argument)):
                self._add_program(Path(program), is_model=False)
            for name in _iterate_path_candidates(argument):
                self._add_name(name, directories, is_argument=is_command_line)

    def _add_name(self, name: str, directories: Sequence[Path], *, is_argument: bool) -> None:
        if not name or len(name) > _MAX_PATH_CHARACTERS or "\0" in name or "\n" in name:
            return
        for directory in dict.fromkeys(directories):
            path = os.path.join(directory, os.path.expanduser(name))
            if "{language}" in name:
                matches = glob.glob(glob.escape(path).replace("{language}", "*"))
            elif os.path.exists(path):
                matches = [path]
            elif is_argument:
                matches = [path, *glob.glob(f"{glob.escape(path)}.*")]  # `final` for `final.mdl`
            else:
                # A missing file is monitored, since it can be an output that the model creates.
                matches = [path] if _FILE_NAME.fullmatch(name) else []
            for match in map(Path, sorted(matches)):
                if _LAUNCHER_EXECUTABLE.fullmatch(match.name) and os.path.isfile(match):
                    self._add_program(match, is_model=False)
                elif is_argument or not self._contains_plan(match):
                    self._add_path(match)

    def _contains_plan(self, path: Path) -> bool:
        """In code, "." and "/" are separators or working directories, and not models."""
        return os.path.isdir(path) and self._directories[0].resolve().is_relative_to(path.resolve())

    def _add_path(self, path: Path) -> None:
        if self._mark_visited(path):
            self._dependencies.paths.append(path)
            if os.path.isfile(path) and self._mark_visited(os.path.realpath(path)):
                self._pending_scans.append(partial(self._scan_file, path, self._interpreter))

    def _scan_file(self, path: Path, interpreter: str) -> None:
        if path.stat().st_size > _MAX_SCRIPT_BYTES:
            return
        content, directory = path.read_bytes(), path.resolve().parent
        script_interpreter = _find_script_interpreter(path)
        if script_interpreter or path.suffix == ".py":
            search_path = self._get_search_path([directory], script_interpreter or interpreter)
            # An installer writes the environment's absolute path into a console script's shebang.
            is_console_script = (directory.parent / "pyvenv.cfg").exists()
            if is_console_script:
                self._dependencies.paths.remove(path)
                self._dependencies.host_paths.append(path)
                digest = hash_bytes(content.partition(b"\n")[2])
                self._dependencies.values.append(digest)
            self._scan_python(content, directory, search_path, is_entry_point=is_console_script)
        elif content.startswith(b"#!") or path.suffix in (".sh", ".bash"):
            self._scan_shell(content.decode(errors="replace"), [directory, self._working_directory])
        elif path.suffix in _CONFIGURATION_SUFFIXES:
            for word in _split_words(content.decode(errors="replace")):
                for name in _iterate_path_candidates(word):
                    if "/" in name or "." in name:
                        self._add_name(name, [directory, *self._directories], is_argument=False)

    def _scan_shell(self, script: str, directories: Sequence[Path]) -> None:
        words = _split_words(_COMMENT_OR_REDIRECTION.sub(" ", script))
        self._add_arguments([*map(os.path.expandvars, words)], directories, is_command_line=False)

    def _scan_python(
        self,
        code: bytes,
        directory: Path,
        search_path: Sequence[str],
        *,
        is_entry_point: bool = False,
    ) -> None:
        source = parse_python_source(code)
        directories = [directory, *self._directories]
        if _USES_PARENT_DIRECTORY.search(code):
            directories.append(directory.parent)
        variables = [v for v in source.variables if not _SHARED_DIRECTORY_VARIABLE.fullmatch(v)]
        values = [os.environ.get(variable, "") for variable in variables]
        for literal in dict.fromkeys([*source.literals, *values]):
            self._add_name(literal, directories, is_argument=False)
        if b"sys.path" in code:
            search_path = [*search_path, *map(str, directories)]
        for name in dict.fromkeys(source.imports):
            if level := len(name) - len(name.lstrip(".")):
                package_directory = directory.joinpath(*[".."] * (level - 1)).resolve()
                self._add_module(name[level:], search_path, package_directory=package_directory)
            else:
                self._add_module(name, search_path, is_entry_point=is_entry_point)
        if source.has_computed_import:
            patterns = ("*.py", "*/__init__.py")
            for path in sorted(path for pattern in patterns for path in directory.glob(pattern)):
                name = path.relative_to(directory).parts[0].removesuffix(".py")
                self._add_module(name, [str(directory), *search_path], is_entry_point=True)

    def _add_module(
        self,
        name: str,
        search_path: Sequence[str],
        *,
        is_entry_point: bool = False,
        package_directory: Path | None = None,
    ) -> None:
        """For an entry point, add its entire package, even if it is installed."""
        top_module = name.partition(".")[0]
        lookup_path = [str(package_directory)] if package_directory else search_path
        is_standard = top_module in sys.stdlib_module_names or top_module == "pytest_migo"
        if not top_module or (
            is_standard and not PathFinder.find_spec(top_module, lookup_path[:1])
        ):
            return
        specs = modules.iterate_module_specs(
            f"{name}.__main__", lookup_path, use_import_hooks=self._use_import_hooks
        )
        for spec in specs:
            if not (spec.has_location and spec.origin):
                continue
            path = Path(spec.origin)
            if path.stem == "__main__" and not is_entry_point:
                continue
            if site_directory := find_site_directory(path):
                self._site_directories.add(site_directory)
                if not package_directory and self._mark_visited((site_directory, top_module)):
                    self._dependencies.values += modules.read_installed_record(
                        top_module, site_directory
                    )
                if not is_entry_point:
                    self._dependencies.host_paths.append(path)
                    return
            if is_entry_point and spec.submodule_search_locations:
                self._add_name(str(path.parent), [path.parent], is_argument=False)
            if self._mark_visited(("module", path)):
                self._dependencies.paths.append(path)
                if path.suffix == ".py":
                    self._pending_scans.append(partial(self._scan_module_file, path, search_path))

    def _scan_module_file(self, path: Path, search_path: Sequence[str]) -> None:
        self._scan_python(path.read_bytes(), path.parent, search_path)

    def _get_search_path(self, directories: Sequence[Path], interpreter: str) -> list[str]:
        return [*map(str, directories), *self._query_search_path(interpreter)]


def _find_script_interpreter(path: Path) -> str | None:
    """Return the Python interpreter in the shebang line of `path`."""
    with suppress(OSError), path.open("rb") as file:
        line = os.fsdecode(file.readline(_MAX_PATH_CHARACTERS))
        for word in line[2:].split() if line.startswith("#!") else ():
            if _PYTHON_EXECUTABLE.fullmatch(os.path.basename(word)):
                return word
    return None


def _split_words(text: str) -> list[str]:
    return ["".join(groups) for groups in _SHELL_WORD.findall(text)]


def _iterate_path_candidates(argument: str) -> Iterator[str]:
    """Yield the paths in `a`, `--name=a`, `-ma`, `a,b`, `scp:a` and `$DIRECTORY/a`."""
    if len(argument) > _MAX_PATH_CHARACTERS:
        return
    value = argument.partition("=")[2]
    parts = [] if "://" in argument else re.split("[=,:]", argument)
    for candidate in dict.fromkeys([argument, value, *parts]):
        yield _VARIABLE_PREFIX.sub("", candidate) if "$" in candidate else candidate
    if re.match(r"-\w.", argument):
        yield argument[2:]
