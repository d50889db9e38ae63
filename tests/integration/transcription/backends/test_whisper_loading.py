"""Checkpoint formats, engine selection and load errors of the whisper backend."""

import json
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import version

import pytest

from pytest_migo.audio.decode import decode_audio
from pytest_migo.core.errors import ModelError, UsageError
from pytest_migo.plan.plan import ModelEntry
from pytest_migo.transcription import devices, runtime
from pytest_migo.transcription.backends.whisper import backend as whisper_backend
from pytest_migo.transcription.settings import Settings
from tests.support import backend_contract as contract
from tests.support.paths import REPOSITORY_ROOT
from tests.support.pretrained_models import (
    NOISE,
    WHISPER_TINY,
    copy_checkpoint,
    create_random_whisper,
    create_reference_pipeline,
    create_setup,
    create_shared_settings,
    download_whisper_tiny,
    edit_json,
    load_backend,
    require_modules,
    run_pipeline,
    transcribe_texts,
)

pytestmark = require_modules("openvino", "transformers", "torch")

LOAD_SCRIPT = """
import pathlib, sys
if sys.argv[3] == "no-torch":
    sys.modules["torch"] = None
from tests.support.pretrained_models import NOISE, load_backend
backend = load_backend("whisper", sys.argv[1], pathlib.Path(sys.argv[2]))
assert backend.transcribe([NOISE], "en")[0].text
print([n for n in ("torch", "transformers", "openvino_telemetry") if sys.modules.get(n)])
"""


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return create_shared_settings(tmp_path_factory).cache


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return create_random_whisper(tmp_path_factory.mktemp("toy"))


def locate_toy(toy, cache, device, **options):
    entry = ModelEntry(spec=f"whisper:{toy}", directory=toy, options=options)
    return contract.locate_entry(entry, Settings(cache=cache, device=device))


def test_loading_needs_no_torch_and_then_no_transformers(toy, tmp_path):
    for mode, imported in (("no-torch", "['transformers']\n"), ("cached", "[]\n")):
        command = [sys.executable, "-c", LOAD_SCRIPT, toy, tmp_path, mode]
        run = subprocess.run(command, capture_output=True, text=True, cwd=REPOSITORY_ROOT)
        assert run.stdout == imported, run.stderr


@pytest.mark.parametrize("layout", ["bfloat16", "float16", "sharded", "untied"])
def test_weight_layouts_equal_pipeline(toy, cache, tmp_path, layout):
    import torch

    checkpoint, model = (
        copy_checkpoint(toy, tmp_path / "checkpoint"),
        create_reference_pipeline(toy).model,
    )
    (checkpoint / "model.safetensors").unlink()
    if layout == "untied":
        model.config.tie_word_embeddings = False
        model.proj_out.weight = torch.nn.Parameter(model.proj_out.weight.flip(0))
    model.to(getattr(torch, layout, torch.float32))
    model.save_pretrained(checkpoint, max_shard_size="1MB" if layout == "sharded" else "1GB")
    expected = run_pipeline(create_reference_pipeline(checkpoint), NOISE, language="en")
    assert transcribe_texts(load_backend("whisper", checkpoint, cache), [NOISE], "en") == [expected]


def test_legacy_checkpoint_runs_with_torch_only(cache, tmp_path, data, monkeypatch):
    import torch
    from safetensors.torch import load_file

    checkpoint = copy_checkpoint(download_whisper_tiny(), tmp_path / "checkpoint")
    weights = load_file(checkpoint / "model.safetensors")
    torch.save({k: v.half() for k, v in weights.items()}, checkpoint / "pytorch_model.bin")
    for name in ("model.safetensors", "generation_config.json", "tokenizer.json"):
        (checkpoint / name).unlink()
    edit_json(checkpoint / "config.json", torch_dtype="float16")
    speech = decode_audio(contract.load_librispeech_clips(data)[0][0])
    (transcript,) = load_backend("whisper", checkpoint, cache).transcribe([speech], None)
    assert "staircase" in transcript.text
    assert transcript.language == "en"
    monkeypatch.setattr(whisper_backend, "find_spec", lambda _: None)
    with pytest.raises(UsageError, match=r"pytorch_model\.bin.*pytest-migo\[gpu\]"):
        create_setup("whisper", checkpoint, cache)


def test_damaged_conversion_is_repeated_and_new_weights_are_read(toy, tmp_path):
    checkpoint, cache = copy_checkpoint(toy, tmp_path / "checkpoint"), tmp_path / "cache"
    expected = transcribe_texts(load_backend("whisper", checkpoint, cache), [NOISE], "en")
    (filters,) = cache.glob("converted/*/mel_filters.npy")
    filters.write_bytes(filters.read_bytes()[:-4000] + bytes(4000))
    assert transcribe_texts(load_backend("whisper", checkpoint, cache), [NOISE], "en") == expected
    create_random_whisper(checkpoint, seed=1)
    assert transcribe_texts(load_backend("whisper", checkpoint, cache), [NOISE], "en") != expected


