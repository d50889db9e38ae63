"""Normalizes and aligns a reference and a hypothesis."""

from collections import OrderedDict
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType

from pytest_migo.alignment.aligner import Alignment, align_words
from pytest_migo.alignment.alternatives import resolve_alternatives
from pytest_migo.alignment.counts import Counts, Edit
from pytest_migo.alignment.equivalence import rewrite_equivalent_forms
from pytest_migo.alignment.offsets import recover_offsets
from pytest_migo.core.errors import UsageError, format_suggestion
from pytest_migo.core.languages import get_primary_language
from pytest_migo.normalization import standard
from pytest_migo.normalization.custom import CustomNormalizer
from pytest_migo.normalization.locales import get_region
from pytest_migo.normalization.spellings import Spellings
from pytest_migo.normalization.tokens import TokenizedText
from pytest_migo.normalization.whisper import normalize_with_whisper
from pytest_migo.normalization.whitespace_tokenizer import split_words
from pytest_migo.support.gc_control import disable_gc

NORMALIZERS = ("standard", "whisper", "none")

# Limits the cache of normalized references, which models share, to about 100 MB.
_MAX_CACHED_CHARACTERS = 5_000_000
_ENTRY_OVERHEAD_CHARACTERS = 30
_GC_THRESHOLD_CHARACTERS = 2_000
_NO_SPELLINGS: Mapping[str, str] = MappingProxyType({})


class Scorer:
    """Normalizes and aligns text pairs. A `language` of None selects English."""

    def __init__(
        self,
        normalizer: str = "standard",
        *,
        spellings: Mapping[str, str] = _NO_SPELLINGS,
        keep_hesitations: bool = False,
    ) -> None:
        if normalizer not in NORMALIZERS and ":" not in normalizer:
            raise UsageError(
                f"Unknown normalizer '{normalizer}'. {format_suggestion(normalizer, NORMALIZERS)} "
                "Specify a custom normalizer as module:function."
            )
        self._normalizer = normalizer
        self._custom_normalizer = CustomNormalizer(normalizer) if ":" in normalizer else None
        self._keep_hesitations = keep_hesitations
        self._spellings = dict(spellings)
        self._spellings_by_language: dict[str | None, Spellings] = {}
        self._reference_cache: OrderedDict[tuple[str, str | None], TokenizedText] = OrderedDict()
        self._cached_characters = 0

    def normalize_words(self, text: str, language: str | None) -> list[str]:
        """Return the normalized words of `text`, treated as a reference."""
        return self._normalize_text(text, language, is_reference=True).get_words()

    def align_texts(
        self, *, reference: str, hypothesis: str, language: str | None, alternatives: bool = False
    ) -> Alignment:
        with disable_gc() if len(reference) > _GC_THRESHOLD_CHARACTERS else nullcontext():
            return self._resolve_and_align(reference, hypothesis, language, alternatives)

    def _resolve_and_align(
        self, reference: str, hypothesis: str, language: str | None, alternatives: bool
    ) -> Alignment:
        if alternatives and ("{" in reference or "}" in reference):
            reference = resolve_alternatives(
                reference=reference,
                hypothesis=hypothesis,
                normalize=lambda text: self._normalize_text(text, language, is_reference=True),
                align=lambda reference_text, hypothesis_text: self._align_hypothesis(
                    self._normalize_text(reference_text, language, is_reference=True),
                    hypothesis_text,
                    language,
                ),
            )
        elif self._normalizer == "none" and not self._spellings:
            alignment = self._align_hypothesis(
                self._normalize_reference(reference, language), hypothesis, language
            )
            return replace(alignment, character_texts=(reference.strip(), hypothesis.strip()))
        return self._align_hypothesis(
            self._normalize_reference(reference, language), hypothesis, language
        )

    def _align_hypothesis(
        self, reference: TokenizedText, hypothesis: str, language: str | None
    ) -> Alignment:
        hypothesis_tokens = self._normalize_text(hypothesis, language, is_reference=False)
        is_standard = self._normalizer == "standard"
        if is_standard:
            hypothesis_tokens = rewrite_equivalent_forms(
                reference=reference,
                hypothesis=hypothesis_tokens,
                language=_get_language_code(language),
                locale=_get_locale(language),
            )
        return align_words(
            reference=reference, hypothesis=hypothesis_tokens, use_jiwer=not is_standard
        )

    def _normalize_reference(self, text: str, language: str | None) -> TokenizedText:
        if (words := self._reference_cache.get((text, language))) is None:
            words = self._normalize_text(text, language, is_reference=True)
            self._reference_cache[text, language] = words
            self._cached_characters += len(text) + _ENTRY_OVERHEAD_CHARACTERS
            while self._cached_characters > _MAX_CACHED_CHARACTERS:
                (oldest_text, _), _ = self._reference_cache.popitem(last=False)
                self._cached_characters -= len(oldest_text) + _ENTRY_OVERHEAD_CHARACTERS
        return words

    def _normalize_text(
        self, text: str, language: str | None, *, is_reference: bool
    ) -> TokenizedText:
        words = self._run_normalizer(text, language, is_reference=is_reference)
        if not self._spellings:
            return words
        if language not in self._spellings_by_language:
            self._spellings_by_language[language] = Spellings(
                self._spellings,
                lambda entry: self._run_normalizer(entry, language, is_reference=False),
            )
        return self._spellings_by_language[language].apply_spellings(words)

    def _run_normalizer(
        self, text: str, language: str | None, *, is_reference: bool
    ) -> TokenizedText:
        language_code = _get_language_code(language)
        if self._normalizer == "standard":
            return standard.normalize_text(
                text,
                language_code,
                locale=_get_locale(language),
                is_reference=is_reference,
                keep_hesitations=self._keep_hesitations,
            )
        if self._normalizer == "whisper":
            return recover_offsets(normalize_with_whisper(text, language_code), text, language_code)
        if self._custom_normalizer:
            return recover_offsets(
                split_words(self._custom_normalizer(text, language), language_code).get_words(),
                text,
                language_code,
            )
        return split_words(text, language_code)


