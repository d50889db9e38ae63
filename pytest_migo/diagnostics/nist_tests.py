"""Runs NIST's paired tests on paired cases."""

from collections.abc import Sequence

from pytest_migo.metrics.case_result import CasePair, CaseResult
from pytest_migo.stats.nist import NistObservation, NistTest, run_nist_tests


def compute_nist_tests(pairs: Sequence[CasePair]) -> tuple[NistTest, ...]:
    """For a case without `speaker`, the recording identifies the speaker."""
    return run_nist_tests(
        [
            NistObservation(
                candidate.speaker or candidate.recording_key,
                candidate.counts.words,
                _list_error_slots(baseline),
                _list_error_slots(candidate),
            )
            for baseline, candidate in pairs
        ]
    )


def _list_error_slots(case: CaseResult) -> list[int]:
    return [2 * edit.position + (edit.kind != "I") for edit in case.edits]