def test_checkpoint_modified_after_locating_is_rejected(toy, tmp_path):
    checkpoint = copy_checkpoint(toy, tmp_path / "checkpoint")
    setup = create_setup("whisper", checkpoint, tmp_path / "cache")
    create_random_whisper(checkpoint, seed=1)
    with pytest.raises(ModelError, match="changed during the run"):
        whisper_backend.WhisperBackend(setup)
    assert not list(setup.cache.glob("converted/*/"))


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda path: (path / "tokenizer.json").unlink(), "has no tokenizer"),
        (lambda path: (path / "preprocessor_config.json").unlink(), "no feature extractor"),
        (lambda path: (path / "model.safetensors").unlink(), "not a checkpoint"),
        (lambda path: (path / "config.json").write_text("{"), "Cannot read .*config.json"),
        (lambda path: edit_json(path / "config.json", model_type="hubert"), "a hubert model"),
        (lambda path: (path / "adapter_config.json").write_text("{}"), "PEFT adapter"),
    ],
)
def test_incomplete_checkpoint_is_usage_error(toy, cache, tmp_path, corrupt, message):
    corrupt(checkpoint := copy_checkpoint(toy, tmp_path / "checkpoint"))
    with pytest.raises(UsageError, match=message):
        create_setup("whisper", checkpoint, cache)


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda path: (path / "model.safetensors").write_bytes(b"x" * 99), "Cannot load"),
        (lambda path: edit_json(path / "config.json", decoder_layers=2), "lacks 24 of"),
        (lambda path: edit_json(path / "config.json", encoder_ffn_dim=64), "fc1.weight"),
        (lambda path: edit_json(path / "config.json", activation_function="relu"), "relu"),
        (lambda path: edit_json(path / "preprocessor_config.json", feature_size=128), "128"),
        (lambda path: edit_json(path / "generation_config.json", min_length=5), "min_length"),
    ],
)
def test_invalid_checkpoint_is_model_error(toy, cache, tmp_path, corrupt, message):
    corrupt(checkpoint := copy_checkpoint(toy, tmp_path / "checkpoint"))
    with pytest.raises(ModelError, match=message):
        load_backend("whisper", checkpoint, cache)


def test_pickled_objects_are_not_loaded(toy, cache, tmp_path):
    import torch

    checkpoint = copy_checkpoint(toy, tmp_path / "checkpoint")
    (checkpoint / "model.safetensors").unlink()
    torch.save({"weights": json.JSONDecoder}, checkpoint / "pytorch_model.bin")
    with pytest.raises(ModelError, match="pickled objects"):
        load_backend("whisper", checkpoint, cache)


def test_oversized_prompt_is_rejected(cache):
    with pytest.raises(ModelError, match="Shorten it to 223"):
        load_backend("whisper", WHISPER_TINY, cache, prompt="word " * 300)


def test_export_error_names_library_version_and_cause(toy, cache, monkeypatch):
    from pytest_migo.transcription.backends.openvino_runtime import openvino

    monkeypatch.delattr(openvino.opset13, "gelu")
    with pytest.raises(ModelError, match=f"openvino {version('openvino')}: AttributeError.*gelu"):
        load_backend("whisper", toy, cache)


def test_identity_has_engine_and_device(toy, cache, monkeypatch):
    monkeypatch.setattr(devices, "query_cuda_driver", lambda: (1, 99))
    models = [
        locate_toy(toy, cache, "cpu"),
        locate_toy(toy, cache, "cpu", engine="torch"),
        locate_toy(toy, cache, "cuda"),
    ]
    assert [(model.identity["engine"], model.identity["device"]) for model in models] == [
        ("openvino", "cpu"),
        ("torch", "cpu"),
        ("torch", "cuda"),
    ]
    assert len({model.key for model in models}) == 3
    assert locate_toy(toy, cache, "cpu", engine="openvino").key == models[0].key


@pytest.mark.parametrize(
    ("device", "options"),
    [
        ("cpu", {"precision": "float16"}),
        ("cuda", {"precision": "int8"}),
        ("cuda", {"engine": "openvino"}),
    ],
)
def test_unsupported_option_for_device_is_usage_error(toy, cache, monkeypatch, device, options):
    monkeypatch.setattr(devices, "query_cuda_driver", lambda: (1, 99))
    ((name, value),) = options.items()
    with pytest.raises(UsageError, match=f"`{name}: {value}`"):
        locate_toy(toy, cache, device, **options)


def test_gpu_without_extra_warns_or_fails(toy, cache, monkeypatch):
    installed = runtime.get_installed_versions
    monkeypatch.setattr(devices, "query_cuda_driver", lambda: (1, 99))
    monkeypatch.setattr(
        runtime,
        "get_installed_versions",
        lambda names: {"torch": None} if "torch" in names else installed(names),
    )
    model = locate_toy(toy, cache, "auto")
    assert model.identity["device"] == "cpu"
    assert "pytest-migo[gpu]" in model.warning
    with pytest.raises(UsageError, match=r"pytest-migo\[gpu\]"):
        locate_toy(toy, cache, "cuda")


def test_failed_cuda_load_does_not_fall_back(toy, cache):
    with pytest.raises(ModelError, match="cuda:63"):
        whisper_backend.WhisperBackend(
            replace(create_setup("whisper", toy, cache), device="cuda:63")
        )
