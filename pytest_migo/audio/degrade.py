"""Applies the audio effects of a plan's condition, deterministically."""

from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_migo.audio.files import open_audio, stat_audio_file
from pytest_migo.core.case import Degradation
from pytest_migo.support.file_states import FileState
from pytest_migo.support.hashing import hash_bytes, hash_file

if TYPE_CHECKING:
    from pytest_migo.audio.decode import Samples

# Increment with any change to the output samples, to invalidate cached transcripts.
REVISION = 1


def degrade_audio(samples: "Samples", degradation: Degradation) -> "Samples":
    """Apply `degradation` in signal path order: talker, room, channel, codec, recorder."""
    # Imported here, because a fully cached run needs only `hash_degradation`.
    import numpy as np

    from pytest_migo.audio import effects

    samples = np.array(samples, dtype=np.float32)
    if not len(samples):
        return samples
    # The seed excludes the SNR, so a clip gets the same noise at every SNR.
    seed = bytes.fromhex(hash_bytes(b"%d:" % degradation.seed, samples.data))
    reverb_rng, noise_rng = np.random.default_rng(list(seed)).spawn(2)

    if degradation.speed is not None:
        samples = effects.change_speed(samples, degradation.speed)
    if degradation.reverb:
        samples = effects.add_reverb(samples, degradation.reverb, reverb_rng)
    if degradation.snr is not None:
        samples = effects.add_noise(samples, degradation.noise, degradation.snr, noise_rng)
    if degradation.telephone:
        samples = effects.apply_telephone_filter(samples)
    if degradation.codec is not None:
        samples = effects.apply_codec(samples, degradation.codec, degradation.bitrate)
    if degradation.gain is not None:
        samples = effects.apply_gain(samples, degradation.gain)
    return samples


def hash_degradation(degradation: Degradation) -> str:
    """Return a digest of `degradation` and of its noise file's content, excluding the path."""
    noise = degradation.noise
    if degradation.snr is None or not isinstance(noise, Path):
        return _hash_settings(degradation, None)
    return _hash_settings(degradation, FileState.from_stat(stat_audio_file(noise)))


@lru_cache(maxsize=1024)
def _hash_settings(degradation: Degradation, noise_state: FileState | None) -> str:
    """Hash `degradation`. `noise_state` is a cache key that changes with the noise file."""
    settings = asdict(degradation)
    if degradation.snr is None:
        del settings["noise"]
    elif isinstance(degradation.noise, Path):
        with open_audio(degradation.noise):  # Raises CaseError if the file is unreadable.
            settings["noise"] = hash_file(degradation.noise)
    for name in ("speed", "reverb", "snr", "gain"):
        if settings[name] is not None:
            settings[name] = float(settings[name])
    return hash_bytes(repr((REVISION, sorted(settings.items()))).encode())[:16]
