import hashlib
import os
from functools import partial

import pytest

from pytest_migo.transcription.caching.digests import hash_path
from tests.support.fake_models import write_files


def test_digest_covers_names_and_symlinks_and_handles_cycles(tmp_path):
    write_files(checkpoint := tmp_path / "ckpt", {"config.json": "{}"})
    (tmp_path / "shared").mkdir()
    (checkpoint / "shared").symlink_to(tmp_path / "shared")
    (checkpoint / "loop").symlink_to(checkpoint)
    digests = {hash_path(checkpoint, tmp_path / "cache")}
    (tmp_path / "shared/stats").write_text("1")
    digests.add(hash_path(checkpoint, tmp_path / "cache"))
    (checkpoint / "config.json").rename(checkpoint / "config.jsonl")
    digests.add(hash_path(checkpoint, tmp_path / "cache"))
    assert len(digests) == 3


@pytest.mark.parametrize("min_age", [600, -1])
def test_one_byte_edit_with_same_size_and_mtime_changes_digest(tmp_path, min_age):
    hash_weights = partial(hash_path, cache_directory=tmp_path, min_memo_age_seconds=min_age)
    path = tmp_path / "weights"
    path.write_bytes(bytes(3 << 20))
    original_status, original = path.stat(), hash_weights(path)
    while path.stat().st_ctime_ns == original_status.st_ctime_ns:
        with path.open("r+b") as file:
            file.seek(1_234_567)
            file.write(b"\1")
        os.utime(path, ns=(original_status.st_atime_ns, original_status.st_mtime_ns))
    assert hash_weights(path) == hashlib.sha256(path.read_bytes()).hexdigest() != original


def test_large_file_is_hashed_once_unless_memo_is_corrupt(tmp_path, monkeypatch):
    hash_weights = partial(hash_path, cache_directory=tmp_path, min_memo_age_seconds=-1)
    path = tmp_path / "weights"
    path.write_bytes(bytes(3 << 20))
    original = hash_weights(path)
    next(tmp_path.glob("checkpoints/*")).write_bytes(b"\xff{")
    assert hash_weights(path) == original
    monkeypatch.delattr(hashlib, "file_digest")
    assert hash_weights(path) == original


def test_directory_digest_keeps_released_value(tmp_path):
    write_files(tmp_path / "ckpt", {"b": "2", "a/c": "1"})
    assert hash_path(tmp_path / "ckpt", tmp_path) == (
        "0ee2d1410fd7ade79ad269e42c554f23c284138f68b35ab7ed293f41d4093a2a"
    )
