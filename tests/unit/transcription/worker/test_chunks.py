from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_migo.transcription.worker.chunks import Chunk, ChunkQueue


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(st.integers(1, 9), st.sampled_from(["en", None])), max_size=20),
    st.integers(1, 6),
)
def test_batch_has_oldest_chunk_and_closest_lengths_of_its_language(rows, batch_size):
    chunks, queue = [Chunk(index, 0, *row) for index, row in enumerate(rows)], ChunkQueue()
    for chunk in chunks:
        queue.add_chunk(chunk)
    for chunk in chunks[::5] * 2:
        queue.discard_chunk(chunk)
    del chunks[::5]
    while chunks:
        oldest, batch = chunks[0], queue.pop_batch(batch_size)
        distances = {
            chunk: abs(chunk.sample_count - oldest.sample_count)
            for chunk in chunks
            if chunk.language == oldest.language
        }
        assert oldest in batch
        assert sorted(map(distances.get, batch)) == sorted(distances.values())[:batch_size]
        chunks = [chunk for chunk in chunks if chunk not in batch]
        assert len(queue) == len(chunks)
