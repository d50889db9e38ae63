import re
import shutil
import subprocess

import pytest

from pytest_migo.readers.manifest import read_manifest
from tests.support.reader_results import match_hypotheses


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST's sctk")
def test_ctm_word_assignment_equals_sclite(data, tmp_path):
    # sclite may choose any of a model's alternatives, so they are removed from the input.
    text = (data / "nist/lvc_hyp.ctm").read_text()
    ctm = tmp_path / "out.ctm"
    ctm.write_text(re.sub(r"(?s)[^\n]*<ALT_BEGIN>.*?<ALT_END>\n", "", text))
    stm = data / "nist/lvc_ref.stm"
    command = ["sctk", "sclite", "-r", stm, "stm", "-h", ctm, "ctm", "-o", "sgml", "stdout"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    expected = [
        re.findall(r'[CSI],(?:"[^"]*")?,"([^";\\]*)', path)
        for path in re.findall(r"(?s)<PATH [^\n]*\n(.*?)</PATH>", report)
    ]
    assert len(expected) == 61
    actual = [text.lower().split() for text in match_hypotheses(ctm, *read_manifest(stm))]
    assert [[word.partition(";")[0] for word in words] for words in actual] == expected


def test_gate_and_score_command_reject_copy_and_accept_labelled_output(project):
    shutil.copy(
        project.write_file("kaldi/text", "u1 hello there\n"), project.directory / "copy.txt"
    )
    project.write_plan(thresholds={"wer": "5%"}, cases=[{"manifest": "kaldi"}])
    for run in (
        project.run_gate("--migo-model=transcripts:copy.txt"),
        project.run_migo("score", "kaldi", "copy.txt"),
    ):
        assert (run.code, "contains the references" in run.output) == (1, True)
    assert (
        project.run_gate(
            f"--migo-model={project.write_saved_output('out', {'u1': 'hello there'})}"
        ).code
        == 0
    )
