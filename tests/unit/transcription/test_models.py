import json
import sys

import pytest

from pytest_migo.core.case import Case
from pytest_migo.core.errors import CaseError, UsageError
from pytest_migo.plan.plan import ModelEntry
from pytest_migo.transcription.specs import parse_model


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("python:model", "python:MODULE:FUNCTION"),
        ("python:modle:run", "no module 'modle'"),
        ("python:model.inner:run", "no module 'model.inner'"),
        ("python:model:trancsribe", "has no function 'trancsribe'"),
        ("python:models/model.py:run", "no file .*models/model.py"),
        ("python:modle.py:run", "no file or module 'modle.py'"),
        ("python:model.py:trancsribe", "has no function 'trancsribe'"),
        ("command:./asr {audio}", "no executable program './asr'"),
        ("api:${MIGO_UNSET}", "MIGO_UNSET is not set"),
        ("transcripts:missing.jsonl", "missing.jsonl"),
    ],
)
def test_missing_model_is_rejected_before_loading(harness, spec, message):
    harness.write_model()
    with pytest.raises(UsageError, match=message):
        harness.locate_model(spec)
    assert not harness.read_log("loads")


def test_variables_change_key_without_appearing_in_identity(harness, monkeypatch):
    entry = {"options": {"fields": {"token": "${TOKEN}"}, "temperature": "${TEMPERATURE}"}}
    parse_model(ModelEntry(spec="api:${URL}", directory=harness.directory, **entry))
    keys = set()
    for name, value in [("", ""), ("TOKEN", "hunter3"), ("URL", "http://hunter3")]:
        for variable in {"TOKEN": "hunter2", "URL": "http://hunter2", "TEMPERATURE": "0"}.items():
            monkeypatch.setenv(*variable)
        monkeypatch.setenv(name or "OTHER", value)
        model = harness.locate_model("api:${URL}", **entry)
        assert "hunter" not in json.dumps(model.identity) + repr(model)
        keys.add(model.key)
    assert len(keys) == 3


def test_excluded_and_default_options_keep_key(harness):
    default_model = harness.locate_model("api:http://h")
    configured_model = harness.locate_model(
        "api:http://h", options={"concurrency": "9", "model": "whisper-1"}
    )
    assert default_model.key == configured_model.key


def test_missing_extra_and_unsupported_language_raise_usage_errors(harness, monkeypatch):
    source = """
    class Custom(Backend):
        requires, extra = ("pytest",), "custom"
        locate = classmethod(lambda cls, _: Located(location="", languages=frozenset({"en"})))
    """
    spec = harness.install_backend(monkeypatch, source) + ":x"
    model = harness.locate_model(spec)
    assert model.identity["libraries"] == {"pytest": pytest.__version__}
    model.check_language("en-GB")
    model.check_language(None)
    with pytest.raises(UsageError, match=r"'de'.*: en\."):
        model.check_language("de")
    module = sys.modules[harness.backend_module_name]
    module.Custom.requires = ("migo-absent-toolkit",)
    with pytest.raises(UsageError, match=r"pytest-migo\[custom\]"):
        harness.locate_model(spec)


def test_saved_output_matches_cases_with_or_without_audio(harness):
    rows = [{"id": name, "pred_text": f"text {name}"} for name in "ab"]
    (harness.directory / "out.jsonl").write_text("\n".join(map(json.dumps, rows)))
    audio = {"a": harness.create_job(1).audio, "b": harness.directory / "missing.wav", "c": None}
    model = harness.locate_model("transcripts:out.jsonl")
    cases = [Case(id=name, origin="", category="x", audio=path) for name, path in audio.items()]
    a, b, c = (model.match_saved_transcripts(cases)[case.key] for case in cases)
    assert not model.needs_audio
    assert (a.transcript.text, len(a.audio_sha256), b.audio_sha256) == ("text a", 64, None)
    assert isinstance(c, CaseError)
    assert not harness.cache.exists()


def test_format_option_selects_reader_of_saved_output(harness):
    (harness.directory / "out.csv").write_text("a one, two\n")
    model = harness.locate_model("transcripts:out.csv", options={"format": "kaldi"})
    case = Case(id="a", origin="", category="x")
    assert model.match_saved_transcripts([case])[case.key].transcript.text == "one, two"
    with pytest.raises(UsageError, match="Did you mean 'kaldi'"):
        harness.locate_model("transcripts:out.csv", options={"format": "kalid"})
