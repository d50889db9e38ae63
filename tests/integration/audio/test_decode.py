import socket

import numpy as np
import pytest

from pytest_migo.audio.decode import SAMPLE_RATE, decode_audio
from pytest_migo.audio.encode import encode_audio
from pytest_migo.core.errors import CaseError


def test_playlist_file_does_not_open_referenced_resources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples = np.zeros(12 * SAMPLE_RATE, np.float32)
    mp3 = encode_audio(samples, encoder="libmp3lame", container="mp3", rate=44_100, bitrate_kbps=64)
    (tmp_path / "a.mp3").write_bytes(mp3)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:12\n#EXTINF:12,\n{}\n#EXT-X-ENDLIST\n".format
        playlists = {
            "remote.m3u8": hls(f"http://127.0.0.1:{server.getsockname()[1]}/a.mp3"),
            "local.m3u8": hls("a.mp3"),
            "joined.wav": "ffconcat version 1.0\nfile a.mp3\n",
        }
        for name, text in playlists.items():
            (tmp_path / name).write_text(text)
            with pytest.raises(CaseError):
                decode_audio(tmp_path / name)
        with pytest.raises(BlockingIOError):
            server.accept()
