import pytest

from tests.support.fake_models import write_files


@pytest.mark.parametrize(
    ("path", "import_line", "other_files"),
    [
        ("asr.py", "import words", {}),
        ("my models/asr.py", "import words", {"asr.py": "transcribe = lambda audio: 'other'"}),
        ("source/package/asr.py", "from . import words", {"source/package/__init__.py": ""}),
    ],
)
def test_file_target_runs_and_tracks_its_imports(harness, path, import_line, other_files):
    source = f"{import_line}\ndef transcribe(audio): return words.TEXT"
    write_files(harness.directory, {path: source, **other_files})
    for text in ("first", "second"):
        (harness.directory / path).with_name("words.py").write_text(f"TEXT = {text!r}")
        spec = f"python:{path}:transcribe"
        assert harness.run_jobs(spec, harness.create_jobs(1), version="1") == [text]


def test_subclass_of_built_in_backend_runs_its_own_methods(harness, monkeypatch):
    source = """
    from pytest_migo.transcription.backends.python import PythonBackend

    class Custom(PythonBackend):
        def transcribe(self, clips, language):
            return [Transcript(t.text.upper()) for t in super().transcribe(clips, language)]
    """
    spec = harness.write_model().replace("python", harness.install_backend(monkeypatch, source))
    assert harness.run_jobs(spec, harness.create_jobs(1)) == ["CLIP 0"]
