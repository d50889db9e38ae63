"""Creates environments in the cache with uv.

environments/KEY/BUILD/        a virtual environment, which cannot be moved after its creation
environments/KEY/environment.json   names the complete build; written last
"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from pytest_migo.core.errors import UsageError, create_missing_extra_error
from pytest_migo.support.filesystem import ensure_directory, write_atomically
from pytest_migo.support.hashing import hash_value
from pytest_migo.support.redaction import Redactor
from pytest_migo.transcription.caching.digests import read_memo
from pytest_migo.transcription.environments.credentials import (
    URL_PATTERN,
    redact_direct_urls,
    remove_credentials,
    shorten_urls,
)
from pytest_migo.transcription.environments.environment import Environment, Recipe, find_executable
from pytest_migo.transcription.environments.inspection import inspect_environment
from pytest_migo.transcription.environments.recipes import EDITABLE_OPTION
from pytest_migo.transcription.process_groups import kill_group_on_close

MARKER_FILE_NAME = "environment.json"
ProgressHandler = Callable[[str], None]

_PROGRESS_LINE = re.compile(r"(Using CPython|Resolved|Downloading|Building|Prepared|Installed) ")
_URL_USERINFO = re.compile(r"(?<=://)[^/\s]+(?=@)")
_TLS_VARIABLES = ("UV_TLS_CA_STORE", "UV_SYSTEM_CERTS", "UV_NATIVE_TLS")
_MAX_OUTPUT_LINES = 1000
_MAX_REASON_CHARACTERS = 1500


def find_uv() -> str | None:
    with suppress(ImportError, FileNotFoundError):
        from uv import find_uv_bin

        return str(find_uv_bin())
    return shutil.which("uv")


def find_created_environment(recipe: Recipe, cache_directory: Path) -> Environment | None:
    """Return the environment of `recipe` if its creation has completed."""
    marker_path = _get_entry_directory(recipe, cache_directory) / MARKER_FILE_NAME
    match read_memo(marker_path):
        case {"build": str(name), "identity": identity}:
            # A restored cache can lack the base interpreter, and packages can have been edited.
            with suppress(UsageError):
                environment = inspect_environment(marker_path.with_name(name), cache_directory)
                if environment.identity == identity:
                    with suppress(OSError):
                        marker_path.touch()  # the time of the last use, for `migo cache prune`
                    return replace(environment, recipe=recipe)
    return None


def create_environment(
    recipe: Recipe, cache_directory: Path, model_name: str, report_progress: ProgressHandler
) -> Environment:
    """Create the environment of `recipe`, or wait for the process that is creating it."""
    from filelock import FileLock, Timeout

    entry_directory = _get_entry_directory(recipe, cache_directory)
    try:
        ensure_directory(entry_directory.parent)
        lock = FileLock(entry_directory.with_suffix(".lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            report_progress(f"{model_name}: waiting for another process to create its environment")
            lock.acquire()
        try:
            return find_created_environment(recipe, cache_directory) or _build_environment(
                recipe, cache_directory, model_name, report_progress
            )
        finally:
            lock.release()
    except OSError as error:
        raise UsageError(
            f"cannot create the environment of the model '{model_name}' in "
            f"{entry_directory.parent}: {error.strerror}."
        ) from error


def _get_entry_directory(recipe: Recipe, cache_directory: Path) -> Path:
    # An editable project is linked by its absolute path.
    is_linked = any(map(EDITABLE_OPTION.match, recipe.requirements))
    requirements = [*map(remove_credentials, recipe.requirements)]
    constraints = [*map(remove_credentials, recipe.constraints)]
    parts = [recipe.python, requirements, constraints, recipe.local_digest]
    key = hash_value([parts, is_linked and str(recipe.directory), sys.platform, platform.machine()])
    return cache_directory / "environments" / key[:32]


def _build_environment(
    recipe: Recipe, cache_directory: Path, model_name: str, report_progress: ProgressHandler
) -> Environment:
    from pytest_migo.transcription.environments.verification import verify_requirements

    if (uv := find_uv()) is None:
        raise create_missing_extra_error(
            f"creating the environment of '{model_name}'", "environments"
        )
    entry_directory = _get_entry_directory(recipe, cache_directory)
    shutil.rmtree(entry_directory, ignore_errors=True)
    # The name is unique, because the uv process of a killed run can still be writing to its build.
    directory = entry_directory / uuid.uuid4().hex[:8]
    report_progress(f"{model_name}: creating its environment in {entry_directory}")
    installer = _Installer(uv, recipe, model_name, report_progress)
    try:
        installer.run_uv(["venv", "--no-project", f"--python={recipe.python}", str(directory)])
        arguments = ["pip", "install", f"--python={find_executable(directory)}", "--requirements=-"]
        if recipe.local_digest:  # uv's cache does not notice an edit of a project's source.
            arguments.append("--refresh")
        installer.run_uv(arguments, recipe.requirements, recipe.constraints)
        environment = inspect_environment(directory, cache_directory)
        for site_directory in map(Path, environment.search_path):
            if site_directory.resolve().is_relative_to(directory.resolve()):
                redact_direct_urls(site_directory)
        verify_requirements(recipe, environment, model_name)
        marker = {"build": directory.name, "name": model_name, "identity": environment.identity}
        write_atomically(entry_directory / MARKER_FILE_NAME, json.dumps(marker))
    except BaseException:
        shutil.rmtree(entry_directory, ignore_errors=True)
        raise
    return replace(environment, recipe=recipe)


class _Installer:
    """Runs uv, and redacts everything that it prints."""

    def __init__(
        self, uv: str, recipe: Recipe, model_name: str, report_progress: ProgressHandler
    ) -> None:
        self._uv = uv
        self._directory = recipe.directory
        self._model_name = model_name
        self._report_progress = report_progress
        self._variables = _get_uv_variables()
        text = " ".join([*recipe.requirements, *recipe.constraints, *self._variables.values()])
        self._redactor = Redactor(
            templates=[recipe.template],
            urls=URL_PATTERN.findall(text),
            secrets=_URL_USERINFO.findall(text),
        )

    def run_uv(
        self,
        arguments: Sequence[str],
        requirements: Sequence[str] = (),
        constraints: Sequence[str] = (),
    ) -> None:
        """`requirements` are passed as standard input, since other users can read arguments."""
        lines: deque[str] = deque(maxlen=_MAX_OUTPUT_LINES)
        with ExitStack() as stack:
            process = self._start_process(arguments, constraints, stack)
            assert process.stdin and process.stdout
            try:
                with suppress(BrokenPipeError), process.stdin:
                    process.stdin.write("\n".join(requirements))
                for line in map(self._redact_line, process.stdout):
                    if _PROGRESS_LINE.match(line):
                        self._report_progress(f"{self._model_name}: {line}")
                    elif line and not line.startswith(("Downloaded ", "Using Python ")):
                        lines.append(line)
            except BaseException:
                process.kill()
                raise
        if process.returncode:
            raise UsageError(
                f"cannot create the environment of the model '{self._model_name}'. "
                f"uv exited with code {process.returncode}: {_extract_reason(list(lines))}"
            )

    def _redact_line(self, line: str) -> str:
        return shorten_urls(self._redactor.redact_external(line))

    def _start_process(
        self, arguments: Sequence[str], constraints: Sequence[str], stack: ExitStack
    ) -> "subprocess.Popen[str]":
        """On Linux, uv and its build backends are killed when `stack` or this process exits."""
        is_linux, is_windows = sys.platform == "linux", sys.platform == "win32"
        read_descriptor, write_descriptor = os.pipe()
        stack.callback(os.close, read_descriptor)
        stack.callback(os.close, write_descriptor)
        descriptors = [read_descriptor]
        if constraints:
            # They can have secrets. The OS deletes this file even if this process is killed.
            file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            file.write("\n".join(constraints).encode())
            file.seek(0)
            descriptors.append(file.fileno())
            path = Path(file.name if is_windows else f"/dev/fd/{file.fileno()}")
            arguments = [*arguments, f"--constraints={path.as_uri()}"]
        process = subprocess.Popen(
            [self._uv, "--color=never", *arguments],
            cwd=self._directory,
            env=self._variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=is_linux,
            pass_fds=() if is_windows else descriptors,
        )
        kill_group_on_close(read_descriptor, group_id=process.pid)
        return stack.enter_context(process)


def _extract_reason(lines: list[str]) -> str:
    """Return the output from uv's error onwards, without the middle of a long build log."""
    start = next((i for i, line in enumerate(lines) if line.startswith(("error:", "×"))), 0)
    reason, half = " ".join(lines[start:]), _MAX_REASON_CHARACTERS // 2
    return reason if len(reason) <= 2 * half else f"{reason[:half]} ... {reason[-half:]}"


def _get_uv_variables() -> dict[str, str]:
    # With UV_NO_WRAP, no line break can split a secret.
    variables = dict(os.environ, UV_NO_WRAP="1")
    if not any(name in variables for name in _TLS_VARIABLES):
        variables["UV_TLS_CA_STORE"] = "system,bundled"  # as pip, which trusts a corporate CA
    # uv searches the PATH, where pyenv's shims run only the selected versions.
    pyenv_root = Path(variables.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))
    directories = [
        os.path.dirname(sys.executable),
        variables.get("PATH", os.defpath),
        *map(str, sorted(pyenv_root.glob("versions/3.*/bin"), reverse=True)),
    ]
    return variables | {"PATH": os.pathsep.join(directories)}
