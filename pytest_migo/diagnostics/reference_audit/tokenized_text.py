"""Tokenizes references and hypotheses for comparison by words and by letters."""

from rapidfuzz.distance import Levenshtein

from pytest_migo.detectors.loops import find_repetitions
from pytest_migo.detectors.phrases import load_stock_phrases
from pytest_migo.detectors.raw_text import RawText
from pytest_migo.metrics.case_result import CaseResult


class TokenizedText:
    """Caseless words and their concatenated letters. The length is the word count."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        self.letters = "".join(words)

    def __len__(self) -> int:
        return len(self.words)

    def compute_distance(self, other: "TokenizedText") -> float:
        """Return the normalized edit distance by letters, which is small for similar words."""
        return Levenshtein.normalized_distance(self.letters, other.letters)


def tokenize_reference(case: CaseResult) -> TokenizedText:
    text = case.normalized_reference if case.edits else case.reference_text
    return TokenizedText(RawText(text).words)


def tokenize_hypothesis(case: CaseResult) -> TokenizedText:
    """Tokenize the hypothesis without its hallucinations: repetition loops and stock phrases."""
    raw_text = RawText(_reconstruct_normalized_hypothesis(case))
    text = raw_text.text
    for loop in reversed(find_repetitions(raw_text)):
        text = f"{text[: loop.span[0]]} {text[loop.span[1] :]}"
    words = RawText(text).words
    stock_indices = {
        index
        for start, end, _ in load_stock_phrases().find_matches(words)
        for index in range(start, end)
    }
    return TokenizedText([word for index, word in enumerate(words) if index not in stock_indices])


def _reconstruct_normalized_hypothesis(case: CaseResult) -> str:
    """Apply `case.edits` to the normalized reference."""
    if not case.edits:
        return case.hypothesis_text
    reference_words, hypothesis_words, next_index = case.normalized_reference.split(), [], 0
    for edit in case.edits:
        hypothesis_words += [*reference_words[next_index : edit.position], edit.hypothesis]
        next_index = edit.position + (edit.kind != "I")
    return " ".join(hypothesis_words + reference_words[next_index:])
