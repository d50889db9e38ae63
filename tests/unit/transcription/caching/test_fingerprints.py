from pytest_migo.audio import files
from pytest_migo.transcription.caching.fingerprints import AudioHasher
from pytest_migo.transcription.transcript import TranscriptionJob


def test_key_covers_headerless_encoding_and_decoder_revision(tmp_path, monkeypatch):
    def compute_key(name):
        (tmp_path / name).write_bytes(bytes(range(256)))
        job = TranscriptionJob(audio=tmp_path / name, language="en")
        return AudioHasher(tmp_path).compute_fingerprint(job).key

    key = compute_key("a.ul")
    assert compute_key("b.ulaw") == key != compute_key("a.al")
    monkeypatch.setattr(files, "_DECODER_REVISION", 0)
    assert compute_key("a.ul") != key
