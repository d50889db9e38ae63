"""Locates, validates and loads checkpoints in the format of transformers."""

import glob
import json
import posixpath
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pytest_migo.core.errors import UsageError
from pytest_migo.transcription.backend import Located, Lookup
from pytest_migo.transcription.checkpoints import locate_checkpoint

CONFIG_PATTERNS = (
    "config.json",
    "generation_config.json",
    "preprocessor_config.json",
    "processor_config.json",
    "tokenizer*",
    "vocab*",
    "merges.txt",
    "added_tokens.json",
    "special_tokens_map.json",
    "normalizer.json",
    "adapter_config.json",
)
# The single file, shard index and shard pattern of each format, in transformers' order of
# preference. It reads .bin files with `weights_only`, which rejects pickled objects.
_WEIGHT_FORMATS = (
    ("model.safetensors", "model.safetensors.index.json", "model-*.safetensors"),
    ("pytorch_model.bin", "pytorch_model.bin.index.json", "pytorch_model-*.bin"),
)


def locate_pretrained(
    lookup: Lookup, *, config_patterns: Sequence[str] = CONFIG_PATTERNS
) -> Located:
    """Locate a checkpoint directory, downloading only the weight format that will be loaded.

    `config_patterns` has the glob patterns of the required files other than weights.
    """
    for weight_patterns in _WEIGHT_FORMATS:
        patterns = (*config_patterns, *weight_patterns)
        located = locate_checkpoint(lookup, patterns=patterns)
        directory = Path(located.location)
        if (directory / "adapter_config.json").exists():
            raise UsageError(
                f"'{lookup.target}' contains a PEFT adapter, whose base model could change without "
                "detection. Merge it with merge_and_unload(), and save it to a new directory."
            )
        single_file, index_file, _ = weight_patterns
        has_weights = _has_any_file(directory, single_file, index_file)
        if has_weights and (directory / "config.json").is_file():
            names = _read_weight_file_names(directory, index_file)
            if all(_is_match(name, weight_patterns) for name in names):
                return located
            return locate_checkpoint(lookup, patterns=(*patterns, *map(glob.escape, names)))
    raise UsageError(
        f"'{lookup.target}' is not a checkpoint in the format of transformers. Specify a directory "
        "with config.json and model.safetensors, as written by save_pretrained()."
    )


def validate_processor_files(lookup: Lookup, directory: Path) -> None:
    """Require a feature extractor and a tokenizer: transformers may create an empty tokenizer."""
    has_tokenizer = _has_any_file(directory, "tokenizer.json", "vocab.json")
    has_extractor = _has_any_file(directory, "preprocessor_config.json", "processor_config.json")
    if not (has_tokenizer and has_extractor):
        raise UsageError(
            f"'{lookup.target}' has no {'feature extractor' if has_tokenizer else 'tokenizer'}. "
            "Add it with processor.save_pretrained(DIRECTORY), or copy it from the base model."
        )


def read_json_config(path: Path) -> dict[str, Any]:
    """Parse a JSON object. Return an empty dict if `path` does not exist."""
    try:
        config = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {path}: {error}. Restore the checkpoint.") from error
    if not isinstance(config, dict):
        raise UsageError(f"{path} does not contain a JSON object. Restore the checkpoint.")
    return config


def list_weight_files(directory: Path) -> list[Path]:
    """List the tensor files that transformers would load from a located checkpoint."""
    candidates = (name for patterns in _WEIGHT_FORMATS for name in patterns[:2])
    entry_file = next(name for name in candidates if (directory / name).is_file())
    names = _read_weight_file_names(directory, entry_file)
    return [directory / name for name in names if not name.endswith(".json")]


def _read_weight_file_names(directory: Path, default_entry_file: str) -> list[str]:
    """List the files referenced by config.json and the shard index. They can have any name."""
    config = read_json_config(directory / "config.json")
    entry_file = str(config.get("transformers_weights") or default_entry_file)
    shard_index = read_json_config(directory / entry_file) if entry_file.endswith(".json") else {}
    weight_map = shard_index.get("weight_map")
    shard_names = map(str, weight_map.values()) if isinstance(weight_map, dict) else ()
    return sorted({entry_file, *map(posixpath.normpath, shard_names)})


def _is_match(file_name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(file_name, pattern) for pattern in patterns)


def _has_any_file(directory: Path, *file_names: str) -> bool:
    return any((directory / name).is_file() for name in file_names)
