"""Creates the transcriptions of a `transcripts:` model from its saved output."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pytest_migo.core.case import Case
from pytest_migo.core.errors import CaseError
from pytest_migo.readers.saved_output import SavedOutput
from pytest_migo.transcription.caching.fingerprints import AudioHasher
from pytest_migo.transcription.transcript import Transcription


def create_transcriptions(
    output: SavedOutput, cases: Sequence[Case], hasher: AudioHasher
) -> dict[tuple[str, str], Transcription | CaseError]:
    @cache
    def hash_audio(path: Path | None) -> str | None:
        try:
            return hasher.hash_audio(path)[1] if path else None
        except CaseError:
            return None

    matches = output.match_cases(cases)

    def create_transcription(case: Case) -> Transcription | CaseError:
        transcript = matches[case.key]
        if isinstance(transcript, CaseError):
            return transcript
        return Transcription(transcript=transcript, audio_sha256=hash_audio(case.audio))

    return {case.key: create_transcription(case) for case in cases}
