"""Batches the chunks into which long audio is split, and joins their transcripts."""

from bisect import bisect_left, insort
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from pytest_migo.core.transcript import Segment, Transcript


class Chunk(NamedTuple):
    task_id: int
    position: int  # among the task's chunks
    sample_count: int
    language: str | None


class ChunkQueue:
    """A FIFO queue with an index by language and length, so that batching scans no queue."""

    def __init__(self) -> None:
        self._sequence_numbers = count()
        self._sort_keys: OrderedDict[Chunk, tuple[int, int]] = OrderedDict()
        self._sorted_chunks: dict[str | None, list[Chunk]] = defaultdict(list)

    def __len__(self) -> int:
        return len(self._sort_keys)

    def add_chunk(self, chunk: Chunk) -> None:
        self._sort_keys[chunk] = chunk.sample_count, next(self._sequence_numbers)
        insort(self._sorted_chunks[chunk.language], chunk, key=self._sort_keys.__getitem__)

    def discard_chunk(self, chunk: Chunk) -> None:
        if chunk in self._sort_keys:
            del self._sorted_chunks[chunk.language][self._find_index(chunk)]
            del self._sort_keys[chunk]

    def pop_batch(self, max_size: int) -> list[Chunk]:
        """Remove the oldest chunk and the chunks of its language that are closest in length."""
        oldest = next(iter(self._sort_keys))
        chunks, length = self._sorted_chunks[oldest.language], oldest.sample_count
        start = self._find_index(oldest)
        end = start + 1
        while end - start < min(max_size, len(chunks)):
            if start == 0 or (
                end < len(chunks)
                and chunks[end].sample_count - length <= length - chunks[start - 1].sample_count
            ):
                end += 1
            else:
                start -= 1
        batch = chunks[start:end]
        del chunks[start:end]
        for chunk in batch:
            del self._sort_keys[chunk]
        return batch

    def _find_index(self, chunk: Chunk) -> int:
        chunks = self._sorted_chunks[chunk.language]
        return bisect_left(chunks, self._sort_keys[chunk], key=self._sort_keys.__getitem__)


def join_transcripts(parts: Sequence[tuple[Transcript, float]]) -> Transcript:
    """Join the transcripts of consecutive chunks, given with their durations in seconds."""
    if len(parts) == 1:
        return parts[0][0]
    segments: list[Segment] = []
    character_counts: Counter[str] = Counter()
    offset = 0.0
    for part, seconds in parts:
        # If the backend returns no timestamps, the chunk's boundaries are used.
        for segment in part.segments or (Segment(0.0, seconds, part.text.strip()),):
            if segment.text or segment.speaker is not None:
                start, end = segment.start + offset, segment.end + offset
                segments.append(segment._replace(start=start, end=end))
        offset += seconds
        if part.language:
            character_counts[part.language] += len(part.text)
    scores = [(part.confidence, seconds) for part, seconds in parts if part.confidence is not None]
    weighted_sum = sum(confidence * seconds for confidence, seconds in scores)
    return Transcript(
        " ".join(text for part, _ in parts if (text := part.text.strip())),
        tuple(segments),
        character_counts.most_common(1)[0][0] if character_counts else None,
        weighted_sum / sum(seconds for _, seconds in scores) if scores else None,
    )
