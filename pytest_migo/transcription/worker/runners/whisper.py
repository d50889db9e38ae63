"""Language codes, arguments and results that the runners of Whisper libraries share."""

import math
from collections.abc import Collection, Iterable
from typing import Any

from pytest_migo.core.errors import ModelError
from pytest_migo.core.transcript import Segment, Transcript
from pytest_migo.transcription.worker.runner import get_primary_subtag
from pytest_migo.transcription.worker.runners.confidence import compute_mean_confidence

# Longer audio is split: both libraries allocate about 3 GB for the spectrogram of one hour.
MAX_CLIP_SECONDS = 3600.0
# Both libraries sample when greedy decoding fails. Reseeding for each clip makes runs reproducible.
SAMPLING_SEED = 1
# Common language codes, mapped to the different codes that Whisper uses.
CODE_ALIASES = {"cmn": "zh", "fil": "tl", "in": "id", "iw": "he", "jv": "jw", "nb": "no"}


def convert_to_iso_code(token: str) -> str:
    """Convert a Whisper language code or language token to ISO 639."""
    code = token.strip("<|>")
    return "jv" if code == "jw" else code


def resolve_language_code(language: str | None, supported_codes: Collection[str]) -> str | None:
    """Convert `language` to Whisper's code, and raise `ModelError` if it is not supported.

    The libraries do not check this: an English-only model ignores the language argument.
    """
    if language is None:
        return None
    code = get_primary_subtag(language)
    code = CODE_ALIASES.get(code, code)
    if code not in supported_codes:
        raise create_language_error(language)
    return code


def create_language_error(language: str) -> ModelError:
    """The error for an unsupported language that is detected only after loading the model."""
    return ModelError(
        f"The model does not support the language '{language}'. "
        "Use another model, or correct the plan's `language`."
    )


def build_transcribe_arguments(options: Any) -> dict[str, Any]:
    """Keyword arguments for a library's `transcribe`, without the options that are None."""
    return {
        "initial_prompt" if name == "prompt" else name: value
        for name, value in vars(options).items()
        if value is not None and name != "precision"
    }


def build_transcript(
    raw_segments: Iterable[tuple[float, float, str, float]],
    *,
    duration: float,
    detected_language: str | None,
) -> Transcript:
    """Build a transcript from (start, end, text, mean log probability) tuples."""
    raw_segments = list(raw_segments)
    # Clamp to `duration`, because a model can predict timestamps in the padding of a window.
    segments = tuple(
        Segment(
            min(start, duration),
            min(max(start, end), duration),
            text.strip(),
            math.exp(log_probability),
        )
        for start, end, text, log_probability in raw_segments
        if text.strip()
    )
    return Transcript(
        "".join(text for _, _, text, _ in raw_segments).strip(),
        segments,
        convert_to_iso_code(detected_language) if detected_language else None,
        compute_mean_confidence(segments),
    )
