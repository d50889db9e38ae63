"""Fake models and synthetic clips, whose expected transcripts follow from the clip's number."""

import os
import textwrap
import time
import wave
from pathlib import Path

import numpy as np
import pytest

from pytest_migo.plan.plan import ModelEntry
from pytest_migo.transcription.models import locate_model
from pytest_migo.transcription.settings import Settings
from pytest_migo.transcription.specs import parse_model
from pytest_migo.transcription.transcriber import Transcriber
from pytest_migo.transcription.transcript import TranscriptionJob

MODEL_PREAMBLE = """
import os, sys, time, numpy as np
from pathlib import Path
ROOT = Path(__file__).parent

def append_log(name, value):
    with open(ROOT / name, "a") as file:
        print(value, file=file)

def log_call(audio):
    clip_number = round(float(audio[0]) * 32768)
    append_log("calls", clip_number)
    return clip_number
"""

BACKEND_PREAMBLE = """
ROOT = ROOT.parent
from pytest_migo.transcription.backend import Backend, Engine, Located, Options
from pytest_migo.transcription.checkpoints import locate_checkpoint
from pytest_migo.transcription.transcript import Segment, Transcript
"""


class ModelHarness:
    """A directory with a fake model and its clips. Every sample of clip N has the value N."""

    def __init__(self, directory):
        self.directory = directory
        self.cache = directory / "cache"
        self.backend_module_name = f"custom_{abs(hash(directory))}"
        self._transcribers = []

    def create_job(self, clip_number, seconds=0.2, name=None):
        path = self.directory / (name or f"{clip_number}.wav")
        with wave.open(str(path), "wb") as wav:
            wav.setparams((1, 2, 16000, 0, "NONE", ""))
            wav.writeframes(np.full(round(seconds * 16000), clip_number, np.int16).tobytes())
        return TranscriptionJob(audio=path, language="en")

    def create_jobs(self, count):
        return [self.create_job(clip_number) for clip_number in range(count)]

    def write_model(self, body="", module_code=""):
        """Return the spec of a model that runs `body` and returns "clip N". `n` is N in `body`."""
        lines = [
            MODEL_PREAMBLE,
            "append_log('loads', os.getpid())",
            textwrap.dedent(module_code),
            "def transcribe(audio):",
            "    n = log_call(audio)",
            textwrap.indent(textwrap.dedent(body), "    "),
            "    return f'clip {n}'\n",
        ]
        (self.directory / "model.py").write_text("\n".join(lines))
        return "python:model:transcribe"

    def install_backend(self, monkeypatch, source):
        """Register the class `Custom` in `source` through an entry point, and return its name."""
        site_directory = self.directory / "site"
        (dist_info := site_directory / "custom-1.0.dist-info").mkdir(parents=True)
        (dist_info / "METADATA").write_text("Name: custom\nVersion: 1.0\n")
        entry_points = f"[pytest_migo.backends]\ncustom = {self.backend_module_name}:Custom\n"
        (dist_info / "entry_points.txt").write_text(entry_points)
        code = MODEL_PREAMBLE + BACKEND_PREAMBLE + textwrap.dedent(source)
        (site_directory / f"{self.backend_module_name}.py").write_text(code)
        monkeypatch.syspath_prepend(site_directory)
        return "custom"

    def create_settings(self, **settings):
        return Settings(cache=self.cache, **settings)

    def locate_model(self, spec, settings=None, **entry):
        parsed_spec = parse_model(ModelEntry(spec=spec, directory=self.directory, **entry))
        return locate_model(parsed_spec, settings or self.create_settings())

    def open_transcriber(self, spec, settings=None, retry_policy=None, **entry):
        settings = settings or self.create_settings()
        model = self.locate_model(spec, settings, **entry)
        self._transcribers.append(Transcriber(model, settings, retry_policy))
        return self._transcribers[-1]

    def get_transcriptions(self, spec, jobs, settings=None, **entry):
        with self.open_transcriber(spec, settings, **entry) as transcriber:
            return [future.result(timeout=120) for future in transcriber.submit_jobs(jobs)]

    def run_jobs(self, spec, jobs, settings=None, **entry):
        with self.open_transcriber(spec, settings, **entry) as transcriber:
            return get_outcomes(transcriber.submit_jobs(jobs))

    def read_log(self, name):
        path = self.directory / name
        return path.read_text().splitlines() if path.exists() else []

    def read_calls(self):
        return sorted(map(int, self.read_log("calls")))

    def close(self):
        for transcriber in self._transcribers:
            transcriber.close()


@pytest.fixture
def harness(tmp_path):
    harness = ModelHarness(tmp_path)
    yield harness
    harness.close()


def get_outcomes(futures):
    """Return the text or the exception of every future."""
    return [future.exception(timeout=120) or future.result().transcript.text for future in futures]


def get_expected_texts(clip_numbers):
    return [f"clip {clip_number}" for clip_number in clip_numbers]


def write_files(directory, contents_by_name):
    for name, content in contents_by_name.items():
        (path := directory / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        if content.startswith("#!"):
            path.chmod(0o755)


def wait_until(condition, timeout_seconds=60):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"The condition was false for {timeout_seconds} s."
        time.sleep(0.01)


def is_running(pid):
    try:
        os.kill(int(pid), 0)
        status_path = Path(f"/proc/{pid}/status")
        return not (status_path.exists() and "zombie" in status_path.read_text())
    except (ProcessLookupError, FileNotFoundError):
        return False
