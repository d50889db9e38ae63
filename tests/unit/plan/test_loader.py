import json

import pytest

from pytest_migo.core.case import Degradation
from pytest_migo.core.errors import UsageError
from pytest_migo.plan.loader import load_plan
from pytest_migo.plan.plan import Causes, Download

CASE = "cases: [{audio: a.wav, text: hi}]\n"
ALIAS_BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 10)}]\n" for level in range(1, 30)
)


@pytest.fixture
def load_plan_text(tmp_path):
    def load_plan_text(text):
        (tmp_path / "plan.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_plan(tmp_path / "plan.yaml")

    return load_plan_text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CASE + "thresholds:\n  wre: 5%", ":3: unknown key 'wre'. Did you mean 'wer'?"),
        (CASE + "thresholds:\n  wer: 5%\n  wer: 9%", ":4: 'wer' is repeated"),
        (CASE + "thresholds:\n  wer: 15", ":3: wer: 15 is ambiguous. Write 15%"),
        (CASE + "thresholds: {wer: .nan}", "is not a rate"),
        (CASE + "thresholds: {wer: -5%}", "is not a rate"),
        (CASE + "thresholds:\n  wer:\n", ":3: 'wer' has no value"),
        (CASE + "overall: {regression: 0.5}", "with a percent sign"),
        (CASE + "thresholds: 5%", ":2: thresholds: expected keys"),
        (CASE + "categories:\n  calls:\n", ":3: category 'calls' has no cases"),
        (CASE + "categories: {a: {cases: [{id: x, text: a}, {id: x, text: b}]}}", "repeated"),
        (CASE + "format: 2", "format 1"),
        ("cases: [{id: a, text: b, format: csv}]", ":1: 'format' requires 'manifest'"),
        ("cases: [{manifest: a, format: [csv]}]", ":1: format: expected text"),
        (CASE + "group_by: speaker", ":2: group_by: expected a list"),
        (CASE + "keep_hesitations: true", "unknown key 'keep_hesitations'"),
        (CASE + "models: {a: {spec: b, directory: c}}", "unknown key 'directory'"),
        (CASE + "models: {a: {spec: b, timeout: 0}}", ":2: timeout: "),
        (CASE + "conditions: {fast: {speed: 3}}", ":2: speed: "),
        (CASE + "normalizer:", ":2: 'normalizer' has no value"),
        (CASE + "language: englsh", ":2: the language 'englsh' is not a code"),
        (CASE + "group_by: [speeker]", "Did you mean 'speaker'?"),
        (CASE + "keywords: missing.txt", ":2: "),
        (CASE + "models: {a: {options: {}}}", "spec: this key is required"),
        (CASE + "conditions: {loud: {seed: 1}}", "one of snr"),
        (CASE + "conditions: {loud: {snr: 5, categories: [defualt]}}", "Did you mean 'default'?"),
        (CASE + "alerts: [{transcripts: true}]", "exactly one of webhook"),
        (CASE + "---\n" + CASE, "one plan"),
        (CASE + "name: !!python/object:os.system x", "no YAML tags"),
        ("cases:\n  - audio: a.wav", ":2: this case needs 'text'"),
        ("cases:\n  - {audio: a.wav, text: Hello, there}", "unknown key 'there'"),
        ("cases:\n  - {audio: a.wav, text: [Music]}", "Put quotes"),
        ("cases:\n  - {audio: a.wav, youtube: EM4odIQZVgw}", "both 'audio' and 'youtube'"),
        ("cases:\n  - {audio: a.wav, text: hi, skip: false}", "skip takes a reason"),
        ("cases:\n  - {audio: '${NOT_SET_HERE}/a.wav', text: hi}", "NOT_SET_HERE is not set"),
        ("cases:\n\t- a", ":2: not valid YAML"),
        ("", "a plan must be a mapping"),
        ("name: x", "no cases"),
        pytest.param(ALIAS_BOMB, "at most 1,000,000 values", id="alias bomb"),
        pytest.param("cases: " + "[" * 100_000, "32 levels", id="deep nesting"),
        pytest.param("name: " + "x" * 2**25, "at most 32 MB", id="oversized file"),
    ],
)
def test_invalid_plan_error_names_line_and_cause(load_plan_text, text, message):
    with pytest.raises(UsageError, match=r"plan\.yaml") as error:
        load_plan_text(text)
    assert message in str(error.value)


