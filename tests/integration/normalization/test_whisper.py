import json

import pytest

from pytest_migo.alignment.scorer import Scorer

EXPECTED_ERROR_COUNTS = {
    "rev-kaldi": 45_385,
    "rev-espnet": 46_508,
    "microsoft": 48_082,
    "google": 52_185,
    "amazon": 54_863,
}


@pytest.fixture(scope="module")
def scorer():
    return Scorer("whisper")


def load_texts(path, key):
    return {row["id"]: row[key] for row in map(json.loads, path.read_text("utf-8").splitlines())}


@pytest.mark.parametrize("system", EXPECTED_ERROR_COUNTS)
def test_earnings21_counts_match_openai_counts(data, scorer, system):
    references = load_texts(data / "earnings21" / "references.jsonl", "text")
    hypotheses = load_texts(data / "earnings21" / f"{system}.jsonl", "pred_text")
    counts = [
        scorer.align_texts(reference=text, hypothesis=hypotheses[call_id], language="en").counts
        for call_id, text in references.items()
    ]
    assert sum(call_counts.errors for call_counts in counts) == EXPECTED_ERROR_COUNTS[system]
    assert sum(call_counts.words for call_counts in counts) == 360_461
