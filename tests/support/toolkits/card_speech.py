"""Five clips of spoken playing card names, from Debian's pocketsphinx-testdata."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import soundfile

DIRECTORY = Path("/usr/share/pocketsphinx/test/data/cards")
SAMPLE_RATE = 16_000


@cache
def list_clips():
    """Return (path, reference) pairs."""
    transcription = (DIRECTORY / "cards.transcription").read_text()
    return [
        (DIRECTORY / f"{clip_id}.wav", reference)
        for reference, clip_id in re.findall(r"<s> (.*?) +</s> \((\d+)\)", transcription)
    ]


@cache
def read_clips():
    """Return (samples, reference) pairs."""
    return [
        (soundfile.read(path, dtype="float32")[0], reference) for path, reference in list_clips()
    ]


def concatenate_random_clips(rng, clip_count):
    """Return the samples and reference of random clips with random gains, gaps and low noise."""
    parts, references = [np.zeros(int(rng.uniform(0, 0.3) * SAMPLE_RATE))], []
    for remaining_count in range(clip_count, 0, -1):
        samples, reference = read_clips()[rng.integers(5)]
        gap_seconds = rng.uniform(0, 1.0 if remaining_count > 1 else 0.3)
        parts += [samples * rng.uniform(0.6, 1.0), np.zeros(int(gap_seconds * SAMPLE_RATE))]
        references.append(reference)
    audio = np.concatenate(parts)
    return (audio + rng.normal(0, 3e-4, len(audio))).astype("float32"), " ".join(references)


def write_recording(path, minutes):
    """Write at least `minutes` of concatenated clips to `path`, and return their reference."""
    rng, references = np.random.default_rng(1), []
    with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1) as file:
        while file.frames < minutes * 60 * SAMPLE_RATE:
            samples, reference = concatenate_random_clips(rng, 10)
            file.write(samples)
            references.append(reference)
    return " ".join(references)
