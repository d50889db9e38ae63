"""Detects truncated audio files that declare no length, by the duration in a saved baseline."""

from dataclasses import replace

from pytest_migo.core.errors import CaseError
from pytest_migo.metrics.case_result import AudioInfo

# Lossy encoders add up to about this much padding, so a re-encoded file can be shorter.
_MAX_DIFFERENCE_SECONDS = 0.15


def find_truncation_error(audio: AudioInfo, *, saved_audio: AudioInfo) -> CaseError | None:
    seconds, saved_seconds = audio.decoded_seconds, saved_audio.decoded_seconds
    if seconds is None or saved_seconds is None or audio.sha256 == saved_audio.sha256:
        return None
    is_same_source = audio.name and saved_audio == replace(
        audio, path=saved_audio.path, sha256=saved_audio.sha256, decoded_seconds=saved_seconds
    )
    if not is_same_source or saved_seconds - seconds <= _MAX_DIFFERENCE_SECONDS:
        return None
    return CaseError(
        f"{audio.name}: the audio is {seconds:.2f} s long, but was {saved_seconds:.2f} s in the "
        "baseline, so the file may be truncated. Restore it. If the change is intended, save a "
        "new baseline with --migo-baseline none --migo-save-baseline FILE."
    )