def _get_language_code(language: str | None) -> str:
    return get_primary_language(language) if language and language != "auto" else "en"


def _get_locale(language: str | None) -> str:
    """Return the primary language subtag, with the region if `language` has one: `es-MX`."""
    return f"{_get_language_code(language)}-{get_region(language or '')}".rstrip("-")


@dataclass(frozen=True, kw_only=True)
class Score(Counts):
    """The counts and rates of one pair of texts."""

    alignment: Alignment = field(repr=False)

    @property
    def edits(self) -> tuple[Edit, ...]:
        return self.alignment.edits

    @cached_property
    def cer(self) -> float | None:
        error_count, character_count = self.alignment.count_character_errors()
        return error_count / character_count if character_count else None


def score(
    *,
    reference: str,
    hypothesis: str,
    language: str | None = "en",
    normalizer: str = "standard",
    spellings: Mapping[str, str] = _NO_SPELLINGS,
    keep_hesitations: bool = False,
    alternatives: bool = False,
) -> Score:
    """Score `hypothesis` against `reference`. Rates are None if the reference has no words."""
    for name, text in (("reference", reference), ("hypothesis", hypothesis)):
        if not isinstance(text, str):
            raise TypeError(f"`{name}` must be a string, not {type(text).__name__}.")
    scorer = Scorer(normalizer, spellings=spellings, keep_hesitations=keep_hesitations)
    alignment = scorer.align_texts(
        reference=reference, hypothesis=hypothesis, language=language, alternatives=alternatives
    )
    counts = alignment.counts
    return Score(
        words=counts.words,
        substitutions=counts.substitutions,
        deletions=counts.deletions,
        insertions=counts.insertions,
        alignment=alignment,
    )
