import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.core.transcript import Segment
from pytest_migo.readers.manifest import read_manifest
from tests.support.reader_results import match_hypotheses, read_references


def test_stm_lines_are_converted_to_cases(write_file):
    audio = write_file("sph/call.sph")
    lines = ";; note\ncall B ann 1.5 3 <O,F> { a / b } c;tag\n"
    lines += "call B gap 3 4 IGNORE_TIME_SEGMENT_IN_SCORING\ncall A bob 0 1 <unk> yes\n"
    first_case, ignored_case, last_case = read_manifest(write_file("ref.stm", lines))
    assert (first_case.audio, first_case.channel, first_case.offset, first_case.duration) == (
        audio,
        1,
        1.5,
        1.5,
    )
    assert (first_case.reference_text, first_case.alternatives, first_case.speaker) == (
        "{ a / b } c",
        True,
        "ann",
    )
    assert (first_case.skip, bool(ignored_case.skip), last_case.channel) == (None, True, 0)


def test_trn_is_detected_by_content_and_requires_ids(write_file):
    assert read_references(write_file("a.ref", "yes (really) (u1)\n(u2)\n")) == {
        "u1": "yes (really)",
        "u2": "",
    }
    with pytest.raises(UsageError, match=r"a\.trn:2: a TRN line must end with its id"):
        read_manifest(write_file("a.trn", "yes (u1)\nno\n"))


def test_stm_segment_keeps_speaker(write_file):
    [case] = read_manifest(write_file("ref.stm", "call A ann 10 12.5 hello"))
    assert case.reference.segments == (Segment(0, 2.5, "hello", speaker="ann"),)


def test_zero_length_segment_is_skipped_and_assigned_no_words(write_file):
    cases = read_manifest(write_file("a.stm", "call A ann 2 2 uh\ncall A ann 2 3 hello\n"))
    assert [case.skip for case in cases] == ["the STM segment has zero length", None]
    path = write_file("a.ctm", "call A 0.5 0.2 inserted\ncall A 2.1 0.5 hello\n")
    assert match_hypotheses(path, *cases) == ["", "inserted hello"]


def test_ted_lium_markup_is_removed(write_file):
    line = "Talk 1 Talk 4.1 8.2 <o,f0,female> the(2) ferry (uh) (Talk-4.10-8.20-F0_F-S1)"
    assert read_manifest(write_file("a.stm", line))[0].reference_text == "the ferry (uh)"
