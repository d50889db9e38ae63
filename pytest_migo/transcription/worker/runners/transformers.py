"""Runs a model with the ASR pipeline of transformers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pytest_migo.core.errors import ModelError
from pytest_migo.core.transcript import Segment, Transcript
from pytest_migo.transcription.worker.runner import Runner, Setup
from pytest_migo.transcription.worker.runners.load_errors import (
    TRUST_CHECKPOINT_HINT,
    wrap_load_errors,
)
from pytest_migo.transcription.worker.runners.resampling import resample_clip
from pytest_migo.transcription.worker.runners.transformers_loading import (
    build_dtype_argument,
    import_transformers,
    load_weights,
)
from pytest_migo.transcription.worker.runners.whisper import (
    MAX_CLIP_SECONDS,
    SAMPLING_SEED,
    convert_to_iso_code,
    resolve_language_code,
)

if TYPE_CHECKING:
    from pytest_migo.audio.decode import Samples


class TransformersRunner(Runner):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        with wrap_load_errors(setup.located.location):
            self._pipeline = _load_pipeline(setup)
        self._is_whisper = self._pipeline.type == "seq2seq_whisper"
        if setup.options.beam_size and not self._pipeline.type.startswith("seq2seq"):
            raise ModelError(
                f"`beam_size: {setup.options.beam_size}` is not supported by the pipeline for a "
                f"{self._pipeline.type} model. Remove the option."
            )
        # Only Whisper has built-in long-form decoding.
        self.max_seconds = MAX_CLIP_SECONDS if self._is_whisper else setup.options.max_seconds

    def transcribe(self, clips: Sequence["Samples"], language: str | None) -> list[Transcript]:
        return [self._transcribe_clip(clip, language) for clip in clips]

    def _transcribe_clip(self, clip: "Samples", language: str | None) -> Transcript:
        import torch

        torch.manual_seed(SAMPLING_SEED)
        sample_rate = self._pipeline.feature_extractor.sampling_rate
        samples = resample_clip(clip, sample_rate)
        beam_size = self.setup.options.beam_size
        arguments: dict[str, Any] = {"num_beams": beam_size} if beam_size else {}
        if self._is_whisper:
            arguments |= self._build_whisper_arguments(samples, language)
        elif self._pipeline.type.startswith("ctc") and self._has_word_timestamps():
            arguments["return_timestamps"] = "word"
        result = self._pipeline(samples, **arguments)
        chunks = result.get("chunks", ())
        language_name = next((chunk["language"] for chunk in chunks if chunk.get("language")), None)
        return Transcript(
            result["text"].strip(),
            _build_segments(chunks, duration=len(samples) / sample_rate),
            _get_language_code(language_name) if language_name else None,
        )

    def _has_word_timestamps(self) -> bool:
        return type(self._pipeline.tokenizer) is import_transformers().Wav2Vec2CTCTokenizer

    def _build_whisper_arguments(self, samples: "Samples", language: str | None) -> dict[str, Any]:
        pipeline, options = self._pipeline, self.setup.options
        arguments: dict[str, Any] = {}
        # Long-form decoding requires timestamps, but they would change the text of a short clip.
        if len(samples) > pipeline.feature_extractor.n_samples:
            arguments["return_timestamps"] = True
        if options.prompt:
            tokens = pipeline.tokenizer.get_prompt_ids(options.prompt, return_tensors="pt")
            arguments["prompt_ids"] = tokens.to(pipeline.device)
        config = pipeline.model.generation_config
        # `generate` rejects `language` if the model is English-only or has no `lang_to_id`.
        if getattr(config, "is_multilingual", True) and hasattr(config, "lang_to_id"):
            code = resolve_language_code(language, [token[2:-2] for token in config.lang_to_id])
            arguments |= {"language": code} if code else {"return_language": True}
            if options.task:
                arguments["task"] = options.task
        elif options.task == "translate":
            raise ModelError(
                "`task: translate` requires a multilingual model with `lang_to_id` in its "
                "generation configuration. Remove the option."
            )
        return arguments


def _load_pipeline(setup: Setup) -> Any:
    transformers = import_transformers()
    location, is_trusted = setup.located.location, setup.options.trust_checkpoint
    try:
        pipeline = transformers.pipeline(
            "automatic-speech-recognition",
            model=location,
            device=setup.device,
            trust_remote_code=is_trusted,
            **build_dtype_argument(setup.options.precision),
        )
    except ValueError as error:
        if "trust_remote_code" not in str(error):
            raise
        raise ModelError(f"{location} contains custom code. {TRUST_CHECKPOINT_HINT}") from error
    # The pipeline does not report missing weights. They are memory-mapped, so reloading is cheap.
    load_weights(type(pipeline.model), location, dtype="auto", trust_remote_code=is_trusted)
    return pipeline


def _build_segments(chunks: Sequence[dict[str, Any]], *, duration: float) -> tuple[Segment, ...]:
    segments = []
    for chunk in chunks:
        start, end = chunk.get("timestamp", (None, None))
        if start is not None and (text := chunk["text"].strip()):
            end = duration if end is None else max(start, end)
            segments.append(Segment(min(start, duration), min(end, duration), text))
    return tuple(segments)


def _get_language_code(language_name: str) -> str:
    from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

    return convert_to_iso_code(TO_LANGUAGE_CODE[language_name])
