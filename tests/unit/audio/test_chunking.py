import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_migo.audio.chunking import split_at_pauses
from pytest_migo.audio.decode import SAMPLE_RATE


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 40 * SAMPLE_RATE), st.floats(0.2, 30), st.sampled_from([0, 1]))
def test_chunks_cover_all_samples_within_length_limits(length, max_seconds, amplitude):
    samples = np.random.default_rng(length).random(length, np.float32) * amplitude
    chunks = split_at_pauses(samples, max_seconds)
    assert np.array_equal(np.concatenate(chunks), samples)
    assert max(map(len, chunks)) <= max_seconds * SAMPLE_RATE
    assert len(chunks) == 1 or min(map(len, chunks)) >= int(max_seconds * SAMPLE_RATE) // 3


def test_pause_is_preferred_to_stop_closure():
    samples = np.random.default_rng(0).standard_normal(45 * SAMPLE_RATE, np.float32)
    samples[20 * SAMPLE_RATE :][: SAMPLE_RATE // 4] *= 0.02
    samples[28 * SAMPLE_RATE :][: SAMPLE_RATE // 20] = 0
    first_chunk, _ = split_at_pauses(samples + 0.3, 30)
    assert 20.1 < len(first_chunk) / SAMPLE_RATE < 20.15
