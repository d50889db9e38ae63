import math

import numpy as np
import pytest

from pytest_migo.alignment.counts import Counts
from pytest_migo.audio.decode import SAMPLE_RATE, decode_audio
from pytest_migo.audio.degrade import degrade_audio
from pytest_migo.core.case import Degradation
from pytest_migo.core.errors import UsageError
from pytest_migo.core.transcript import Transcript
from pytest_migo.diagnostics import language_models
from pytest_migo.diagnostics.causes import check_causes, explain_causes, measure_likely_causes
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.plan.plan import Causes
from tests.support.paths import REPOSITORY_ROOT

CLIP_PATH = REPOSITORY_ROOT / "example_suites/quickstart/audio/narration-1.opus"
REFERENCE = "the morning train was late again so we walked along the river to the office"


def measure_causes(samples, text=REFERENCE, **causes):
    case = CaseResult(
        id="a",
        category="c",
        status="scored",
        reference=Transcript(text),
        normalized_reference=text,
        counts=Counts(words=len(text.split())),
    )
    return measure_likely_causes(case, samples, Causes(**causes))


def test_clean_speech_has_no_likely_cause():
    values = measure_causes(decode_audio(CLIP_PATH))
    assert set(values) == {"snr_db", "clipping", "bandwidth_hz", "speech_share", "words_per_minute"}
    assert explain_causes(values) == []


@pytest.mark.parametrize(
    ("degradation", "expected_prefix"),
    [
        (Degradation(snr=5), "noisy"),
        (Degradation(gain=20), "clipped"),
        (Degradation(telephone=True), "narrow band"),
        (Degradation(speed=1.6), "fast speech"),
    ],
)
def test_each_degradation_is_reported(degradation, expected_prefix):
    (explanation,) = explain_causes(
        measure_causes(degrade_audio(decode_audio(CLIP_PATH), degradation))
    )
    assert explanation.startswith(expected_prefix)


def test_long_silence_is_reported():
    (explanation,) = explain_causes(
        measure_causes(np.pad(decode_audio(CLIP_PATH), (0, 20 * SAMPLE_RATE)))
    )
    assert explanation.startswith("little speech")


@pytest.mark.parametrize("snr", [0, 10])
def test_snr_of_real_speech_is_estimated_within_3_db(data, snr):
    clips = sorted((data / "speech/librispeech-dev-clean/audio").iterdir())[::40]
    estimates = [
        measure_causes(degrade_audio(decode_audio(clip), Degradation(snr=snr)))["snr_db"]
        for clip in clips
    ]
    assert np.median(estimates) == pytest.approx(snr, abs=3)


@pytest.mark.parametrize("sample_count", [0, 1, 3000, 40_000])
@pytest.mark.parametrize("amplitude", [0, 1])
def test_unmeasurable_properties_are_omitted(sample_count, amplitude):
    values = measure_causes(np.full(sample_count, amplitude, np.float32), "")
    assert set(values) <= {"speech_share"}
    assert all(map(math.isfinite, values.values()))


def test_oov_rate_is_case_insensitive():
    vocabulary = frozenset({"The", "TRAIN", "o’clock"})
    assert measure_causes(None, "the train zooms o'clock", vocabulary=vocabulary) == {
        "oov_rate": 0.25
    }


def test_language_model_requires_corrections_extra(monkeypatch):
    monkeypatch.setattr(language_models, "find_spec", lambda name: None)
    check_causes(Causes())
    with pytest.raises(UsageError, match="'corrections' extra"):
        check_causes(Causes(language_model="distilbert/distilgpt2"))


@pytest.mark.models
def test_scrambled_words_have_a_higher_perplexity():
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    original_values, scrambled_values = (
        measure_causes(None, text, language_model="distilbert/distilgpt2")
        for text in (REFERENCE, " ".join(sorted(REFERENCE.split())))
    )
    assert explain_causes(original_values) == []
    assert scrambled_values["perplexity"] > 5 * original_values["perplexity"]