def test_scalars_are_read_as_strings(load_plan_text):
    plan = load_plan_text(
        "language: no\ncases: [{id: 0123, text: 1.10, speaker: 007}, {id: x, text: yes}]"
    )
    assert [(case.id, case.reference_text, case.speaker, case.language) for case in plan.cases] == [
        ("0123", "1.10", "007", "no"),
        ("x", "yes", None, "no"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_bom_and_crlf_yield_same_plan(load_plan_text, encoding):
    text = "thresholds:\n  wer: 15 %\ncases:\n  - id: é\n    text: |\n      a\n      b\n"
    assert load_plan_text(text.replace("\n", "\r\n").encode(encoding)) == load_plan_text(text)


def test_settings_are_inherited_per_key(load_plan_text, tmp_path):
    rows = [
        {"audio_filepath": "x/a.wav", "text": "a", "offset": 1.5, "category": "calls", "mic": 2},
        {"audio_filepath": "b.wav", "text": "b", "language": "French"},
    ]
    (tmp_path / "data").mkdir()
    (tmp_path / "data/m.jsonl").write_text("\n".join(map(json.dumps, rows)))
    plan = load_plan_text("""
thresholds: &defaults {wer: 15%, cer: 0.05, regression: 0.5%}
overall: {<<: *defaults, wer: 12%}
cases: [{manifest: data/m.jsonl}]
categories:
  calls: {language: de, thresholds: {wer: 25%, cer: null}}
conditions:
  noisy: {snr: 5, categories: [calls], thresholds: {wer: 40%}}
""")
    assert [(case.key, case.language) for case in plan.cases] == [
        (("calls", "x/a@1.5"), "de"),
        (("default", "b"), "fr"),
        (("calls@noisy", "x/a@1.5"), "de"),
    ]
    assert plan.cases[0].audio == tmp_path / "data/x/a.wav"
    assert plan.cases[0].metadata == {"mic": 2}
    assert plan.rules.thresholds["calls@noisy"] == {"wer": 0.4, "cer": None, "regression": 0.005}
    assert plan.rules.overall == {"wer": 0.12, "cer": 0.05, "regression": 0.005}


def test_auto_language_keeps_case_language_as_label(load_plan_text):
    plan = load_plan_text(
        "language: auto\ncases: [{id: a, text: x, language: de}, {id: b, text: x}]"
    )
    assert [(case.language, case.detect_language) for case in plan.cases] == [
        ("de", True),
        (None, True),
    ]


def test_manifest_format_key_selects_reader(load_plan_text, tmp_path):
    (tmp_path / "export.txt").write_text("greeting hello there")
    [case] = load_plan_text("cases: [{manifest: export.txt, format: kaldi}]").cases
    assert (case.id, case.reference_text) == ("greeting", "hello there")


def test_derived_keys_are_passed_to_value_types(load_plan_text):
    plan = load_plan_text(
        CASE
        + """
normalizer: whisper
group_by: [speaker]
spellings: {colour: color}
models: {a: {spec: "x:y", version: 3, timeout: 2, options: {beam_size: 5}}}
conditions: {noisy: {snr: 5, noise: white, seed: 2}}
causes: {language_model: gpt2}
download: {proxy: "${PROXY}"}
alerts: [{slack: "${HOOK}", transcripts: true}]
"""
    )
    rules, model, [alert] = plan.rules, plan.models["a"], plan.alerts
    assert (rules.normalizer, rules.group_by) == ("whisper", ("speaker",))
    assert rules.spellings == {"colour": "color"}
    assert (model.version, model.timeout, model.options) == ("3", 2.0, {"beam_size": "5"})
    assert plan.conditions == {"noisy": Degradation(snr=5, noise="white", seed=2)}
    assert plan.causes == Causes(language_model="gpt2")
    assert plan.download == Download(proxy="${PROXY}")
    assert (alert.kind, alert.address, alert.transcripts) == ("slack", "${HOOK}", True)
