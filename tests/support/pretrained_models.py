"""Pretrained and random checkpoints for the Whisper and wav2vec2 backends, and their runners."""

import json
import shutil
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from pytest_migo.transcription.backend import Lookup, Setup
from pytest_migo.transcription.registry import find_backend
from pytest_migo.transcription.settings import Settings
from tests.support.backend_contract import BackendContract

WHISPER_TINY = "openai/whisper-tiny"
NOISE = np.random.default_rng(0).normal(0, 0.1, 32_000).astype(np.float32)


def require_modules(*modules):
    """Return the `models` mark and a skip mark for missing modules, without importing them."""
    missing_modules = [module for module in modules if not find_spec(module)]
    return [
        pytest.mark.models,
        pytest.mark.skipif(bool(missing_modules), reason=f"needs {missing_modules}"),
    ]


def create_shared_settings(tmp_path_factory):
    """Settings with a session-wide cache, so that each checkpoint is converted only once."""
    return Settings(cache=tmp_path_factory.getbasetemp() / "pretrained-cache", device="cpu")


class PretrainedContract(BackendContract):
    @pytest.fixture(scope="class")
    @classmethod
    def settings(cls, tmp_path_factory):
        with pytest.MonkeyPatch.context() as patch:
            # Idle OpenMP threads busy-wait, which costs minutes on a machine under load.
            patch.setenv("OMP_NUM_THREADS", "1")
            yield create_shared_settings(tmp_path_factory)


def create_setup(backend_name, target, cache, **options):
    """Locate `target`, and return the `Setup` that loads it on a CPU."""
    backend_class = find_backend(backend_name)
    parsed_options = backend_class.options_type(**options)
    lookup = Lookup(
        target=str(target),
        directory=cache.parent,
        options=parsed_options,
        cache=cache,
        offline=False,
    )
    located = backend_class.locate(lookup)
    return Setup(
        located=located,
        directory=cache.parent,
        options=parsed_options,
        cache=cache,
        device="cpu",
        cores=1,
    )


def load_backend(backend_name, target, cache, **options):
    """Load a backend in the test process."""
    return find_backend(backend_name)(create_setup(backend_name, target, cache, **options))


def create_reference_pipeline(checkpoint, device="cpu"):
    import torch
    from transformers import pipeline

    torch.set_num_threads(1)
    return pipeline(
        "automatic-speech-recognition", model=str(checkpoint), dtype="float32", device=device
    )


def run_pipeline(pipeline, clip, **arguments):
    return pipeline(clip, **{"num_beams": 1, **arguments})["text"].strip()


def transcribe_texts(backend, clips, language="en"):
    return [transcript.text for transcript in backend.transcribe(clips, language)]


@cache
def download_whisper_tiny():
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(WHISPER_TINY, allow_patterns=["*.json", "*.txt", "*tensors"]))


def read_language_clips(data, language, count=1):
    from pytest_migo.audio.decode import decode_audio

    manifest = data / "speech/common-voice-multilingual/manifest.jsonl"
    rows = [json.loads(line) for line in manifest.read_text(encoding="utf-8").splitlines()]
    selected_rows = [row for row in rows if row["language"] == language][:count]
    return [decode_audio(manifest.parent / row["audio_filepath"]) for row in selected_rows]


def edit_json(path, **changes):
    """Update the top-level keys of a JSON file. A value of None deletes the key."""
    content = json.loads(path.read_text(encoding="utf-8")) | changes
    path.unlink()
    path.write_text(json.dumps({key: value for key, value in content.items() if value is not None}))


