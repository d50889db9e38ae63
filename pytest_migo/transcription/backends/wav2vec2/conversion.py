"""Loads a wav2vec2 checkpoint with transformers, and exports it to OpenVINO."""

from pathlib import Path
from typing import Any

import numpy as np

from pytest_migo.audio.decode import SAMPLE_RATE, Samples
from pytest_migo.core.errors import ModelError
from pytest_migo.transcription.backends.wav2vec2.config import CtcConfig
from pytest_migo.transcription.worker.runners.transformers_loading import (
    import_transformers,
    load_weights,
)

# Rounding changes the logits by about 1e-5 of their range.
_TOLERANCE = 1e-3


def load_checkpoint(location: str, adapter: str | None) -> tuple[Any, CtcConfig]:
    """The float32 torch model and its configuration."""
    transformers = import_transformers()
    model = load_weights(transformers.AutoModelForCTC, location)
    tokenizer = transformers.AutoTokenizer.from_pretrained(location, trust_remote_code=False)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(location, trust_remote_code=False)
    is_character_level = type(tokenizer) is transformers.Wav2Vec2CTCTokenizer
    if not is_character_level or extractor.sampling_rate != SAMPLE_RATE:
        raise ModelError(
            f"{location} has a {type(tokenizer).__name__} and `sampling_rate: "
            f"{extractor.sampling_rate}`, but the wav2vec2 backend needs a Wav2Vec2CTCTokenizer "
            f"and {SAMPLE_RATE}. Use the transformers backend."
        )
    if adapter:
        model.load_adapter(adapter, use_safetensors=True, local_files_only=True)
        tokenizer.set_target_lang(adapter)

    tokens = tokenizer.convert_ids_to_tokens(list(range(model.lm_head.out_features)))
    replacements = {
        tokenizer.word_delimiter_token: tokenizer.replace_word_delimiter_char,
        tokenizer.pad_token: "",
    }
    return model, CtcConfig(
        labels=[replacements.get(token, token) for token in tokens],
        lowercase=tokenizer.do_lower_case,
        clean_up_spaces=bool(tokenizer.clean_up_tokenization_spaces),
        normalize=extractor.do_normalize,
        convolutions=list(zip(model.config.conv_kernel, model.config.conv_stride, strict=True)),
        frame_seconds=model.config.inputs_to_logits_ratio / SAMPLE_RATE,
    )


def export_checkpoint(location: str, output_directory: Path, *, adapter: str | None) -> None:
    """Write config.json and model.xml, or raise if the export differs from the torch model."""
    import torch

    from pytest_migo.transcription.backends.openvino_runtime import (
        OpenVinoNetwork,
        openvino,
        report_export_errors,
    )

    model, config = load_checkpoint(location, adapter)
    (output_directory / "config.json").write_text(config.model_dump_json(), encoding="utf-8")
    path, probe = output_directory / "model.xml", create_probe()
    with report_export_errors(location, "torch", "transformers", "openvino"), torch.no_grad():
        program = torch.export.export(
            model,
            (torch.from_numpy(probe[None, :SAMPLE_RATE]),),
            dynamic_shapes=({1: torch.export.Dim.DYNAMIC},),
        )
        network = openvino.convert_model(program, input=[[1, -1]])
        openvino.save_model(network, path, compress_to_fp16=False)
        # An export can hard-code the example's length, so it is checked on another one.
        logits = OpenVinoNetwork(path, workers=1, threads=1)(probe[None])[0]
        if not are_logits_close(logits, model(torch.from_numpy(probe[None])).logits[0].numpy()):
            raise ValueError("the exported network's logits differ from the torch model's")


def create_probe() -> Samples:
    return np.random.default_rng(0).standard_normal(27_777, np.float32)


def are_logits_close(actual: Samples, expected: Samples) -> bool:
    return actual.shape == expected.shape and bool(
        np.abs(actual - expected).max() <= _TOLERANCE * np.ptp(expected)
    )
