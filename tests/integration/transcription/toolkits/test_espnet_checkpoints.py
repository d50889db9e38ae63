import shutil
from argparse import Namespace

import numpy as np
import pytest
import yaml

from pytest_migo.core.errors import ModelError, UsageError
from pytest_migo.transcription.backends.espnet import checkpoints as espnet_checkpoints
from pytest_migo.transcription.registry import MODEL_ALIASES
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

pytestmark = pytest.mark.espnet


@pytest.fixture
def model_directory(get_tiny_model, tmp_path):
    return extract_archive(get_tiny_model("conformer.zip"), tmp_path / "model")


def test_noisy_audio_gives_same_text_as_speech2text(get_tiny_model, tmp_path):
    from espnet2.bin.asr_inference import Speech2Text
    from espnet_model_zoo.downloader import ModelDownloader

    rng = np.random.default_rng(0)
    clips = [(clip + rng.normal(0, 0.02, len(clip))).astype("float32") for clip, _ in read_clips()]
    path = get_tiny_model("conformer.zip")
    with pytest.warns(UserWarning, match="Expanding a local model"):
        speech2text = Speech2Text(
            **ModelDownloader(tmp_path / "zoo").download_and_unpack(str(path))
        )
    transcripts = load_model(locate_spec(f"espnet:{path}", tmp_path)).transcribe(clips, "en")
    expected = [speech2text(clip)[0][0].strip() for clip in clips]
    assert [transcript.text for transcript in transcripts] == expected


def test_alias_resolves_to_same_url_as_model_zoo(tmp_path):
    from espnet_model_zoo.downloader import ModelDownloader

    tag = MODEL_ALIASES["espnet-conformer"].removeprefix("espnet:")
    row = espnet_checkpoints.read_zoo_table()[tag]
    assert (row["corpus"], row["url"]) == ("spgispeech", ModelDownloader(tmp_path).get_url(tag))


def test_zoo_tag_is_downloaded_and_declares_language(
    get_tiny_model, tmp_path, file_server, monkeypatch
):
    file_server.files["/m.zip?download=1"] = get_tiny_model("conformer.zip").read_bytes()
    row = {"task": "asr", "lang": "en_unnorm", "url": f"{file_server.url}/m.zip?download=1"}
    monkeypatch.setattr(espnet_checkpoints, "read_zoo_table", lambda _: {"Some One/cards": row})
    model = locate_spec("espnet:Some One/cards", tmp_path)
    assert transcribe_example(model).text == EXAMPLE_TEXT
    with pytest.raises(UsageError, match="language 'pl'"):
        model.check_language("pl")


def test_hub_revision_is_pinned_to_commit(get_tiny_model, tmp_path, monkeypatch):
    snapshot = create_hub_snapshot(monkeypatch, tmp_path / "hub", "acme/cards", "v1", "b" * 40)
    extract_archive(get_tiny_model("conformer.zip"), snapshot)
    (snapshot / "README.md").write_text("---\nlanguage: en\n---\n")
    model = locate_spec("espnet:acme/cards@v1", tmp_path, offline=True)
    assert (
        model.identity["weights"].items() > {"repository": "acme/cards", "commit": "b" * 40}.items()
    )
    assert model.located.languages == {"en"}
    assert transcribe_example(model).text == EXAMPLE_TEXT


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("exp/missing.zip", "no checkpoint at"),
        ("text.zip", "not a packed ESPnet model"),
        (".", "has no meta.yaml"),
        ("kan-bayashi/ljspeech_tacotron2", "not an ASR model"),
        ("Shinji Watanabe/gigaspeech_asr_train_asr_raw_en_bpe5000", "Did you mean 'Shinji"),
    ],
)
def test_invalid_target_is_rejected_without_request(tmp_path, file_server, target, message):
    (tmp_path / "text.zip").write_text("not an archive")
    with pytest.raises(UsageError, match=message):
        locate_spec(f"espnet:{target}", tmp_path)
    assert not file_server.requested_paths


def test_packed_files_are_used_instead_of_original_paths(model_directory, tmp_path):
    with edit_yaml(model_directory / "meta.yaml") as metadata:
        metadata["files"]["asr_model_file"] = str(model_directory / "exp/model.pth")
    with edit_yaml(model_directory / "exp/config.yaml") as config:
        config["bpemodel"] = str(model_directory / "data/tokenizer.model")
    shutil.make_archive(tmp_path / "valid.acc.ave", "gztar", model_directory)
    for name in ("exp/model.pth", "data/tokenizer.model"):
        (model_directory / name).write_text("overwritten by a later training run")
    model = locate_spec("espnet:valid.acc.ave.tar.gz", tmp_path)
    assert transcribe_example(model).text == EXAMPLE_TEXT


