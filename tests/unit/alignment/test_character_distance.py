import random

import pytest
from rapidfuzz.distance import Levenshtein

from pytest_migo import score
from pytest_migo.alignment.character_distance import MIN_SPLIT_WORDS


@pytest.mark.parametrize("variant", ["random", "repetitive", "moved"])
def test_distance_of_long_text_equals_unsplit_distance(variant):
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices("abcdefgh", k=rng.randint(1, 4))) for _ in range(500)]
    words = rng.choices(vocabulary, k=MIN_SPLIT_WORDS + 2000)
    if variant == "repetitive":
        words = words[:10] * (len(words) // 10)
    hypothesis_words = [
        new_word
        for word in words
        for new_word in (
            rng.choices(vocabulary, k=rng.randrange(3)) if rng.random() < 0.1 else [word]
        )
    ]
    if variant == "moved":  # The word and the character alignment differ between the two ranges.
        hypothesis_words[6500:6500] = rng.choices(vocabulary, k=1500)
        del hypothesis_words[3000:4500]
    reference, hypothesis = " ".join(words), " ".join(hypothesis_words)
    result = score(reference=reference, hypothesis=hypothesis, normalizer="none")
    assert result.cer == Levenshtein.distance(reference, hypothesis) / len(reference)
