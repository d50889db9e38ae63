import json
import shutil
import tarfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from pytest_migo.core.errors import ModelError, UsageError
from pytest_migo.support.hashing import hash_value
from tests.support.toolkits.card_speech import read_clips
from tests.support.toolkits.checkpoints import (
    EXAMPLE_TEXT,
    UnpickleMarker,
    create_hub_snapshot,
    edit_yaml,
    extract_archive,
    load_model,
    locate_spec,
    transcribe_example,
)

pytestmark = pytest.mark.nemo


@pytest.fixture
def model_directory(get_tiny_model, tmp_path):
    return extract_archive(get_tiny_model("ctc.nemo"), tmp_path / "model")


@pytest.mark.parametrize("file_name", ["ctc.nemo", "transducer.nemo"])
def test_noisy_audio_gives_same_text_as_nemo(get_tiny_model, tmp_path, file_name):
    from nemo.collections.asr.models import ASRModel

    rng = np.random.default_rng(0)
    clips = [
        (clip + rng.normal(0, noise_level, len(clip))).astype("float32")
        for clip, _ in read_clips()
        for noise_level in (0.003, 0.03)
    ]
    path = get_tiny_model(file_name)
    hypotheses = ASRModel.restore_from(str(path)).transcribe(clips, batch_size=1, verbose=False)
    expected = [hypothesis.text for hypothesis in hypotheses]
    transcripts = load_model(locate_spec(f"nemo:{path}", tmp_path)).transcribe(clips, "en")
    assert [transcript.text for transcript in transcripts] == expected


def test_hybrid_tdt_model_gives_same_text_as_nemo(get_tiny_model, tmp_path):
    import torch

    from tests.support.toolkits.tiny_nemo import create_hybrid_model

    torch.manual_seed(0)
    hybrid = create_hybrid_model(get_tiny_model("ctc.nemo").parent)
    hybrid.save_to(f"{tmp_path}/m.nemo")
    [expected] = hybrid.transcribe([read_clips()[2][0]], verbose=False)
    transcript = transcribe_example(locate_spec("nemo:m.nemo", tmp_path))
    assert transcript.text == expected.text != ""
    assert transcript.segments


def test_confidence_failure_preserves_text_and_timestamps(get_tiny_model, tmp_path, monkeypatch):
    from nemo.collections.asr.parts.submodules.ctc_decoding import CTCBPEDecoding

    monkeypatch.setattr(CTCBPEDecoding, "_aggregate_token_confidence", lambda *_: 1 / 0)
    transcript = transcribe_example(locate_spec(f"nemo:{get_tiny_model('ctc.nemo')}", tmp_path))
    assert transcript.text == EXAMPLE_TEXT
    assert (len(transcript.segments), transcript.confidence) == (3, None)


@pytest.mark.parametrize("strategy", ["beam", "malsd_batch"])
def test_beam_search_of_checkpoint_is_used(get_tiny_model, tmp_path, strategy):
    directory = extract_archive(get_tiny_model("transducer.nemo"), tmp_path / "m")
    with edit_yaml(directory / "model_config.yaml") as config:
        config["decoding"]["strategy"] = strategy
        config["decoding"]["beam"] = {"beam_size": 2, "return_best_hypothesis": False}
    assert transcribe_example(locate_spec("nemo:m", tmp_path)).text == EXAMPLE_TEXT


def test_legacy_compressed_checkpoint_without_target_is_loaded(model_directory, tmp_path):
    with edit_yaml(model_directory / "model_config.yaml") as config:
        del config["target"], config["sample_rate"]
    with tarfile.open(tmp_path / "legacy.nemo", "w:gz") as archive:
        archive.add(model_directory, ".")
    assert transcribe_example(locate_spec("nemo:legacy.nemo", tmp_path)).text == EXAMPLE_TEXT


def test_audio_is_resampled_to_model_sample_rate(model_directory, tmp_path):
    with edit_yaml(model_directory / "model_config.yaml") as config:
        config["sample_rate"] = 8000
        config["preprocessor"] |= {"sample_rate": 8000, "window_size": 0.04, "n_fft": 512}
    backend = load_model(locate_spec("nemo:model", tmp_path))
    input_lengths = []
    backend._model.preprocessor.register_forward_pre_hook(
        lambda _, __, kwargs: input_lengths.append(int(kwargs["length"])), with_kwargs=True
    )
    backend.transcribe([np.zeros(32_000, "float32")], "en")
    assert input_lengths == [16_000]


