"""Trains ctc.nemo and transducer.nemo in the directory given as the argument."""

import sys
from pathlib import Path

import torch
from nemo.collections.asr import models
from nemo.collections.common.tokenizers.canary_tokenizer import CanaryTokenizer
from omegaconf import OmegaConf

from tests.support.toolkits.training import train_parameters, train_tokenizer

HIDDEN_SIZE = 64


def create_module_config(name, **config):
    return {"_target_": f"nemo.collections.asr.modules.{name}", **config}


def create_model_config(tokenizer_directory, **overrides):
    encoder = create_module_config(
        "ConformerEncoder",
        feat_in=40,
        n_layers=2,
        d_model=HIDDEN_SIZE,
        n_heads=2,
        ff_expansion_factor=2,
        subsampling_factor=4,
        subsampling_conv_channels=16,
        conv_kernel_size=9,
        conv_norm_type="layer_norm",
        # Full attention, trained on clips of a few seconds, would not generalize to 30 s.
        att_context_size=[12, 12],
        dropout=0.0,
        dropout_pre_encoder=0.0,
        dropout_emb=0.0,
    )
    return OmegaConf.create(
        {
            "sample_rate": 16_000,
            "tokenizer": {"dir": str(tokenizer_directory), "type": "bpe"},
            "preprocessor": create_module_config(
                "AudioToMelSpectrogramPreprocessor", features=40, window_stride=0.01
            ),
            "encoder": encoder,
            **overrides,
        }
    )


def train_ctc_model(directory, tokenizer):
    decoder = create_module_config(
        "ConvASRDecoder", feat_in=HIDDEN_SIZE, num_classes=-1, vocabulary=[]
    )
    model = models.EncDecCTCModelBPE(create_model_config(directory, decoder=decoder))

    def compute_loss(audio, audio_lengths, tokens, token_lengths):
        log_probs, frame_counts, _ = model(input_signal=audio, input_signal_length=audio_lengths)
        return model.loss(
            log_probs=log_probs,
            targets=tokens,
            input_lengths=frame_counts,
            target_lengths=token_lengths,
        )

    train_parameters(model.parameters(), compute_loss, tokenizer.encode, step_count=400)
    return model


def compute_transducer_loss(log_probs, frame_counts, tokens, token_lengths):
    """Graves's RNN-T loss, computed label by label. NeMo's is 8 times slower on a CPU."""
    blank_log_probs = log_probs[..., -1]
    blank_sums = blank_log_probs.cumsum(1) - blank_log_probs
    alphas = [blank_sums[:, :, 0]]
    for label_index in range(tokens.shape[1]):
        batch_indices = torch.arange(len(tokens))
        emit_scores = alphas[-1] + log_probs[batch_indices, :, label_index, tokens[:, label_index]]
        blank_sum = blank_sums[:, :, label_index + 1]
        alphas.append(blank_sum + (emit_scores - blank_sum).logcumsumexp(1))
    final_scores = torch.stack(alphas, 2) + blank_log_probs
    return -final_scores[torch.arange(len(tokens)), frame_counts - 1, token_lengths].mean()


def create_transducer_config(directory, **model_defaults):
    return create_model_config(
        directory,
        model_defaults={"enc_hidden": HIDDEN_SIZE, "pred_hidden": 32, **model_defaults},
        decoder=create_module_config(
            "RNNTDecoder", prednet={"pred_hidden": 32, "pred_rnn_layers": 1}
        ),
        joint=create_module_config(
            "RNNTJoint", jointnet={"joint_hidden": 64, "activation": "relu"}
        ),
        decoding={"strategy": "greedy_batch", "greedy": {"max_symbols": 10}},
    )


