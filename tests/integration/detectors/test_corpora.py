"""Runs the detectors on the corpora in MIGO_TEST_DATA."""

from collections import Counter

import jiwer

from pytest_migo.alignment.scorer import Scorer
from tests.support.findings import CHILDREN_LEXICON, analyze_pair, list_taboo_words, read_json_lines


def test_keyword_recall_on_earnings21_matches_jiwer_alignment(data):
    directory = data / "earnings21"
    keywords = (directory / "keywords.txt").read_text(encoding="utf-8").splitlines()
    hypotheses = {
        row["id"]: row["pred_text"] for row in read_json_lines(directory / "google.jsonl")
    }
    scorer = Scorer("whisper")
    phrases = {" ".join(scorer.normalize_words(keyword, "en")) for keyword in keywords} - {""}
    actual, expected = Counter(), Counter()
    for row in read_json_lines(directory / "references.jsonl")[::6]:
        texts = row["text"], hypotheses[row["id"]]
        _, counts = analyze_pair(*texts, keywords=keywords, normalizer="whisper")
        for reference_count, _, recognized_count in counts.values():
            actual.update(reference=reference_count, recognized=recognized_count)
        reference_words, hypothesis_words = (scorer.normalize_words(text, "en") for text in texts)
        output = jiwer.process_words(" ".join(reference_words), " ".join(hypothesis_words))
        # With doubled spaces, consecutive occurrences do not share a delimiter.
        reference_text = f" {'  '.join(reference_words)} "
        recognized_text = "|".join(
            f" {'  '.join(reference_words[chunk.ref_start_idx : chunk.ref_end_idx])} "
            for chunk in output.alignments[0]
            if chunk.type == "equal"
        )
        for phrase in phrases:
            substring = f" {phrase.replace(' ', '  ')} "
            expected["reference"] += reference_text.count(substring)
            expected["recognized"] += recognized_text.count(substring)
    assert actual == expected
    assert 100 < actual["recognized"] < actual["reference"]


def test_taboo_recall_on_annotated_snippets_is_at_least_90_percent(data):
    snippets = read_json_lines(data / "taboo/snippets.jsonl")
    detected_count = sum(
        row["taboo"].lower()
        in list_taboo_words(row["text"], row["pred_text"].lower(), lexicon=CHILDREN_LEXICON)
        for row in snippets
    )
    assert detected_count >= 0.9 * len(snippets)
    for text in (row[key] for row in snippets for key in ("text", "pred_text")):
        assert analyze_pair(text, f"{text.upper()}.", lexicon=CHILDREN_LEXICON)[0] == ()


def test_default_level_has_few_findings_on_earnings21(data):
    hypotheses = {
        row["id"]: row["pred_text"] for row in read_json_lines(data / "earnings21/amazon.jsonl")
    }
    references = read_json_lines(data / "earnings21/references.jsonl")
    word_count = sum(
        len(list_taboo_words(row["text"], hypotheses[row["id"]])) for row in references
    )
    assert 0 < word_count < 36
