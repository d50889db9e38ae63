"""The search for one window's tokens: greedy, sampled or beam search, and when it stops."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np


class Mode(Enum):
    TEXT = auto()
    TIMESTAMPS = auto()
    LANGUAGE = auto()


class Hypothesis(NamedTuple):
    tokens: list[int]  # without the prompt and the end token
    mean_log_probability: float


@dataclass(slots=True, kw_only=True)
class SearchConfig:
    prompt: list[int]
    mode: Mode
    max_new_tokens: int
    end_tokens: Collection[int]
    temperature: float = 0.0
    generator: np.random.Generator | None = None  # required if `temperature` is positive


class GreedySearch:
    """Follows one token at each step: the best one, or one sampled at a temperature."""

    def __init__(self, config: SearchConfig) -> None:
        self.config = config
        self.beams: list[list[int]] = [[]]
        self.result: Hypothesis | None = None
        self._score = 0.0

    def advance_beams(
        self, tokens: Sequence[Sequence[int]], scores: Sequence[Sequence[float]]
    ) -> Sequence[int]:
        """Take each beam's candidate tokens and log probabilities. Return each beam's parent."""
        best = scores[0].index(max(scores[0]))
        token, beam = tokens[0][best], self.beams[0]
        self._score += scores[0][best]
        length = len(beam) + 1
        if not (is_end := token in self.config.end_tokens):
            beam.append(token)
        if is_end or length >= self.config.max_new_tokens:
            self.result = Hypothesis(beam, self._score / length)
        return ()


class BeamSearch:
    """The beam search of transformers with `early_stopping=False`."""

    def __init__(self, config: SearchConfig, beam_size: int, length_penalty: float) -> None:
        self.config = config
        self.beams: list[list[int]] = [[]]
        self.result: Hypothesis | None = None
        self._beam_size = beam_size
        self._length_penalty = length_penalty
        self._scores = [0.0]
        self._finished: list[tuple[float, Hypothesis]] = []

    def advance_beams(
        self, tokens: Sequence[Sequence[int]], scores: Sequence[Sequence[float]]
    ) -> Sequence[int]:
        candidates = sorted(
            (-beam_score - score, parent, token)
            for parent, beam_score in enumerate(self._scores)
            for token, score in zip(tokens[parent], scores[parent], strict=True)
        )[: len(tokens[0])]
        length = len(self.beams[0]) + 1
        divisor = length**self._length_penalty
        running = []
        for rank, (cost, parent, token) in enumerate(candidates):
            is_end = token in self.config.end_tokens
            beam = self.beams[parent] if is_end else [*self.beams[parent], token]
            if not is_end and length < self.config.max_new_tokens:
                running.append((-cost, parent, beam))
            elif rank < self._beam_size:
                self._finished.append((cost / divisor, Hypothesis(beam, -cost / length)))
        del running[self._beam_size :]
        self._finished = sorted(self._finished)[: self._beam_size]
        if not running or (
            len(self._finished) == self._beam_size
            and -running[0][0] / divisor >= self._finished[-1][0]
        ):
            self.result = self._finished[0][1]
            return ()
        self._scores = [score for score, _, _ in running]
        self.beams = [beam for _, _, beam in running]
        return [parent for _, parent, _ in running]


type Search = GreedySearch | BeamSearch
