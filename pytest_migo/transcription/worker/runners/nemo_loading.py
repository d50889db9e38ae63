"""Validates the configuration of an extracted NeMo checkpoint, and restores the model."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_migo.core.errors import ModelError
from pytest_migo.transcription.worker.runner import Setup
from pytest_migo.transcription.worker.runners.load_errors import TRUST_CHECKPOINT_HINT

CONFIG_FILE = "model_config.yaml"

# Stricter than NeMo's allowlist, which includes tokenizers that execute code from the Hub.
_ALLOWED_TARGET = re.compile(
    r"(nemo\.(collections\.(asr|common\.(losses|metrics|parts))|core)|torch\.(nn|optim))\.[\w.]+"
    r"|nemo\.collections\.common\.tokenizers\.[\w.]*(Canary|Aggregate|SentencePiece)\w*Tokenizer"
)
_OMEGACONF_RESOLVER = re.compile(r"\$\{[^}]*:")

_TIMESTAMP_CONFIG = {"compute_timestamps": True}
_CONFIDENCE_CONFIG = {
    "confidence_cfg": {
        "preserve_word_confidence": True,
        "method_cfg": {"name": "max_prob", "alpha": 1.0},
    }
}


def restore_model(directory: Path, setup: Setup) -> Any:
    import torch
    from omegaconf import OmegaConf

    if not (directory / CONFIG_FILE).is_file():
        raise ModelError(f"{CONFIG_FILE} is missing. Specify a NeMo checkpoint.")
    if not setup.options.trust_checkpoint:
        # Some checkpoints embed a second model with a separate configuration file.
        for path in directory.rglob("*.yaml"):
            reject_unsafe_config(OmegaConf.to_container(OmegaConf.load(path), resolve=False))

    from nemo.core.connectors.save_restore_connector import SaveRestoreConnector

    if setup.device.startswith("cuda"):
        # The transducer's CUDA graphs are warmed up on the current device, not the model's.
        torch.cuda.set_device(setup.device)
    connector = SaveRestoreConnector()
    connector.model_extracted_dir = str(directory)
    config: Any = OmegaConf.load(directory / CONFIG_FILE)
    if "prompt_format" in config:
        # canary-v2 embeds a second model of 600M parameters, which only computes timestamps.
        config.restore_timestamps_model = False
    model = _resolve_model_class(config).restore_from(
        str(directory),
        override_config_path=config if "prompt_format" in config else None,
        map_location=torch.device(setup.device),
        save_restore_connector=connector,
    )
    return model.eval()


def create_decoders(model: Any) -> list[Any]:
    """Return decoders that produce identical text, in fallback order.

    The order is: timestamps and confidence, timestamps only, the model's default decoder.
    """
    from omegaconf import OmegaConf

    default_decoder = model.decoding
    decoding_config = OmegaConf.to_container(model.cfg.decoding)
    # A prompted decoder needs a different prompt for timestamps, which changes the text.
    if hasattr(model, "prompt_format") or not hasattr(model.encoder, "subsampling_factor"):
        return [default_decoder]
    decoders = []
    for overrides in ([_TIMESTAMP_CONFIG, _CONFIDENCE_CONFIG], [_TIMESTAMP_CONFIG]):
        try:
            config = OmegaConf.merge(decoding_config, *overrides)
            model.change_decoding_strategy(config, verbose=False)
        except (NotImplementedError, ValueError):  # Some beam searches support neither override.
            continue
        decoders.append(model.decoding)
    return [*decoders, default_decoder]


def reject_unsafe_config(config: object) -> None:
    """Raise if `config` has a class outside the allowlist, a resolver or `trust_remote_code`."""
    for value in _find_unsafe_values(config):
        raise ModelError(
            f"the checkpoint's configuration would execute {value[:100]}. {TRUST_CHECKPOINT_HINT}"
        )


def _find_unsafe_values(node: object) -> Iterator[str]:
    if isinstance(node, str) and _OMEGACONF_RESOLVER.search(node):
        yield node
    elif isinstance(node, list):
        for item in node:
            yield from _find_unsafe_values(item)
    elif isinstance(node, dict):
        for key, value in node.items():
            if key in ("_target_", "target", "cls") and not _ALLOWED_TARGET.fullmatch(str(value)):
                yield str(value)
            elif key == "trust_remote_code" and value:
                yield "remote code"
            else:
                yield from _find_unsafe_values(value)


def _resolve_model_class(config: Any) -> Any:
    """Find the concrete class, because `restore_from` on the base class hides its errors."""
    from nemo.collections.asr import models
    from nemo.utils.model_utils import import_class_by_path

    config = config.get("model", config)
    target = config.get("target")
    if target is None:  # Legacy checkpoints do not store their class.
        has_tokenizer = "tokenizer" in config
        if "joint" in config:
            return models.EncDecRNNTBPEModel if has_tokenizer else models.EncDecRNNTModel
        return models.EncDecCTCModelBPE if has_tokenizer else models.EncDecCTCModel
    model_class = import_class_by_path(target)
    if not hasattr(model_class, "change_decoding_strategy"):
        raise ModelError(
            f"its class {target.rpartition('.')[2]} is not an ASR model. Specify an ASR checkpoint."
        )
    return model_class
