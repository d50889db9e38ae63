"""The registry of backends and model aliases."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, entry_points, version
from pkgutil import resolve_name
from typing import Any

from pytest_migo.core.errors import UsageError, format_suggestion
from pytest_migo.transcription.backend import Backend, Setup
from pytest_migo.transcription.environments.environment import Environment

ENTRY_POINT_GROUP = "pytest_migo.backends"
SAVED_OUTPUT_BACKEND = "transcripts"

BUILT_IN_BACKENDS = {
    "whisper": "whisper.backend:WhisperBackend",
    "wav2vec2": "wav2vec2.backend:Wav2Vec2Backend",
    "nemo": "nemo:NemoBackend",
    "espnet": "espnet:EspnetBackend",
    "transformers": "transformers:TransformersBackend",
    "faster-whisper": "faster_whisper:FasterWhisperBackend",
    "openai-whisper": "openai_whisper:OpenAIWhisperBackend",
    "python": "python:PythonBackend",
    "command": "command:CommandBackend",
    "api": "api:ApiBackend",
}

_WHISPER_SIZES = (
    *(size + suffix for size in ("tiny", "base", "small", "medium") for suffix in ("", ".en")),
    "large-v2",
    "large-v3",
    "large-v3-turbo",
)
MODEL_ALIASES = {
    **{f"whisper-{size}": f"whisper:openai/whisper-{size}" for size in _WHISPER_SIZES},
    "whisper-large-v1": "whisper:openai/whisper-large",
    "whisper-turbo": "whisper:openai/whisper-large-v3-turbo",
    "wav2vec2-base": "wav2vec2:facebook/wav2vec2-base-960h",
    "nemo-xl": "nemo:stt_en_conformer_transducer_xlarge",
    "espnet-conformer": (
        "espnet:Shinji Watanabe/spgispeech_asr_train_asr_conformer6_n_fft512_hop_length256"
        "_raw_en_unnorm_bpe5000_valid.acc.ave"
    ),
}


def list_backend_names() -> list[str]:
    plugin_names = entry_points(group=ENTRY_POINT_GROUP).names - BUILT_IN_BACKENDS.keys()
    return [*BUILT_IN_BACKENDS, *sorted(plugin_names)]


def find_backend(name: str) -> type[Backend]:
    """Return a backend's class. An entry point cannot override a built-in backend."""
    if name in BUILT_IN_BACKENDS:
        backend: type[Backend] = resolve_name(f"{__package__}.backends.{BUILT_IN_BACKENDS[name]}")
        return backend
    for entry_point in entry_points(group=ENTRY_POINT_GROUP, name=name):
        try:
            loaded_object: object = entry_point.load()
        except Exception as error:
            raise UsageError(
                f"the backend '{name}' ({entry_point.value}) cannot be imported: {error!r}."
            ) from error
        if not (isinstance(loaded_object, type) and issubclass(loaded_object, Backend)):
            raise UsageError(
                f"the backend '{name}' ({entry_point.value}) is not a subclass of Backend."
            )
        return loaded_object
    hint = format_suggestion(name, [*list_backend_names(), SAVED_OUTPUT_BACKEND])
    raise UsageError(f"there is no backend '{name}'. {hint}")


def load_backend(setup: Setup, name: str, raw_options: Mapping[str, Any]) -> Backend:
    """Load a model whose backend has no `runner_type`, in a worker with pytest's environment."""
    backend = find_backend(name)
    return backend(replace(setup, options=backend.options_type.model_validate(raw_options)))


def get_installed_versions(
    distributions: Iterable[str], environment: Environment | None = None
) -> dict[str, str | None]:
    """Return the version of every distribution, or None if it is not installed."""
    if environment:
        return {name: environment.get_version(name) for name in distributions}
    versions: dict[str, str | None] = {}
    for name in distributions:
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            versions[name] = None
    return versions
