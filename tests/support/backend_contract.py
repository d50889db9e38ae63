"""The tests that every backend must pass. A backend's test class inherits them:

class TestCustom(BackendContract):
    @pytest.fixture(scope="class")
    @classmethod
    def subject(cls, data):
        entry = ModelEntry(spec="custom:x", directory=data)
        return ModelUnderTest(entry=entry, speech=load_librispeech_clips(data))
"""

import json
import pickle
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import jiwer
import numpy as np
import pytest

from pytest_migo.audio.decode import SAMPLE_RATE, decode_audio
from pytest_migo.audio.wav import write_wav
from pytest_migo.plan.plan import ModelEntry
from pytest_migo.transcription.models import locate_model
from pytest_migo.transcription.settings import Settings
from pytest_migo.transcription.specs import parse_model
from pytest_migo.transcription.transcriber import Transcriber
from pytest_migo.transcription.transcript import TranscriptionJob

RESULT_TIMEOUT_SECONDS = 900
TOOLKIT_MODULES = {"av", "torch", "transformers", "ctranslate2", "onnxruntime", "faster_whisper"}
TOOLKIT_MODULES |= {"whisper", "nemo", "espnet2"}

CACHED_RUN_SCRIPT = """
import pickle, sys
from pytest_migo.transcription.models import locate_model
from pytest_migo.transcription.specs import parse_model
from pytest_migo.transcription.transcriber import Transcriber

entry, settings, jobs = pickle.load(sys.stdin.buffer)
with Transcriber(locate_model(parse_model(entry), settings), settings) as transcriber:
    results = [future.result() for future in transcriber.submit_jobs(jobs)]
pickle.dump((results, set(sys.modules)), sys.stdout.buffer)
"""


@dataclass(frozen=True, kw_only=True)
class ModelUnderTest:
    entry: ModelEntry
    # At least two distinct short clips with their references, on which the model has a low WER.
    speech: Sequence[tuple[Path, str]]
    language: str = "en"
    max_wer: float = 0.3
    # The clips are concatenated to this duration, which should exceed the backend's `max_seconds`.
    long_seconds: float = 45
    # The same model with other weights or options. It is located, but never loaded.
    variant: ModelEntry | None = None


def load_librispeech_clips(data, count=3):
    """Return the paths and references of clean clips of 3 to 6 seconds."""
    manifest = data / "speech/librispeech-dev-clean/manifest.jsonl"
    rows = [json.loads(line) for line in manifest.read_text().splitlines()]
    short_rows = [row for row in rows if 3 <= row["duration"] <= 6][:count]
    return [(manifest.parent / row["audio_filepath"], row["text"]) for row in short_rows]


def compute_wer(*, reference, hypothesis):
    words = [" ".join(re.findall(r"[\w']+", text.lower())) for text in (reference, hypothesis)]
    return jiwer.wer(reference=words[0], hypothesis=words[1])


def locate_entry(entry, settings):
    return locate_model(parse_model(entry), settings)


