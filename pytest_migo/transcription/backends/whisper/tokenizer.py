"""Builds Whisper's prompts, and parses its output tokens into text and timed segments."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer

from pytest_migo.core.errors import ModelError
from pytest_migo.transcription.backends.whisper.backend import WhisperOptions
from pytest_migo.transcription.backends.whisper.config import WhisperConfig
from pytest_migo.transcription.backends.whisper_languages import convert_to_whisper_code
from pytest_migo.transcription.worker.runners.whisper import (
    convert_to_iso_code,
    create_language_error,
)

_FRAMES_PER_TIMESTAMP = 2


class TokenSegment(NamedTuple):
    """Times are frames from the start of the window. `end=None` is the end of the window."""

    start: int
    end: int | None
    tokens: list[int]


class WhisperTokenizer:
    def __init__(self, path: Path, config: WhisperConfig, options: WhisperOptions) -> None:
        self._tokenizer = Tokenizer.from_file(str(path))
        self._is_multilingual = config.is_multilingual
        task = options.task or config.task
        self._task = task or "transcribe"
        # transformers uses these if the caller passes no language, and else detects one.
        self.default_language, self._default_task = (
            (config.language, self._task)
            if task or config.language
            else (config.forced_language, config.forced_task)
        )
        self.start_token = self._get_special_token("startoftranscript")
        self.first_timestamp = self._get_special_token("notimestamps") + 1
        max_context_tokens = config.network.max_target_positions // 2 - 1
        self._context = self._encode_context(options.prompt, max_context_tokens)

    def build_prompt(
        self, language: str | None, *, is_language_forced: bool, timestamps: bool
    ) -> list[int]:
        """The decoder's first tokens. An English-only model takes no language or task token."""
        tokens = [*self._context, self.start_token]
        if self._is_multilingual and language:
            token = self._tokenizer.token_to_id(f"<|{convert_to_whisper_code(language)}|>")
            if token is None:
                raise create_language_error(language)
            task = self._task if is_language_forced else self._default_task
            tokens += [token, self._get_special_token(task)] if task else [token]
        return tokens if timestamps else [*tokens, self.first_timestamp - 1]

    def decode_language(self, token: int) -> str:
        return convert_to_iso_code(self._tokenizer.decode([token], skip_special_tokens=False))

    def decode_text(self, tokens: Sequence[int]) -> str:
        text_tokens = [token for token in tokens if token < self.first_timestamp - 1]
        text: str = self._tokenizer.decode(text_tokens, skip_special_tokens=True)
        return text

    def split_segments(self, tokens: list[int]) -> tuple[list[TokenSegment], int | None]:
        """A window's complete segments, and the frame to resume from if the last is incomplete.

        Two consecutive timestamps separate segments (Radford et al. 2022, section 2.3).
        """
        frames = [
            _FRAMES_PER_TIMESTAMP * (token - self.first_timestamp)
            if token >= self.first_timestamp
            else None
            for token in tokens
        ]
        splits = [i for i in range(1, len(tokens)) if None not in frames[i - 1 : i + 1]]
        is_complete = not splits or (frames[-1] is not None and frames[-2] is None)
        # Resuming from frame 0 would not terminate.
        resume_frame = None if is_complete else frames[splits[-1] - 1] or None
        boundaries = [0, *splits] if resume_frame else [0, *splits, len(tokens)]
        segments = [
            TokenSegment(frames[start] or 0, frames[end - 1] or None, tokens[start:end])
            for start, end in pairwise(boundaries)
            if start < end
        ]
        return segments, resume_frame

    def _encode_context(self, prompt: str | None, max_tokens: int) -> list[int]:
        if not prompt or not prompt.strip():
            return []
        self._tokenizer.encode_special_tokens = True  # They are ordinary text in a prompt.
        tokens = self._tokenizer.encode(" " + prompt.strip(), add_special_tokens=False).ids
        if len(tokens) > max_tokens:
            raise ModelError(f"`prompt` has {len(tokens)} tokens. Shorten it to {max_tokens}.")
        return [self._get_special_token("startofprev"), *tokens]

    def _get_special_token(self, name: str) -> int:
        token: int | None = self._tokenizer.token_to_id(f"<|{name}|>")
        if token is None:
            raise ModelError(f"The tokenizer has no <|{name}|> token. Use a Whisper tokenizer.")
        return token
