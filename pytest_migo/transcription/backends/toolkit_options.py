"""The options and language metadata of backends that run arbitrary checkpoints of a toolkit."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from pytest_migo.core.languages import get_primary_language
from pytest_migo.transcription.backend import Options

# Non-standard language codes in the toolkits' model lists, and their ISO 639-1 equivalents.
_ISO_CODES = {"by": "be", "jp": "ja", "kr": "ko", "ua": "uk"}


def _split_languages(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class ToolkitOptions(Options):
    """`languages` overrides the languages in the model list or model card."""

    languages: Annotated[tuple[str, ...], BeforeValidator(_split_languages)] = ()
    trust_checkpoint: bool = False
    max_seconds: float = Field(30.0, ge=2, le=3600)


def resolve_languages(options: ToolkitOptions, declared_codes: list[str]) -> frozenset[str] | None:
    """Return `options.languages` if set, else the languages that the model's metadata declares.

    Return None (unknown) if `declared_codes` is empty or has a code with no ISO 639-1 equivalent.
    """
    if options.languages:
        return frozenset(map(get_primary_language, options.languages))
    codes = frozenset(
        _ISO_CODES.get(code, code) for code in map(get_primary_language, declared_codes)
    )
    return codes if codes and all(len(code) == 2 for code in codes) else None


def read_model_card_languages(directory: Path) -> list[str]:
    """Read the `language` key in the YAML front matter of README.md, if there is a valid one."""
    import yaml

    with suppress(OSError, ValueError, yaml.YAMLError):
        model_card = (directory / "README.md").read_text(encoding="utf-8")
        if front_matter := re.match(r"---\n(.*?)\n---", model_card, re.DOTALL):
            # BaseLoader parses `no` (Norwegian) as a string, not as a boolean.
            match yaml.load(front_matter[1], Loader=yaml.BaseLoader):
                case {"language": str(code)}:
                    return [code]
                case {"language": [*codes]}:
                    return [str(code) for code in codes]
    return []
