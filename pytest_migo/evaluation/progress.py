"""Displays the progress of transcription while the run waits for a result."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from datetime import timedelta
from typing import Any, TextIO

_BAR_WIDTH = 24
_FIRST_LINE_DELAY_SECONDS = 5
_LINE_INTERVAL_SECONDS = 30

# Draws on the line below the cursor, so that the bar does not overwrite pytest's dots.
_LINE_BELOW_CURSOR = "\x1bD\x1b[A\x1b7\x1b[B\r\x1b[?7l{}\x1b[K\x1b[?7h\x1b8"


class ProgressDisplay:
    """A bar if `is_interactive`, or else periodic lines. Without a stream it only waits."""

    def __init__(
        self,
        stream: TextIO | None = None,
        *,
        is_interactive: bool = False,
        poll_interval_seconds: float = 0.25,
        line_interval_seconds: float = _LINE_INTERVAL_SECONDS,
    ) -> None:
        self._stream = stream
        self._is_interactive = is_interactive
        self._poll_interval_seconds = poll_interval_seconds
        self._line_interval_seconds = line_interval_seconds
        self._model_name = ""
        self._tasks: Sequence[tuple[Future[Any], float]] = ()
        # The time at which a fresh result was first observed, and the audio seconds done by then.
        self._first_sample: tuple[float, float] | None = None
        self._next_line_time = 0.0

    def track_futures(
        self, model_name: str, tasks: Sequence[tuple[Future[Any], float | None]]
    ) -> None:
        """`tasks` are a model's transcriptions, each with its audio duration if that is known."""
        durations = [seconds for _, seconds in tasks if seconds]
        mean_duration = sum(durations) / len(durations) if durations else 1.0
        self._model_name = model_name
        self._tasks = [(future, seconds or mean_duration) for future, seconds in tasks]
        self._first_sample = None
        delay = min(_FIRST_LINE_DELAY_SECONDS, self._line_interval_seconds)
        self._next_line_time = time.monotonic() + delay

    def print_warning(self, message: str) -> None:
        self._write_text(f"\nmigo: {message}\n")

    def print_status(self, message: str) -> None:
        self._write_text(f"migo: {message}\n")

    def get_result[T](self, future: Future[T]) -> T:
        self.wait_for_future(future)
        return future.result()

    def wait_for_future(self, future: Future[Any]) -> None:
        if future.done():
            return
        try:
            self._refresh_display()
            while not wait([future], self._poll_interval_seconds).done and not future.cancelled():
                self._refresh_display()
        finally:
            if self._is_interactive:
                self._write_text(_LINE_BELOW_CURSOR.format(""))

    def _refresh_display(self) -> None:
        if not (self._stream and self._tasks):
            return
        if self._is_interactive:
            self._write_text(_LINE_BELOW_CURSOR.format(self._sample_status()))
        elif time.monotonic() >= self._next_line_time:
            self._next_line_time = time.monotonic() + self._line_interval_seconds
            self._write_text(f"\nmigo: {self._sample_status()}\n")
        elif not self._first_sample:
            self._sample_status()

    def _sample_status(self) -> str:
        """The status line. It also sets `_first_sample`."""
        done_count, fresh_seconds, remaining_seconds = 0, 0.0, 0.0
        for future, seconds in self._tasks:
            if not future.done():
                remaining_seconds += seconds
                continue
            done_count += 1
            # Cache hits are excluded from the throughput estimate.
            if not future.cancelled() and not future.exception() and future.result().fresh:
                fresh_seconds += seconds
        text = f"{done_count:,}/{len(self._tasks):,} transcribed"
        if fresh_seconds and not self._first_sample:  # this excludes the model's load time
            self._first_sample = time.monotonic(), fresh_seconds
        if self._first_sample and fresh_seconds > self._first_sample[1]:
            start_time, start_seconds = self._first_sample
            real_time_factor = (time.monotonic() - start_time) / (fresh_seconds - start_seconds)
            text += f", about {timedelta(seconds=round(real_time_factor * remaining_seconds))} left"
        if self._is_interactive:
            filled_width = round(_BAR_WIDTH * done_count / len(self._tasks))
            text = f"[{'#' * filled_width:-<{_BAR_WIDTH}}] {text}"
        return f"{self._model_name}: {text}"

    def _write_text(self, text: str) -> None:
        if self._stream:
            self._stream.write(text)
            self._stream.flush()
