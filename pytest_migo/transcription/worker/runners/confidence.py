"""Aggregates segment confidences into the confidence of a transcript."""

from collections.abc import Sequence
from math import fsum

from pytest_migo.core.transcript import Segment


def compute_mean_confidence(segments: Sequence[Segment]) -> float | None:
    """The mean weighted by text length. Segments without text or confidence are skipped."""
    scores, total_weight = [], 0
    for segment in segments:
        if segment.text and segment.confidence is not None:
            scores.append(segment.confidence * len(segment.text))
            total_weight += len(segment.text)
    return fsum(scores) / total_weight if scores else None
