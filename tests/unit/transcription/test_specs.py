from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_migo.core.errors import UsageError
from pytest_migo.plan.plan import ModelEntry
from pytest_migo.transcription.registry import BUILT_IN_BACKENDS, MODEL_ALIASES
from pytest_migo.transcription.specs import parse_model


def parse_spec(spec, **entry):
    return parse_model(ModelEntry(spec=spec, directory=Path(), origin="plan.yaml:7", **entry))


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        *((alias, alias) for alias in MODEL_ALIASES),
        ("whisper-tiny@v2", "whisper-tiny@v2"),
        ("whisper:./ckpt-9000", "whisper:./ckpt-9000"),
        ("whisper:/" + "long/" * 20 + "run/ckpt", "whisper:.../run/ckpt"),
        ("python:asr.model:run", "python:asr.model:run"),
        ("transcripts:out.jsonl", "transcripts:out.jsonl"),
        ("command:/opt/bin/asr --key hunter2 {audio}", "command:asr"),
        ("api:https://me:hunter2@asr.example.org:8443/hunter2?k=hunter2", "api:asr.example.org"),
        ("api:https://${USER}:hunter2@asr.example.org:${PORT}/v1", "api:asr.example.org"),
        ("api:https://${HOST}/hunter2", "api:${HOST}"),
        ("api:${ASR_URL}", "api:${ASR_URL}"),
    ],
)
def test_default_name_is_spec_without_secrets(spec, name):
    assert parse_spec(spec).name == name
    assert "hunter2" not in repr(parse_spec(spec))
    assert parse_spec(spec, name="candidate").name == "candidate"


def test_alias_accepts_revision():
    assert parse_spec("whisper-large-v1@abc").target == "openai/whisper-large@abc"


@pytest.mark.parametrize(
    ("spec", "entry", "message"),
    [
        ("wisper-tiny", {}, "Did you mean 'whisper-tiny'"),
        ("comand:asr --key hunter2", {}, "Did you mean 'command'"),
        ("asr --key hunter2 {audio}", {}, "no model 'asr'"),
        ("./ckpt-9000", {}, "such as whisper:./ckpt-9000"),
        ("whisper:", {}, "no target"),
        ("whisper-tiny", {"name": "a b"}, "only letters"),
        ("command:asr hunter2", {}, "no {audio}"),
        ("command:KEY=hunter2 asr {audio}", {}, "start with a program"),
        ("command:asr 'hunter2 {audio}", {}, "No closing quotation"),
        ("api:hunter2", {}, "http or https"),
        ("api:http://h", {"options": {"modle": "${X}"}}, "Did you mean 'model'"),
        ("api:http://h", {"options": {"retries": "hunter2"}}, "option 'retries'"),
        ("python:a:b", {"options": {"beam": "5"}}, "has no options"),
    ],
)
def test_invalid_spec_error_has_origin_and_no_secret(spec, entry, message):
    with pytest.raises(UsageError, match=r"^plan\.yaml:7: ") as error_info:
        parse_spec(spec, **entry)
    assert message in str(error_info.value)
    assert "hunter2" not in str(error_info.value)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(["", "api:http://", *(f"{name}:" for name in BUILT_IN_BACKENDS)]),
    st.text("ab:/@${}[]'\\ .\0=", max_size=12),
)
def test_arbitrary_text_parses_or_raises_usage_error(prefix, suffix):
    try:
        assert parse_spec(prefix + suffix).name
    except UsageError as error:
        assert str(error).startswith("plan.yaml:7: ")
