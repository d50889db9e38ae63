"""The retry policy and the circuit breaker of all network clients."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event, Lock
from typing import Self

from pytest_migo.core.errors import TransientError

_MAX_JITTER_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class RetryPolicy:
    """One retry per entry of `delays_seconds`. `max_delay_seconds` also limits `Retry-After`."""

    delays_seconds: tuple[float, ...]
    max_delay_seconds: float = 60

    @classmethod
    def from_exponential_backoff(cls, retries: int, max_delay_seconds: float) -> Self:
        """The first retry is immediate. The next follow after 1, 2, 4, ... seconds."""
        return cls(tuple(2**index // 2 for index in range(retries)), max_delay_seconds)

    def get_delay(self, retry_index: int) -> float:
        """Return the delay in seconds, with jitter so that parallel clients do not synchronize."""
        delay = self.delays_seconds[retry_index]
        return delay and min(delay + random.random() * _MAX_JITTER_SECONDS, self.max_delay_seconds)

    def call_with_retries[Result](
        self, operation: Callable[[], Result], cancel_event: Event | None = None
    ) -> Result:
        """Retry `operation` after each `TransientError`, unless `cancel_event` is set."""
        cancel_event = cancel_event or Event()
        for retry_index in range(len(self.delays_seconds)):
            try:
                return operation()
            except TransientError as error:
                delay = error.retry_after_seconds or self.get_delay(retry_index)
                if delay > self.max_delay_seconds or cancel_event.wait(delay):
                    raise
        return operation()


class CircuitBreaker:
    """Opens after `max_failures` consecutive failures, and closes on a success. Thread-safe."""

    def __init__(self, max_failures: int) -> None:
        self._max_failures = max_failures
        self._lock = Lock()
        self.failure_count = 0
        self.last_error: Exception | None = None

    @property
    def is_open(self) -> bool:
        return self.failure_count >= self._max_failures

    def record_failure(self, error: Exception) -> None:
        with self._lock:
            self.last_error = error
            self.failure_count += 1

    def record_success(self) -> None:
        with self._lock:
            self.failure_count = 0