def train_transducer_model(directory, tokenizer, ctc_model):
    model = models.EncDecRNNTBPEModel(create_transducer_config(directory))
    model.encoder.load_state_dict(ctc_model.encoder.state_dict())

    def compute_loss(audio, audio_lengths, tokens, token_lengths):
        with torch.no_grad():
            encoded, frame_counts = model(input_signal=audio, input_signal_length=audio_lengths)
            # Without the CTC alignment as a prior, it emits memorized text at the first frame.
            ctc_prior = ctc_model.decoder(encoder_output=encoded)[:, :, None]
            ctc_prior[..., -1] = 0
        decoder_outputs, _, _ = model.decoder(targets=tokens, target_length=token_lengths)
        log_probs = model.joint(encoder_outputs=encoded, decoder_outputs=decoder_outputs)
        return compute_transducer_loss(log_probs + ctc_prior, frame_counts, tokens, token_lengths)

    parameters = [*model.decoder.parameters(), *model.joint.parameters()]
    train_parameters(parameters, compute_loss, tokenizer.encode, step_count=200, learning_rate=0.02)
    return model


def create_hybrid_model(directory):
    """An untrained token-and-duration transducer with a CTC head, as in Parakeet."""
    durations = [0, 1, 2]
    decoder = create_module_config(
        "ConvASRDecoder", feat_in=HIDDEN_SIZE, num_classes=-1, vocabulary=[]
    )
    overrides = {
        "aux_ctc": {"decoder": decoder},
        "joint": {"num_extra_outputs": len(durations)},
        "decoding": {"model_type": "tdt", "durations": durations},
        "loss": {"loss_name": "tdt", "tdt_kwargs": {"durations": durations}},
    }
    config = OmegaConf.merge(create_transducer_config(directory), overrides)
    return models.EncDecHybridRNNTCTCBPEModel(config)


def create_prompted_model(directory, prompts):
    config = create_transducer_config(
        directory,
        initialize_prompt_feature=True,
        prompt_dictionary=prompts,
        num_prompts=len(prompts),
    )
    return models.EncDecRNNTBPEModelWithPrompt(config)


def create_canary_model(directory, special_token_directory, **overrides):
    CanaryTokenizer.build_special_tokenizer(
        ["transcribe", "translate", "en", "de"], special_token_directory
    )
    tokenizer_directories = {
        "spl_tokens": special_token_directory,
        "en": directory,
        "de": directory,
    }
    config = create_model_config(
        directory,
        prompt_format="canary",
        restore_timestamps_model=False,
        model_defaults=dict.fromkeys(
            ["asr_enc_hidden", "lm_enc_hidden", "lm_dec_hidden"], HIDDEN_SIZE
        ),
        tokenizer={
            "type": "agg",
            "langs": {
                name: {"dir": str(path), "type": "bpe"}
                for name, path in tokenizer_directories.items()
            },
            "custom_tokenizer": {"_target_": f"{CanaryTokenizer.__module__}.CanaryTokenizer"},
        },
        transf_decoder=create_module_config(
            "transformer.get_nemo_transformer",
            encoder=False,
            config_dict={
                "hidden_size": HIDDEN_SIZE,
                "inner_size": HIDDEN_SIZE,
                "num_layers": 1,
                "num_attention_heads": 2,
            },
        ),
        head={
            "_target_": "nemo.collections.asr.parts.submodules.token_classifier.TokenClassifier",
            "hidden_size": HIDDEN_SIZE,
        },
        loss={"_target_": "nemo.collections.common.losses.SmoothedCrossEntropyLoss"},
        **overrides,
    )
    return models.EncDecMultiTaskModel(config)


def main(directory):
    torch.manual_seed(0)
    tokenizer = train_tokenizer(directory)
    (directory / "vocab.txt").write_text(
        "\n".join(map(tokenizer.id_to_piece, range(len(tokenizer))))
    )
    ctc_model = train_ctc_model(directory, tokenizer)
    ctc_model.save_to(str(directory / "ctc.nemo"))
    train_transducer_model(directory, tokenizer, ctc_model).save_to(
        str(directory / "transducer.nemo")
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