def test_file_missing_from_checkpoint_is_not_read_from_working_directory(
    model_directory, tmp_path, monkeypatch
):
    shutil.move(model_directory / "data", tmp_path)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ModelError, match=r"data/tokenizer\.model is not in the checkpoint"):
        transcribe_example(locate_spec("espnet:model", tmp_path))


def test_missing_weights_are_rejected(model_directory, tmp_path):
    with edit_yaml(model_directory / "exp/config.yaml") as config:
        config["encoder_conf"]["num_blocks"] = 3
    with pytest.raises(ModelError, match=r"missing, such as encoder\.encoders\.2"):
        transcribe_example(locate_spec("espnet:model", tmp_path))


def test_legacy_weight_names_are_accepted(model_directory, tmp_path):
    import torch

    weights = torch.load(model_directory / "exp/model.pth")
    legacy_weights = {
        name.replace("embed.out.", "embed.out.0."): tensor for name, tensor in weights.items()
    }
    assert legacy_weights.keys() != weights.keys()
    torch.save(
        legacy_weights, model_directory / "exp/model.pth", _use_new_zipfile_serialization=False
    )
    assert transcribe_example(locate_spec("espnet:model", tmp_path)).text == EXAMPLE_TEXT


def test_ctc_only_model_is_decoded_with_ctc_weight_one(model_directory, tmp_path):
    with edit_yaml(model_directory / "exp/config.yaml") as config:
        config["model_conf"]["ctc_weight"] = 1.0
    model = locate_spec("espnet:model", tmp_path, beam_size="2")
    assert transcribe_example(model).text == EXAMPLE_TEXT
    with pytest.raises(ModelError, match=r"`ctc_weight: 0\.3`.* trained with ctc_weight 1"):
        transcribe_example(locate_spec("espnet:model", tmp_path, ctc_weight="0.3"))


def test_lm_weight_is_applied_to_packed_language_model(model_directory, tmp_path, monkeypatch):
    import torch
    from espnet2.tasks.lm import LMTask

    monkeypatch.setattr("sys.argv", ["lm"])  # ESPnet reads its defaults with argparse.
    tokens = yaml.safe_load((model_directory / "exp/config.yaml").read_bytes())["token_list"]
    config = LMTask.get_default_config() | {"token_list": tokens, "lm_conf": {"unit": 8}}
    weights = LMTask.build_model(Namespace(**config)).state_dict()
    weights["lm.decoder.bias"][["v" in token for token in tokens]] = -1000
    torch.save(weights, model_directory / "lm.pth")
    (model_directory / "lm.yaml").write_text(yaml.safe_dump(config))
    with edit_yaml(model_directory / "meta.yaml") as metadata:
        metadata["files"]["lm_file"] = "lm.pth"
        metadata["yaml_files"]["lm_train_config"] = "lm.yaml"
    assert transcribe_example(locate_spec("espnet:model", tmp_path)).text != EXAMPLE_TEXT
    model = locate_spec("espnet:model", tmp_path, lm_weight="0")
    assert transcribe_example(model).text == EXAMPLE_TEXT


def test_audio_is_resampled_to_model_sample_rate(model_directory, tmp_path):
    with edit_yaml(model_directory / "exp/config.yaml") as config:
        config["frontend_conf"]["fs"] = "8k"
    backend = load_model(locate_spec("espnet:model", tmp_path))
    input_lengths = []
    backend._speech2text.asr_model.frontend.register_forward_pre_hook(
        lambda _, arguments: input_lengths.append(int(arguments[1]))
    )
    backend.transcribe([np.zeros(32_000, "float32")], "en")
    assert input_lengths == [16_000]


def test_corrupt_weights_raise_model_error(model_directory, tmp_path):
    (model_directory / "exp/model.pth").write_text("no weights")
    with pytest.raises(ModelError, match=r"(is|are) corrupt"):
        transcribe_example(locate_spec("espnet:model", tmp_path))


def test_pickled_objects_require_trust_checkpoint(model_directory, tmp_path, monkeypatch):
    import torch

    weights = torch.load(model_directory / "exp/model.pth")
    torch.save(
        weights | {"marker": UnpickleMarker(tmp_path / "unpickled")},
        model_directory / "exp/model.pth",
    )
    monkeypatch.setenv("ESPNET_ALLOW_UNSAFE_TORCH_LOAD", "1")
    with pytest.raises(ModelError, match="pickled objects"):
        transcribe_example(locate_spec("espnet:model", tmp_path))
    assert not (tmp_path / "unpickled").exists()
    model = locate_spec("espnet:model", tmp_path, trust_checkpoint="true")
    assert transcribe_example(model).text == EXAMPLE_TEXT
    assert (tmp_path / "unpickled").exists()
