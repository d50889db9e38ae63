"""Turns logits into candidate tokens, with the suppression and timestamp rules of transformers."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from pytest_migo.core.errors import CaseError
from pytest_migo.transcription.backends.whisper.config import WhisperConfig
from pytest_migo.transcription.backends.whisper.engine import Array, ArrayLibrary
from pytest_migo.transcription.backends.whisper.search import Mode, SearchConfig

type Beam = tuple[SearchConfig, list[int]]


class _Mask(IntEnum):
    LANGUAGE = 0
    TEXT_START = 1
    TEXT = 2
    # The others apply to decoding with timestamps.
    FIRST_TIMESTAMP = 3
    SEGMENT_START = 4
    SEGMENT = 5
    SEGMENT_END = 6


class LogitsProcessor:
    def __init__(
        self, arrays: ArrayLibrary, config: WhisperConfig, first_timestamp: int, beam_size: int
    ) -> None:
        self._arrays = arrays
        self._config = config
        self._first_timestamp = first_timestamp
        self._uses_beams = beam_size > 1
        # Enough to leave `beam_size` beams running, even if every end token is among them.
        self._candidate_count = (1 + len(config.end_tokens)) * beam_size if beam_size > 1 else 1
        self._masks = arrays.copy_from_host(_build_masks(config, first_timestamp))
        self._timestamps = arrays.copy_from_host(
            np.arange(first_timestamp, config.network.vocab_size)
        )

    def select_candidates(
        self, logits: Array, beams: Sequence[Beam]
    ) -> tuple[list[list[int]], list[list[float]]]:
        """Candidate tokens and log probabilities for each row of `logits`, which is modified."""
        arrays = self._arrays
        if self._uses_beams:  # transformers normalizes before the rules only for beam search.
            logits -= arrays.compute_logsumexp(logits)[:, None]
        if self._config.repetition_penalty != 1 or self._config.no_repeat_ngram_size:
            self._penalize_repetitions(logits, beams)
        masks = np.array([self._select_mask(search.mode, tokens) for search, tokens in beams])
        logits += self._masks[arrays.copy_from_host(masks)]
        if masks.max() >= _Mask.FIRST_TIMESTAMP:
            self._apply_timestamp_rules(logits, beams, masks)

        top_scores, top_tokens = arrays.find_top_k(logits, self._candidate_count)
        if not self._uses_beams:
            top_scores = top_scores - arrays.compute_logsumexp(logits)[:, None]
        host_scores = arrays.copy_to_host(top_scores)
        if not np.isfinite(host_scores.max(axis=1)).all():
            raise CaseError("The model's logits are not finite. Try `precision: float32`.")
        tokens, scores = arrays.copy_to_host(top_tokens).tolist(), host_scores.tolist()
        for row, (search, _) in enumerate(beams):
            if search.generator:
                row_logits = arrays.copy_to_host(logits[row])
                noise = search.generator.gumbel(size=len(row_logits))
                token = int(np.argmax(row_logits / search.temperature + noise))
                tokens[row] = [token]
                scores[row] = [float(row_logits[token] - np.logaddexp.reduce(row_logits))]
        return tokens, scores

    def _select_mask(self, mode: Mode, tokens: list[int]) -> _Mask:
        if mode is Mode.TEXT:
            return _Mask.TEXT if tokens else _Mask.TEXT_START
        if mode is Mode.LANGUAGE:
            return _Mask.LANGUAGE
        if not tokens:
            return _Mask.FIRST_TIMESTAMP
        if tokens[-1] < self._first_timestamp:
            return _Mask.SEGMENT
        follows_text = len(tokens) > 1 and tokens[-2] < self._first_timestamp
        return _Mask.SEGMENT_END if follows_text else _Mask.SEGMENT_START

    def _apply_timestamp_rules(self, logits: Array, beams: Sequence[Beam], masks: Array) -> None:
        """Timestamps increase, and one is forced if together they outweigh every other token."""
        arrays, first_timestamp = self._arrays, self._first_timestamp
        minimums = np.zeros(len(beams), np.int64)
        for row in np.flatnonzero(masks > _Mask.FIRST_TIMESTAMP).tolist():
            last = next(token for token in reversed(beams[row][1]) if token >= first_timestamp)
            minimums[row] = last if masks[row] == _Mask.SEGMENT_END else last + 1
        text, times = logits[:, :first_timestamp], logits[:, first_timestamp:]
        is_earlier = self._timestamps < arrays.copy_from_host(minimums)[:, None]
        times[:] = arrays.xp.where(is_earlier, -np.inf, times)
        is_forced = arrays.compute_logsumexp(times) > arrays.xp.amax(text, 1)
        is_forced &= arrays.copy_from_host(masks >= _Mask.FIRST_TIMESTAMP)
        text[:] = arrays.xp.where(is_forced[:, None], -np.inf, text)

    def _penalize_repetitions(self, logits: Array, beams: Sequence[Beam]) -> None:
        penalty, size = self._config.repetition_penalty, self._config.no_repeat_ngram_size
        seen, banned = [], []
        for row, (search, tokens) in enumerate(beams):
            if search.mode is Mode.LANGUAGE:
                continue
            history = search.prompt + tokens
            seen += [(row, token) for token in set(history)]
            prefix = history[len(history) - size + 1 :]
            banned += [
                (row, history[end])
                for end in range(size - 1, len(history) if size else -1)
                if history[end - size + 1 : end] == prefix
            ]
        if seen:
            index = tuple(self._arrays.copy_from_host(np.array(seen).T.copy()))
            values = logits[index]
            logits[index] = self._arrays.xp.where(values < 0, values * penalty, values / penalty)
        if banned:
            logits[tuple(self._arrays.copy_from_host(np.array(banned).T.copy()))] = -np.inf


def _build_masks(config: WhisperConfig, first_timestamp: int) -> Array:
    """One row of additive logit offsets for each `_Mask`."""
    tokens = np.arange(config.network.vocab_size)
    is_suppressed = np.tile(np.isin(tokens, config.suppress_tokens), (len(_Mask), 1))
    is_suppressed[_Mask.LANGUAGE] = ~np.isin(tokens, config.language_tokens)
    for mask in (_Mask.TEXT_START, _Mask.FIRST_TIMESTAMP):
        is_suppressed[mask] |= np.isin(tokens, config.begin_suppress_tokens)
    is_suppressed[_Mask.FIRST_TIMESTAMP :, first_timestamp - 1] = True  # <|notimestamps|>
    is_suppressed[_Mask.FIRST_TIMESTAMP, :first_timestamp] = True
    if (limit := config.max_initial_timestamp_index) is not None:
        is_suppressed[_Mask.FIRST_TIMESTAMP, first_timestamp + limit + 1 :] = True
    is_suppressed[_Mask.SEGMENT_START, first_timestamp:] = True
    is_suppressed[_Mask.SEGMENT_END, : config.end_tokens[0]] = True
    return np.where(is_suppressed, -np.inf, 0).astype(np.float32)
