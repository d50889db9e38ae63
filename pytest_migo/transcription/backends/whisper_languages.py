"""Whisper's language codes, shared by all backends that run Whisper."""

from collections.abc import Iterable
from pathlib import Path

from pytest_migo.core.languages import get_primary_language
from pytest_migo.transcription.backends.transformers_format import read_json_config
from pytest_migo.transcription.worker.runners.whisper import CODE_ALIASES

ENGLISH_ONLY = frozenset({"en"})
# The vocabulary of an English-only checkpoint is one token smaller.
MULTILINGUAL_VOCABULARY_SIZE = 51865


def convert_to_whisper_code(language: str) -> str:
    """Convert a plan's language tag to Whisper's code."""
    code = get_primary_language(language)
    return CODE_ALIASES.get(code, code)


def expand_language_codes(tokens: Iterable[str]) -> frozenset[str]:
    """The codes of Whisper's language tokens, plus the aliases that a plan may use for them."""
    codes = {token.strip("<|>") for token in tokens}
    return frozenset(codes | {alias for alias, code in CODE_ALIASES.items() if code in codes})


def read_checkpoint_languages(directory: Path) -> frozenset[str] | None:
    """Read the languages of a transformers checkpoint. Return None if it declares none."""
    vocabulary_size = read_json_config(directory / "config.json").get("vocab_size")
    generation_config = read_json_config(directory / "generation_config.json")
    if (
        vocabulary_size == MULTILINGUAL_VOCABULARY_SIZE - 1
        or generation_config.get("is_multilingual") is False
    ):
        return ENGLISH_ONLY
    return expand_language_codes(generation_config.get("lang_to_id") or ()) or None
