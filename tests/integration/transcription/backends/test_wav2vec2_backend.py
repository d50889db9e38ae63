import json
import re
from dataclasses import replace
from importlib.metadata import version
from unittest.mock import Mock

import numpy as np
import pytest

from pytest_migo.audio.decode import SAMPLE_RATE, decode_audio
from pytest_migo.core.errors import ModelError, UsageError
from pytest_migo.plan.plan import ModelEntry
from pytest_migo.transcription.backends.wav2vec2.backend import Wav2Vec2Backend
from tests.support.backend_contract import ModelUnderTest, load_librispeech_clips
from tests.support.pretrained_models import (
    WHISPER_TINY,
    PretrainedContract,
    create_random_ctc_model,
    create_reference_pipeline,
    create_setup,
    create_shared_settings,
    load_backend,
    require_modules,
    transcribe_texts,
)

pytestmark = require_modules("openvino", "transformers", "torch")

WAV2VEC2_BASE = "facebook/wav2vec2-base-960h"
NOISE_CLIPS = [
    np.random.default_rng(length).normal(0.01, 0.1, length).astype(np.float32)
    for length in (5_000, 3 * SAMPLE_RATE, 41_234)
]
LAYER_NORM_CONFIG = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "masked": True}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return create_shared_settings(tmp_path_factory).cache


def transcribe_with_pipeline(pipeline):
    return [pipeline(clip)["text"] for clip in NOISE_CLIPS]


def test_words_and_timestamps_equal_pipeline(cache, data):
    clip = decode_audio(load_librispeech_clips(data)[0][0])
    expected = create_reference_pipeline(WAV2VEC2_BASE)(clip, return_timestamps="word")
    (transcript,) = load_backend("wav2vec2", WAV2VEC2_BASE, cache).transcribe([clip], "en")
    assert transcript.text == expected["text"]
    assert [(segment.text, (segment.start, segment.end)) for segment in transcript.segments] == [
        (chunk["text"], pytest.approx(chunk["timestamp"])) for chunk in expected["chunks"]
    ]
    assert 0.9 < transcript.confidence <= 1


class TestWav2Vec2Contract(PretrainedContract):
    @pytest.fixture(scope="class")
    @classmethod
    def subject(cls, data):
        entry = ModelEntry(spec="wav2vec2-base", directory=data)
        variant = replace(entry, options={"max_seconds": "10"})
        return ModelUnderTest(
            entry=entry, speech=load_librispeech_clips(data), variant=variant, long_seconds=32
        )


@pytest.mark.parametrize(
    ("family", "config", "supports_batching"),
    [
        ("Wav2Vec2", LAYER_NORM_CONFIG, True),
        ("Hubert", {}, True),
        ("WavLM", LAYER_NORM_CONFIG, True),
        ("Data2VecAudio", {"masked": True}, False),
        ("Wav2Vec2Conformer", {"position_embeddings_type": "rotary"}, False),
    ],
)
def test_model_family_equals_pipeline_on_both_engines(
    cache, tmp_path, family, config, supports_batching
):
    checkpoint = create_random_ctc_model(tmp_path / "checkpoint", family=family, **config)
    expected = transcribe_with_pipeline(create_reference_pipeline(checkpoint))
    assert all(expected)
    backend = load_backend("wav2vec2", checkpoint, cache)
    assert transcribe_texts(backend, NOISE_CLIPS) == expected
    # torch accepts "cpu:0" as a device, and the backend uses its GPU code path for it.
    torch_backend = Wav2Vec2Backend(replace(backend.setup, device="cpu:0"))
    assert transcribe_texts(torch_backend, NOISE_CLIPS) == expected
    assert (torch_backend.batch_size > 1) == supports_batching


def test_adapter_selects_weights_and_vocabulary(cache, tmp_path):
    import torch
    from safetensors.torch import load_file, save_file

    checkpoint = create_random_ctc_model(
        tmp_path / "checkpoint", adapter_attn_dim=4, **LAYER_NORM_CONFIG
    )
    english_vocabulary = json.loads((checkpoint / "vocab.json").read_text())
    french_vocabulary = {
        {"C": "Ç"}.get(label, label): token_id for label, token_id in english_vocabulary.items()
    }
    (checkpoint / "vocab.json").write_text(
        json.dumps({"eng": english_vocabulary, "fra": french_vocabulary})
    )
    config_path = checkpoint / "tokenizer_config.json"
    config_path.write_text(json.dumps(json.loads(config_path.read_text()) | {"target_lang": "eng"}))
    torch.manual_seed(0)
    adapter = {
        name: torch.randn_like(tensor)
        for name, tensor in load_file(checkpoint / "model.safetensors").items()
        if "adapter_layer" in name or "lm_head" in name
    }
    adapter["lm_head.bias"][french_vocabulary["Ç"]] = 5
    save_file(adapter, checkpoint / "adapter.fra.safetensors")

    pipeline = create_reference_pipeline(checkpoint)
    pipeline.model.load_adapter("fra")
    pipeline.tokenizer.set_target_lang("fra")
    texts = transcribe_texts(
        load_backend("wav2vec2", checkpoint, cache, adapter="fra"), NOISE_CLIPS
    )
    assert texts == transcribe_with_pipeline(pipeline)
    assert "ç" in "".join(texts)
    with pytest.raises(UsageError, match=r"no adapter\.deu\.safetensors"):
        create_setup("wav2vec2", checkpoint, cache, adapter="deu")


def test_network_is_recompiled_after_shape_limit(cache, tmp_path, monkeypatch):
    from pytest_migo.transcription.backends import openvino_runtime

    backend = load_backend(
        "wav2vec2", create_random_ctc_model(tmp_path / "checkpoint", **LAYER_NORM_CONFIG), cache
    )
    expected, compile_model = (
        transcribe_texts(backend, NOISE_CLIPS),
        Mock(wraps=openvino_runtime.compile_model),
    )
    monkeypatch.setattr(openvino_runtime, "_MAX_CACHED_SHAPES", 2)
    monkeypatch.setattr(openvino_runtime, "compile_model", compile_model)
    assert transcribe_texts(backend, NOISE_CLIPS) == expected
    assert compile_model.call_count == 2


def test_export_error_names_libraries_and_torch_engine_still_runs(cache, tmp_path, monkeypatch):
    import torch

    checkpoint = create_random_ctc_model(tmp_path / "checkpoint", layerdrop=0.5)
    monkeypatch.delattr(torch.export, "export")
    with pytest.raises(ModelError, match=rf"torch {re.escape(version('torch'))} .*AttributeError"):
        load_backend("wav2vec2", checkpoint, cache)
    backend = load_backend("wav2vec2", checkpoint, cache, engine="torch")
    assert transcribe_texts(backend, NOISE_CLIPS) == transcribe_with_pipeline(
        create_reference_pipeline(checkpoint)
    )


def test_languages_option_overrides_model_card(cache):
    assert create_setup("wav2vec2", WAV2VEC2_BASE, cache).located.languages == {"en"}
    assert create_setup("wav2vec2", WAV2VEC2_BASE, cache, languages="de, nl").located.languages == {
        "de",
        "nl",
    }


def test_checkpoint_without_ctc_head_is_rejected(cache, tmp_path):
    with pytest.raises(ModelError, match=r"lacks 2 of the model's weights, such as lm_head"):
        load_backend(
            "wav2vec2", create_random_ctc_model(tmp_path / "checkpoint", head="Model"), cache
        )


def test_whisper_checkpoint_is_usage_error(cache):
    with pytest.raises(UsageError, match="is a whisper model"):
        create_setup("wav2vec2", WHISPER_TINY, cache)
