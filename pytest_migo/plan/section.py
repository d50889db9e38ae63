"""The base class of a plan's sections, and the derivation of their keys from value types."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, fields
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema, create_model, model_validator
from pydantic.json_schema import SkipJsonSchema

from pytest_migo.core.errors import UsageError, format_suggestion
from pytest_migo.plan.yaml_parser import MarkedMapping

# Every scalar is read as a string, even if an editor validates it as a number or a boolean.
Text = Annotated[str, WithJsonSchema({"type": ["string", "number", "boolean"]})]

# The type of a key in YAML, where it differs from the type of the value type's field.
_YAML_TYPES: dict[Any, Any] = {
    str: Text,
    str | None: Text | None,
    tuple[str, ...]: tuple[Text, ...],
    Mapping[str, str]: dict[str, Text],
    Mapping[str, Any]: dict[str, Any],
}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    # Keys for which a blank value is an error. For all others, it selects the default.
    non_blank_keys: ClassVar[frozenset[str]] = frozenset()
    derived_keys: ClassVar[tuple[str, ...]] = ()  # set by `derive_keys`

    source: SkipJsonSchema[Any] = None  # the parsed mapping, for its line numbers

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if not isinstance(data, MarkedMapping):
            return data
        valid_keys = cls.model_fields.keys() - {"source"}
        for key in data:
            if key not in valid_keys:
                raise UsageError(
                    f"{data.origins[key]}: unknown key '{key}'. "
                    + format_suggestion(key, valid_keys)
                )
        if blank_keys := data.blank_keys & cls.non_blank_keys:
            key = min(blank_keys)
            raise UsageError(f"{data.origins[key]}: '{key}' has no value. Set or remove it.")
        return {key: value for key, value in data.items() if value is not None} | {"source": data}

    def get_origin(self, key: str = "") -> str:
        """Return the file and line of `key`, or of this section if the key is absent."""
        return str(self.source.origins.get(key, self.source.origin)) if self.source else ""

    def get_explicit_keys(self) -> set[str]:
        """Return the keys that the file sets to a value other than null."""
        return self.model_fields_set - {"source"}

    def get_derived_values(self) -> dict[str, Any]:
        """Return the values of `derived_keys`, as keyword arguments for the value type."""
        return {key: getattr(self, key) for key in self.derived_keys}


SectionT = TypeVar("SectionT", bound=Section)


def derive_keys(
    value_type: type[Any], *, exclude: Collection[str] = (), **constraints: Mapping[str, Any]
) -> Callable[[type[SectionT]], type[SectionT]]:
    """Add a key to the decorated section for each field of the dataclass `value_type`.

    Skipped are the fields in `exclude`, which a plan cannot set, and those that the section
    declares itself because their YAML form differs. `constraints` extends the fields' metadata.
    """

    def extend_section(section: type[SectionT]) -> type[SectionT]:
        definitions: dict[str, Any] = {}
        for field in fields(value_type):
            if field.name in exclude or field.name in section.model_fields:
                continue
            options = {"repr": field.repr, **field.metadata, **constraints.get(field.name, {})}
            if field.default is not MISSING:
                options["default"] = field.default
            elif field.default_factory is not MISSING:
                options["default"] = field.default_factory()
            definitions[field.name] = _YAML_TYPES.get(field.type, field.type), Field(**options)
        model = create_model(
            section.__name__,
            __base__=section,
            __doc__=section.__doc__,
            __module__=section.__module__,
            **definitions,
        )
        model.derived_keys = tuple(definitions)
        return model

    return extend_section
