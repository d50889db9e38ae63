import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.plan.loader import load_plan


def load_cases(directory, *entries):
    return load_plan(directory / "plan.yaml", text=f"cases: [{', '.join(entries)}]").cases


def test_xfail_is_read_from_case_row_and_manifest_entry(tmp_path):
    (tmp_path / "m.csv").write_text("id,text,xfail\n1,a,accent\n2,b,\n3,c,TRUE\n")
    cases = load_cases(
        tmp_path,
        "{id: a, text: a, xfail: 'known: drug names'}",
        "{id: b, text: b}",
        "{manifest: m.csv}",
        "{manifest: m.csv, category: other, xfail: noise}",
    )
    default = "marked as xfail in its manifest"
    assert [case.xfail for case in cases] == [
        *("known: drug names", None),
        *("accent", None, default),
        *("accent", "noise", default),
    ]


def test_xfail_false_is_not_a_reason(tmp_path):
    with pytest.raises(UsageError, match="xfail takes a reason, not 'false'"):
        load_cases(tmp_path, "{id: a, text: a, xfail: false}")


def test_only_colliding_default_ids_get_channel_suffix(tmp_path):
    entries = [
        f"{{audio: {name}.wav, text: a, channel: {channel}}}"
        for name, channel in [("call", 0), ("call", 1), ("other", 1)]
    ]
    assert [case.id for case in load_cases(tmp_path, *entries)] == ["call_ch0", "call_ch1", "other"]
    with pytest.raises(UsageError, match="'call' is repeated"):
        load_cases(tmp_path, entries[0], entries[0])
