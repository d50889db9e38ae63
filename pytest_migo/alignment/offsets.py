"""Recovers raw-text offsets for the output of a normalizer that returns only a string."""

from pytest_migo.alignment.aligner import compute_edit_operations
from pytest_migo.normalization.tokens import TokenizedText, create_offset_array
from pytest_migo.normalization.whitespace_tokenizer import create_tokenized_text, split_words

_PUNCTUATION = ".,;:!?\"'()[]-…“”"


def recover_offsets(words: list[str], text: str, language: str) -> TokenizedText:
    """Assign raw-text offsets to normalized `words`. A rewritten word gets its aligned offset."""
    raw_text = split_words(text, language)
    keys = [word.strip(_PUNCTUATION).lower() for word in raw_text.get_words()]
    operations = compute_edit_operations(keys, [word.lower() for word in words])
    source_indexes: list[int] = []
    for (
        tag,
        reference_start,
        reference_end,
        hypothesis_start,
        hypothesis_end,
    ) in operations.as_opcodes().as_list():
        if tag == "insert":
            # An inserted word is usually the expansion of the next raw word.
            source_indexes += [min(reference_start, len(keys) - 1)] * (
                hypothesis_end - hypothesis_start
            )
        elif tag != "delete":
            source_indexes += range(reference_start, reference_end)
    raw_lengths = (raw_text.tokens[index].raw_length if keys else 0 for index in source_indexes)
    return create_tokenized_text(
        words,
        raw_lengths,
        create_offset_array(
            raw_text.start_offsets[index] if keys else 0 for index in source_indexes
        ),
    )
