"""Delivers a failed run's alerts. Addresses are secrets, and must never be printed or logged."""

import logging
from collections.abc import Mapping, Sequence
from concurrent import futures
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic_core import to_json

from pytest_migo.core.errors import MigoError, create_missing_extra_error
from pytest_migo.plan.plan import Alert
from pytest_migo.reports.alert_message import build_alert_payload
from pytest_migo.results.schema import Results
from pytest_migo.support.threads import DaemonThreadPool
from pytest_migo.support.variables import UnsetVariableError, expand_variables

_TOTAL_TIMEOUT_SECONDS = 40.0
_MAX_RETRIES = 2
_MAX_RETRY_DELAY_SECONDS = 10
_CONNECT_TIMEOUT_SECONDS = 10
# Far above the total timeout: a retry after a read timeout would duplicate the alert.
_READ_TIMEOUT_SECONDS = 3600

_ADDRESS_FORMATS = {
    "webhook": "a URL that starts with https:// or http://",
    "slack": "the URL of an incoming webhook, or slack://TOKEN/#CHANNEL",
    "teams": "the URL of a workflow's webhook",
    "email": "mailtos://USER:PASSWORD@SMTP_HOST?from=SENDER&to=RECIPIENT",
    "apprise": "an Apprise URL, such as discord://ID/TOKEN",
}


def send_alerts(
    alerts: Sequence[Alert], results: Results, *, timeout_seconds: float = _TOTAL_TIMEOUT_SECONDS
) -> list[str]:
    """Send one alert to each address concurrently, and return a notice for each. Never raises."""
    notices = []
    alerts_by_address: dict[str, Alert] = {}
    for alert in alerts:
        try:
            address = expand_variables(alert.address).strip()
        except UnsetVariableError as error:
            notices.append(f"{_format_alert_name(alert)} was skipped: {error.name} is not set.")
            continue
        first_alert = alerts_by_address.get(address, alert)
        alerts_by_address[address] = replace(
            first_alert, transcripts=first_alert.transcripts and alert.transcripts
        )
    outcomes = _deliver_alerts(alerts_by_address, results, timeout_seconds)
    timeout_outcome = f"was not delivered: the request timed out after {timeout_seconds:g} seconds."
    return notices + [
        f"{_format_alert_name(alert)} {outcomes.get(address, timeout_outcome)}"
        for address, alert in alerts_by_address.items()
    ]


def _format_alert_name(alert: Alert) -> str:
    return f"The {alert.kind} alert" + (f" ({alert.origin})" if alert.origin else "")


def _deliver_alerts(
    alerts_by_address: Mapping[str, Alert], results: Results, timeout_seconds: float
) -> dict[str, str]:
    """The outcome, by address, of each delivery that finishes within `timeout_seconds`."""
    # A socket timeout never fires if a server responds byte by byte, hence daemon threads.
    pool = DaemonThreadPool(len(alerts_by_address))
    deliveries: dict[str, futures.Future[str]] = {}
    previous_disable_level = logging.root.manager.disable
    logging.disable()  # urllib3 and Apprise log addresses
    try:
        for address, alert in alerts_by_address.items():
            deliveries[address] = pool.submit(partial(_deliver_alert, address, alert, results))
        futures.wait(deliveries.values(), timeout=timeout_seconds)
    finally:
        if not all(future.done() for future in deliveries.values()):
            for library in ("urllib3", "apprise"):
                logging.getLogger(library).setLevel(logging.CRITICAL + 1)
        logging.disable(previous_disable_level)
    return {address: future.result() for address, future in deliveries.items() if future.done()}


def _deliver_alert(address: str, alert: Alert, results: Results) -> str:
    try:
        payload = build_alert_payload(results, include_transcripts=alert.transcripts)
        _send_payload(alert.kind, address, payload)
    except MigoError as error:
        return f"was not delivered: {error}"
    except Exception as error:  # The messages of library exceptions contain the address.
        return f"was not delivered: {type(error).__name__}."
    return "was sent."


def _send_payload(kind: str, address: str, payload: Mapping[str, Any]) -> None:
    if kind != "webhook" and (service := _create_apprise_service(kind, address)) is not None:
        _notify_service(service, payload)
    # Mattermost, Rocket.Chat and other Slack-compatible hosts display the payload's `text`.
    elif kind in ("webhook", "slack", "teams") and address.lower().startswith(("http:", "https:")):
        _post_webhook(address, payload)
    else:
        raise MigoError(f"the address must be {_ADDRESS_FORMATS[kind]}.")


def _post_webhook(address: str, payload: Mapping[str, Any]) -> None:
    import requests

    from pytest_migo.support.http import create_retrying_session

    try:
        with create_retrying_session(
            retries=_MAX_RETRIES, max_delay_seconds=_MAX_RETRY_DELAY_SECONDS
        ) as session:
            # Following a redirect could turn the POST into a GET, and silently drop the alert.
            response = session.post(
                address,
                data=to_json(payload, inf_nan_mode="null"),
                headers={"Content-Type": "application/json"},
                timeout=(_CONNECT_TIMEOUT_SECONDS, _READ_TIMEOUT_SECONDS),
                allow_redirects=False,
                stream=True,
            )
            response.close()
    except requests.exceptions.SSLError:
        raise MigoError("TLS failed. Check the server's certificate.") from None
    except requests.ConnectionError:
        raise MigoError("the server could not be reached.") from None
    except ValueError:
        raise MigoError("the URL is not valid.") from None
    if response.status_code >= 300:
        raise MigoError(f"the server returned HTTP status {response.status_code}.")


def _create_apprise_service(kind: str, address: str) -> Any:
    try:
        import apprise
    except ImportError:
        raise create_missing_extra_error(f"The {kind} alert", "alerts") from None

    asset = apprise.AppriseAsset(
        app_id="pytest-migo",
        app_desc="pytest-migo",
        async_mode=False,
        default_service_retry=_MAX_RETRIES,
        http_redirects=False,
        # With a timeout, Apprise sends from a non-daemon thread, which blocks process exit.
        service_timeout=0,
    )
    service = apprise.Apprise.instantiate(address, asset=asset)
    if service is not None:
        service.socket_read_timeout = _READ_TIMEOUT_SECONDS
        # Slack, Teams and email accept any length. Others, such as Discord, reject long text.
        if kind == "apprise" and service.overflow_mode == apprise.OverflowMode.UPSTREAM:
            service.overflow_mode = apprise.OverflowMode.TRUNCATE
    return service


def _notify_service(service: Any, payload: Mapping[str, Any]) -> None:
    import apprise

    title, _, body = payload["text"].partition("\n")
    is_sent = apprise.Apprise(service).notify(
        title=title,
        body=body or title,
        notify_type=apprise.NotifyType.FAILURE,
        body_format=apprise.NotifyFormat.TEXT,
    )
    if not is_sent:
        raise MigoError("the service rejected the request, or could not be reached.")
