"""Decodes one clip: language detection, sequential windows and temperature fallback."""

import math
import zlib
from collections.abc import Generator
from dataclasses import replace

import numpy as np

from pytest_migo.audio.decode import SAMPLE_RATE, Samples
from pytest_migo.transcription.backends.whisper.backend import WhisperOptions
from pytest_migo.transcription.backends.whisper.batching import Job, Request
from pytest_migo.transcription.backends.whisper.config import WhisperConfig
from pytest_migo.transcription.backends.whisper.engine import Array
from pytest_migo.transcription.backends.whisper.features import FeatureExtractor
from pytest_migo.transcription.backends.whisper.search import (
    BeamSearch,
    GreedySearch,
    Hypothesis,
    Mode,
    SearchConfig,
)
from pytest_migo.transcription.backends.whisper.tokenizer import WhisperTokenizer
from pytest_migo.transcription.transcript import Segment, Transcript
from pytest_migo.transcription.worker.runners.confidence import compute_mean_confidence
from pytest_migo.transcription.worker.runners.whisper import convert_to_iso_code

# Radford et al. 2022, section 4.5.
_FALLBACK_TEMPERATURES = (0.2, 0.4, 0.6, 0.8, 1.0)
_MAX_COMPRESSION_RATIO = 2.4
_MIN_MEAN_LOG_PROBABILITY = -1.0


class ClipDecoder:
    def __init__(
        self,
        config: WhisperConfig,
        options: WhisperOptions,
        tokenizer: WhisperTokenizer,
        extractor: FeatureExtractor,
    ) -> None:
        self._config = config
        self._options = options
        self._tokenizer = tokenizer
        self._extractor = extractor

    def decode_clip(self, clip: Samples, forced_language: str | None) -> Job:
        """Yield a request for each search that `clip` needs, and return its transcript."""
        config, tokenizer = self._config, self._tokenizer
        features = self._extractor.compute_features(clip)
        window = self._extractor.slice_window(features, 0)
        language = forced_language or tokenizer.default_language
        if language is None and config.is_multilingual:
            language = yield from self._detect_language(window)
        timestamps = len(clip) > config.window_samples or (
            config.timestamps if self._options.timestamps is None else self._options.timestamps
        )
        prompt = tokenizer.build_prompt(
            language, is_language_forced=forced_language is not None, timestamps=timestamps
        )

        first_frame, tokens, segments = 0, [], []
        while True:
            hypothesis = yield from self._decode_window(window, prompt, timestamps)
            parts, resume_frame = tokenizer.split_segments(hypothesis.tokens)
            for part in parts:
                tokens += part.tokens
                if text := tokenizer.decode_text(part.tokens).strip():
                    start, end = (
                        min(len(clip), (first_frame + frame) * config.hop_samples) / SAMPLE_RATE
                        for frame in (part.start, part.end or config.window_frames)
                    )
                    confidence = math.exp(hypothesis.mean_log_probability)
                    segments.append(Segment(start, max(start, end), text, confidence))
            first_frame += resume_frame or config.window_frames
            if first_frame >= features.shape[1]:
                break
            window = self._extractor.slice_window(features, first_frame)
        return Transcript(
            tokenizer.decode_text(tokens).strip(),
            tuple(segments),
            convert_to_iso_code(language) if language and not forced_language else None,
            compute_mean_confidence(segments),
        )

    def _detect_language(self, window: Array) -> Generator[Request, Hypothesis, str]:
        config = SearchConfig(
            prompt=[self._tokenizer.start_token],
            mode=Mode.LANGUAGE,
            max_new_tokens=1,
            end_tokens=(),
        )
        hypothesis = yield Request(window, GreedySearch(config))
        return self._tokenizer.decode_language(hypothesis.tokens[0])

    def _decode_window(
        self, window: Array, prompt: list[int], timestamps: bool
    ) -> Generator[Request, Hypothesis, Hypothesis]:
        options, max_positions = self._options, self._config.network.max_target_positions
        config = SearchConfig(
            prompt=prompt,
            mode=Mode.TIMESTAMPS if timestamps else Mode.TEXT,
            max_new_tokens=min(self._config.max_new_tokens, max_positions - len(prompt)),
            end_tokens=self._config.end_tokens,
        )
        hypothesis = yield Request(
            window,
            BeamSearch(config, options.beam_size, self._config.length_penalty)
            if options.beam_size > 1
            else GreedySearch(config),
        )
        if options.temperature_fallback:
            # Each window has its own generator, so that the batch does not affect the samples.
            generator = np.random.default_rng(options.seed)
            for temperature in _FALLBACK_TEMPERATURES:
                if not self._needs_fallback(hypothesis):
                    break
                config = replace(config, temperature=temperature, generator=generator)
                hypothesis = yield Request(window, GreedySearch(config))
        return hypothesis

    def _needs_fallback(self, hypothesis: Hypothesis) -> bool:
        text = self._tokenizer.decode_text(hypothesis.tokens).strip().encode()
        return (
            len(text) / len(zlib.compress(text)) > _MAX_COMPRESSION_RATIO
            or hypothesis.mean_log_probability < _MIN_MEAN_LOG_PROBABILITY
        )
