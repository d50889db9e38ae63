import json
import shlex
import sys
from dataclasses import replace

from pytest_migo.core.errors import CaseError
from tests.support.fake_models import is_running, wait_until


def write_command(harness, script, arguments="{audio}"):
    (harness.directory / "asr.py").write_text(f"import json, os, sys, time, wave\n{script}")
    return f"command:{shlex.quote(sys.executable)} asr.py {arguments}"


def test_shell_metacharacters_in_file_name_are_not_interpreted(harness):
    names = [
        "two words.wav",
        'it\'s "so".wav',
        "$(touch injected).wav",
        "-rf.wav",
        "{audio};`x`.wav",
    ]
    jobs = [harness.create_job(n, seconds=1 + n, name=name) for n, name in enumerate(names)]
    spec = write_command(
        harness, "(path,) = sys.argv[1:]; print(path[0], wave.open(path).getnframes())"
    )
    assert harness.run_jobs(spec, jobs) == [f"/ {16000 * n}" for n in range(1, 6)]
    assert not (harness.directory / "injected").exists()


def test_variables_and_language_expand_to_single_arguments(harness, monkeypatch):
    monkeypatch.setenv("PROMPT", "a b; $(c) 'd")
    spec = write_command(
        harness, "print(json.dumps(sys.argv[2:]))", "--in={audio} ${PROMPT} -l={language}"
    )
    job = harness.create_job(1)
    outcomes = harness.run_jobs(spec, [job, replace(job, language=None)])
    assert list(map(json.loads, outcomes)) == [
        ["a b; $(c) 'd", f"-l={code}"] for code in ("en", "auto")
    ]


def test_stderr_of_failed_command_is_redacted(harness, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    script = "print('partial output'); sys.exit(f'bad arguments {sys.argv}')"
    spec = write_command(harness, script, "{audio} ${KEY} --token=hunter2-too")
    (error,) = harness.run_jobs(spec, harness.create_jobs(1))
    assert isinstance(error, CaseError)
    assert "exited with code 1. bad arguments" in str(error)
    cache_contents = [path.read_text() for path in harness.cache.rglob("*") if path.is_file()]
    assert "hunter2" not in str(error) + "".join(cache_contents)
    assert "-too" not in str(error)
    assert "'{audio}'" in str(error)  # The temporary path would make equal errors differ.


def test_unbounded_output_fails_case(harness):
    (error,) = harness.run_jobs(
        write_command(harness, "while True: print('la' * 9999)"), harness.create_jobs(1)
    )
    assert "16 MB" in str(error)


def test_timeout_kills_program_and_deletes_audio(harness):
    script = "print(os.getpid(), sys.argv[1], sep='\\n', file=open('process', 'w'), flush=True)"
    (error,) = harness.run_jobs(
        write_command(harness, f"{script}\ntime.sleep(600)"), harness.create_jobs(1), timeout=2
    )
    assert "timeout of 2 s" in str(error)
    pid, audio_path = harness.read_log("process")
    wait_until(lambda: not is_running(pid))
    assert not (harness.directory / audio_path).exists()


def test_whisper_cpp_timestamps_become_segments(harness):
    lines = "[00:00:00.000 --> 00:00:01.500]  Hello\n[00:00:01.500 --> 00:00:02.000]  there."
    spec = write_command(harness, f"print({lines!r})")
    (result,) = harness.get_transcriptions(spec, harness.create_jobs(1))
    assert result.transcript.text.split() == ["Hello", "there."]
    assert [segment[:2] for segment in result.transcript.segments] == [(0, 1.5), (1.5, 2)]


def test_encoded_argument_in_stderr_is_redacted(harness):
    script = "from urllib.parse import quote; sys.exit(f'denied: {quote(sys.argv[2])}')"
    spec = write_command(harness, script, "{audio} 'hunter2 and+more'")
    (error,) = harness.run_jobs(spec, harness.create_jobs(1))
    assert str(error).endswith("denied: ***")
