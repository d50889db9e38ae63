"""Sums paired observations into independent clusters, and estimates the variance between them."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple

_POISSON_DISPERSION = 2  # of the difference of two counts, per expected error


class PairedCounts(NamedTuple):
    denominator: int
    baseline_errors: int
    candidate_errors: int

    @property
    def error_delta(self) -> int:
        return self.candidate_errors - self.baseline_errors

    @property
    def mean_errors(self) -> float:
        """The expected error count of either model under the null hypothesis."""
        return (self.baseline_errors + self.candidate_errors) / 2

    def swap_models(self) -> "PairedCounts":
        return PairedCounts(self.denominator, self.candidate_errors, self.baseline_errors)


class Observation(NamedTuple):
    """One case under both models. The copies of a case under conditions have the same `clip`."""

    counts: PairedCounts
    clip: Hashable
    recording: Hashable
    speaker: Hashable | None
    is_identical: bool  # both models made the same errors


class ClusterUnit(StrEnum):
    SPEAKER = auto()
    RECORDING = auto()
    CLIP = auto()


class Clustering(NamedTuple):
    unit: ClusterUnit
    clusters: list[PairedCounts]  # sorted, so that no result depends on the order of the cases


@dataclass(frozen=True, slots=True, kw_only=True)
class Sample:
    """The observations of one gate."""

    total: PairedCounts
    clusterings: tuple[Clustering, ...]  # from the coarsest with several clusters to the clips
    clips_by_cluster: list[list[PairedCounts]]  # of the coarsest clustering
    single_cluster_unit: ClusterUnit | None  # set if several clips all share one such cluster
    observations_per_clip: float
    is_identical: bool

    @property
    def clips(self) -> list[PairedCounts]:
        return self.clusterings[-1].clusters


class BetweenClusterVariance(NamedTuple):
    """The variance of the relative change in errors between clusters, beyond sampling noise."""

    variance: float
    degrees_of_freedom: int


def build_sample(observations: Sequence[Observation]) -> Sample:
    clips: dict[Hashable, PairedCounts] = {}
    for counts, clip, *_ in observations:
        clips[clip] = sum_paired_counts([clips[clip], counts]) if clip in clips else counts

    recordings: dict[Hashable, list[PairedCounts]] = {}
    speakers: dict[Hashable, list[PairedCounts]] = {}
    labels = {observation.clip: observation for observation in observations}.values()
    for _, clip, recording, speaker, _ in labels:
        recordings.setdefault(recording, []).append(clips[clip])
        speakers.setdefault(speaker or recording, []).append(clips[clip])
    partitions = {ClusterUnit.RECORDING: recordings}
    if any(observation.speaker for observation in labels):
        partitions[ClusterUnit.SPEAKER] = speakers
    partitions[ClusterUnit.CLIP] = {clip: [counts] for clip, counts in clips.items()}

    unit_by_size: dict[int, ClusterUnit] = {}
    for unit, partition in partitions.items():
        unit_by_size.setdefault(len(partition), unit)
    units = [unit_by_size[size] for size in sorted(unit_by_size) if size > 1 or len(clips) == 1]
    units = units or [ClusterUnit.RECORDING]
    return Sample(
        total=sum_paired_counts(clips.values()),
        clusterings=tuple(
            Clustering(unit, sorted(map(sum_paired_counts, partitions[unit].values())))
            for unit in units
        ),
        clips_by_cluster=sorted(map(sorted, partitions[units[0]].values())),
        single_cluster_unit=unit_by_size.get(1) if len(clips) > 1 else None,
        observations_per_clip=len(observations) / len(clips) if clips else 1,
        is_identical=all(observation.is_identical for observation in observations),
    )


def sum_paired_counts(terms: Iterable[PairedCounts]) -> PairedCounts:
    denominator = baseline_errors = candidate_errors = 0
    for counts in terms:
        denominator += counts.denominator
        baseline_errors += counts.baseline_errors
        candidate_errors += counts.candidate_errors
    return PairedCounts(denominator, baseline_errors, candidate_errors)


def estimate_between_cluster_variance(samples: Iterable[Sample]) -> BetweenClusterVariance:
    """A moment estimate after DerSimonian and Laird (1986), pooled over the samples.

    Only variation within a sample counts, so a regression of an entire category adds nothing.
    """
    excess = weight = 0.0
    degrees_of_freedom = 0
    for sample in samples:
        clusters = [
            (clips, total)
            for clips in sample.clips_by_cluster
            if (total := sum_paired_counts(clips)).mean_errors
        ]
        if len(clusters) < 2:
            continue
        totals = [total for _, total in clusters]
        within_squares = sum(_sum_squared_residuals(*cluster) for cluster in clusters)
        within_weight = sum(_compute_residual_weight(*cluster) for cluster in clusters)
        # Estimating the dispersion requires a cluster with several clips.
        dispersion = within_squares / within_weight if within_weight > 1e-9 else _POISSON_DISPERSION
        relative_change = sample.total.error_delta / sample.total.mean_errors
        excess += sum(
            (total.error_delta - relative_change * total.mean_errors) ** 2 / total.mean_errors
            for total in totals
        )
        excess -= dispersion * (len(totals) - 1)
        weight += _compute_residual_weight(totals, sample.total)
        degrees_of_freedom += len(totals) - 1
    variance = max(excess / weight, 0) if degrees_of_freedom else 0
    return BetweenClusterVariance(variance, degrees_of_freedom)


def compute_cluster_variance(sample: Sample, estimate: BetweenClusterVariance) -> float:
    """The variance that the sampling of clusters adds to the total `error_delta` of `sample`."""
    if len(sample.clips_by_cluster) < 2 or not estimate.degrees_of_freedom:
        return 0
    # An estimate from few clusters is uncertain, so it is inflated as Student's t would be.
    variance = estimate.variance * (1 + 4 / estimate.degrees_of_freedom)
    return variance * sum(cluster.mean_errors**2 for cluster in sample.clusterings[0].clusters)


def _sum_squared_residuals(parts: Sequence[PairedCounts], total: PairedCounts) -> float:
    relative_change = total.error_delta / total.mean_errors
    return sum((part.error_delta - relative_change * part.mean_errors) ** 2 for part in parts)


def _compute_residual_weight(parts: Sequence[PairedCounts], total: PairedCounts) -> float:
    """The expected errors that remain free to vary after fitting the common relative change."""
    return total.mean_errors - sum(part.mean_errors**2 for part in parts) / total.mean_errors
