def test_headerless_recordings_in_a_directory_become_cases(project):
    project.write_file("asr.py", "def transcribe(audio): return f'{len(audio)}'")
    for name, byte_count in (("a.ul", 8000), ("b.sln16", 32_000), ("c.SLN192", 384_000)):
        path = project.write_file(f"calls/{name}", "\x10" * byte_count)
        path.with_suffix(".txt").write_text("16000")
    project.write_plan(thresholds={"wer": 0}, cases=[{"manifest": "calls"}])
    assert project.run_gate("--migo-model=python:asr:transcribe").code == 0
    assert [case["id"] for case in project.read_results()["runs"][0]["cases"]] == ["a", "b", "c"]


def test_audio_shorter_than_in_saved_baseline_fails_its_case(project):
    project.write_file("asr.py", "def transcribe(audio): return 'hello'")
    project.write_file("a.ul", "\x10" * 24_000)
    cases = [{"audio": "a.ul", "text": "hello"}]
    project.write_plan(thresholds={"regression": None}, overall={"regression": None}, cases=cases)
    model = "--migo-model=python:asr:transcribe"
    assert project.run_gate(model, "--migo-save-baseline=prod.json").code == 0
    project.write_file("a.ul", "\x10" * 16_000)
    assert project.run_gate(model, "--migo-baseline=prod.json").code == 1
    [case] = project.read_results()["runs"][0]["cases"]
    assert case["status"] == "error"
    assert all(value in case["problem"] for value in ("a.ul", "2.00 s", "3.00 s"))
