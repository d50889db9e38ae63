"""`command:PROGRAM ARGS {audio}`: a program that prints the transcript of a WAV file."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING

from pydantic import Field

from pytest_migo.core.errors import CaseError, ModelError, UsageError
from pytest_migo.support.redaction import Redactor
from pytest_migo.support.variables import expand_variables
from pytest_migo.transcription.backend import (
    Backend,
    Dependencies,
    Located,
    Lookup,
    Options,
    Setup,
    map_files,
)
from pytest_migo.transcription.dependencies.scanner import DependencyScanner
from pytest_migo.transcription.transcript import Transcript

if TYPE_CHECKING:
    from pytest_migo.audio.decode import Samples

_MAX_OUTPUT_BYTES = 16 << 20
_MAX_STDERR_BYTES = 1 << 16
_MAX_ERROR_CHARACTERS = 500
_MIN_SECRET_CHARACTERS = 8


class CommandOptions(Options):
    concurrency: int = Field(1, ge=1, le=256, exclude=True)
    max_seconds: float | None = Field(None, ge=1, allow_inf_nan=False)


class CommandBackend(Backend):
    options_type = CommandOptions
    has_secret_target = True
    min_seconds = 0.0

    @classmethod
    def format_target(cls, target: str) -> str:
        program, *arguments = _split_command(target)
        if not program or "=" in program:
            raise UsageError("a command must start with a program. Set variables with `env`.")
        if not any("{audio}" in argument for argument in arguments):
            raise UsageError("the command has no {audio} placeholder. Add it for the WAV path.")
        return Path(program).name

    @classmethod
    def locate(cls, lookup: Lookup) -> Located:
        _find_program(lookup.target, lookup.directory)
        return Located(location=lookup.target)

    @classmethod
    def list_model_files(cls, setup: Setup) -> dict[str, Path]:
        """Return the files in the plan's directory that the command line references."""
        files: dict[str, Path] = {}
        for word in _split_command(setup.located.location):
            path = Path(expand_variables(word).rpartition("=")[2])  # `value` in `--name=value`
            is_in_project = path.parts and not path.is_absolute() and ".." not in path.parts
            if is_in_project and os.path.exists(setup.directory / path):
                files |= map_files(setup.directory / path, f"project/{path.as_posix()}")
        return files

    @classmethod
    def find_dependencies(cls, setup: Setup) -> Dependencies:
        command = setup.located.location
        arguments = _expand_arguments(command)
        scanner = DependencyScanner(setup.directory, setup.directory)
        return scanner.scan_command(_find_program(command, setup.directory), arguments)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.concurrency = setup.options.concurrency
        self.max_seconds = setup.options.max_seconds
        self._command = setup.located.location
        self._program = _find_program(self._command, setup.directory)
        self._arguments = _expand_arguments(self._command)

    def transcribe(self, clips: Sequence["Samples"], language: str | None) -> list[Transcript]:
        return [self._transcribe_clip(clip, language) for clip in clips]

    def _transcribe_clip(self, clip: "Samples", language: str | None) -> Transcript:
        from pytest_migo.audio.wav import write_wav
        from pytest_migo.readers.subtitles.timed_text import parse_interval_lines

        with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryFile() as stderr:
            audio_path = Path(directory, "audio.wav")
            with audio_path.open("wb") as file:
                write_wav(clip, file)
            arguments = [
                word.replace("{language}", language or "auto").replace("{audio}", str(audio_path))
                for word in self._arguments
            ]
            with self._start_process(arguments, stderr) as process:
                output = process.stdout.read(_MAX_OUTPUT_BYTES) if process.stdout else b""
                if len(output) == _MAX_OUTPUT_BYTES:
                    process.kill()
                    raise CaseError(
                        f"The command's output exceeds the limit of {_MAX_OUTPUT_BYTES >> 20} MB. "
                        "Print only the transcript to standard output."
                    )
            if process.returncode:
                raise CaseError(
                    f"The command '{self.format_target(self._command)}' exited with code "
                    f"{process.returncode}. {self._read_stderr(stderr, audio_path)}".strip()
                )
        text = output.decode("utf-8-sig", errors="replace").strip()
        return parse_interval_lines(text) or Transcript(text)

    def _start_process(self, arguments: list[str], stderr: IO[bytes]) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                [self._program, *arguments],
                cwd=self.setup.directory,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=stderr,
            )
        except OSError as error:
            name = self.format_target(self._command)
            raise ModelError(f"cannot execute the program '{name}': {error.strerror}.") from None

    def _read_stderr(self, stderr: IO[bytes], audio_path: Path) -> str:
        """Return the end of `stderr`, with the arguments that can be secrets redacted."""
        stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - _MAX_STDERR_BYTES))
        text = stderr.read().decode(errors="replace").replace(str(audio_path), "{audio}")
        secrets = []
        for argument in _split_command(self._command)[1:]:
            value = argument.rpartition("=")[2] or argument
            is_flag_or_path = value.startswith("-") or os.path.exists(self.setup.directory / value)
            if len(value) >= _MIN_SECRET_CHARACTERS and not is_flag_or_path and "{" not in value:
                secrets.append(value)
        redactor = Redactor(templates=[self._command], secrets=secrets)
        return redactor.redact_text(text).strip()[-_MAX_ERROR_CHARACTERS:]


def _split_command(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise UsageError(f"cannot split the command into arguments: {error}.") from None


def _expand_arguments(command: str) -> list[str]:
    # Variables are expanded after splitting, so that a value remains a single argument.
    return [expand_variables(argument) for argument in _split_command(command)[1:]]


def _find_program(command: str, plan_directory: Path) -> str:
    raw_name = _split_command(command)[0]
    name = os.path.expanduser(expand_variables(raw_name))
    if path := shutil.which(os.path.join(plan_directory, name) if os.path.dirname(name) else name):
        return os.path.abspath(path)
    raise UsageError(
        f"there is no executable program '{raw_name}'. Use a program on the PATH, or a path "
        f"relative to {plan_directory}, such as ./transcribe.sh."
    )
