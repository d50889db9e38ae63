import json
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pytest_migo.core.errors import ModelError, UsageError
from pytest_migo.plan.plan import ModelEntry
from pytest_migo.support.hashing import hash_file
from pytest_migo.transcription.backends import whisper_libraries
from tests.support.backend_contract import ModelUnderTest, load_librispeech_clips
from tests.support.pretrained_models import (
    PretrainedContract,
    create_setup,
    download_whisper_tiny,
    load_backend,
    read_language_clips,
    require_modules,
)

pytestmark = require_modules("whisper", "torch", "safetensors", "huggingface_hub")

# Substitutions that convert transformers' weight names to OpenAI's, applied in this order.
WEIGHT_NAME_SUBSTITUTIONS = {
    "model.": "",
    "layers": "blocks",
    "self_attn_layer_norm": "attn_ln",
    "encoder_attn_layer_norm": "cross_attn_ln",
    "final_layer_norm": "mlp_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
    "embed_tokens": "token_embedding",
    "embed_positions.weight": "positional_embedding",
}


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    import torch
    from safetensors.torch import load_file

    weights = load_file(download_whisper_tiny() / "model.safetensors")
    for old, new in WEIGHT_NAME_SUBSTITUTIONS.items():
        weights = {name.replace(old, new): tensor for name, tensor in weights.items()}
    dimensions = {"n_mels": 80, "n_vocab": 51865, "n_audio_ctx": 1500, "n_text_ctx": 448}
    for part in ("audio", "text"):
        dimensions |= {f"n_{part}_state": 384, f"n_{part}_head": 6, f"n_{part}_layer": 4}
    path = tmp_path_factory.mktemp("openai-whisper") / "tiny.pt"
    torch.save({"dims": dimensions, "model_state_dict": weights}, path)
    return path


@pytest.fixture
def official_checkpoint(tmp_path, monkeypatch):
    """The file that a fake download server returns for the model name `tiny.en`."""
    with zipfile.ZipFile(tmp_path / "checkpoint.zip", "w") as archive:
        archive.writestr("data.pkl", "weights")
    digest = hash_file(tmp_path / "checkpoint.zip")
    (tmp_path / digest).mkdir()
    path = (tmp_path / "checkpoint.zip").rename(tmp_path / digest / "tiny.en.pt")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        models = {"tiny.en": f"http://127.0.0.1:{server.server_port}/{digest}/tiny.en.pt"}
        monkeypatch.setattr(whisper_libraries, "read_model_list", lambda *_: models)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
        yield path
        server.shutdown()


class TestOpenAIWhisperContract(PretrainedContract):
    @pytest.fixture(scope="class")
    @classmethod
    def subject(cls, data, checkpoint):
        entry = ModelEntry(
            spec=f"openai-whisper:{checkpoint}", directory=data, options={"temperature": "0"}
        )
        variant = replace(entry, options={"beam_size": "5"})
        return ModelUnderTest(
            entry=entry, speech=load_librispeech_clips(data, 2), variant=variant, long_seconds=32
        )


def test_transcript_equals_library_default_and_language_is_detected(checkpoint, data, tmp_path):
    import whisper

    (clip,) = read_language_clips(data, "de")
    expected = whisper.load_model(str(checkpoint), "cpu").transcribe(clip, fp16=False)
    backend = load_backend("openai-whisper", checkpoint.parent, tmp_path)
    (transcript,) = backend.transcribe([clip], None)
    assert (transcript.text, transcript.language) == (expected["text"].strip(), "de")
    with pytest.raises(ModelError, match="language 'yue'"):
        backend.transcribe([clip], "yue")


def test_sampling_is_deterministic(checkpoint, data, tmp_path):
    backend = load_backend("openai-whisper", checkpoint, tmp_path, temperature=0.8)
    first, second = backend.transcribe(read_language_clips(data, "de") * 2, "de")
    assert first == second


def test_parsed_model_list_equals_available_models():
    import whisper

    models = whisper_libraries.read_model_list("openai-whisper", "whisper/__init__.py")
    assert list(models) == whisper.available_models()


def test_official_model_is_downloaded_once(official_checkpoint, tmp_path):
    located = create_setup("openai-whisper", "tiny.en", tmp_path / "cache").located
    assert (located.identity, located.languages) == (
        {"sha256": official_checkpoint.parent.name},
        {"en"},
    )
    official_checkpoint.unlink()
    assert create_setup("openai-whisper", "tiny.en", tmp_path / "cache").located == located


def test_file_in_library_cache_is_reused(official_checkpoint, tmp_path):
    (tmp_path / "home/whisper").mkdir(parents=True)
    cached_path = official_checkpoint.rename(tmp_path / "home/whisper/tiny.en.pt")
    assert create_setup("openai-whisper", "tiny.en", tmp_path / "cache").located.location == str(
        cached_path
    )


def test_download_with_wrong_checksum_is_rejected(official_checkpoint, tmp_path):
    with zipfile.ZipFile(official_checkpoint, "w") as archive:
        archive.writestr("data.pkl", "other weights")
    with pytest.raises(UsageError, match=f"SHA-256 is not {official_checkpoint.parent.name}"):
        create_setup("openai-whisper", "tiny.en", tmp_path / "cache")


def test_wrong_format_and_pickled_objects_are_rejected(tmp_path):
    import torch

    with pytest.raises(UsageError, match=r"contains 0 \.pt files"):
        create_setup("openai-whisper", download_whisper_tiny(), tmp_path)
    torch.save({"dims": json.JSONDecoder}, tmp_path / "model.pt")
    with pytest.raises(ModelError, match="pickled objects"):
        load_backend("openai-whisper", tmp_path / "model.pt", tmp_path)
