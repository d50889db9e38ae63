"""Parsers for the word lists and lookup tables that the rules define as strings."""


def parse_word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def parse_table(entries: str) -> dict[str, tuple[str, ...]]:
    """Parse whitespace-separated `key:form,multiword_form` entries."""
    pairs = (entry.rpartition(":") for entry in entries.split())
    return {key: tuple(forms.replace("_", " ").split(",")) for key, _, forms in pairs}
