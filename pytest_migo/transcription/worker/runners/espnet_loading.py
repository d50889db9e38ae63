"""Builds `Speech2Text` from a packed ESPnet model, and verifies that no weights are missing."""

import tempfile
from pathlib import Path
from typing import Any

from pytest_migo.core.errors import ModelError
from pytest_migo.transcription.worker.runner import Setup

META_FILE = "meta.yaml"
MISSING_META_MESSAGE = f"has no {META_FILE}. Specify a model that an ESPnet recipe packed."
# The parameters of `Speech2Text` that meta.yaml may set.
_ALLOWED_KEYS = {"asr_train_config", "asr_model_file", "lm_train_config", "lm_file", "ngram_file"}
_DEFAULT_CTC_WEIGHT = 0.5


def read_packed_model(directory: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the parsed configurations and the weight file paths, keyed by `Speech2Text` parameter.

    Every path is rewritten to be inside `directory`. ESPnet would otherwise read the paths
    recorded at packing time, whose files are not part of the model's identity.
    """
    import yaml

    if not (directory / META_FILE).is_file():
        raise ModelError(f"the archive {MISSING_META_MESSAGE}")
    metadata = yaml.safe_load((directory / META_FILE).read_bytes())
    if "asr_model_file" not in metadata.get("files", ()):
        raise ModelError(f"{META_FILE} has no `asr_model_file`. Specify an ESPnet2 ASR model.")
    configs = {}
    for key, original_path in metadata["yaml_files"].items():
        config = yaml.safe_load(Path(_find_packed_file(directory, original_path)).read_bytes())
        configs[key] = config
        if key == "asr_train_config" and config.get("token_type") == "bpe":
            config["bpemodel"] = _find_packed_file(directory, config["bpemodel"])
        if isinstance(config.get("token_list"), str):
            config["token_list"] = _find_packed_file(directory, config["token_list"])
        normalizer = config.get("normalize_conf") or {}
        if config.get("normalize") and "stats_file" in normalizer:
            normalizer["stats_file"] = _find_packed_file(directory, normalizer["stats_file"])
    weight_files = {
        key: _find_packed_file(directory, original_path)
        for key, original_path in metadata["files"].items()
    }
    return configs, weight_files


def _find_packed_file(directory: Path, original_path: str) -> str:
    """Find the longest suffix of `original_path` that is a file in `directory`.

    Packing and extraction add or remove leading directories.
    """
    anchor = Path(original_path).anchor
    parts = [part for part in Path(original_path).parts if part not in (anchor, "..")]
    for start in range(len(parts)):
        if (path := directory.joinpath(*parts[start:])).is_file():
            return str(path)
    raise ModelError(
        f"the required file {original_path} is not in the checkpoint. Pack the model again with it."
    )


def load_speech2text(configs: dict[str, Any], weight_files: dict[str, str], setup: Setup) -> Any:
    """Load the model. `configs` and `weight_files` are the result of `read_packed_model`."""
    import torch
    import yaml

    # Load the weights before ESPnet does: on a terminal, it would prompt to unpickle objects.
    state_dicts = {
        key: _unwrap_state_dict(torch.load(weight_files[key], map_location="cpu"))
        for key in ("asr_model_file", "lm_file")
        if key in weight_files
    }
    if unsupported_keys := sorted((configs.keys() | weight_files.keys()) - _ALLOWED_KEYS):
        raise ModelError(
            f"meta.yaml has unsupported keys: {', '.join(unsupported_keys)}. "
            "Specify a model that an ASR recipe packed."
        )

    from espnet2.bin.asr_inference import Speech2Text

    options, train_config = setup.options, configs["asr_train_config"]
    with tempfile.TemporaryDirectory() as temporary_directory:
        config_paths = {key: Path(temporary_directory, f"{key}.yaml") for key in configs}
        for key, path in config_paths.items():
            path.write_text(yaml.safe_dump(configs[key]), encoding="utf-8")
        speech2text = Speech2Text(
            **config_paths,
            **weight_files,
            device=setup.device,
            beam_size=options.beam_size,
            ctc_weight=_resolve_ctc_weight(train_config, options.ctc_weight),
            lm_weight=options.lm_weight,
            penalty=options.penalty,
        )
    # The tokenizer reads its file lazily. Force the read before the extracted files are deleted.
    speech2text.tokenizer.tokens2text([])
    _verify_weights(speech2text.asr_model, state_dicts["asr_model_file"], train_config)
    if speech2text.beam_search and (language_model := speech2text.beam_search.scorers.get("lm")):
        state_dict = {
            name.removeprefix("lm."): tensor
            for name, tensor in state_dicts.get("lm_file", {}).items()
        }
        _verify_weights(language_model, state_dict, configs["lm_train_config"])
    return speech2text


def _unwrap_state_dict(checkpoint: Any) -> Any:
    for key in ("module", "state_dict"):  # The wrapper keys of DeepSpeed and Lightning.
        checkpoint = checkpoint.get(key, checkpoint)
    return checkpoint


def _resolve_ctc_weight(train_config: dict[str, Any], requested_weight: float | None) -> float:
    """A model trained with `ctc_weight` 0 or 1 can be decoded only with that value."""
    model_config = train_config.get("model_conf") or {}
    training_weight = float(model_config.get("ctc_weight", _DEFAULT_CTC_WEIGHT))
    if training_weight not in (0, 1):
        return _DEFAULT_CTC_WEIGHT if requested_weight is None else requested_weight
    if requested_weight not in (None, training_weight):
        raise ModelError(
            f"`ctc_weight: {requested_weight}` is not supported by a model trained with "
            f"ctc_weight {training_weight:g}. Remove the option."
        )
    return training_weight


def _verify_weights(model: Any, state_dict: Any, train_config: dict[str, Any]) -> None:
    """Raise if `state_dict` lacks a parameter, which ESPnet would silently leave random."""
    if train_config.get("use_adapter"):  # The checkpoint contains only the adapter.
        return
    # Frozen parameters are loaded from a pretrained component.
    frozen_prefixes = tuple(train_config.get("freeze_param") or ())
    # Unlike a comparison of keys, `load_state_dict` runs ESPnet's hooks that rename legacy keys.
    missing_keys = set(model.load_state_dict(state_dict, strict=False).missing_keys)
    missing_parameters = [
        name
        for name, _ in model.named_parameters()
        if name in missing_keys and not name.startswith(frozen_prefixes)
    ]
    if missing_parameters:
        raise ModelError(
            f"the weights do not match the configuration: {len(missing_parameters)} are missing, "
            f"such as {missing_parameters[0]}. Pack the configuration that was used in training."
        )
