"""Runs a wav2vec2 model, and decodes words, times and confidences from its logits."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby

import numpy as np

from pytest_migo.audio.decode import Samples
from pytest_migo.transcription.backend import Setup
from pytest_migo.transcription.backends.conversion_cache import convert_checkpoint
from pytest_migo.transcription.backends.wav2vec2.config import CtcConfig
from pytest_migo.transcription.backends.wav2vec2.conversion import (
    export_checkpoint,
    load_checkpoint,
)
from pytest_migo.transcription.transcript import Segment, Transcript
from pytest_migo.transcription.worker.runners.confidence import compute_mean_confidence

_WORKER_BYTES = 1 << 29  # for 30 seconds of audio
_GPU_BATCH_SIZE = 16
# The spaces that the tokenizer's `clean_up_tokenization_spaces` removes.
_REDUNDANT_SPACES = re.compile(r" (') | ([.?!,]|n't|'m|'s|'ve|'re)")


class Wav2Vec2Model:
    def __init__(self, setup: Setup, engine_name: str) -> None:
        self._compute_logits: Callable[[Sequence[Samples]], list[Samples]]
        self.batch_size = 1
        if engine_name == "torch":
            self._load_torch_network(setup)
        else:
            self._load_openvino_network(setup)

    def transcribe(self, clips: Sequence[Samples]) -> list[Transcript]:
        if self._config.normalize:
            clips = [(clip - clip.mean()) / np.sqrt(clip.var() + 1e-7) for clip in clips]
        return [decode_logits(logits, self._config) for logits in self._compute_logits(clips)]

    def _load_torch_network(self, setup: Setup) -> None:
        from pytest_migo.transcription.backends.wav2vec2.torch_network import TorchNetwork

        model, self._config = load_checkpoint(setup.located.location, setup.options.adapter)
        network = TorchNetwork(model, self._config, setup.device)
        self._compute_logits = network.compute_logits
        self.concurrency = 2  # One thread decodes logits while the other uses the device.
        if setup.device != "cpu" and network.supports_padding:
            self.batch_size = _GPU_BATCH_SIZE

    def _load_openvino_network(self, setup: Setup) -> None:
        from pytest_migo.transcription.backends.openvino_runtime import (
            OpenVinoNetwork,
            divide_cores,
        )

        export = partial(export_checkpoint, adapter=setup.options.adapter)
        directory = convert_checkpoint(
            setup, export, runtimes=("openvino",), config_patterns=setup.options.files
        )
        self._config = CtcConfig.model_validate_json((directory / "config.json").read_bytes())
        self.concurrency, threads = divide_cores(setup.cores, worker_bytes=_WORKER_BYTES)
        network = OpenVinoNetwork(
            directory / "model.xml", workers=self.concurrency, threads=threads
        )
        self._compute_logits = lambda clips: [
            network(np.array(clip, np.float32, ndmin=2))[0] for clip in clips
        ]


def decode_logits(logits: Samples, config: CtcConfig) -> Transcript:
    """Greedy CTC decoding. A word's confidence is the mean probability of its characters."""
    labels = logits.argmax(axis=1)
    probabilities = 1 / np.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1)
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    runs = zip(
        (starts * config.frame_seconds).tolist(),
        (np.append(starts[1:], len(labels)) * config.frame_seconds).tolist(),
        [config.labels[label] for label in labels[starts]],
        np.maximum.reduceat(probabilities, starts).tolist(),
        strict=True,
    )
    characters = [run for run in runs if run[2]]
    words = []
    for is_space, group in groupby(characters, key=lambda character: character[2].isspace()):
        if not is_space:
            start_times, end_times, texts, scores = zip(*group, strict=True)
            text, confidence = _join_labels(texts, config), sum(scores) / len(scores)
            words.append(
                Segment(round(start_times[0], 3), round(end_times[-1], 3), text, confidence)
            )
    return Transcript(
        _join_labels([character[2] for character in characters], config),
        tuple(words),
        confidence=compute_mean_confidence(words),
    )


def _join_labels(labels: Sequence[str], config: CtcConfig) -> str:
    text = "".join(labels).strip()
    text = text.lower() if config.lowercase else text
    return _REDUNDANT_SPACES.sub(r"\1\2", text) if config.clean_up_spaces else text
