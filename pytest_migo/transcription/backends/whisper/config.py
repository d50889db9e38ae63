"""Extracts a checkpoint's configuration once, so that later runs do not import transformers."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from pytest_migo.audio.decode import SAMPLE_RATE
from pytest_migo.core.errors import ModelError
from pytest_migo.transcription.backends.whisper_languages import MULTILINGUAL_VOCABULARY_SIZE
from pytest_migo.transcription.worker.runners.transformers_loading import import_transformers

# The transformers pipeline applies this to a checkpoint that sets no length limit.
_DEFAULT_MAX_NEW_TOKENS = 256
# Generation parameters that only transformers implements, with their neutral values.
_UNSUPPORTED_PARAMETERS = {
    "bad_words_ids": [],
    "sequence_bias": [],
    "min_length": 0,
    "min_new_tokens": 0,
    "forced_bos_token_id": None,
    "forced_eos_token_id": None,
    "exponential_decay_length_penalty": None,
    "encoder_repetition_penalty": 1,
    "encoder_no_repeat_ngram_size": 0,
    "guidance_scale": 1,
}


class NetworkConfig(BaseModel):
    """The fields of config.json that define the network."""

    model_config = ConfigDict(frozen=True, from_attributes=True)

    d_model: int
    num_mel_bins: int
    vocab_size: int
    encoder_layers: int
    encoder_attention_heads: int
    encoder_ffn_dim: int
    decoder_layers: int
    decoder_attention_heads: int
    decoder_ffn_dim: int
    max_source_positions: int
    max_target_positions: int
    tie_word_embeddings: bool


class WhisperConfig(BaseModel):
    model_config = ConfigDict(frozen=True)

    network: NetworkConfig
    window_samples: int
    fft_samples: int
    hop_samples: int
    is_multilingual: bool
    language: str | None
    task: str | None
    # From `forced_decoder_ids`, which apply only if `language` and `task` are both unset.
    forced_language: str | None
    forced_task: str | None
    language_tokens: list[int]
    end_tokens: list[int]
    suppress_tokens: list[int]
    begin_suppress_tokens: list[int]
    max_new_tokens: int
    timestamps: bool
    max_initial_timestamp_index: int | None
    repetition_penalty: float
    no_repeat_ngram_size: int
    length_penalty: float

    @property
    def window_frames(self) -> int:
        return self.window_samples // self.hop_samples


def extract_config(location: str, output_directory: Path) -> None:
    """Write config.json, mel_filters.npy and tokenizer.json. This does not need torch."""
    transformers = import_transformers()
    config = transformers.WhisperConfig.from_pretrained(location)
    has_generation_config = Path(location, "generation_config.json").is_file()
    generation = (
        transformers.GenerationConfig.from_pretrained(location)
        if has_generation_config
        else transformers.GenerationConfig.from_pretrained(
            location, "config.json", _from_model_config=True
        )
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(location, trust_remote_code=False)
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(location)
    _check_support(location, config, generation, extractor)

    extracted = _build_config(config, generation, extractor, tokenizer)
    (output_directory / "config.json").write_text(extracted.model_dump_json(), encoding="utf-8")
    np.save(output_directory / "mel_filters.npy", extractor.mel_filters.T.astype(np.float32))
    tokenizer.backend_tokenizer.save(str(output_directory / "tokenizer.json"))


def _check_support(location: str, config: Any, generation: Any, extractor: Any) -> None:
    if extractor.feature_size != config.num_mel_bins:
        raise ModelError(
            f"{location} has `feature_size: {extractor.feature_size}` in its feature extractor "
            f"but `num_mel_bins: {config.num_mel_bins}`. Save the model's own processor with it."
        )
    supported_values = [
        (config, "activation_function", "gelu"),
        (config, "scale_embedding", False),
        (extractor, "sampling_rate", SAMPLE_RATE),
        (extractor, "dither", 0),
        *((generation, *parameter) for parameter in _UNSUPPORTED_PARAMETERS.items()),
    ]
    for source, name, supported in supported_values:
        if (value := getattr(source, name, None)) not in (None, supported):
            raise ModelError(
                f"{location} sets `{name}: {value}`, which the whisper backend does not support. "
                "Use the transformers backend."
            )


def _build_config(config: Any, generation: Any, extractor: Any, tokenizer: Any) -> WhisperConfig:
    from transformers.models.whisper.tokenization_whisper import LANGUAGES, TO_LANGUAGE_CODE

    language = (getattr(generation, "language", None) or "").lower().strip("<|>")
    forced = _get_forced_token_names(config, generation, tokenizer)
    # Fine-tuned checkpoints often have no `lang_to_id`.
    token_ids = getattr(generation, "lang_to_id", None) or tokenizer.get_vocab()
    language_names = [f"<|{code}|>" for code in LANGUAGES]
    end_tokens = generation.eos_token_id or config.eos_token_id
    return WhisperConfig(
        network=NetworkConfig.model_validate(config),
        window_samples=extractor.n_samples,
        fft_samples=extractor.n_fft,
        hop_samples=extractor.hop_length,
        is_multilingual=getattr(
            generation, "is_multilingual", config.vocab_size >= MULTILINGUAL_VOCABULARY_SIZE
        ),
        language=TO_LANGUAGE_CODE.get(language, language) or None,
        task=getattr(generation, "task", None),
        forced_language=next((name for name in forced if name in LANGUAGES), None),
        forced_task=next((name for name in forced if name in ("transcribe", "translate")), None),
        language_tokens=[token_ids[name] for name in language_names if name in token_ids],
        end_tokens=end_tokens if isinstance(end_tokens, list) else [end_tokens],
        suppress_tokens=generation.suppress_tokens or [],
        begin_suppress_tokens=generation.begin_suppress_tokens or [],
        max_new_tokens=(
            generation.max_new_tokens or generation.max_length or _DEFAULT_MAX_NEW_TOKENS
        ),
        timestamps=bool(getattr(generation, "return_timestamps", False)),
        max_initial_timestamp_index=getattr(generation, "max_initial_timestamp_index", None),
        repetition_penalty=generation.repetition_penalty or 1.0,
        no_repeat_ngram_size=generation.no_repeat_ngram_size or 0,
        length_penalty=1.0 if generation.length_penalty is None else generation.length_penalty,
    )


def _get_forced_token_names(config: Any, generation: Any, tokenizer: Any) -> list[str]:
    forced = getattr(generation, "forced_decoder_ids", None)
    if forced is None:
        forced = getattr(config, "forced_decoder_ids", None)
    tokens = [token for _, token in forced or () if token is not None]
    return [name.strip("<|>") for name in tokenizer.convert_ids_to_tokens(tokens)]
