from threading import Event
from unittest.mock import Mock

import pytest

from pytest_migo.core.errors import CaseError, TransientError
from pytest_migo.support.retry import CircuitBreaker, RetryPolicy

POLICY = RetryPolicy(delays_seconds=(0, 0), max_delay_seconds=10)


def test_transient_error_is_retried_until_success():
    operation = Mock(side_effect=[TransientError("1"), TransientError("2"), "result"])
    assert POLICY.call_with_retries(operation) == "result"


@pytest.mark.parametrize(
    ("error", "expected_call_count"),
    [(TransientError("x"), 3), (CaseError("x"), 1), (TransientError("x", 11), 1)],
)
def test_call_count_depends_on_error(error, expected_call_count):
    operation = Mock(side_effect=error)
    with pytest.raises(type(error)):
        POLICY.call_with_retries(operation)
    assert operation.call_count == expected_call_count


def test_retry_after_overrides_delay_and_cancellation_stops_retries():
    cancel_event = Mock(Event, **{"wait.return_value": True})
    operation = Mock(side_effect=TransientError("x", retry_after_seconds=7))
    with pytest.raises(TransientError):
        POLICY.call_with_retries(operation, cancel_event)
    cancel_event.wait.assert_called_once_with(7)
    assert operation.call_count == 1


def test_backoff_is_exponential_and_capped():
    policy = RetryPolicy.from_exponential_backoff(retries=6, max_delay_seconds=5)
    assert [int(policy.get_delay(index)) for index in range(6)] == [0, 1, 2, 4, 5, 5]


def test_breaker_opens_only_on_consecutive_failures():
    breaker, error = CircuitBreaker(max_failures=2), CaseError("x")
    breaker.record_failure(error)
    breaker.record_success()
    breaker.record_failure(error)
    assert not breaker.is_open
    breaker.record_failure(error)
    assert breaker.is_open and breaker.last_error is error
