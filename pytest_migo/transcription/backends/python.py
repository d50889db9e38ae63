"""`python:MODULE:FUNCTION` and `python:FILE.py:FUNCTION`: a function from samples to text."""

import os
import re
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from pytest_migo.core.errors import UsageError
from pytest_migo.transcription.backend import (
    Backend,
    Dependencies,
    Located,
    Lookup,
    Setup,
    map_files,
)
from pytest_migo.transcription.dependencies.modules import (
    iterate_module_specs,
    list_editable_projects,
)
from pytest_migo.transcription.dependencies.scanner import DependencyScanner
from pytest_migo.transcription.dependencies.snapshot import get_relative_path
from pytest_migo.transcription.worker.runners.python import EntryPoint, PythonRunner

_MODULE_NAME = re.compile(r"[\w-]+(\.[\w-]+)*")
_FUNCTION_NAME = re.compile(r"\w+(\.\w+)*")


class PythonBackend(PythonRunner, Backend):
    runner_type = PythonRunner

    @classmethod
    def format_target(cls, target: str) -> str:
        return target

    @classmethod
    def locate(cls, lookup: Lookup) -> Located:
        name, _, function = lookup.target.rpartition(":")
        path = Path(os.path.normpath(lookup.directory / os.path.expanduser(name)))
        is_file = name.endswith(".py") and path.is_file()
        if not (_FUNCTION_NAME.fullmatch(function) and (is_file or _MODULE_NAME.fullmatch(name))):
            raise UsageError(
                f"there is no file {path}."
                if name.endswith(".py") and _FUNCTION_NAME.fullmatch(function)
                else f"the spec 'python:{lookup.target}' is invalid. Use python:MODULE:FUNCTION or "
                "python:FILE.py:FUNCTION, such as python:asr.model:transcribe."
            )
        entry_point = EntryPoint("", name, function)
        if is_file:
            entry_point = _create_file_entry_point(path, function, lookup.directory)
        spec = _find_module(entry_point.module, entry_point, lookup)
        if is_file and not (spec and spec.origin == str(path)):
            raise UsageError(
                f"{path} cannot be imported as '{entry_point.module}', because that name has an "
                "extra dot or belongs to a package. Rename the file."
            )
        if spec is None:
            raise UsageError(
                f"there is no {'file or ' * name.endswith('.py')}module '{name}' in "
                f"{lookup.directory}, the working directory or the installed packages."
            )
        if _is_name_undefined(spec, function.partition(".")[0]):
            raise UsageError(f"{spec.origin} has no function '{function}'.")
        return Located(location=":".join(entry_point))

    @classmethod
    def list_model_files(cls, setup: Setup) -> dict[str, Path]:
        """Return the model's package or module and its sibling modules, unless it is installed."""
        entry_point = EntryPoint.parse_location(setup.located.location)
        top_module = entry_point.module.partition(".")[0]
        spec = _find_module(top_module, entry_point, setup)
        locations = spec and (spec.submodule_search_locations or [spec.origin or ""])
        root = Path(next(iter(locations or ()), None) or "")
        if not root.is_absolute() or root.parent.name in ("site-packages", "dist-packages"):
            return {}
        destination = Path("project", entry_point.root)
        if destination.is_absolute() or ".." in destination.parts:
            raise UsageError(
                f"--migo-ray cannot upload {root}, which is outside {setup.directory}. "
                "Move it, or name it as a module."
            )
        prefix = destination.as_posix()
        siblings = {f"{prefix}/{path.name}": path for path in sorted(root.parent.glob("*.py"))}
        return siblings | map_files(root, f"{prefix}/{root.name}")

    @classmethod
    def find_dependencies(cls, setup: Setup) -> Dependencies:
        entry_point = EntryPoint.parse_location(setup.located.location)
        scanner = DependencyScanner(
            setup.directory, Path.cwd(), use_import_hooks=not setup.search_path
        )
        return scanner.scan_module(entry_point.module, _get_search_path(entry_point, setup))


def _create_file_entry_point(path: Path, function: str, plan_directory: Path) -> EntryPoint:
    """A file in a package is imported as its submodule, so that relative imports work."""
    root = next((p for p in path.parents if not (p / "__init__.py").is_file()), path.parent)
    module = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    if (top_module := module.partition(".")[0]) in sys.stdlib_module_names:
        raise UsageError(f"{path} would shadow the standard module '{top_module}'. Rename it.")
    return EntryPoint(get_relative_path(root, plan_directory), module, function)


def _get_search_path(entry_point: EntryPoint, context: Lookup | Setup) -> list[str]:
    directories = entry_point.list_project_directories(context.directory)
    if context.search_path is None:
        return [*directories, *sys.path]
    return [*directories, *context.search_path, *list_editable_projects(context.search_path)]


def _find_module(name: str, entry_point: EntryPoint, context: Lookup | Setup) -> ModuleSpec | None:
    """Find a module without executing it or its parent packages, which may import a toolkit."""
    PathFinder.invalidate_caches()
    search_path = _get_search_path(entry_point, context)
    specs = list(iterate_module_specs(name, search_path, use_import_hooks=not context.search_path))
    return specs[-1] if len(specs) == len(name.split(".")) else None


def _is_name_undefined(module: ModuleSpec, name: str) -> bool:
    """Return whether the module's source neither contains `name` nor defines names dynamically."""
    if not (module.origin and module.origin.endswith(".py")):
        return False
    pattern = rf"\b{name}\b|import\s*\*|__getattr__|globals\(|sys\.modules|exec\("
    return not re.search(pattern, Path(module.origin).read_text("utf-8", errors="replace"))
