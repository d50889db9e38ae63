import sys
from dataclasses import replace

import numpy as np
import pytest

from pytest_migo.core.errors import ModelError, UsageError
from pytest_migo.plan.plan import ModelEntry
from tests.support.backend_contract import ModelUnderTest, load_librispeech_clips
from tests.support.pretrained_models import (
    WHISPER_TINY,
    PretrainedContract,
    create_random_ctc_model,
    create_random_whisper,
    create_reference_pipeline,
    create_setup,
    edit_json,
    load_backend,
    read_language_clips,
    require_modules,
)

pytestmark = require_modules("transformers", "torch")

NOISE = np.random.default_rng(0).normal(0, 0.1, 20_000).astype(np.float32)


class TestTransformersContract(PretrainedContract):
    @pytest.fixture(scope="class")
    @classmethod
    def subject(cls, data):
        options = {"beam_size": "1"}
        entry = ModelEntry(spec=f"transformers:{WHISPER_TINY}", directory=data, options=options)
        variant = replace(entry, options={})
        return ModelUnderTest(
            entry=entry, speech=load_librispeech_clips(data, 2), variant=variant, long_seconds=32
        )


def test_transcript_equals_pipeline_default_and_language_is_detected(data, tmp_path):
    (clip,) = read_language_clips(data, "de")
    (transcript,) = load_backend("transformers", WHISPER_TINY, tmp_path).transcribe([clip], None)
    assert transcript.text == create_reference_pipeline(WHISPER_TINY)(clip)["text"].strip()
    assert transcript.language == "de"


def test_english_only_whisper_receives_no_language_argument(tmp_path):
    checkpoint = create_random_whisper(tmp_path / "checkpoint", kind="english")
    backend = load_backend("transformers", checkpoint, tmp_path)
    assert backend.setup.located.languages == {"en"}
    expected = create_reference_pipeline(checkpoint)(NOISE)["text"].strip()
    assert backend.transcribe([NOISE], "en")[0].text == expected


def test_ctc_model_has_word_timestamps_and_duration_limit(tmp_path):
    checkpoint = create_random_ctc_model(tmp_path / "checkpoint")
    backend = load_backend("transformers", checkpoint, tmp_path)
    (transcript,) = backend.transcribe([NOISE], "en")
    assert transcript.text == create_reference_pipeline(checkpoint)(NOISE)["text"]
    assert transcript.segments
    assert backend.max_seconds == 30


def test_unsupported_options_are_rejected(tmp_path):
    checkpoint = create_random_ctc_model(tmp_path / "checkpoint")
    with pytest.raises(UsageError, match=r"`prompt`.* Whisper"):
        create_setup("transformers", checkpoint, tmp_path, prompt="Acme")
    with pytest.raises(ModelError, match="`beam_size: 5`"):
        load_backend("transformers", checkpoint, tmp_path, beam_size=5)


def test_language_model_requires_decoder_libraries(tmp_path, monkeypatch):
    checkpoint = create_random_ctc_model(tmp_path / "checkpoint")
    (checkpoint / "language_model").mkdir()
    monkeypatch.setitem(sys.modules, "kenlm", None)
    with pytest.raises(UsageError, match="pip install pyctcdecode kenlm"):
        create_setup("transformers", checkpoint, tmp_path)


def test_forced_decoder_ids_of_legacy_checkpoint_are_applied(tmp_path):
    checkpoint = create_random_whisper(
        tmp_path / "checkpoint", forced_decoder_ids=[[1, 50261], [2, 50358]]
    )
    expected = create_reference_pipeline(checkpoint)(NOISE)["text"].strip()
    assert (
        load_backend("transformers", checkpoint, tmp_path).transcribe([NOISE], None)[0].text
        == expected
    )


def test_missing_weights_are_rejected(tmp_path):
    with pytest.raises(ModelError, match="lacks 2 of"):
        load_backend(
            "transformers", create_random_ctc_model(tmp_path / "checkpoint", head="Model"), tmp_path
        )


def test_custom_code_requires_trust_checkpoint_and_changes_identity(tmp_path):
    checkpoint = create_random_ctc_model(tmp_path / "checkpoint")
    (checkpoint / "custom.py").write_text(f"open({str(tmp_path / 'executed')!r}, 'w')")
    edit_json(
        checkpoint / "config.json", model_type="custom", auto_map={"AutoConfig": "custom.Config"}
    )
    with pytest.raises(ModelError, match="trust_checkpoint: true"):
        load_backend("transformers", checkpoint, tmp_path)
    assert not (tmp_path / "executed").exists()

    original_setup = create_setup("transformers", checkpoint, tmp_path, trust_checkpoint=True)
    (checkpoint / "custom.py").write_text("")
    assert (
        create_setup("transformers", checkpoint, tmp_path, trust_checkpoint=True) != original_setup
    )
