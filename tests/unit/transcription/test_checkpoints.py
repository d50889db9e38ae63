import json

import pytest

from pytest_migo.transcription.backend import Lookup
from pytest_migo.transcription.backends.transformers_format import locate_pretrained
from pytest_migo.transcription.checkpoints import locate_checkpoint
from tests.support.fake_models import write_files


def create_lookup(directory, target):
    cache = directory / ".cache"
    return Lookup(target=target, directory=directory, options=None, cache=cache, offline=True)


def test_local_identity_covers_only_matching_files(tmp_path):
    def locate_target(target):
        lookup = create_lookup(tmp_path, target)
        return locate_checkpoint(lookup, patterns=("*.json", "*.safetensors"))

    checkpoint = tmp_path / "runs/ckpt"
    write_files(checkpoint, {"config.json": "{}", "model.safetensors": "1", "optimizer.pt": "1"})
    original = locate_target("runs/ckpt")
    assert original.location == str(checkpoint)
    (checkpoint / "optimizer.pt").write_bytes(b"other")
    assert locate_target("./runs/ckpt") == original
    assert (
        locate_target(str(checkpoint.rename(checkpoint.with_name("moved")))).identity
        == original.identity
    )
    (checkpoint.with_name("moved") / "config.json").write_text("[]")
    assert locate_target("runs/moved").identity != original.identity


@pytest.mark.parametrize(
    ("weights_name", "files"),
    [
        ("part[1].st", {"model.safetensors.index.json": {"weight_map": {"w": "part[1].st"}}}),
        ("pytorch_model.bin", {"model-old.safetensors": 0}),
        (
            "ema.safetensors",
            {"config.json": {"transformers_weights": "ema.safetensors"}, "model.safetensors": 0},
        ),
    ],
)
def test_identity_covers_loaded_weights_with_any_name(tmp_path, weights_name, files):
    lookup = create_lookup(tmp_path, ".")
    for name, content in {"config.json": {}, weights_name: 0, **files}.items():
        (tmp_path / name).write_text(json.dumps(content))
    original = locate_pretrained(lookup)
    (tmp_path / weights_name).write_text("1")
    assert locate_pretrained(lookup).identity != original.identity
