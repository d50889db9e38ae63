"""Matches phrases against a list of words, and loads the built-in word lists."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from itertools import chain

from pytest_migo.detectors.raw_text import RawText

Phrase = tuple[str, ...]


class PhraseMatcher[Label]:
    """An index of labelled phrases. A duplicate phrase keeps its first label."""

    def __init__(self, labelled_phrases: Iterable[tuple[Sequence[str], Label]]) -> None:
        self.labels: dict[Phrase, Label] = {}
        for words, label in labelled_phrases:
            if words:
                self.labels.setdefault(tuple(words), label)
        # Each phrase is indexed by its anchor: the word that is probably the rarest in a text,
        # because it is long and occurs in few other phrases.
        word_counts = Counter(chain.from_iterable(self.labels))
        self._phrases_by_anchor: dict[str, list[tuple[int, list[str], Label]]] = {}
        for phrase, label in self.labels.items():
            anchor = min(phrase, key=lambda word: word_counts[word] / len(word) ** 2)
            entry = phrase.index(anchor), list(phrase), label
            self._phrases_by_anchor.setdefault(anchor, []).append(entry)
        self._anchors = frozenset(self._phrases_by_anchor)

    def find_matches(
        self, words: list[str], vocabulary: frozenset[str] | None = None
    ) -> list[tuple[int, int, Label]]:
        """Return (start, end, label) for each match, sorted by start and then longest first.

        `vocabulary` is `frozenset(words)`. It is optional, and speeds up texts without a match.
        """
        anchors = self._anchors
        if anchors.isdisjoint(vocabulary or words):
            return []
        matches = []
        for index, word in enumerate(words):
            if word in anchors:
                for anchor_index, phrase, label in self._phrases_by_anchor[word]:
                    start = index - anchor_index
                    if start >= 0 and words[start] == phrase[0]:
                        end = start + len(phrase)
                        if words[start:end] == phrase:
                            matches.append((start, end, label))
        return sorted(matches, key=lambda match: (match[0], -match[1]))


def split_phrase(text: str) -> Phrase:
    return tuple(RawText(text).words)


def load_word_list(name: str) -> list[str]:
    """Return the lines of `word_lists/{name}.txt`, without comments and blank lines."""
    text = (files(__package__) / "word_lists" / f"{name}.txt").read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


@cache
def load_stock_phrases() -> PhraseMatcher[None]:
    """Return a matcher for the closing phrases and credits that models learn from subtitles."""
    return PhraseMatcher((split_phrase(line), None) for line in load_word_list("stock_phrases"))
