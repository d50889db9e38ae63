"""Suggests corrections for a taboo word in a hypothesis.

As in Ramesh, KhudaBukhsh and Kumar (AAAI 2022), a masked language model ranks candidates with a
similar spelling or pronunciation. Word counts from in-domain texts are additional features.
"""

import math
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from pytest_migo.core.errors import UsageError
from pytest_migo.detectors.lexicon import expand_lexicon
from pytest_migo.detectors.phrases import PhraseMatcher, split_phrase
from pytest_migo.detectors.raw_text import RawText, Span
from pytest_migo.diagnostics.language_models import load_language_model, require_corrections_extra
from pytest_migo.plan.plan import Lexicon

if TYPE_CHECKING:
    from pytest_migo.diagnostics.phonetics import FloatArray, PronunciationMatrix

DEFAULT_MODEL = "FacebookAI/roberta-base"

# Log-linear weights, fitted on the half of the data that benchmarks/detectors.py holds out.
_LANGUAGE_MODEL_WEIGHT = 0.63
_PHONE_DISTANCE_WEIGHT = 1.11
_COMMON_PREFIX_WEIGHT = 0.41
_DOMAIN_FREQUENCY_WEIGHT = 0.49
_COOCCURRENCE_WEIGHT = 0.2

_OUT_OF_VOCABULARY_LOG_PROBABILITY = -17.0
# Biases the model toward common words, and toward speech that starts and ends in mid-sentence.
_PROMPT_TEMPLATE = 'Subtitles of a YouTube video for little kids: "... {} ..."'
_COOCCURRENCE_WINDOW_WORDS = 40
_MAX_CONTEXT_CHARACTERS = 150
_MAX_WORD_CHARACTERS = 24


class _Vocabulary(NamedTuple):
    token_ids: dict[str, list[int]]  # by lowercase word, for all of its capitalizations
    pronunciations: "PronunciationMatrix"


def suggest_corrections(
    text: str,
    word: str,
    context: Iterable[str] = (),
    *,
    limit: int = 10,
    model: str = DEFAULT_MODEL,
) -> list[str]:
    """Return up to `limit` replacements for the first `word` in English `text`, best first.

    `context` contains other texts from the same domain. No suggestion is a taboo word.
    """
    require_corrections_extra("suggest_corrections", "pocketsphinx")
    import numpy as np
    from rapidfuzz.distance import Prefix

    from pytest_migo.diagnostics.phonetics import PronunciationMatrix

    raw_text, phrase = RawText(text), split_phrase(word)
    matches = PhraseMatcher([(phrase, None)]).find_matches(raw_text.words)
    if not matches:
        raise UsageError(
            f"`word` is '{word}', which does not occur in `text` as a complete word. "
            "Pass a word from `text`."
        )
    start, end, _ = matches[0]
    hypothesis_word = "".join(phrase)
    context_texts = [context] if isinstance(context, str) else context
    domain_counts, cooccurrence_counts = _count_context_words(context_texts, phrase[0])

    token_ids, pronunciations = _load_vocabulary(model)
    extra_words = [term for term in domain_counts if term not in token_ids and _is_candidate(term)]
    candidates = [*token_ids, *extra_words]
    log_probabilities = np.pad(
        _compute_log_probabilities(model, text, raw_text.get_span(start, end)),
        (0, len(extra_words)),
        constant_values=_OUT_OF_VOCABULARY_LOG_PROBABILITY,
    )
    matrices = pronunciations, PronunciationMatrix(extra_words)
    distances = np.concatenate([matrix.compute_distances(hypothesis_word) for matrix in matrices])
    scores = _LANGUAGE_MODEL_WEIGHT * log_probabilities - _PHONE_DISTANCE_WEIGHT * distances
    scores += [
        _COMMON_PREFIX_WEIGHT * Prefix.similarity(hypothesis_word, candidate)
        for candidate in candidates
    ]
    scores += _DOMAIN_FREQUENCY_WEIGHT * _compute_frequency_ratios(candidates, domain_counts)
    scores += _COOCCURRENCE_WEIGHT * _compute_frequency_ratios(candidates, cooccurrence_counts)
    ranking = (candidates[index] for index in np.argsort(-scores, kind="stable"))
    return [candidate for candidate in ranking if candidate != hypothesis_word][:limit]