def test_identity_depends_on_content_and_not_on_path(get_tiny_model, tmp_path):
    identities = []
    for source, name in [("ctc", "a"), ("ctc", "b"), ("transducer", "a")]:
        shutil.copy(get_tiny_model(f"{source}.nemo"), tmp_path / f"{name}.nemo")
        identities.append(locate_spec(f"nemo:{name}.nemo", tmp_path).identity)
    assert identities[0] == identities[1] != identities[2]


def test_named_model_is_downloaded_and_declares_language(get_tiny_model, tmp_path, file_server):
    file_server.files["/cards.nemo"] = get_tiny_model("ctc.nemo").read_bytes()
    cache_path = (
        tmp_path / f"cache/checkpoints/nemo-{hash_value(version('nemo_toolkit'))[:16]}.json"
    )
    cache_path.parent.mkdir(parents=True)
    cache_path.write_text(json.dumps({"stt_en_cards": f"{file_server.url}/cards.nemo"}))
    model = locate_spec("nemo:stt_en_cards", tmp_path)
    assert transcribe_example(model).text == EXAMPLE_TEXT
    with pytest.raises(UsageError, match="language 'pl'"):
        model.check_language("pl")


def test_hub_revision_is_pinned_to_commit(get_tiny_model, tmp_path, monkeypatch):
    for branch, commit, stem in [("main", "a" * 40, "transducer"), ("v1", "b" * 40, "ctc")]:
        snapshot = create_hub_snapshot(monkeypatch, tmp_path / "hub", "acme/cards", branch, commit)
        shutil.copy(get_tiny_model(f"{stem}.nemo"), snapshot / "cards.nemo")
        (snapshot / "other.nemo").touch()
        (snapshot / "README.md").write_text("---\nlanguage: [en]\n---\n")
    model = locate_spec("nemo:acme/cards@v1", tmp_path, offline=True)
    assert (
        model.identity["weights"].items() > {"repository": "acme/cards", "commit": "b" * 40}.items()
    )
    assert Path(model.located.location).read_bytes() == get_tiny_model("ctc.nemo").read_bytes()
    assert model.located.languages == {"en"}
    assert transcribe_example(model).text == EXAMPLE_TEXT


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("missing.nemo", "no checkpoint at"),
        ("runs/missing.nemo", "no checkpoint at"),
        ("text.nemo", "not a .nemo archive"),
        (".", "exactly one .nemo file, but has empty.nemo, text.nemo"),
        ("stt_en_jasper10x5dr@1", "'stt_en_jasper10x5dr@1' has a revision"),
    ],
)
def test_invalid_target_is_rejected_without_request(tmp_path, file_server, target, message):
    (tmp_path / "text.nemo").write_text("version https://git-lfs.github.com/spec/v1")
    (tmp_path / "empty.nemo").touch()
    with pytest.raises(UsageError, match=message):
        locate_spec(f"nemo:{target}", tmp_path)
    assert not file_server.requested_paths


@pytest.mark.parametrize("size_fraction", [0, 0.5])
def test_truncated_weights_raise_model_error(model_directory, tmp_path, size_fraction):
    path = model_directory / "model_weights.ckpt"
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * size_fraction)])
    with pytest.raises(ModelError, match=r"(is|are) corrupt"):
        transcribe_example(locate_spec("nemo:model", tmp_path))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (
            {"target": "nemo.collections.asr.models.EncDecSpeakerLabelModel"},
            "EncDecSpeakerLabelModel is not an ASR model",
        ),
        ({"decoder": {"_target_": "builtins.print"}}, "would execute builtins.print"),
        ({"encoder": {"_target_": "nemo.collections.asr.modules.Undefined"}}, "Undefined"),
    ],
)
def test_non_asr_config_is_rejected(model_directory, tmp_path, overrides, message):
    with edit_yaml(model_directory / "model_config.yaml") as config:
        config |= overrides
    with pytest.raises(ModelError, match=message):
        transcribe_example(locate_spec("nemo:model", tmp_path))


def test_pickled_objects_require_trust_checkpoint(model_directory, tmp_path, monkeypatch):
    import torch

    weights = torch.load(model_directory / "model_weights.ckpt")
    weights.marker = UnpickleMarker(tmp_path / "unpickled")
    torch.save(weights, model_directory / "model_weights.ckpt")
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    with pytest.raises(ModelError, match="pickled objects"):
        transcribe_example(locate_spec("nemo:model", tmp_path))
    assert not (tmp_path / "unpickled").exists()
    model = locate_spec("nemo:model", tmp_path, trust_checkpoint="true")
    assert transcribe_example(model).text == EXAMPLE_TEXT
    assert (tmp_path / "unpickled").exists()
