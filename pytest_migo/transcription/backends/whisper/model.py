"""Assembles a Whisper model from a checkpoint and an engine."""

from collections.abc import Sequence
from pathlib import Path
from queue import LifoQueue

import numpy as np

from pytest_migo.audio.decode import SAMPLE_RATE, Samples
from pytest_migo.transcription.backend import Setup
from pytest_migo.transcription.backends.conversion_cache import convert_checkpoint
from pytest_migo.transcription.backends.whisper.batching import BatchDecoder
from pytest_migo.transcription.backends.whisper.config import WhisperConfig, extract_config
from pytest_migo.transcription.backends.whisper.decoding import ClipDecoder
from pytest_migo.transcription.backends.whisper.engine import WhisperEngine
from pytest_migo.transcription.backends.whisper.features import FeatureExtractor
from pytest_migo.transcription.backends.whisper.logits import LogitsProcessor
from pytest_migo.transcription.backends.whisper.tokenizer import WhisperTokenizer
from pytest_migo.transcription.backends.whisper.weights import Weights
from pytest_migo.transcription.transcript import Transcript
from pytest_migo.transcription.worker.runners.whisper import MAX_CLIP_SECONDS

# Results are stored only when a call returns, so this also bounds the work lost by a crash.
_MAX_CLIPS_PER_CALL = 256


class WhisperModel:
    def __init__(self, setup: Setup, engine_name: str) -> None:
        options = setup.options
        directory = convert_checkpoint(setup, extract_config, runtimes=("tokenizers",))
        config = WhisperConfig.model_validate_json((directory / "config.json").read_bytes())
        tokenizer = WhisperTokenizer(directory / "tokenizer.json", config, options)
        if engine_name == "torch":
            from pytest_migo.transcription.backends.whisper.torch_engine import create_engines
        else:
            from pytest_migo.transcription.backends.whisper.openvino_engine import create_engines
        weights = Weights(Path(setup.located.location), config.network)
        engines = create_engines(setup, config, weights)

        arrays, slot_count = engines[0].arrays, engines[0].cache.slot_count
        extractor = FeatureExtractor(arrays, np.load(directory / "mel_filters.npy"), config)
        self._decoder = ClipDecoder(config, options, tokenizer, extractor)
        self._processor = LogitsProcessor(
            arrays, config, tokenizer.first_timestamp, options.beam_size
        )
        self._idle_engines: LifoQueue[WhisperEngine] = LifoQueue()
        for engine in engines:
            self._idle_engines.put(engine)
        self.concurrency = len(engines)
        self.batch_size = min(_MAX_CLIPS_PER_CALL, 2 * slot_count)
        is_sequential = options.long_form == "sequential"
        self.max_seconds = (
            MAX_CLIP_SECONDS if is_sequential else config.window_samples / SAMPLE_RATE
        )

    def transcribe(self, clips: Sequence[Samples], language: str | None) -> list[Transcript]:
        engine = self._idle_engines.get()
        try:
            while True:
                jobs = [self._decoder.decode_clip(clip, language) for clip in clips]
                try:
                    return BatchDecoder(engine, self._processor, jobs).run_jobs()
                except Exception as error:
                    # Masked attention would still propagate a NaN to the slot's next clip.
                    engine.cache.self_attention[:] = 0
                    if not engine.recover_from(error):
                        raise
        finally:
            self._idle_engines.put(engine)