def _count_context_words(texts: Iterable[str], word: str) -> tuple[Counter[str], Counter[str]]:
    """Return the counts of all words, and of the words that share a window with `word`.

    A word that is misrecognized once is often recognized correctly nearby.
    """
    domain_counts: Counter[str] = Counter()
    cooccurrence_counts: Counter[str] = Counter()
    for text in texts:
        words = RawText(text).words
        domain_counts.update(words)
        for start in range(0, len(words), _COOCCURRENCE_WINDOW_WORDS):
            if word in (window := set(words[start : start + _COOCCURRENCE_WINDOW_WORDS])):
                cooccurrence_counts.update(window)
    return domain_counts, cooccurrence_counts


def _compute_frequency_ratios(words: list[str], counts: Counter[str]) -> "FloatArray":
    """Return log(1 + count / smoothed expected count in general English) for each word."""
    import numpy as np

    from pytest_migo.diagnostics.phonetics import get_log_frequency

    total_count = counts.total()
    ratios = {
        word: count / (total_count * math.exp(get_log_frequency(word)) + 0.3)
        for word, count in counts.items()
    }
    return np.log1p([ratios.get(word, 0) for word in words], dtype=np.float32)


def _is_candidate(word: str) -> bool:
    is_ascii_word = word.isascii() and word.isalpha() and len(word) <= _MAX_WORD_CHARACTERS
    return is_ascii_word and word not in _load_taboo_words()


@cache
def _load_taboo_words() -> frozenset[str]:
    return frozenset("".join(phrase) for phrase in expand_lexicon(Lexicon(level="children")))


@lru_cache(maxsize=2)
def _load_vocabulary(model_name: str) -> _Vocabulary:
    from pytest_migo.diagnostics.phonetics import PronunciationMatrix, load_pronunciations

    tokenizer, _ = load_language_model(model_name, masked=True)
    token_ids: dict[str, list[int]] = {}
    # Decoding a token after another word shows whether it starts a word, for any tokenizer.
    prefix_ids = tokenizer("a", add_special_tokens=False).input_ids
    for token_id in range(len(tokenizer)):
        word = tokenizer.backend_tokenizer.decode([*prefix_ids, token_id]).partition(" ")[2].lower()
        if _is_candidate(word) and word in load_pronunciations():
            token_ids.setdefault(word, []).append(token_id)
    return _Vocabulary(token_ids, PronunciationMatrix(list(token_ids)))


def _compute_log_probabilities(model_name: str, text: str, span: Span) -> "FloatArray":
    """Return the log probability of each vocabulary word at `span`, which is masked in `text`."""
    import numpy as np
    import torch

    tokenizer, model = load_language_model(model_name, masked=True)
    start, end = span
    prefix = text[max(0, start - _MAX_CONTEXT_CHARACTERS) : start]
    suffix = text[end : end + _MAX_CONTEXT_CHARACTERS]
    # A literal mask token in `text` would be a second masked position.
    mask_token = tokenizer.mask_token
    masked_text = mask_token.join(part.replace(mask_token, " ") for part in (prefix, suffix))
    masked_text = " ".join("I" if word == "i" else word for word in masked_text.split())
    inputs = tokenizer(_PROMPT_TEMPLATE.format(masked_text), return_tensors="pt", truncation=True)
    is_masked = inputs.input_ids[0] == tokenizer.mask_token_id
    with torch.inference_mode():
        logits = model(**inputs).logits[0][is_masked]
        token_probabilities = logits.float().softmax(-1).sum(0).tolist()
    word_probabilities = [
        sum(token_probabilities[token_id] for token_id in token_ids)
        for token_ids in _load_vocabulary(model_name).token_ids.values()
    ]
    epsilon = math.exp(_OUT_OF_VOCABULARY_LOG_PROBABILITY)
    return np.array([math.log(value + epsilon) for value in word_probabilities], dtype=np.float32)
