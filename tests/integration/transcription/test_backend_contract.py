"""The contract for `python:`, `command:` and `api:`, with a tone recognizer as the model."""

import runpy
import shlex
import sys
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest

from pytest_migo.audio.wav import write_wav
from pytest_migo.plan.plan import ModelEntry
from tests.support.backend_contract import BackendContract, ModelUnderTest
from tests.support.fake_speech_server import run_speech_server

MODEL_SOURCE = """
import sys, wave
import numpy as np

def recognize_digits(audio):
    is_active = np.convolve(np.abs(audio), np.ones(80), "same") > 1
    edges = np.flatnonzero(np.diff(is_active, prepend=False, append=False)).reshape(-1, 2)
    peaks = [np.abs(np.fft.rfft(audio[start:end], 16000)).argmax() for start, end in edges]
    return " ".join(str(round(peak / 200)) for peak in peaks)

def recognize_file(file):
    with wave.open(file) as wav:
        return recognize_digits(np.frombuffer(wav.readframes(wav.getnframes()), np.int16) / 32768)

if __name__ == "__main__":
    print(recognize_file(sys.argv[1]))
"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tones")
    (directory / "tones.py").write_text(MODEL_SOURCE)
    return directory


@pytest.fixture(scope="module")
def speech(directory):
    clips = [(directory / f"{text}.wav", text) for text in ("1 2 3", "4 5", "9 8 7 6")]
    for path, text in clips:
        tones = [np.sin(np.arange(6400) * np.pi * int(word) / 40) / 2 for word in text.split()]
        with path.open("wb") as file:
            write_wav(np.concatenate([np.pad(tone, 3200) for tone in tones]), file)
    return clips


class TestPython(BackendContract):
    @pytest.fixture(scope="class")
    @classmethod
    def subject(cls, directory, speech):
        entry = ModelEntry(spec="python:tones:recognize_digits", directory=directory)
        variant = replace(entry, spec="python:tones:recognize_file")
        return ModelUnderTest(entry=entry, speech=speech, max_wer=0, variant=variant)


class TestCommand(BackendContract):
    @pytest.fixture(scope="class")
    @classmethod
    def subject(cls, directory, speech):
        spec = f"command:{shlex.quote(sys.executable)} tones.py {{audio}}"
        entry = ModelEntry(
            spec=spec, directory=directory, version="1", options={"max_seconds": "30"}
        )
        variant = replace(entry, spec=f"{spec} --beam 2")
        return ModelUnderTest(entry=entry, speech=speech, max_wer=0, variant=variant)


class TestApi(BackendContract):
    @pytest.fixture(scope="class")
    @classmethod
    def subject(cls, directory, speech):
        recognize_file = runpy.run_path(directory / "tones.py")["recognize_file"]
        with run_speech_server(
            lambda request: {"text": recognize_file(BytesIO(request.audio))}
        ) as server:
            options = {"max_upload_mb": "0.3"}
            entry = ModelEntry(spec=f"api:{server.url}", directory=directory, options=options)
            variant = replace(entry, options=options | {"model": "large"})
            yield ModelUnderTest(entry=entry, speech=speech, max_wer=0, variant=variant)
        assert max(request.size for request in server.requests) <= 300_000