class BackendContract:
    """The model is loaded once for all tests of a subclass."""

    @pytest.fixture(scope="class")
    @classmethod
    def settings(cls, tmp_path_factory):
        """Override this to share converted weights with other tests."""
        return Settings(cache=tmp_path_factory.mktemp("cache"), device="cpu")

    @pytest.fixture(scope="class")
    @classmethod
    def transcriber(cls, subject, settings):
        with Transcriber(locate_entry(subject.entry, settings), settings) as transcriber:
            yield transcriber

    @pytest.fixture(scope="class")
    @classmethod
    def jobs(cls, subject):
        return [
            TranscriptionJob(audio=path, language=subject.language) for path, _ in subject.speech
        ]

    @pytest.fixture(scope="class")
    @classmethod
    def results(cls, transcriber, jobs):
        return [future.result(RESULT_TIMEOUT_SECONDS) for future in transcriber.submit_jobs(jobs)]

    def test_transcripts_match_their_clips(self, subject, results):
        hypotheses = [result.transcript.text for result in results]
        references = [text for _, text in subject.speech]
        assert (
            compute_wer(reference=" ".join(references), hypothesis=" ".join(hypotheses))
            <= subject.max_wer
        )
        for text, reference in zip(hypotheses, references, strict=True):
            assert (
                min(references, key=lambda other: compute_wer(reference=other, hypothesis=text))
                == reference
            )

    def test_transcript_is_independent_of_batch(self, transcriber, jobs, results):
        for job, result in reversed(list(zip(jobs, results, strict=True))):
            transcript = transcriber.transcribe_samples(decode_audio(job.audio), job.language)
            assert transcript.text == result.transcript.text

    def test_timestamps_and_confidences_are_in_range(self, results):
        for result in results:
            assert result.inference_seconds > 0
            segments = result.transcript.segments
            assert [s.start for s in segments] == sorted(s.start for s in segments)
            assert all(0 <= s.start <= s.end and s.start <= result.audio_seconds for s in segments)
            confidences = [result.transcript.confidence, *(s.confidence for s in segments)]
            assert all(0 <= confidence <= 1 for confidence in confidences if confidence is not None)

    def test_empty_audio_gives_empty_transcript(self, subject, transcriber):
        assert transcriber.transcribe_samples(np.zeros(0), subject.language).text == ""

    @pytest.mark.parametrize("length", [1, 900])
    def test_very_short_audio_is_accepted(self, subject, transcriber, length):
        samples = decode_audio(subject.speech[0][0])[:length]
        assert "<sos/eos>" not in transcriber.transcribe_samples(samples, subject.language).text

    def test_long_audio_is_transcribed_completely(self, subject, transcriber, tmp_path):
        clips = [(decode_audio(path), text) for path, text in subject.speech]
        rng = np.random.default_rng(0)
        parts, references = [], []
        while sum(map(len, parts)) < subject.long_seconds * SAMPLE_RATE:
            for index in rng.permutation(len(clips)):
                # Models drop a sentence that is repeated immediately.
                if references[-1:] != [clips[index][1]]:
                    parts += [clips[index][0], np.zeros(SAMPLE_RATE // 2, np.float32)]
                    references.append(clips[index][1])
        with (tmp_path / "long.wav").open("wb") as file:
            write_wav(np.concatenate(parts), file)
        (future,) = transcriber.submit_jobs(
            [TranscriptionJob(audio=Path(file.name), language=subject.language)]
        )
        result = future.result(RESULT_TIMEOUT_SECONDS)
        assert result.audio_seconds == sum(map(len, parts)) / SAMPLE_RATE
        assert (
            compute_wer(reference=" ".join(references), hypothesis=result.transcript.text)
            <= subject.max_wer
        )
        last_words = " ".join(result.transcript.text.split()[-len(references[-1].split()) :])
        assert (
            min(
                set(references), key=lambda text: compute_wer(reference=text, hypothesis=last_words)
            )
            == references[-1]
        )

    def test_identity_is_stable_and_distinguishes_models(self, subject, settings):
        model = locate_entry(subject.entry, settings)
        assert (
            json.loads(json.dumps(model.identity)) == locate_entry(subject.entry, settings).identity
        )
        other_entries = [replace(subject.entry, version="another"), subject.variant]
        for other in (locate_entry(entry, settings) for entry in other_entries if entry):
            assert other.identity != model.identity
            assert other.key != model.key

    def test_cached_run_imports_no_toolkit(self, subject, settings, jobs, results):
        is_reusable = locate_entry(subject.entry, settings).is_reusable
        second_settings = replace(settings, run_id="later") if is_reusable else settings
        script_input = pickle.dumps((subject.entry, second_settings, jobs))
        run = subprocess.run(
            [sys.executable, "-c", CACHED_RUN_SCRIPT], input=script_input, capture_output=True
        )
        assert run.returncode == 0, run.stderr.decode()
        cached_results, modules = pickle.loads(run.stdout)
        assert cached_results == [replace(result, fresh=not is_reusable) for result in results]
        assert not modules & TOOLKIT_MODULES
