import email
import email.policy
import json
import logging
import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from pytest_migo.plan.plan import Alert
from pytest_migo.reports.alerts import send_alerts
from pytest_migo.results.schema import GateRecord
from tests.support.past_runs import create_results

FAILED_GATE = GateRecord(
    plan="calls",
    model="candidate",
    category="phone",
    metric="wer",
    value=0.2,
    limit=0.15,
    status="failed",
)
PASSED_GATE = replace(FAILED_GATE, category="studio", status="passed")
FAILED_RESULTS = create_results(
    "please block my giraffe card", passed=False, gates=(FAILED_GATE, PASSED_GATE)
)
WEBHOOK = Alert(kind="webhook", address="${HOOK}", origin="plan.yaml:9")
EXPECTED_LINE = "candidate in phone (plan calls): WER is 20.00%, limit 15.00%."


@pytest.fixture(autouse=True)
def assert_address_is_not_logged(caplog, capfd):
    for logger in (None, "urllib3", "apprise"):
        caplog.set_level(logging.DEBUG, logger)
    yield
    output = "".join(
        [*capfd.readouterr(), *(record.getMessage() for record in caplog.get_records("call"))]
    )
    assert "s3cret" not in output
    assert "127.0.0.1" not in output
    assert logging.root.manager.disable == logging.NOTSET


def test_webhook_payload_contains_model_category_value_and_limit(webhook_server):
    assert send_alerts([WEBHOOK], FAILED_RESULTS) == ["The webhook alert (plan.yaml:9) was sent."]
    [payload] = webhook_server.received
    [gate] = payload["gates"]
    assert [gate[key] for key in ("model", "category", "value", "limit")] == [
        *("candidate", "phone", 0.2, 0.15)
    ]
    assert EXPECTED_LINE in payload["text"]
    assert "giraffe" not in json.dumps(payload)


def test_transcripts_are_sent_when_enabled(webhook_server):
    send_alerts([replace(WEBHOOK, transcripts=True)], FAILED_RESULTS)
    assert "giraffe" in webhook_server.received[0]["text"]
    assert (
        webhook_server.received[0]["transcripts"][0]["hypothesis"] == "please block my giraffe card"
    )


def test_run_error_is_reported(webhook_server):
    send_alerts([WEBHOOK], create_results(passed=False, problems=("Out of memory.",), runs=()))
    assert "run error" in webhook_server.received[0]["title"]
    assert "Out of memory." in webhook_server.received[0]["text"]


def test_duplicate_address_receives_one_alert_without_transcripts(webhook_server):
    send_alerts(
        [Alert(kind="webhook", address=webhook_server.url, transcripts=True), WEBHOOK],
        FAILED_RESULTS,
    )
    [payload] = webhook_server.received
    assert "transcripts" not in payload


def test_unset_variable_skips_only_its_alert(webhook_server, monkeypatch):
    monkeypatch.setenv("IN_A_FORK", "")
    notices = send_alerts([Alert(kind="slack", address="${IN_A_FORK}"), WEBHOOK], FAILED_RESULTS)
    assert notices[0] == "The slack alert was skipped: IN_A_FORK is not set."
    assert len(webhook_server.received) == 1


@pytest.mark.parametrize(
    ("responses", "request_count", "expected_outcome"),
    [
        ([503, 429], 3, "was sent."),
        (["disconnect"], 2, "was sent."),
        ([500] * 3, 3, "status 500."),
        ([404], 1, "status 404."),
        ([302], 1, "status 302."),
    ],
)
def test_only_transient_errors_are_retried(
    webhook_server, responses, request_count, expected_outcome
):
    webhook_server.responses += responses
    [notice] = send_alerts([WEBHOOK], FAILED_RESULTS)
    assert notice.endswith(expected_outcome)
    assert len(webhook_server.received) == request_count


@pytest.mark.parametrize(
    ("responses", "request_count", "expected_outcome"),
    [(["slow"], 1, "was sent"), ([500], 2, "was sent"), ([302] * 3, 3, "not delivered")],
)
def test_apprise_retries_errors_but_not_slow_responses(
    webhook_server, responses, request_count, expected_outcome
):
    pytest.importorskip("apprise")
    webhook_server.responses += responses
    [notice] = send_alerts(
        [Alert(kind="apprise", address=f"json://{webhook_server.host}/s3cret")], FAILED_RESULTS
    )
    assert expected_outcome in notice
    assert len(webhook_server.received) == request_count


def test_message_is_truncated_to_service_limit(webhook_server, monkeypatch):
    plugin = pytest.importorskip("apprise.plugins.custom_json")
    monkeypatch.setattr(plugin.NotifyJSON, "body_maxlen", 100)
    alert = Alert(kind="apprise", address=f"json://{webhook_server.host}/s3cret")
    send_alerts([alert], replace(FAILED_RESULTS, gates=(FAILED_GATE,) * 9))
    [payload] = webhook_server.received
    assert EXPECTED_LINE in payload["message"] and len(payload["message"]) <= 100


