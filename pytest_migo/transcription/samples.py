"""Decodes the audio of a job."""

from pytest_migo.audio.decode import Samples, decode_audio
from pytest_migo.audio.degrade import degrade_audio
from pytest_migo.transcription.transcript import TranscriptionJob


def load_samples(job: TranscriptionJob) -> Samples:
    samples = decode_audio(job.audio, offset=job.offset, duration=job.duration, channel=job.channel)
    return degrade_audio(samples, job.degradation) if job.degradation else samples
