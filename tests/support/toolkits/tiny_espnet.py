"""Trains and packs conformer.zip in the directory given as the argument."""

import os
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
import torch
import yaml
from espnet2.asr.frontend.default import DefaultFrontend
from espnet2.main_funcs.pack_funcs import pack
from espnet2.tasks.asr import ASRTask

from tests.support.toolkits.card_speech import concatenate_random_clips
from tests.support.toolkits.training import train_parameters, train_tokenizer

FRONTEND_CONFIG = {"fs": "16k", "n_mels": 40, "hop_length": 256}
LAYER_CONFIG = {
    "attention_heads": 2,
    "linear_units": 96,
    "dropout_rate": 0.0,
    "positional_dropout_rate": 0.0,
}


def write_feature_statistics(path):
    audio = torch.from_numpy(concatenate_random_clips(np.random.default_rng(0), 30)[0])[None]
    frontend = DefaultFrontend(**FRONTEND_CONFIG)
    features = frontend(audio, torch.tensor([audio.shape[1]]))[0][0].numpy()
    np.savez(path, count=len(features), sum=features.sum(0), sum_square=(features**2).sum(0))


def create_config(tokens):
    return ASRTask.get_default_config() | {
        "token_list": ["<blank>", *tokens, "<sos/eos>"],
        "token_type": "bpe",
        "bpemodel": "data/tokenizer.model",
        "frontend_conf": FRONTEND_CONFIG,
        "normalize": "global_mvn",
        "normalize_conf": {"stats_file": "exp/feats_stats.npz"},
        "encoder": "conformer",
        "encoder_conf": LAYER_CONFIG
        | {"output_size": 48, "num_blocks": 2, "cnn_module_kernel": 9, "rel_pos_type": "latest"},
        "decoder": "transformer",
        "decoder_conf": LAYER_CONFIG | {"num_blocks": 1},
        # Label smoothing stops the decoder from overriding CTC on audio longer than in training.
        "model_conf": {"ctc_weight": 0.5, "lsm_weight": 0.1, "report_cer": False},
    }


def main(output_directory):
    torch.manual_seed(0)
    (output_directory / "exp").mkdir(parents=True, exist_ok=True)
    os.chdir(output_directory)  # Recipes pack paths that are relative to the recipe directory.
    tokenizer = train_tokenizer(Path("data"))
    write_feature_statistics("exp/feats_stats.npz")
    config = create_config([tokenizer.id_to_piece(index) for index in range(len(tokenizer))])
    model = ASRTask.build_model(Namespace(**config))
    train_parameters(
        model.parameters(),
        lambda *batch: model(*batch)[0],
        lambda text: [index + 1 for index in tokenizer.encode(text)],
        step_count=400,
    )
    torch.save(model.state_dict(), "exp/model.pth")
    Path("exp/config.yaml").write_text(yaml.safe_dump(config))
    pack(
        files={"asr_model_file": "exp/model.pth"},
        yaml_files={"asr_train_config": "exp/config.yaml"},
        option=["data/tokenizer.model", "exp/feats_stats.npz"],
        outpath="conformer.zip",
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
