"""Parses YAML into mappings and lists of strings that record their line numbers.

PyYAML's constructors discard line numbers, accept duplicate keys, and read `no` and `0123` as a
boolean and a number, so this module builds the tree from parser events instead.
"""

from collections.abc import Iterator
from typing import Any

import yaml

from pytest_migo.core.errors import UsageError

MAX_NESTING_DEPTH = 32
MAX_ALIASED_VALUES = 1_000_000  # the number of values that aliases may add to a document
MAX_ALIASED_CHARACTERS = 32_000_000  # the total length of their keys and scalars

_NESTING_MESSAGE = f"a plan may be nested at most {MAX_NESTING_DEPTH} levels deep."
_NULL_SCALARS = frozenset({"", "~", "null", "Null", "NULL"})
_LOADER_CLASS = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class MarkedMapping(dict[str, Any]):
    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.origins: dict[str, str] = {}
        self.blank_keys: set[str] = set()  # keys without a value, as opposed to an explicit null


class MarkedList(list[Any]):
    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.origins: dict[int, str] = {}


def parse_yaml(text: str, file_name: str) -> Any:
    try:
        return _TreeBuilder(yaml.parse(text, Loader=_LOADER_CLASS), file_name).build_document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        if "nesting depth" in str(error.problem):  # libyaml's lookahead has its own limit
            raise UsageError(f"{file_name}:{line}: {_NESTING_MESSAGE}") from error
        raise UsageError(
            f"{file_name}:{line}: not valid YAML: {error.problem}. Indent with spaces, and put "
            "quotes around text that contains ': ' or '{', or starts with a symbol."
        ) from error
    except yaml.YAMLError as error:
        raise UsageError(f"{file_name}: not valid YAML: {str(error).splitlines()[0]}.") from error


class _TreeBuilder:
    def __init__(self, events: Iterator[Any], file_name: str) -> None:
        self._events = events
        self._file_name = file_name
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # value, value count, character count
        self._value_count = 0
        self._aliased_count = 0
        self._character_count = 0
        self._aliased_character_count = 0

    def build_document(self) -> Any:
        root = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                value = self._build_value(event, depth=1)
                if root is not None and value is not None:
                    raise UsageError(
                        f"{self._get_origin(event)}: a file may contain only one plan. "
                        "Remove this second YAML document."
                    )
                root = root if value is None else value
        return root

    def _get_origin(self, event: Any) -> str:
        return f"{self._file_name}:{event.start_mark.line + 1}"

    def _build_value(self, event: Any, depth: int) -> Any:
        if depth > MAX_NESTING_DEPTH:
            raise UsageError(f"{self._get_origin(event)}: {_NESTING_MESSAGE}")
        if isinstance(event, yaml.AliasEvent):
            return self._resolve_alias(event)
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            raise UsageError(
                f"{self._get_origin(event)}: a plan supports no YAML tags. Remove {event.tag}."
            )
        initial_count, initial_character_count = self._value_count, self._character_count
        self._value_count += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self._character_count += len(event.value)
            value = None if event.implicit[0] and event.value in _NULL_SCALARS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._build_list(event, depth)
        else:
            value = self._build_mapping(event, depth)
        if event.anchor:
            character_count = self._character_count - initial_character_count
            self._anchors[event.anchor] = value, self._value_count - initial_count, character_count
        return value

    def _resolve_alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise UsageError(
                f"{self._get_origin(event)}: the alias *{event.anchor} has no preceding anchor."
            )
        value, value_count, character_count = self._anchors[event.anchor]
        self._value_count += value_count
        self._aliased_count += value_count
        self._character_count += character_count
        self._aliased_character_count += character_count
        if self._aliased_character_count > MAX_ALIASED_CHARACTERS:
            raise UsageError(
                f"{self._get_origin(event)}: aliases may repeat at most "
                f"{MAX_ALIASED_CHARACTERS:,} characters. Put a long text in a `text_file`."
            )
        if self._aliased_count > MAX_ALIASED_VALUES:
            raise UsageError(
                f"{self._get_origin(event)}: aliases may repeat at most {MAX_ALIASED_VALUES:,} "
                "values. Put long lists of cases in a manifest."
            )
        return value

    def _build_list(self, start_event: Any, depth: int) -> MarkedList:
        items = MarkedList(self._get_origin(start_event))
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.origins[len(items)] = self._get_origin(event)
            items.append(self._build_value(event, depth + 1))
        return items

    def _build_mapping(self, start_event: Any, depth: int) -> MarkedMapping:
        mapping = MarkedMapping(self._get_origin(start_event))
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            origin = self._get_origin(event)
            if not isinstance(event, yaml.ScalarEvent):
                raise UsageError(f"{origin}: a key must be text. Put quotes around braces.")
            key = event.value
            self._character_count += len(key)
            if key in mapping:
                raise UsageError(
                    f"{origin}: '{key}' is repeated; it first occurs at {mapping.origins[key]}. "
                    "Remove one, or merge their values."
                )
            event = next(self._events)
            mapping[key] = self._build_value(event, depth + 1)
            mapping.origins[key] = origin
            if mapping[key] is None and not getattr(event, "value", True):
                mapping.blank_keys.add(key)
        if "<<" in mapping:
            _apply_merge_key(mapping)
        return mapping


def _apply_merge_key(mapping: MarkedMapping) -> None:
    sources = mapping.pop("<<")
    for source in sources if isinstance(sources, list) else [sources]:
        if not isinstance(source, MarkedMapping):
            raise UsageError(
                f"{mapping.origins['<<']}: the value of '<<' must be a mapping "
                "or a list of mappings."
            )
        for key, value in source.items():
            if key not in mapping:
                mapping[key] = value
                mapping.origins[key] = source.origins[key]
                mapping.blank_keys |= source.blank_keys & {key}
