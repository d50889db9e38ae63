"""Links and embeds the audio of cases in the HTML report."""

import base64
import os
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from urllib.parse import quote

from pytest_migo.core.errors import CaseError
from pytest_migo.results.schema import CaseRecord, RunRecord
from pytest_migo.support.variables import resolve_stored_path

_BITRATE_KBPS = 32
_BYTES_PER_SECOND = _BITRATE_KBPS * 1000 / 8 * 4 / 3  # as Base64


def create_audio_linker(report_directory: Path) -> Callable[[str], str]:
    """A function from an audio path to a URL relative to `report_directory`."""

    @cache
    def get_directory_url(parent: str) -> str:
        if Path(parent).drive != report_directory.absolute().drive:
            return Path(parent).absolute().as_uri()
        return quote(os.fsencode(Path(os.path.relpath(parent or ".", report_directory)).as_posix()))

    def get_audio_url(audio: str) -> str:
        if "${" in audio:
            audio = _expand_ancestor_variable(audio, report_directory)
        parent, name = os.path.split(audio)
        return f"{get_directory_url(parent)}/{quote(os.fsencode(name))}"

    return get_audio_url


def _expand_ancestor_variable(stored_path: str, report_directory: Path) -> str:
    """Expand a variable only if it is an ancestor of the report, whose URL is just `../`."""
    path, absolute_directory = resolve_stored_path(stored_path), report_directory.absolute()
    ancestor = next(
        (
            parent
            for parent in (absolute_directory, *absolute_directory.parents)
            if path.is_relative_to(parent)
        ),
        None,
    )
    return (
        str(path)
        if ancestor and stored_path.endswith(str(path.relative_to(ancestor)))
        else stored_path
    )


def encode_worst_clips(
    runs: Iterable[RunRecord], max_megabytes: float
) -> dict[tuple[str, str, str], str]:
    """Base64 MP3 of the cases with the most errors, by plan, category and id."""
    remaining_bytes = max_megabytes * 2**20
    if not remaining_bytes:
        return {}
    cases_with_errors = [
        (run.plan, case)
        for run in runs
        if run.role == "candidate"
        for case in run.cases
        if case.audio and (case.errors or case.findings)
    ]
    clips: dict[tuple[str, str, str], str] = {}
    for plan, case in sorted(cases_with_errors, key=lambda pair: -pair[1].errors):
        estimated_bytes = (case.audio_seconds or case.duration or 1) * _BYTES_PER_SECOND
        if (
            (plan, *case.key) not in clips
            and estimated_bytes <= remaining_bytes
            and 0 < len(clip := _encode_clip(case)) <= remaining_bytes
        ):
            clips[plan, *case.key] = clip
            remaining_bytes -= len(clip)
    return clips


def _encode_clip(case: CaseRecord) -> str:
    from pytest_migo.audio.decode import SAMPLE_RATE, decode_audio
    from pytest_migo.audio.encode import encode_audio

    try:
        path = resolve_stored_path(case.audio or "")
        samples = decode_audio(
            path, offset=case.offset, duration=case.duration, channel=case.channel
        )
    except CaseError:
        return ""  # the page reports that the audio is unavailable
    mp3 = encode_audio(
        samples, encoder="libmp3lame", container="mp3", rate=SAMPLE_RATE, bitrate_kbps=_BITRATE_KBPS
    )
    return base64.b64encode(mp3).decode()