def test_unfinished_apprise_response_does_not_block_process_exit(webhook_server):
    pytest.importorskip("apprise")
    webhook_server.responses.append("trickle")
    code = f"""
import apprise.plugins.custom_json
from pytest_migo.reports import alerts
alert = alerts.Alert(kind="apprise", address="json://{webhook_server.host}")
print(alerts.send_alerts([alert], alerts.Results(passed=False, runs=()), timeout_seconds=3))
"""
    output = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60)
    assert "timed out" in output


def test_unfinished_response_times_out(webhook_server):
    webhook_server.responses.append("trickle")
    assert "0.5 seconds" in send_alerts([WEBHOOK], FAILED_RESULTS, timeout_seconds=0.5)[0]


@pytest.mark.parametrize(
    ("kind", "address", "expected_outcome"),
    [
        ("webhook", "http://{closed}/s3cret", "could not be reached"),
        ("webhook", "https://{host}/s3cret", "TLS failed"),
        ("webhook", "http://[s3cret", "not valid"),
        ("webhook", "s3cret", "starts with https://"),
        ("email", "s3cret", "mailtos://"),
        ("apprise", "json://{closed}/s3cret", "could not be reached"),
    ],
)
def test_delivery_error_omits_address(webhook_server, kind, address, expected_outcome):
    if kind != "webhook":
        pytest.importorskip("apprise")
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        address = address.format(
            host=webhook_server.host, closed=f"127.0.0.1:{closed_socket.getsockname()[1]}"
        )
        [notice] = send_alerts([Alert(kind=kind, address=address)], FAILED_RESULTS)
    assert expected_outcome in notice
    assert "s3cret" not in notice
    assert "127.0.0.1" not in notice


def test_mentions_links_and_markup_in_names_are_escaped(webhook_server):
    name = "<!channel> @here a@everyone <at>x</at> [a](https://a.test)\n*b* _c_ `d` \u202e"
    gates = (
        replace(FAILED_GATE, category=name),
        replace(FAILED_GATE, category="call_centre@noisy"),
    )
    send_alerts([WEBHOOK], replace(FAILED_RESULTS, gates=gates))
    [payload] = webhook_server.received
    for markup in ("<", "@here", "@everyone", "](", "://", "*", "_c_", "`", "\u202e"):
        assert markup not in payload["text"]
    assert len(payload["text"].splitlines()) == 3
    assert "call_centre@noisy" in payload["text"]
    assert payload["gates"][0]["category"] == name


def test_list_of_failed_gates_is_truncated(webhook_server):
    send_alerts([WEBHOOK], replace(FAILED_RESULTS, gates=(FAILED_GATE,) * 1000))
    assert webhook_server.received[0]["text"].endswith("and 990 more")
    assert webhook_server.received[0]["failed_gates"] == 1000


@pytest.mark.parametrize(
    ("kind", "address", "expected_marker"),
    [
        ("slack", "https://hooks.slack.com/services/T0/B0/s3cret", "attachments"),
        (
            "teams",
            "https://prod-1.westeurope.logic.azure.com:443/workflows/abc123/triggers/manual/paths"
            "/invoke?api-version=2016-06-01&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=s3cret",
            "AdaptiveCard",
        ),
    ],
    ids=["slack", "teams"],
)
def test_slack_and_teams_receive_native_payloads(
    webhook_server, monkeypatch, kind, address, expected_marker
):
    pytest.importorskip("apprise")
    from requests.adapters import HTTPAdapter

    send, requested_urls = HTTPAdapter.send, []

    def redirect_to_fake_server(adapter, request, **options):
        requested_urls.append(request.url)
        request.url = webhook_server.url
        return send(adapter, request, **options | {"proxies": {}})

    monkeypatch.setattr(HTTPAdapter, "send", redirect_to_fake_server)
    [notice] = send_alerts([Alert(kind=kind, address=address)], FAILED_RESULTS)
    assert notice == f"The {kind} alert was sent."
    [url], [payload] = requested_urls, webhook_server.received
    assert url.startswith(address.partition("?")[0])
    assert expected_marker in json.dumps(payload)
    assert EXPECTED_LINE in json.dumps(payload).replace("\\", "")


def test_self_hosted_slack_receives_webhook_text(webhook_server):
    pytest.importorskip("apprise")
    send_alerts([Alert(kind="slack", address="${HOOK}")], FAILED_RESULTS)
    assert EXPECTED_LINE in webhook_server.received[0]["text"]


def test_email_is_delivered(smtp_server):
    pytest.importorskip("apprise")
    address = f"mailto://{smtp_server.host}?from=ci@example.org&to=team@example.org"
    assert send_alerts([Alert(kind="email", address=address)], FAILED_RESULTS) == [
        "The email alert was sent."
    ]
    [content] = smtp_server.received
    message = email.message_from_bytes(content, policy=email.policy.default)
    assert "1 gate failed in calls" in message["Subject"]
    assert EXPECTED_LINE in message.get_body(["plain"]).get_content()


def test_notice_names_missing_extra(webhook_server, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    [notice] = send_alerts([Alert(kind="slack", address="${HOOK}")], FAILED_RESULTS)
    assert "pytest-migo[alerts]" in notice
