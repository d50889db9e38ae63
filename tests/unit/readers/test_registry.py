from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pytest_migo.core.case import Case
from pytest_migo.core.errors import UsageError
from pytest_migo.core.transcript import Transcript
from pytest_migo.readers import registry
from pytest_migo.readers.manifest import read_manifest
from pytest_migo.readers.reader import Reader, Source, Utterance
from pytest_migo.readers.references import parse_subtitles
from pytest_migo.readers.saved_output import read_saved_output
from pytest_migo.readers.tables.columns import MANIFEST_HEADER_NAMES
from tests.support.reader_results import match_hypotheses, read_references

FUZZ_SETTINGS = settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
FRAGMENTS = st.sampled_from(
    [
        *'\n\n\n  ,,;\t|"{}[]()<>:*@\\-²',
        *["id", "text", "pred_text", "audio", "a.wav", "offset", "1", "0.5", "1e999", "<ALT>"],
        *["a A 1 2 ", "00:00:01,000 --> 00:00:02,000\n", "WEBVTT", "[Events]\n", "Dialogue: 0,"],
        *["0:00:01.00,", '{"events":[', '{"segs":[', '{"id":"a","text":"b"', "null", "id,text\n"],
    ]
)
TEXTS = st.lists(FRAGMENTS, max_size=25).map("".join)
KEY_NAMES = "id audio text pred_text text_file offset duration start end channel skip url youtube"
KEY_NAMES += " metadata supervisions recording sources type custom events segs utf8 tStartMs"
KEYS = st.sampled_from(KEY_NAMES.split())
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | FRAGMENTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)


def read_references_and_hypotheses(path):
    with suppress(UsageError):
        assert all(case.id for case in read_manifest(path))
    with suppress(UsageError):
        assert len(read_saved_output(path).match_cases([Case(id="a", origin="plan:1")])) == 1


@FUZZ_SETTINGS
@given(TEXTS)
def test_arbitrary_text_raises_only_usage_error(write_file, text):
    for suffix in ("jsonl", "csv", "tsv", "stm", "ctm", "trn", "txt"):
        read_references_and_hypotheses(write_file(f"m.{suffix}", text))
    for format in ("srt", "vtt", "ass", "json3"):
        with suppress(UsageError):
            assert all(cue.text for cue in parse_subtitles(text, format, origin="talk").segments)


@FUZZ_SETTINGS
@given(st.dictionaries(KEYS, VALUES, max_size=4))
def test_arbitrary_row_raises_only_usage_error(write_file, row):
    read_references_and_hypotheses(write_file("m.jsonl", [{"id": "a", "text": "b", **row}]))


@pytest.mark.parametrize(
    ("name", "content", "format", "expected"),
    [
        ("m.trn", "u1 hello (laughs)", "kaldi", "kaldi"),
        ("m.trn", "id,text", None, "trn"),
        ("m.jsonl", '{"id": "a", "text": "b"}', None, "json"),
        ("m.jsonl", '{"id": "a", "supervisions": []}', None, "lhotse"),
        ("m.list", '{"id": "a", "supervisions": []}', None, "lhotse"),
        ("m.list", '[{"id": "a"}]', None, "json"),
        ("m.list", "id;text", None, "csv"),
        ("m.list", "hello (u1)", None, "trn"),
        ("m.list", "call A ann 1.0 2.0 hello", None, "stm"),
        ("m.list", "call A 1.0 2.0 hello", None, "ctm"),
        ("m.list", "u1 hello", None, "kaldi"),
        ("text", "greeting hello (laughs)", None, "kaldi"),
    ],
)
def test_format_precedes_suffix_and_suffix_precedes_content(
    write_file, name, content, format, expected
):
    source = Source(write_file(name, content), "manifest", MANIFEST_HEADER_NAMES)
    assert registry.select_reader(source, format).name == expected


def test_undetected_manifest_is_readable_with_explicit_format(write_file):
    path = write_file("m.txt", "\ngreeting hello there\n")
    with pytest.raises(UsageError, match=r"m\.txt:2: .*'greeting hello there'.*`format`.*kaldi"):
        read_manifest(path)
    assert read_references(path, format="kaldi") == {"greeting": "hello there"}
    with pytest.raises(UsageError, match=r"'kalid'.*'kaldi'"):
        read_manifest(path, format="kalid")


def test_hypothesis_ids_may_be_words(write_file):
    output = read_saved_output(write_file("out.txt", "greeting hello there\n"))
    assert list(output.iterate_texts()) == [("greeting", "hello there")]


@pytest.mark.parametrize(
    ("read_file", "name", "content"),
    [(read_manifest, "m.ctm", "a A 0 1 x"), (read_saved_output, "m.stm", "a A ann 0 1 x")],
)
def test_format_of_other_role_is_rejected(write_file, read_file, name, content):
    with pytest.raises(UsageError, match=f"{name}: the '{name[2:]}' format"):
        read_file(write_file(name, content))


def test_registered_reader_parses_references_and_hypotheses(write_file, monkeypatch):
    def read_utterances(source):
        utterance_id, text = source.text.split("=")
        yield Utterance(f"{source.path}:1", utterance_id, Transcript(text))

    reader = Reader(name="pairs", suffixes=(".kv",), detect=lambda _: False, read=read_utterances)
    monkeypatch.setattr(registry, "READERS", (reader, *registry.READERS))
    [case] = read_manifest(write_file("references.kv", "a=one"))
    assert (case.id, case.reference_text) == ("a", "one")
    assert match_hypotheses(write_file("hypotheses.kv", "a=won"), case) == ["won"]
