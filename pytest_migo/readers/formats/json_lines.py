"""JSON Lines, including pretty-printed objects and a single JSON array of objects."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pytest_migo.core.errors import UsageError
from pytest_migo.readers.reader import Reader, Row, Source
from pytest_migo.readers.tables.cells import create_nesting_error

_OBJECT_START = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_SEPARATORS = re.compile(r"(?:[\s,]+|(?:#|//)[^\n]*)*+")  # whitespace, commas and comments
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def is_json(source: Source) -> bool:
    return source.suffix in READER.suffixes or bool(_OBJECT_START.match(source.text))


def read_rows(source: Source) -> Iterator[Row]:
    text, file_name = source.text, str(source.path)
    decode_object = json.JSONDecoder(object_pairs_hook=_build_object).raw_decode
    has_surrogate_escapes = bool(_SURROGATE_ESCAPE.search(text))
    offset = _skip_separators(text, 0)
    line_number, row_offset, is_in_array = 1, 0, False
    while offset < len(text):
        if text[offset] == ("]" if is_in_array else "["):
            offset, is_in_array = _skip_separators(text, offset + 1), not is_in_array
            continue
        line_number += text.count("\n", row_offset, offset)
        origin, row_offset = f"{file_name}:{line_number}", offset
        try:
            cells, offset = decode_object(text, offset)
            if has_surrogate_escapes:
                json.dumps(cells, ensure_ascii=False).encode()
        except RecursionError:
            raise create_nesting_error(origin) from None
        except json.JSONDecodeError as error:
            raise UsageError(
                f"{origin}: this row is not valid JSON: {error.msg.removesuffix(' at')} "
                f"at line {error.lineno}, column {error.colno}."
            ) from None
        except UnicodeEncodeError:
            raise UsageError(f"{origin}: this row contains an unpaired surrogate.") from None
        except ValueError as error:
            raise UsageError(f"{origin}: {error}.") from None
        if not isinstance(cells, dict):
            raise UsageError(f'{origin}: a row must be a JSON object, such as {{"id": "a", ...}}.')
        yield Row(origin, cells)
        offset = _skip_separators(text, offset)
    if is_in_array:
        raise UsageError(
            f"{file_name}:{line_number}: the JSON array is truncated: it has no closing bracket."
        )


def _skip_separators(text: str, offset: int) -> int:
    match = _SEPARATORS.match(text, offset)
    return match.end() if match else offset


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    cells = dict(pairs)
    if len(cells) < len(pairs):
        duplicate_key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key '{duplicate_key}' is repeated")
    return cells


READER: Reader = Reader(
    name="json", suffixes=(".json", ".jsonl", ".ndjson"), detect=is_json, read=read_rows
)
