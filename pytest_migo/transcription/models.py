"""Locates the model of a spec, and computes its identity and its cache key."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from pytest_migo.core.case import Case
from pytest_migo.core.errors import CaseError, ModelError, UsageError, prefix_usage_errors
from pytest_migo.core.languages import get_primary_language
from pytest_migo.support.hashing import hash_value
from pytest_migo.support.redaction import redact_variables
from pytest_migo.support.variables import expand_variables, resolve_path
from pytest_migo.transcription.backend import Dependencies, Located, Lookup, Setup
from pytest_migo.transcription.caching.fingerprints import AudioHasher
from pytest_migo.transcription.checkpoints import stat_checkpoint_files
from pytest_migo.transcription.dependencies.snapshot import (
    Snapshot,
    get_relative_path,
    take_snapshot,
)
from pytest_migo.transcription.environments.inspection import verify_packages
from pytest_migo.transcription.environments.resolution import resolve_environment
from pytest_migo.transcription.registry import find_backend, get_installed_versions
from pytest_migo.transcription.runtime import resolve_runtime
from pytest_migo.transcription.settings import Settings
from pytest_migo.transcription.specs import ModelSpec, SavedOutputOptions, has_variable
from pytest_migo.transcription.transcript import Transcription
from pytest_migo.transcription.worker.files import MAX_DIRECTORY_FILES

if TYPE_CHECKING:
    from pytest_migo.readers.saved_output import SavedOutput

# Increment this with any change to decoding, splitting or a backend that can change a transcript.
DECODING_REVISION = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class Model:
    """A model that is located but not loaded."""

    spec: ModelSpec
    identity: Mapping[str, Any]
    lookup: Lookup = field(repr=False)
    located: Located = field(repr=False)
    devices: tuple[str, ...] = ("cpu",)
    warning: str | None = None  # such as why an available GPU is not used
    # The states of the checkpoint's files before they were hashed.
    file_states: Mapping[str, object] = field(default_factory=dict, repr=False)
    # The dependencies of a local model that has no checkpoint.
    dependencies: Dependencies | None = field(default=None, repr=False)
    snapshot: Snapshot | None = field(default=None, repr=False)
    saved_output: "SavedOutput | None" = field(default=None, repr=False)

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def needs_audio(self) -> bool:
        return self.spec.needs_audio

    @property
    def is_reusable(self) -> bool:
        """Whether a later run can verify that it has the same model, and reuse its transcripts."""
        if self.snapshot and self.snapshot.untracked_directories:
            return False
        return self.located.identity is not None or self.spec.entry.version is not None

    @property
    def key(self) -> str:
        """The cache key of the model's transcripts."""
        # `python:model:run` is a different model in a different directory, for any `version`.
        directory = None
        if self.located.identity is None:
            directory = get_relative_path(self.lookup.directory, self.lookup.cache)
        options = self.lookup.options.model_dump(mode="json")
        # The recorded reads of installed files are specific to an environment.
        prefix = str(self.lookup.environment.directory) if self.lookup.environment else sys.prefix
        host = [self.snapshot.host_digest, prefix] if self.snapshot else []
        # PyAV's decoders and resampler produce the model's input samples.
        decoder_version = get_installed_versions(["av"])["av"]
        return hash_value([self.identity, directory, host, options, decoder_version])

    def check_language(self, code: str | None) -> None:
        """Raise `UsageError` for an unsupported language. None stands for language detection."""
        languages = self.located.languages
        if code is None or languages is None or get_primary_language(code) in languages:
            return
        raise UsageError(
            f"{self.spec.entry.origin}: the model '{self.name}' cannot transcribe the language "
            f"'{code}'. Supported languages: {', '.join(sorted(languages))}. Use another model, "
            "or correct the plan's `language`."
        )

    def verify_checkpoint(self, previous_states: Mapping[str, object]) -> Mapping[str, object]:
        """Raise `ModelError` if the weights have changed. Return the states for the next call."""
        if self.located.identity is None:
            return previous_states
        states = stat_checkpoint_files(self.lookup)
        if states == previous_states:
            return states
        try:
            if states and find_backend(self.spec.backend).locate(self.lookup) == self.located:
                return states
        except UsageError:
            pass
        raise ModelError(
            f"The checkpoint of the model '{self.name}' changed during the run. "
            "Use a copy that no other process writes to."
        )

    def verify_environment(self, previous_states: Mapping[str, object]) -> Mapping[str, object]:
        """Raise `ModelError` if the packages have changed. Return the states for the next call."""
        environment = self.lookup.environment
        return verify_packages(environment, previous_states) if environment else previous_states

    def match_saved_transcripts(
        self, cases: Sequence[Case]
    ) -> dict[tuple[str, str], Transcription | CaseError]:
        """Return the outcomes of a `transcripts:` model by case key."""
        if self.saved_output is None:
            raise ModelError(f"The model '{self.name}' does not use the `transcripts:` backend.")
        from pytest_migo.transcription.saved_transcripts import create_transcriptions

        return create_transcriptions(self.saved_output, cases, AudioHasher(self.lookup.cache))


