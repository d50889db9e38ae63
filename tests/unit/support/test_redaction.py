import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_migo.core.errors import UsageError
from pytest_migo.support.redaction import Redactor
from pytest_migo.support.variables import resolve_path

ENCODERS = [
    str,
    quote,
    quote_plus,
    lambda text: quote(text, safe="'é"),
    lambda text: json.dumps(text)[1:-1].replace("/", r"\/"),
]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(alphabet="a1 /+%&=?@'\"\\\né😀", max_size=8))
def test_secret_is_redacted_in_every_encoding(infix):
    secret = f"hunter{infix}zwei"
    redactor = Redactor(secrets=[secret])
    for encode in ENCODERS:
        assert redactor.redact_text(f"<{encode(secret)}>") == "<***>"
        echoed = json.dumps({"error": f"/v1?k={encode(secret)}", "key": secret})
        assert redactor.redact_external(echoed) == '{"error": "/v1", "key": "***"}'


def test_variable_value_is_replaced_by_its_name(monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter 2")
    monkeypatch.delenv("UNSET", raising=False)
    redactor = Redactor(templates=["asr --token ${TOKEN} ${UNSET}"])
    assert redactor.redact_text("hunter 2\nhunter%202") == "${TOKEN}\n${TOKEN}"


def test_secret_containing_another_secret_is_fully_redacted(monkeypatch):
    monkeypatch.setenv("VERSION", "v1")
    redactor = Redactor(urls=["https://example.org/${VERSION}"], secrets=["key-v1-hunter2"])
    assert redactor.redact_text("key-v1-hunter2 v1") == "*** ${VERSION}"


def test_password_inside_url_variable_is_redacted(monkeypatch):
    monkeypatch.setenv("PROXY", "http://user:hunter%402@example.org")
    assert Redactor(urls=["${PROXY}"]).redact_text("hunter%402 hunter@2") == "*** ***"


def test_embedded_url_loses_credentials_and_secret_parameters():
    text = "GET 'https://user:hunter2@example.org/a?id=3&sig=hunter3' failed"
    assert Redactor().redact_text(text) == "GET 'https://example.org/a?id=3' failed"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("url: /a?id=hunter2&b=1 failed", "url: /a failed"),
        ("//user:hunter2@example.org/a", "//example.org/a"),
        ("Is it\n\x1b public?", "Is it public?"),
    ],
)
def test_external_text_loses_queries_and_control_characters(text, expected):
    assert Redactor().redact_external(text) == expected


def test_secret_path_is_redacted_by_redactor_and_errors(monkeypatch, tmp_path):
    monkeypatch.setenv("DATA", str(tmp_path / "hunter2"))
    path = resolve_path("${DATA}/a.wav", tmp_path)
    assert Redactor().redact_text(f"{path}: missing") == "${DATA}/a.wav: missing"
    assert str(UsageError(f"{path}: missing")) == "${DATA}/a.wav: missing"
