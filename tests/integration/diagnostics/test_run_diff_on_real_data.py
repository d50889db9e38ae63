from pydantic import TypeAdapter

from pytest_migo.diagnostics.frequent_errors import count_frequent_errors
from pytest_migo.diagnostics.run_diff import RunDiff, compute_run_diff
from tests.support.paired_cases import load_earnings_pairs


def test_run_diff_of_real_systems_survives_json_round_trip(data):
    pairs = load_earnings_pairs(data, "rev-kaldi", "amazon")
    run_diff = compute_run_diff(pairs)
    assert run_diff.new_count - run_diff.fixed_count == sum(
        candidate.counts.errors - baseline.counts.errors for baseline, candidate in pairs
    )
    assert count_frequent_errors(candidate for _, candidate in pairs).hesitations
    assert compute_run_diff(pairs[::-1]) == run_diff
    adapter = TypeAdapter(RunDiff)
    assert adapter.validate_json(adapter.dump_json(run_diff)) == run_diff
