from pytest_migo.readers.manifest import read_manifest
from pytest_migo.readers.saved_output import read_saved_output
from tests.support.reader_results import match_hypotheses


def test_ctm_lines_for_both_utterance_and_recording_are_ambiguous(write_file, tmp_path):
    write_file("data/wav.scp", "rec a.wav\n")
    write_file("data/segments", "u1 rec 0 2\n")
    write_file("data/text", "u1 x\n")
    output = read_saved_output(write_file("out.ctm", "u1 1 0 1 x\nrec 1 0 1 y\n"))
    [error] = output.match_cases(read_manifest(tmp_path / "data")).values()
    assert "both the lines of 'u1' and those of its recording 'rec'" in str(error)


def test_ctm_words_are_assigned_by_time_without_loss(write_file):
    intervals = ["1 2 x", "4 5 x", "5 6 x", "6 7 IGNORE_TIME_SEGMENT_IN_SCORING", "7 8 x"]
    lines = [f"call A ann {interval}" for interval in intervals] + ["call B bob 0 9 x"]
    cases = read_manifest(write_file("ref.stm", "\n".join(lines)))
    words = {"early": 0, "in": 1.5, "gap": 3, "ignored": 6.5, "late": 20}
    path = write_file(
        "out.ctm", "".join(f"call a {start} 0.25 {word} 0.5\n" for word, start in words.items())
    )
    assert match_hypotheses(path, *cases) == ["early in", "gap", "", "ignored", "late", None]
    assert read_saved_output(path).match_cases(cases)[cases[0].key].segments[1] == (
        0.5,
        0.75,
        "in",
        0.5,
        None,
    )


def test_ctm_may_use_utterance_or_recording_ids(write_file, tmp_path):
    write_file("data/wav.scp", "rec a.wav\n")
    write_file("data/segments", "u1 rec 0 2\nu2 rec 10 12\n")
    write_file("data/text", "u1 x\nu2 y\n")
    cases = read_manifest(tmp_path / "data")
    assert match_hypotheses(write_file("a.ctm", "u1 1 0.5 1 a\nu2 1 0.5 1 b\n"), *cases) == [
        "a",
        "b",
    ]
    assert match_hypotheses(write_file("b.ctm", "rec 1 0.5 1 a\nrec 1 10.5 1 b\n"), *cases) == [
        "a",
        "b",
    ]


def test_only_first_ctm_alternative_is_used(write_file, create_case):
    lines = ["* * <ALT_BEGIN>", "1 1 it", "* * <ALT>", "1 1 at", "* * <ALT_END>", "2 1 is"]
    path = write_file("out.ctm", "".join(f"a A {line}\n" for line in lines))
    assert match_hypotheses(path, create_case("a.wav")) == ["it is"]
