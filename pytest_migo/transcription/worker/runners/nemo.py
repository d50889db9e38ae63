"""Runs NeMo's transducer, CTC, hybrid and prompted models."""

import logging
import re
from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any

from pytest_migo.core.errors import ModelError
from pytest_migo.core.transcript import Segment, Transcript
from pytest_migo.transcription.worker.runner import Runner, Setup, get_primary_subtag
from pytest_migo.transcription.worker.runners.archives import open_checkpoint
from pytest_migo.transcription.worker.runners.nemo_loading import create_decoders, restore_model
from pytest_migo.transcription.worker.runners.resampling import resample_clip

if TYPE_CHECKING:
    from pytest_migo.audio.decode import Samples

# NeMo pads shorter input to this duration, equally on both sides.
_MIN_INPUT_SECONDS = 1.0
# NeMo's default `lang_tag_pattern`. Its `strip_lang_tags` covers neither CTC nor word timestamps.
_LANGUAGE_TAG = r"\s*<[a-z]{2}-[A-Z]{2}>"
# NeMo applies these to manifests, but takes the slots of array input only from `prompt_defaults`.
_DEFAULT_SLOTS = {
    "task": "asr",
    "pnc": "yes",
    "decodercontext": "",
    "emotion": "<|emo:undefined|>",
    "itn": "<|noitn|>",
    "timestamp": "<|notimestamp|>",
    "diarize": "<|nodiarize|>",
}


class NemoRunner(Runner):
    """Uses the checkpoint's decoding configuration, with a batch size of 1.

    Batch padding perturbs the scores, which can change the transcript when two are nearly tied.
    """

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.max_seconds = setup.options.max_seconds
        with open_checkpoint(setup, "NeMo") as directory:
            self._model = restore_model(directory, setup)
            self._sample_rate = self._model.cfg.preprocessor.get("sample_rate") or 16_000
            # NeMo rejects array input if only the preprocessor's configuration has `sample_rate`.
            self._model.sample_rate = self._sample_rate
            self._decoders = create_decoders(self._model)
            decoding_config = self._model.cfg.get("decoding") or {}
            self._language_tag = re.compile(
                decoding_config.get("lang_tag_pattern") or _LANGUAGE_TAG
            )

    def transcribe(self, clips: Sequence["Samples"], language: str | None) -> list[Transcript]:
        prompt = self._build_prompt(language)
        return [self._transcribe_clip(clip, prompt) for clip in clips]

    def _build_prompt(self, language: str | None) -> dict[str, str]:
        """The language arguments of NeMo's `transcribe`. Empty if the model takes no prompt."""
        if hasattr(self._model, "prompt_format"):
            if language is None:
                raise ModelError(
                    "This NeMo model does not support language detection. "
                    "Set the plan's `language` to a language code."
                )
            code = get_primary_subtag(language)
            if f"<|{code}|>" not in self._model.tokenizer.vocab:
                raise _create_prompt_error(code)
            # Without `target_lang`, Canary translates into English.
            return self._get_missing_slots() | {"source_lang": code, "target_lang": code}
        model_defaults = self._model.cfg.get("model_defaults") or {}
        supported_codes = list(model_defaults.get("prompt_dictionary") or ())
        if not supported_codes:
            return {}
        requested = (language or "auto").lower().replace("_", "-")
        matches = [code for code in supported_codes if code.lower() == requested] or [
            code
            for code in supported_codes
            if get_primary_subtag(code) == get_primary_subtag(requested)
        ]
        if not matches:
            raise _create_prompt_error(requested)
        return {"target_lang": matches[0]}

    def _get_missing_slots(self) -> dict[str, str]:
        return {
            slot: _DEFAULT_SLOTS[slot]
            for turn in self._model.prompt.get_default_dialog_slots()
            for slot, value in turn["slots"].items()
            if turn["role"] == "user" and value is None and slot in _DEFAULT_SLOTS
        }

    def _strip_language_tags(self, text: str) -> str:
        stripped_text, tag_count = self._language_tag.subn("", text)
        return stripped_text.strip() if tag_count else text

    def _transcribe_clip(self, clip: "Samples", prompt: dict[str, str]) -> Transcript:
        samples = resample_clip(clip, self._sample_rate)
        # NeMo's timestamp and confidence code raises on some texts. Fall back to keep the text.
        for decoder in self._decoders[:-1]:
            try:
                hypothesis = self._decode_samples(samples, decoder, prompt)
                return self._build_transcript(hypothesis, len(samples) / self._sample_rate)
            except Exception as error:
                logging.getLogger(__name__).warning("Retrying with a fallback decoder: %r", error)
        text = self._decode_samples(samples, self._decoders[-1], prompt).text
        return Transcript(self._strip_language_tags(text))

    def _decode_samples(self, samples: "Samples", decoder: Any, prompt: dict[str, str]) -> Any:
        self._model.decoding = decoder
        [result] = self._model.transcribe(
            [samples], batch_size=1, return_hypotheses=True, verbose=False, **prompt
        )
        # A beam search can be configured to return an n-best list.
        return result[0] if isinstance(result, list) else result

    def _build_transcript(self, hypothesis: Any, duration: float) -> Transcript:
        """Convert a NeMo hypothesis with timestamps to a transcript with one segment per word."""
        stride_seconds = self._model.cfg.preprocessor.window_stride
        frame_seconds = stride_seconds * self._model.encoder.subsampling_factor
        padding_seconds = max(0.0, _MIN_INPUT_SECONDS - duration) / 2

        def convert_to_seconds(frame_index: int) -> float:
            seconds = round(float(frame_index) * frame_seconds - padding_seconds, 3)
            return min(duration, max(0.0, seconds))

        words = hypothesis.timestamp["word"]
        confidences = [float(value) for value in hypothesis.word_confidence or ()]
        word_confidences = confidences if len(confidences) == len(words) else [None] * len(words)
        segments = tuple(
            Segment(
                convert_to_seconds(word["start_offset"]),
                convert_to_seconds(word["end_offset"]),
                text,
                confidence,
            )
            for word, confidence in zip(words, word_confidences, strict=True)
            if (text := self._strip_language_tags(word["word"]))
        )
        return Transcript(
            self._strip_language_tags(hypothesis.text),
            segments,
            confidence=fmean(confidences) if confidences else None,
        )


def _create_prompt_error(language: str) -> ModelError:
    return ModelError(
        f"This NeMo model has no prompt for the language '{language}'. "
        "Use another model, or correct the plan's `language`."
    )
