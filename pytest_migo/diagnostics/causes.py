"""Measures the audio and text properties that may explain a case's errors."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from pytest_migo.detectors.raw_text import UNSPACED_CHARACTER, RawText
from pytest_migo.diagnostics.language_models import load_language_model, require_corrections_extra
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.plan.plan import Causes

if TYPE_CHECKING:
    from pytest_migo.audio.decode import Samples


class _NormalRange(NamedTuple):
    template: str  # describes a value outside the range
    minimum: float = -math.inf
    maximum: float = math.inf


_NORMAL_RANGES = {
    "snr_db": _NormalRange("noisy (SNR about {:.0f} dB)", minimum=10),
    "clipping": _NormalRange("clipped ({:.1%} of samples)", maximum=0.001),
    "bandwidth_hz": _NormalRange("narrow band (up to {:.0f} Hz)", minimum=5000),
    "speech_share": _NormalRange("little speech ({:.0%} of the duration)", minimum=0.4),
    "words_per_minute": _NormalRange("fast speech ({:.0f} words per minute)", maximum=240),
    "oov_rate": _NormalRange("out-of-vocabulary words ({:.0%})", maximum=0.05),
    "perplexity": _NormalRange("unusual wording (perplexity {:.0f})", maximum=1000),
}
_MIN_WORDS_FOR_RATE = 5
# A prefix of a long reference is sufficient to estimate its perplexity.
_MAX_TOKENS = 512


def check_causes(causes: Causes) -> None:
    """Raise UsageError, before any inference, if `causes` requires a missing package."""
    if causes.language_model is not None:
        require_corrections_extra("`causes.language_model`")


def measure_likely_causes(
    case: CaseResult, samples: "Samples | None", causes: Causes
) -> dict[str, float]:
    """Return every measurable property, including those within their normal range."""
    values: dict[str, float | None] = {}
    seconds = case.audio.decoded_seconds
    if samples is not None:
        from pytest_migo.audio.decode import SAMPLE_RATE
        from pytest_migo.audio.quality import estimate_quality

        values |= asdict(estimate_quality(samples))
        seconds = len(samples) / SAMPLE_RATE
    words = case.normalized_reference.split()
    # In unspaced scripts each character counts as a word, which inflates the rate.
    if (
        seconds
        and case.counts.words >= _MIN_WORDS_FOR_RATE
        and not _is_unspaced_script(case.normalized_reference)
    ):
        values["words_per_minute"] = 60 * case.counts.words / seconds
    if causes.vocabulary is not None and words:
        vocabulary = _normalize_vocabulary(causes.vocabulary)
        values["oov_rate"] = sum(_normalize_word(word) not in vocabulary for word in words) / len(
            words
        )
    if causes.language_model is not None and words and case.reference_text:
        values["perplexity"] = _compute_perplexity(case.reference_text, causes.language_model)
    return {
        name: value for name, value in values.items() if value is not None and math.isfinite(value)
    }


def explain_causes(values: Mapping[str, float]) -> list[str]:
    """Return a description of each of `values` that is outside its normal range."""
    return [
        template.format(values[name])
        for name, (template, minimum, maximum) in _NORMAL_RANGES.items()
        if name in values and not minimum <= values[name] <= maximum
    ]


def _is_unspaced_script(text: str) -> bool:
    return 2 * len(UNSPACED_CHARACTER.findall(text)) > text.count(" ")


@lru_cache(maxsize=4)
def _normalize_vocabulary(vocabulary: frozenset[str]) -> frozenset[str]:
    return frozenset(map(_normalize_word, vocabulary))


def _normalize_word(word: str) -> str:
    return "".join(RawText(word).words)


def _compute_perplexity(text: str, model_name: str) -> float | None:
    import torch

    tokenizer, model = load_language_model(model_name, masked=False)
    # Uppercase text would inflate the perplexity of every reference in a corpus.
    text = " ".join((text.capitalize() if text.isupper() else text).split()[:_MAX_TOKENS])
    prefix = [] if tokenizer.bos_token_id is None else [tokenizer.bos_token_id]
    tokens = prefix + tokenizer(text, add_special_tokens=False, verbose=False).input_ids
    max_length = min(_MAX_TOKENS, getattr(model.config, "max_position_embeddings", _MAX_TOKENS))
    if len(tokens) < 2:
        return None
    input_ids = torch.tensor([tokens[:max_length]])
    with torch.inference_mode():
        logits = model(input_ids).logits[0, :-1].float()
        return float(torch.nn.functional.cross_entropy(logits, input_ids[0, 1:]).exp())
