"""Runs a model with the faster-whisper library."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pytest_migo.core.transcript import Transcript
from pytest_migo.transcription.worker.runner import SAMPLE_RATE, Runner, Setup
from pytest_migo.transcription.worker.runners.load_errors import (
    wrap_load_errors,
)
from pytest_migo.transcription.worker.runners.whisper import (
    MAX_CLIP_SECONDS,
    SAMPLING_SEED,
    build_transcribe_arguments,
    build_transcript,
    resolve_language_code,
)

if TYPE_CHECKING:
    from pytest_migo.audio.decode import Samples


class FasterWhisperRunner(Runner):
    max_seconds = MAX_CLIP_SECONDS

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        # `vad_filter` runs on ONNX Runtime, which sends telemetry to Microsoft by default.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        device_type, _, device_index = setup.device.partition(":")
        with wrap_load_errors(setup.located.location):
            from faster_whisper import WhisperModel

            self._model = WhisperModel(
                setup.located.location,
                device=device_type,
                device_index=int(device_index or 0),
                compute_type=setup.options.precision,
            )

    def transcribe(self, clips: Sequence["Samples"], language: str | None) -> list[Transcript]:
        code = resolve_language_code(language, self._model.supported_languages)
        return [self._transcribe_clip(clip, code) for clip in clips]

    def _transcribe_clip(self, clip: "Samples", language: str | None) -> Transcript:
        import ctranslate2

        ctranslate2.set_random_seed(SAMPLING_SEED)
        arguments = build_transcribe_arguments(self.setup.options)
        segments, info = self._model.transcribe(clip, language=language, **arguments)
        is_language_detected = language is None and self._model.model.is_multilingual
        return build_transcript(
            (
                (segment.start, segment.end, segment.text, segment.avg_logprob)
                for segment in segments
            ),
            duration=len(clip) / SAMPLE_RATE,
            detected_language=info.language if is_language_detected else None,
        )