def create_random_whisper(directory, *, kind="multilingual", seed=0, **generation_overrides):
    """Save a checkpoint with random weights. `kind`: multilingual, english or v3 (128 mel bins)."""
    import torch
    import transformers

    tokenizer = json.loads((download_whisper_tiny() / "tokenizer.json").read_text(encoding="utf-8"))
    words = [word for word, token_id in tokenizer["model"]["vocab"].items() if token_id < 50257]
    added_tokens = tokenizer["added_tokens"]
    if kind == "english":
        words.pop()
    if kind == "v3":
        index = [token["content"] for token in added_tokens].index("<|translate|>")
        added_tokens.insert(index, {**added_tokens[index], "content": "<|yue|>"})
    token_ids = {
        text: token_id
        for token_id, text in enumerate(words + [token["content"] for token in added_tokens])
    }
    tokenizer["model"]["vocab"] = {word: token_ids[word] for word in [*words, "<|endoftext|>"]}
    tokenizer["added_tokens"] = [
        {**token, "id": token_ids[token["content"]]} for token in added_tokens
    ]
    tokenizer["post_processor"] = None
    start_id, end_id = token_ids["<|startoftranscript|>"], token_ids["<|endoftext|>"]

    torch.manual_seed(seed)
    special_ids = {
        "decoder_start_token_id": start_id,
        "eos_token_id": end_id,
        "pad_token_id": end_id,
    }
    config = transformers.WhisperConfig(
        vocab_size=len(token_ids),
        num_mel_bins=128 if kind == "v3" else 80,
        d_model=32,
        init_std=0.5,
        **{f"{part}_layers": 1 for part in ("encoder", "decoder")},
        **{f"{part}_attention_heads": 2 for part in ("encoder", "decoder")},
        **{f"{part}_ffn_dim": 32 for part in ("encoder", "decoder")},
        **special_ids,
    )
    transformers.WhisperForConditionalGeneration(config).save_pretrained(directory)
    feature_extractor = transformers.WhisperFeatureExtractor(feature_size=config.num_mel_bins)
    feature_extractor.save_pretrained(directory)
    (directory / "tokenizer.json").write_text(json.dumps(tokenizer))
    special_tokens = [token["content"] for token in added_tokens if token["special"]]
    tokenizer_config = {
        "tokenizer_class": "WhisperTokenizer",
        "additional_special_tokens": special_tokens,
    }
    (directory / "tokenizer_config.json").write_text(json.dumps(tokenizer_config))
    generation_config = {
        **special_ids,
        "is_multilingual": kind != "english",
        "max_length": 12,
        "no_timestamps_token_id": token_ids["<|notimestamps|>"],
        "suppress_tokens": list(range(start_id, len(token_ids))),
    }
    if kind != "english":
        language_ids = range(start_id + 1, token_ids["<|translate|>"])
        generation_config["lang_to_id"] = {
            text: token_id for text, token_id in token_ids.items() if token_id in language_ids
        }
        generation_config["task_to_id"] = {
            task: token_ids[f"<|{task}|>"] for task in ("transcribe", "translate")
        }
    (directory / "generation_config.json").write_text(
        json.dumps(generation_config | generation_overrides)
    )
    return directory


def create_random_ctc_model(directory, *, family="Wav2Vec2", head="ForCTC", masked=False, **config):
    """Save a checkpoint of the wav2vec2 family with random weights and a lowercasing tokenizer."""
    import torch
    import transformers

    directory.mkdir()
    labels = ["A", "B", "C", "|", "'", "[UNK]", "[PAD]"]
    (directory / "vocab.json").write_text(
        json.dumps({label: index for index, label in enumerate(labels)})
    )
    tokenizer = transformers.Wav2Vec2CTCTokenizer(
        str(directory / "vocab.json"),
        unk_token="[UNK]",
        pad_token="[PAD]",
        do_lower_case=True,
        clean_up_tokenization_spaces=True,
    )
    feature_extractor = transformers.Wav2Vec2FeatureExtractor(return_attention_mask=masked)
    transformers.Wav2Vec2Processor(
        feature_extractor=feature_extractor, tokenizer=tokenizer
    ).save_pretrained(directory)
    torch.manual_seed(0)
    model_config = getattr(transformers, f"{family}Config")(
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        conv_dim=[16] * 7,
        **config,
    )
    getattr(transformers, family + head)(model_config).save_pretrained(directory)
    return directory


def copy_checkpoint(checkpoint, directory):
    return Path(shutil.copytree(checkpoint, directory))
