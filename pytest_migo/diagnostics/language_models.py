"""Loads the language models for perplexity and suggested corrections."""

from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from pytest_migo.core.errors import UsageError, create_missing_extra_error


def require_corrections_extra(feature: str, *packages: str) -> None:
    """Raise UsageError, naming `feature`, unless torch, transformers and `packages` exist."""
    if not all(map(find_spec, ("torch", "transformers", *packages))):
        raise create_missing_extra_error(feature, "corrections")


@lru_cache(maxsize=2)
def load_language_model(name: str, *, masked: bool) -> tuple[Any, Any]:
    """Return the tokenizer and the model. `name` is a Hugging Face model ID or a directory."""
    from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

    model_class: Any = AutoModelForMaskedLM if masked else AutoModelForCausalLM
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = model_class.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        parameter, model_type = (
            ("model", "masked") if masked else ("causes.language_model", "causal")
        )
        raise UsageError(
            f"Cannot load the language model '{name}': {reason} Set `{parameter}` to the Hugging "
            f"Face model ID or the directory of a {model_type} language model."
        ) from error
    return tokenizer, model.eval()
