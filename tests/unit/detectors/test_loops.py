from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_migo.detectors.loops import MIN_EXTRA_WORDS, MIN_REPEAT_COUNT, find_repetitions
from pytest_migo.detectors.raw_text import RawText


def generate_words(prefix, count):
    return [f"{prefix}{index}" for index in range(count)]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(0, 9), st.integers(1, 12), st.integers(1, 9), st.integers(0, 4))
def test_repetition_is_detected_at_any_offset(offset, period, repeat_count, suffix_length):
    words = generate_words("a", offset) + generate_words("b", period) * repeat_count
    runs = find_repetitions(RawText(" ".join(words + generate_words("c", suffix_length))))
    is_loop = repeat_count >= MIN_REPEAT_COUNT and period * (repeat_count - 1) >= MIN_EXTRA_WORDS
    expected = [(period, repeat_count)] if is_loop else []
    assert [(len(run.phrase), run.repeat_count) for run in runs] == expected
