"""Imports transformers, and loads a checkpoint with all of its weights."""

from collections.abc import Collection
from typing import Any

from pytest_migo.core.errors import ModelError

# Published checkpoints omit this parameter.
_TRAINING_ONLY_PARAMETER = "masked_spec_embed"


def import_transformers() -> Any:
    """Import transformers, and disable its progress bars and warnings."""
    import transformers

    logging: Any = transformers.logging
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    return transformers


def build_dtype_argument(dtype: str) -> dict[str, Any]:
    """Before version 4.56, the parameter is `torch_dtype`, and `dtype` does not select one."""
    import torch

    version = tuple(map(int, import_transformers().__version__.split(".")[:2]))
    value = dtype if dtype == "auto" else getattr(torch, dtype)
    return {"dtype" if version >= (4, 56) else "torch_dtype": value}


def load_weights(
    model_class: Any, location: str, *, dtype: str = "float32", **arguments: Any
) -> Any:
    """Call `from_pretrained`, but fail on missing weights instead of initializing them randomly."""
    arguments = {**build_dtype_argument(dtype), "trust_remote_code": False, **arguments}
    model, loading_info = model_class.from_pretrained(
        location, local_files_only=True, output_loading_info=True, **arguments
    )
    missing_keys = [
        key for key in loading_info["missing_keys"] if not key.endswith(_TRAINING_ONLY_PARAMETER)
    ]
    check_missing_weights(location, missing_keys)
    return model.eval()


def check_missing_weights(location: str, missing_keys: Collection[str]) -> None:
    if missing_keys:
        raise ModelError(
            f"{location} lacks {len(missing_keys)} of the model's weights, such as "
            f"{min(missing_keys)}. Specify a complete speech recognition checkpoint."
        )
