"""Applies a `RetryPolicy` to HTTP requests."""

import re
from typing import Any, Self

from requests import Session
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InvalidHeader, MaxRetryError
from urllib3.util import Retry

from pytest_migo.support.retry import RetryPolicy

RETRYABLE_STATUS_CODES = frozenset({408, 429, 500, 502, 503, 504})


def parse_retry_after(header: str) -> float:
    """Return the delay of a `Retry-After` header in seconds, or 0 if it is invalid."""
    # Services also send fractions, which urllib3 rejects.
    if re.fullmatch(r"[0-9]+\.[0-9]+", header):
        return float(header)
    try:
        return Retry().parse_retry_after(header)
    except InvalidHeader:
        return 0


def create_retrying_session(
    *, retries: int, max_delay_seconds: float, connections: int = 1
) -> Session:
    """Return a session that retries connection errors and `RETRYABLE_STATUS_CODES`.

    A response whose `Retry-After` exceeds `max_delay_seconds` seconds is returned without a retry.
    """
    retry = _PolicyRetry(
        total=retries,
        allowed_methods=None,
        status_forcelist=RETRYABLE_STATUS_CODES,
        raise_on_status=False,
    )
    retry.policy = RetryPolicy.from_exponential_backoff(retries, max_delay_seconds)
    session, adapter = Session(), HTTPAdapter(max_retries=retry, pool_maxsize=connections)
    for scheme in ("http://", "https://"):
        session.mount(scheme, adapter)
    return session


class _PolicyRetry(Retry):
    """Makes urllib3's retry loop use the delays of `policy`."""

    policy: RetryPolicy

    def new(self, **options: Any) -> Self:
        retry = super().new(**options)
        retry.policy = self.policy
        return retry

    def get_backoff_time(self) -> float:
        return self.policy.get_delay(len(self.history) - 1)

    def parse_retry_after(self, retry_after: str) -> float:
        return parse_retry_after(retry_after)

    def increment(self, *arguments: Any, **options: Any) -> Self:
        response = options.get("response")
        delay = None if response is None else self.get_retry_after(response)
        if (delay or 0) > self.policy.max_delay_seconds:
            raise MaxRetryError(options["_pool"], None)
        return super().increment(*arguments, **options)
