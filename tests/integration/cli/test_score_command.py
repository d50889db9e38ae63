"""`migo score`."""

import json
import os
import shutil

import pytest


def run_score(project, *arguments):
    run = project.run_migo("score", *arguments, "--json")
    assert run.code == 0, run.output
    return json.loads(run.output)["runs"][0]


def test_test_set_is_scored_and_grouped(project):
    project.write_file("refs.csv", "ID;Sentence;accent\r\n1;one cat;us\r\n2;two dogs ran;uk\r\n")
    project.write_saved_output("out", {"1": "1 cat", "2": "two dog ran"})
    run = run_score(project, "refs.csv", "out.jsonl", "--by=accent", "--cer")
    assert (run["overall"]["errors"], run["overall"]["words"]) == (1, 5)
    assert run["groups"]["accent"]["us"]["wer"] == 0
    assert run["overall"]["cer"] > 0
    assert "20.00%" in project.run_migo("score", "refs.csv", "out.jsonl").output


def test_two_texts_are_one_case_unless_their_lines_have_ids(project):
    project.write_file("ref.txt", "The cat sat.\nA dog ran.\n")
    project.write_file("out.txt", "The cat sat.\nA dog rang.\n")
    assert run_score(project, "ref.txt", "out.txt")["overall"]["words"] == 6
    project.write_file("ref.txt", "utt1 cat sat\nutt2 dog ran\n")
    project.write_file("out.txt", "utt2 Dog ran\nutt1 cat sat\n")
    overall = run_score(project, "ref.txt", "out.txt")["overall"]
    assert (overall["errors"], overall["words"]) == (0, 4)


def test_missing_transcript_is_reported(project):
    project.write_rows("refs.jsonl", [{"id": "a", "text": "one"}, {"id": "b", "text": "two"}])
    project.write_saved_output("out", {"a": "one"})
    run = project.run_migo("score", "refs.jsonl", "out.jsonl")
    assert run.code == 1
    assert "1 case could not be scored" in run.output


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("O'Neill came home", 3),
        ("1984 was cold", 3),
        ("Speaker, language, and more.\nThen we left.", 7),
        ("Rates were 1.5 2.5 and so on", 7),
    ],
)
def test_first_word_of_a_sentence_is_not_an_id(project, text, words):
    project.write_file("ref.txt", text)
    project.write_file("out.txt", f"{text} too")
    assert run_score(project, "ref.txt", "out.txt")["overall"]["words"] == words


@pytest.mark.parametrize(
    ("reference", "code"), [("u1 a cat\nu1 a dog\n", 4), ("u3 a cat\nu4 a dog\n", 1)]
)
def test_invalid_utterance_list_is_not_scored_as_plain_text(project, reference, code):
    project.write_file("ref.txt", reference)
    project.write_file("out.txt", "u1 a cat\nu2 a dog\n")
    assert project.run_migo("score", "ref.txt", "out.txt").code == code


def test_column_and_encoding_options_apply_to_references(project):
    (project.directory / "refs.csv").write_bytes("id;Gesagt\n1;schön\n".encode("cp1252"))
    project.write_saved_output("out", {"1": "schön"})
    options = "--column=text=Gesagt", "--encoding=windows-1252"
    assert run_score(project, "refs.csv", "out.jsonl", *options)["overall"]["errors"] == 0


def test_unencodable_output_is_escaped(project):
    project.write_rows("refs.jsonl", [{"id": "a", "text": "one", "category": "会议"}])
    project.write_saved_output("out", {"a": "one"})
    command = "-m", "pytest_migo", "score", "refs.jsonl", "out.jsonl"
    assert "\\u4f1a" in project.run_python(*command, env={"PYTHONIOENCODING": "cp1252"}).output


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("out.json", '{"text": " A dog rang.", "segments": []}', []),
        ("out.tsv", "start\tend\ttext\n0\t900\tA dog rang.\n", []),
        ("out.log", '{"text": " A dog rang."}', ["--transcripts-format=whisper"]),
    ],
)
def test_whisper_output_is_scored_against_one_text(project, name, content, options):
    project.write_file("ref.txt", "A dog ran.")
    project.write_file(name, content)
    overall = run_score(project, "ref.txt", name, *options)["overall"]
    assert (overall["errors"], overall["words"]) == (1, 3)


def test_error_for_truncated_whisper_output_names_that_file(project):
    project.write_file("ref.txt", "A dog ran.")
    project.write_file("out.json", '{"text": " A dog')
    run = project.run_migo("score", "ref.txt", "out.json")
    assert (run.code, "out.json" in run.output, "ref.txt" in run.output) == (4, True, False)


def test_format_options_override_detection(project):
    project.write_file("ref.txt", "alpha one cat\nbeta two dogs\n")
    project.write_file("out.csv", "beta two dog\nalpha one cat\n")
    options = "--format=kaldi", "--transcripts-format=kaldi"
    overall = run_score(project, "ref.txt", "out.csv", *options)["overall"]
    assert (overall["cases"], overall["errors"], overall["words"]) == (2, 1, 4)


@pytest.mark.parametrize("duplicate_file", [None, os.link, shutil.copy])
def test_reference_is_rejected_as_its_own_transcript(project, duplicate_file):
    path = transcript_path = project.write_file("ref.txt", "A dog ran.")
    if duplicate_file:
        duplicate_file(path, transcript_path := path.with_name("out.txt"))
    run = project.run_migo("score", path, transcript_path)
    assert (run.code, "is the reference" in run.output) == (1, True)


def test_reordered_references_are_rejected_as_transcripts(project):
    project.write_file("ref.txt", "utt1 cat sat\nutt2 dog ran\n")
    project.write_file("out.txt", "utt2 dog ran\nutt1 cat sat\n")
    run = project.run_migo("score", "ref.txt", "out.txt")
    assert (run.code, "pred_text" in run.output) == (1, True)


def test_perfect_transcript_is_accepted_as_json(project):
    project.write_file("ref.txt", "A dog ran.")
    project.write_file("out.json", '{"text": "A dog ran."}')
    assert run_score(project, "ref.txt", "out.json")["overall"]["wer"] == 0
