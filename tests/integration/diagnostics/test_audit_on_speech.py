import pytest

from benchmarks.audit import measure_audit


@pytest.mark.models
def test_corrupted_references_of_real_speech_are_detected(data, tmp_path):
    counts = measure_audit(
        data,
        ["whisper-tiny"],
        clip_count=80,
        recording_count=2,
        seeds=range(100, 105),
        cache=tmp_path,
    ).counts
    flags = [is_flagged for kind, is_flagged in counts.elements() if kind != "clean"]
    assert len(flags) >= 60 and sum(flags) >= 0.85 * len(flags)
    assert counts["clean", True] <= 0.02 * counts["clean", False]