def locate_model(
    spec: ModelSpec, settings: Settings, report_progress: Callable[[str], None] = lambda _: None
) -> Model:
    """Check that a model can run, download it and create its environment if necessary.

    No toolkit is imported.
    """
    try:
        with prefix_usage_errors(spec.entry.origin):
            if spec.needs_audio:
                return _locate_backend_model(spec, settings, report_progress)
            return _locate_saved_output(spec, settings)
    except UsageError as error:
        raise UsageError(redact_variables(str(error), spec.template)) from None


def create_setup(lookup: Lookup, located: Located, device: str, core_count: int) -> Setup:
    return Setup(
        located=located,
        directory=lookup.directory,
        options=lookup.options,
        cache=lookup.cache,
        device=device,
        cores=core_count,
        search_path=lookup.search_path,
    )


def _locate_backend_model(
    spec: ModelSpec, settings: Settings, report_progress: Callable[[str], None]
) -> Model:
    backend = find_backend(spec.backend)
    options = spec.resolve_options(backend.options_type)
    environment = resolve_environment(spec, backend, settings, report_progress)
    runtime = resolve_runtime(spec.name, backend, options, settings, environment)
    target = spec.target if backend.has_secret_target else expand_variables(spec.target)
    lookup = replace(_create_lookup(spec, target, options, settings), environment=environment)
    file_states = stat_checkpoint_files(lookup)
    located = backend.locate(lookup)
    identity = {
        "backend": spec.backend,
        "weights": dict(located.identity) if located.identity is not None else None,
        "options": _redact_options(spec, lookup),
        **runtime.identity,
        "decoding": DECODING_REVISION,
        "version": spec.entry.version,
    }
    if environment:
        identity["environment"] = environment.identity
    if has_variable(version := spec.entry.version or ""):
        identity["version_digest"] = hash_value(expand_variables(version))[:16]
    dependencies, snapshot = None, None
    if located.identity is None:
        identity["target"] = backend.format_target(spec.target)
        identity["target_digest"] = hash_value(expand_variables(spec.target))[:16]
        if not backend.uses_network:
            dependencies = backend.find_dependencies(create_setup(lookup, located, "cpu", 1))
            snapshot = take_snapshot(dependencies, lookup.cache)
            identity["dependencies_digest"] = snapshot.digest[:32]
    warnings = (runtime.warning, _format_untracked_warning(spec, snapshot))
    model = Model(
        spec=spec,
        identity=json.loads(json.dumps(identity)),
        lookup=lookup,
        located=located,
        devices=runtime.devices,
        warning=" ".join(filter(None, warnings)) or None,
        file_states=file_states,
        dependencies=dependencies,
        snapshot=snapshot,
    )
    if backend.uses_network and settings.offline and not model.is_reusable:
        raise UsageError(
            f"the model '{spec.name}' requires network access, which --migo-offline disables. "
            "Set its `version` and run once online, so that its transcripts are cached."
        )
    return model


def _locate_saved_output(spec: ModelSpec, settings: Settings) -> Model:
    from pytest_migo.readers.saved_output import read_saved_output

    options = spec.resolve_options(SavedOutputOptions)
    lookup = _create_lookup(spec, expand_variables(spec.target), options, settings)
    path = resolve_path(spec.target, lookup.directory)
    output = read_saved_output(path, format=options.format)
    identity = {
        "backend": spec.backend,
        "weights": {"sha256": output.digest},
        "version": spec.entry.version,
    }
    if options.format:
        identity["options"] = _redact_options(spec, lookup)
    located = Located(location=str(path))
    return Model(spec=spec, identity=identity, lookup=lookup, located=located, saved_output=output)


def _create_lookup(spec: ModelSpec, target: str, options: Any, settings: Settings) -> Lookup:
    return Lookup(
        target=target,
        directory=spec.entry.directory.absolute(),
        options=options,
        cache=settings.cache,
        offline=settings.offline,
    )


def _format_untracked_warning(spec: ModelSpec, snapshot: Snapshot | None) -> str | None:
    if not (snapshot and snapshot.untracked_directories) or spec.entry.version is None:
        return None
    message = (
        f"The transcripts of '{spec.name}' are not reused: it depends on the directory "
        f"{snapshot.untracked_directories[0]}, which is a shared temporary directory or has over "
        f"{MAX_DIRECTORY_FILES:,} files. Give the model a dedicated directory."
    )
    return redact_variables(message, spec.template)


def _redact_options(spec: ModelSpec, lookup: Lookup) -> dict[str, Any]:
    """Return the validated options, with `${VAR}` instead of the value of a variable."""
    raw_options = spec.entry.options
    return {
        key: raw_options[key] if has_variable(raw_options.get(key)) else value
        for key, value in lookup.options.model_dump(mode="json").items()
    }
