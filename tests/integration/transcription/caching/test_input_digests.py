"""`Transcription.input_digests`, for files whose names a `python:` model computes."""

import shutil

import pytest

from pytest_migo.support.hashing import hash_bytes
from tests.support.fake_models import ModelHarness, get_outcomes, write_files

READ_DATA = "import jiwer; return (ROOT / f'data{n // 2}.bin').read_text()"


@pytest.mark.parametrize("version", [None, "1"])
def test_digests_cover_project_reads_of_fresh_and_cached_transcripts(harness, version):
    write_files(harness.directory, {"data0.bin": "a", "data1.bin": "b"})
    spec, jobs = harness.write_model(READ_DATA), harness.create_jobs(4)
    settings = harness.create_settings()
    results = harness.get_transcriptions(spec, jobs, settings, version=version)
    model_digest = hash_bytes((harness.directory / "model.py").read_bytes())
    expected = {"model.py": model_digest, "data0.bin": hash_bytes(b"a")}
    assert results[0].input_digests == expected
    assert results[3].input_digests == expected | {"data1.bin": hash_bytes(b"b")}
    assert results[2].input_digests is results[3].input_digests

    # Without a `version`, only the processes of the same run share transcripts.
    cached_settings = harness.create_settings() if version else settings
    cached_results = harness.get_transcriptions(spec, jobs, cached_settings, version=version)
    assert len(harness.read_calls()) == 4
    assert [r.input_digests for r in cached_results] == [r.input_digests for r in results]
    assert cached_results[2].input_digests is cached_results[3].input_digests


@pytest.mark.parametrize("version", [None, "1"])
def test_digests_are_equal_after_copy_and_differ_after_edit(tmp_path, version):
    def get_digests(directory):
        harness = ModelHarness(directory)
        spec = harness.write_model(READ_DATA.replace("f'data", "f'../data"))
        [result] = harness.get_transcriptions(spec, harness.create_jobs(1), version=version)
        return result.input_digests

    write_files(tmp_path, {"first/data0.bin": "old", "first/plan/plan.yaml": ""})
    shutil.copytree(tmp_path / "first", tmp_path / "second")
    assert get_digests(tmp_path / "first/plan") == get_digests(tmp_path / "second/plan")
    write_files(tmp_path, {"second/data0.bin": "newer"})
    assert get_digests(tmp_path / "second/plan")["../data0.bin"] == hash_bytes(b"newer")


def test_missing_file_has_no_digest_and_output_file_is_excluded(harness):
    spec = harness.write_model("""
        (output := ROOT / f"output{0}.bin").write_text(str(n))
        output.read_text()
        try:
            (ROOT / f"optional{0}.bin").read_text()
        except FileNotFoundError:
            pass
    """)
    *_, result = harness.get_transcriptions(spec, harness.create_jobs(2))
    assert result.input_digests.keys() == {"model.py", "optional0.bin"}
    assert result.input_digests["optional0.bin"] is None


def test_digests_are_kept_if_dependency_changes_during_run(harness):
    write_files(harness.directory, {"data0.bin": "a", "static.txt": "old"})
    spec = harness.write_model(READ_DATA, module_code="NAME = 'static.txt'")
    settings, jobs = harness.create_settings(), harness.create_jobs(2)
    first, second = (harness.open_transcriber(spec, settings, version="1") for _ in range(2))
    get_outcomes(first.submit_jobs(jobs[:1]))
    write_files(harness.directory, {"static.txt": "newer"})
    for transcriber in (first, second):
        [future] = transcriber.submit_jobs(jobs[1:])
        assert future.result(120).input_digests["data0.bin"] == hash_bytes(b"a")
    assert harness.read_calls() == [0, 1]
