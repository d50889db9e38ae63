"""Reads media pages with retries, a circuit breaker per host, and redacted errors."""

from collections.abc import Callable
from contextlib import closing
from importlib import import_module
from pathlib import Path
from threading import Event

from pytest_migo.core.case import Remote
from pytest_migo.core.errors import CaseError, TransientError, UsageError
from pytest_migo.download.errors import BlockedError, UnreachableError, get_error_hint
from pytest_migo.download.network import REQUIRED_MODULES, NetworkConfig
from pytest_migo.download.page import MediaPage
from pytest_migo.support.redaction import Redactor
from pytest_migo.support.retry import CircuitBreaker, RetryPolicy
from pytest_migo.support.urls import get_public_url

_RETRY_POLICY = RetryPolicy(delays_seconds=(1, 4))
_MAX_CONSECUTIVE_HOST_FAILURES = 4
_MAX_REASON_LENGTH = 600


class Downloader:
    def __init__(self, network: NetworkConfig, cancel_event: Event) -> None:
        # Concurrent first imports from several threads could see partially initialized modules.
        for module_name in REQUIRED_MODULES:
            import_module(module_name)
        self._network = network
        self._cancel_event = cancel_event
        self._breaker_by_host: dict[str, CircuitBreaker] = {}

    def read_page[Result](
        self,
        remote: Remote,
        page_reader: Callable[[MediaPage], Result],
        *,
        temporary_directory: Path,
        preferred_format: str | None = None,
    ) -> Result:
        """Call `page_reader` with the page of `remote`. Errors are prefixed with the public URL."""

        def read_page_once() -> Result:
            # A retry may select another format, which must not be appended to a partial file.
            for partial_file in temporary_directory.iterdir():
                partial_file.unlink()
            page = MediaPage(
                remote,
                self._network,
                temporary_directory=temporary_directory,
                cancel_event=self._cancel_event,
                preferred_format=preferred_format,
            )
            with closing(page):
                return page_reader(page)

        url = get_public_url(remote)
        try:
            return self._call_with_circuit_breaker(
                url.split("//")[-1].partition("/")[0], read_page_once
            )
        except (CaseError, UsageError) as error:
            redactor = Redactor(urls=[remote.address, self._network.proxy_template or ""])
            reason = redactor.redact_external(str(error))[:_MAX_REASON_LENGTH].rstrip(". ")
            hint = f" {get_error_hint(error)}" if isinstance(error, TransientError) else ""
            error_type = type(error) if isinstance(error, CaseError) else CaseError
            raise error_type(f"{url}: {reason}.{hint}") from None

    def _call_with_circuit_breaker[Result](
        self, host: str, operation: Callable[[], Result]
    ) -> Result:
        breaker = self._breaker_by_host.setdefault(
            host, CircuitBreaker(_MAX_CONSECUTIVE_HOST_FAILURES)
        )
        if breaker.is_open and breaker.last_error:
            raise type(breaker.last_error)(
                f"Not attempted, because {_MAX_CONSECUTIVE_HOST_FAILURES} consecutive downloads "
                "from this host failed."
            )
        try:
            result = _RETRY_POLICY.call_with_retries(operation, self._cancel_event)
        except (BlockedError, UnreachableError) as error:
            breaker.record_failure(error)
            raise
        breaker.record_success()
        return result
