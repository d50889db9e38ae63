"""English pronunciations, word frequencies and phonetic distances, from PocketSphinx's data."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import groupby
from math import log
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_migo.readers.text_files import read_text

FloatArray = NDArray[np.float32]

# The most common phone of each letter, for out-of-vocabulary words such as names.
_LETTER_PHONES = "AE B K D EH F G HH IH JH K L M N AA P K R S T AH V W K IY Z".split()  # noqa: SIM905
_MAX_PHONE_COUNT = 24
_MIN_LOG_FREQUENCY = -20.0
_GAP_INDEX = -1  # the last row and column of the cost matrix: deletions and insertions


def get_pronunciation(word: str) -> list[str]:
    pronunciations = load_pronunciations()
    if word in pronunciations:
        return pronunciations[word].split()
    if word.endswith("s") and word[:-1] in pronunciations:
        return [*get_pronunciation(word[:-1]), "Z"]
    letters = [letter for letter, _ in groupby(word) if "a" <= letter <= "z"]
    return [_LETTER_PHONES[ord(letter) - ord("a")] for letter in letters[:_MAX_PHONE_COUNT]]


def get_log_frequency(word: str) -> float:
    """Return the natural logarithm of the unigram probability of `word` in general English."""
    # PocketSphinx uses logarithms to the base 1.0001.
    return max(float(_load_ngram_model().prob([word])) * log(1.0001), _MIN_LOG_FREQUENCY)


class PronunciationMatrix:
    """The phones of `words`, one padded column per word, for vectorized edit distances."""

    def __init__(self, words: Sequence[str]) -> None:
        pronunciations = [_encode_phones(word) for word in words]
        row_count = max(map(len, pronunciations), default=1)
        self._phones = np.full((row_count, len(words)), _GAP_INDEX)
        for column, phones in enumerate(pronunciations):
            self._phones[: len(phones), column] = phones

    def compute_distances(self, hypothesis_word: str) -> FloatArray:
        """Return the weighted phone edit distance from each word to `hypothesis_word`."""
        _, costs = _load_edit_costs()
        deletion_costs = np.pad(costs[_GAP_INDEX][self._phones].cumsum(axis=0), ((1, 0), (0, 0)))
        distances = deletion_costs
        for phone in _encode_phones(hypothesis_word):
            substitution_costs = distances[:-1] + costs[phone][self._phones]
            distances = distances + costs[phone, _GAP_INDEX]
            distances[1:] = np.minimum(distances[1:], substitution_costs)
            distances = np.minimum.accumulate(distances - deletion_costs) + deletion_costs
        return np.asarray(distances[-1], dtype=np.float32)


def _encode_phones(word: str) -> list[int]:
    phone_indices, _ = _load_edit_costs()
    return [phone_indices[phone] for phone in get_pronunciation(word)]


@cache
def _load_edit_costs() -> tuple[dict[str, int], FloatArray]:
    """Return the index of each phone, and the matrix `costs[hypothesis_phone, reference_phone]`."""
    text = (files(__package__) / "phone_edit_costs.tsv").read_text(encoding="utf-8")
    rows = [line.split() for line in text.splitlines()[1:]]
    phone_indices = {row[0]: index for index, row in enumerate(rows)}
    return phone_indices, np.array([row[1:] for row in rows], dtype=np.float32)


@cache
def load_pronunciations() -> dict[str, str]:
    """Map each word of CMUdict to its space-separated phones."""
    from pocketsphinx import get_model_path

    path = Path(get_model_path("en-us/cmudict-en-us.dict"))
    lines = read_text(path, file_kind="pronouncing dictionary", max_size_mb=50).splitlines()
    return dict(line.split(" ", 1) for line in lines)


@cache
def _load_ngram_model() -> Any:
    from pocketsphinx import NGramModel, get_model_path

    return NGramModel.readfile(get_model_path("en-us/en-us.lm.bin"))
