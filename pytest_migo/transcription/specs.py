"""Parses and validates model specs, without file or network access."""

import json
import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from pytest_migo.core.errors import UsageError, format_suggestion, prefix_usage_errors
from pytest_migo.plan.plan import MODEL_NAME, ModelEntry
from pytest_migo.support.variables import expand_variables
from pytest_migo.transcription.backend import Backend, Options
from pytest_migo.transcription.registry import (
    BUILT_IN_BACKENDS,
    MODEL_ALIASES,
    SAVED_OUTPUT_BACKEND,
    find_backend,
)


class SavedOutputOptions(Options):
    """The options of a `transcripts:` model. Without `format`, the format is detected."""

    format: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelSpec:
    """A valid model spec. `${VAR}` in the target and the options is not yet expanded."""

    name: str
    backend: str
    target: str = field(repr=False)
    entry: ModelEntry = field(repr=False)

    @property
    def needs_audio(self) -> bool:
        return self.backend != SAVED_OUTPUT_BACKEND

    @property
    def template(self) -> str:
        """The target and the options as a string, from which redaction reads the variables."""
        return f"{self.target} {json.dumps(dict(self.entry.options), default=str)}"

    def expand_options(self) -> dict[str, Any]:
        return dict(_expand_variables(self.entry.options))

    def resolve_options[Type: Options](self, options_type: type[Type]) -> Type:
        """Expand the variables in the options, and validate the result."""
        try:
            return options_type.model_validate(self.expand_options())
        except ValidationError as error:
            raise UsageError(_format_option_errors(options_type, error)) from None


def parse_model(entry: ModelEntry, known: Iterable[str] = ()) -> ModelSpec:
    """Validate a model's spec and options. `known` has more model names to suggest for a typo."""
    with prefix_usage_errors(entry.origin):
        if entry.name is not None and not MODEL_NAME.fullmatch(entry.name):
            raise UsageError("a model name can contain only letters, digits, '_', '.' and '-'.")
        spec = entry.spec.strip()
        alias, at_sign, revision = spec.partition("@")
        is_alias = alias in MODEL_ALIASES
        full_spec = MODEL_ALIASES[alias] + at_sign + revision if is_alias else spec
        backend_name, colon, target = full_spec.partition(":")
        if not colon or not MODEL_NAME.fullmatch(backend_name):
            raise _create_unknown_model_error(spec, known)
        is_saved_output = backend_name == SAVED_OUTPUT_BACKEND
        backend = Backend if is_saved_output else find_backend(backend_name)
        if not (target := target.strip()):
            raise UsageError(f"the spec '{backend_name}:' has no target. Put it after the colon.")
        options_type = SavedOutputOptions if is_saved_output else backend.options_type
        _validate_literal_options(options_type, entry.options)
        if entry.environment is not None and backend.runner_type is None:
            raise _create_environment_error(backend_name)
        default_name = spec if is_alias else f"{backend_name}:{backend.format_target(target)}"
    name = entry.name or default_name
    return ModelSpec(name=name, backend=backend_name, target=target, entry=entry)


def has_variable(value: object) -> bool:
    return "${" in json.dumps(value, default=str)


def _create_environment_error(backend_name: str) -> UsageError:
    names = [name for name in BUILT_IN_BACKENDS if find_backend(name).runner_type]
    return UsageError(
        f"the backend '{backend_name}' does not support `environment`. Remove the key, or use one "
        f"of these backends: {', '.join(names)}."
    )


def _create_unknown_model_error(spec: str, model_names: Iterable[str]) -> UsageError:
    # The remainder can be a command line or a URL that contains a secret.
    name = re.split(r"[\s:@?]", spec)[0]
    if "/" in name or name.startswith("."):
        hint = f"Prefix it with a backend, such as whisper:{name} or {SAVED_OUTPUT_BACKEND}:{name}."
    else:
        hint = format_suggestion(name, [*MODEL_ALIASES, *model_names])
    return UsageError(
        f"there is no model '{name}'. {hint} "
        "A model spec is an alias or BACKEND:TARGET; `migo models` lists both."
    )


def _expand_variables(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _expand_variables(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_expand_variables(item) for item in value]
    return expand_variables(value) if isinstance(value, str) else value


def _validate_literal_options(options_type: type[Options], values: Mapping[str, Any]) -> None:
    """Values with a variable are skipped: they are validated when the model is located."""
    try:
        options_type.model_validate(dict(values))
    except ValidationError as error:
        deferred_keys = [key for key, value in values.items() if has_variable(value)]
        if message := _format_option_errors(options_type, error, deferred_keys):
            raise UsageError(message) from None


def _format_option_errors(
    options_type: type[Options], error: ValidationError, deferred_keys: Container[str] = ()
) -> str:
    messages = []
    for details in error.errors():
        key = str(details["loc"][0]) if details["loc"] else ""
        if details["type"] == "extra_forbidden" and len(details["loc"]) == 1:
            hint = (
                format_suggestion(key, options_type.model_fields) or "This backend has no options."
            )
            messages.append(f"unknown option '{key}'. {hint}")
        elif key not in deferred_keys:
            prefix = f"option {key!r}" if key else "options"
            messages.append(f"{prefix}: {details['msg'].rstrip('.')}.")
    return " ".join(messages)
