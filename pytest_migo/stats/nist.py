"""The four paired tests of NIST's `sc_stats`. They are reported, and decide no gate."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pytest_migo.stats.clusters import PairedCounts, sum_paired_counts
from pytest_migo.stats.distributions import compute_binomial_p, compute_normal_sf
from pytest_migo.stats.permutation import compute_signed_ranks

ALPHA = 0.05
_MIN_BOUNDARY_WORDS = 2  # consecutive words that are correct in both hypotheses end a segment
_MAX_TIE_DELTA = 0.00005  # sc_stats treats WERs this close as equal


class NistObservation(NamedTuple):
    """One case. An error on word n has the slot 2n + 1, and an insertion before it has 2n."""

    speaker: Hashable
    word_count: int
    baseline_error_slots: Sequence[int]
    candidate_error_slots: Sequence[int]

    @property
    def counts(self) -> PairedCounts:
        return PairedCounts(
            self.word_count, len(self.baseline_error_slots), len(self.candidate_error_slots)
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class NistTest:
    """`statistic` and the two-sided `p_value` are None if the sample is too small."""

    name: str
    statistic: float | None
    p_value: float | None
    better: Literal["baseline", "candidate"] | None  # None unless `p_value` is below ALPHA
    units: int = 0  # the number of segments, speakers or cases


def run_nist_tests(observations: Sequence[NistObservation]) -> tuple[NistTest, ...]:
    counts_by_speaker: dict[Hashable, list[PairedCounts]] = defaultdict(list)
    for observation in observations:
        counts_by_speaker[observation.speaker].append(observation.counts)
    speaker_deltas = [
        total.error_delta / total.denominator
        for total in map(sum_paired_counts, counts_by_speaker.values())
        if total.denominator
    ]
    segment_deltas = [delta for case in observations for delta in _iter_segment_deltas(case)]
    case_deltas = [
        bool(case.candidate_error_slots) - bool(case.baseline_error_slots) for case in observations
    ]
    return (
        _run_matched_pairs_test(segment_deltas),
        _run_sign_test(speaker_deltas),
        _run_wilcoxon_test(speaker_deltas),
        _run_mcnemar_test(case_deltas),
    )


def _iter_segment_deltas(observation: NistObservation) -> Iterator[int]:
    """The difference in errors of each segment in which either model has an error."""
    slot_deltas: dict[int, int] = defaultdict(int)
    for slot in observation.baseline_error_slots:
        slot_deltas[slot] -= 1
    for slot in observation.candidate_error_slots:
        slot_deltas[slot] += 1
    delta, next_word_index = 0, None
    for slot in sorted(slot_deltas):
        if next_word_index is not None and slot // 2 - next_word_index >= _MIN_BOUNDARY_WORDS:
            yield delta
            delta = 0
        delta += slot_deltas[slot]
        next_word_index = (slot + 1) // 2
    if slot_deltas:
        yield delta


def _run_matched_pairs_test(deltas: list[int]) -> NistTest:
    """Gillick and Cox (1989). The statistic is z, positive if the candidate has more errors."""
    name, count, total = "Matched-pairs segments", len(deltas), sum(deltas)
    scaled_variance = count * sum(delta * delta for delta in deltas) - total**2
    if not scaled_variance and total:
        return NistTest(name=name, statistic=None, p_value=None, better=None, units=count)
    z = total * math.sqrt((count - 1) / scaled_variance) if total else 0.0
    return _create_result(name, z, 2 * compute_normal_sf(abs(z)), z, count)


def _run_sign_test(deltas: list[float]) -> NistTest:
    """The statistic is the number of speakers with a higher WER, plus half of the ties."""
    worse_count = sum(delta > _MAX_TIE_DELTA for delta in deltas)
    tie_count = sum(abs(delta) <= _MAX_TIE_DELTA for delta in deltas)
    # An odd tie counts against the model that is better on average.
    worse_count += tie_count // 2 + (tie_count % 2 if math.fsum(deltas) < 0 else 0)
    return _run_binomial_test("Sign", worse_count, len(deltas) - worse_count, len(deltas))


def _run_wilcoxon_test(deltas: list[float]) -> NistTest:
    """The statistic is z. As in sc_stats, ties keep their ranks and do not reduce the variance."""
    count = len(deltas)
    tie_count = sum(abs(delta) <= _MAX_TIE_DELTA for delta in deltas)
    doubled_ranks = compute_signed_ranks(delta for delta in deltas if abs(delta) > _MAX_TIE_DELTA)
    total = sum(rank / 2 + math.copysign(tie_count, rank) for rank in doubled_ranks)
    z = total / math.sqrt(count * (count + 1) * (2 * count + 1) / 6) if count else 0.0
    return _create_result("Wilcoxon signed-rank", z, 2 * compute_normal_sf(abs(z)), z, count)


def _run_mcnemar_test(deltas: list[int]) -> NistTest:
    """The statistic is the number of cases in which only the candidate has an error."""
    return _run_binomial_test("McNemar", deltas.count(1), deltas.count(-1), len(deltas))


def _run_binomial_test(name: str, worse_count: int, better_count: int, size: int) -> NistTest:
    p_value = compute_binomial_p(worse_count, better_count)
    return _create_result(name, worse_count, p_value, worse_count - better_count, size)


def _create_result(name: str, statistic: float, p_value: float, loss: float, size: int) -> NistTest:
    better: Literal["baseline", "candidate"] = "baseline" if loss > 0 else "candidate"
    return NistTest(
        name=name,
        statistic=float(statistic),
        p_value=float(p_value),
        better=better if p_value < ALPHA else None,
        units=size,
    )
