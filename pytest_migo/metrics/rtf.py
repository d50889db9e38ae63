from collections.abc import Sequence

from pytest_migo.alignment.aligner import Alignment
from pytest_migo.metrics.base import Metric
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.metrics.measurements import Ratio

_MICROSECONDS_PER_SECOND = 1_000_000


class RealTimeFactor(Metric):
    """Inference time over audio duration."""

    name = "rtf"
    label = "real-time factor"
    unit = "factor"
    unmeasurable_reason = (
        "some transcripts were not produced in this run; pass --migo-refresh to time them again"
    )
    has_column = False  # reports show its inverse, RTFx

    def measure_case(self, case: CaseResult, alignment: Alignment) -> Ratio | None:
        return measure_time_ratio(case.inference_seconds, case.audio.decoded_seconds)

    def can_gate(self, cases: Sequence[CaseResult]) -> bool:
        return all(case.is_fresh for case in cases if case.status == "scored")


def measure_time_ratio(
    inference_seconds: float | None, audio_seconds: float | None
) -> Ratio | None:
    if inference_seconds is None:
        return None
    return Ratio(
        round(inference_seconds * _MICROSECONDS_PER_SECOND),
        round((audio_seconds or 0) * _MICROSECONDS_PER_SECOND),
    )
