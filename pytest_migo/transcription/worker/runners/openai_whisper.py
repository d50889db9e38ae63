"""Runs a model with the openai-whisper library."""

from collections.abc import Sequence
from dataclasses import replace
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


class OpenAIWhisperRunner(Runner):
    max_seconds = MAX_CLIP_SECONDS

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        with wrap_load_errors(setup.located.location):
            import whisper

            self._model = whisper.load_model(setup.located.location, device=setup.device)
        codes = list(whisper.tokenizer.LANGUAGES)[: self._model.num_languages]
        self._supported_codes = codes if self._model.is_multilingual else ["en"]

    def transcribe(self, clips: Sequence["Samples"], language: str | None) -> list[Transcript]:
        code = resolve_language_code(language, self._supported_codes)
        return [self._transcribe_clip(clip, code) for clip in clips]

    def _transcribe_clip(self, clip: "Samples", language: str | None) -> Transcript:
        import torch

        torch.manual_seed(SAMPLING_SEED)
        use_float16 = self.setup.options.precision == "default" and self.setup.device != "cpu"
        arguments = build_transcribe_arguments(self.setup.options)
        result = self._model.transcribe(clip, language=language, fp16=use_float16, **arguments)
        is_language_detected = language is None and self._model.is_multilingual
        transcript = build_transcript(
            (
                (segment["start"], segment["end"], segment["text"], segment["avg_logprob"])
                for segment in result["segments"]
            ),
            duration=len(clip) / SAMPLE_RATE,
            detected_language=result["language"] if is_language_detected else None,
        )
        # A multi-byte character can span two segments. `result["text"]` decodes all tokens at once.
        return replace(transcript, text=result["text"].strip())
