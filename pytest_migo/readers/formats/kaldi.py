"""Kaldi data directories, and standalone files of `ID words` lines."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pytest_migo.core.case import Case
from pytest_migo.core.errors import UsageError
from pytest_migo.core.transcript import Transcript
from pytest_migo.readers.directories import resolve_recipe_path
from pytest_migo.readers.formats.decode_commands import DecodedAudio, parse_decode_command
from pytest_migo.readers.formats.nist import has_leading_ids, sample_lines
from pytest_migo.readers.reader import Reader, Source, Utterance
from pytest_migo.readers.tables.cells import parse_channel, parse_interval, parse_seconds
from pytest_migo.readers.text_files import iterate_lines, read_record_file

_ARCHIVE_ENTRY = re.compile(r"\.ark:\d+$")
_END_OF_RECORDING = re.compile(r"-1(?:\.0*)?")
_FIRST_TOKEN = re.compile(r"(\S+)[^\n]*")
# A word, or the cells of a table without a header.
_NON_ID_TOKEN = re.compile(r"[^\W\d_]{2,}[.?!]*|.*[,;|].*")
_NUMBER_IN_PROSE = re.compile(r"(?:[\d.]+[a-z]{0,2}|[A-Z]+-?\d\d?)\s")  # 1984, 10am, Q3, COVID-19


class _Entry(NamedTuple):
    origin: str
    key: str
    value: str


_Table = dict[str, _Entry]


def list_data_files(directory: Path) -> list[str]:
    """List the files that identify `directory` as a Kaldi data directory."""
    return [name for name in ("wav.scp", "text") if (directory / name).is_file()]


def read_utterances(source: Source) -> Iterator[Utterance]:
    for origin, utterance_id, text in _parse_entries(source.text, source.path):
        yield Utterance(origin, utterance_id, Transcript(text))


def _is_kaldi_text(source: Source) -> bool:
    # The ids of hypotheses may be words, because matching them to cases validates them.
    if not source.is_manifest or source.path.name == "text":
        return True
    tokens = _FIRST_TOKEN.findall(source.text)
    return 2 * sum(bool(_NON_ID_TOKEN.fullmatch(token)) for token in tokens) <= len(tokens)


def _has_utterance_ids(source: Source) -> bool:
    lines = sample_lines(source)
    is_sentence = len(lines) == 1 and _NUMBER_IN_PROSE.match(lines[0])
    return has_leading_ids(lines) and not is_sentence


def _is_data_directory(source: Source) -> bool:
    return source.is_manifest and bool(list_data_files(source.path))


def _read_data_directory(source: Source) -> Iterator[Case]:
    directory = source.path
    texts = _read_table(directory / "text", source.encoding)
    recordings, segments, speakers, languages, genders = (
        _read_table(directory / name, source.encoding) if (directory / name).exists() else {}
        for name in ("wav.scp", "segments", "utt2spk", "utt2lang", "spk2gender")
    )
    for entry in (segments or recordings).values():
        _get_entry(texts, entry, directory / "text")
    for utterance in texts.values():
        fields: dict[str, Any] = {}
        metadata = {}
        recording = utterance
        if segments:
            segment = _get_entry(segments, utterance, "segments")
            recording_id, fields = _parse_segment(segment)
            recording, metadata["recording"] = segment._replace(key=recording_id), recording_id
        if recordings:
            audio_entry = _get_entry(recordings, recording, "wav.scp")
            fields |= _parse_audio_fields(audio_entry, directory.absolute(), fields.get("channel"))
        if speaker := speakers.get(utterance.key):
            fields["speaker"] = speaker.value
            if gender := genders.get(speaker.value):
                metadata["gender"] = gender.value
        if language := languages.get(utterance.key):
            fields["language"] = language.value
        yield Case(
            id=utterance.key,
            origin=utterance.origin,
            reference=Transcript(utterance.value),
            metadata=metadata,
            **fields,
        )


def _parse_entries(text: str, path: Path) -> Iterator[_Entry]:
    for line_number, line in iterate_lines(text):
        key, *value = line.split(maxsplit=1)
        yield _Entry(f"{path}:{line_number}", key, "".join(value))


def _read_table(path: Path, encoding: str) -> _Table:
    table: _Table = {}
    text = read_record_file(path, file_kind="Kaldi file", encoding=encoding)
    for entry in _parse_entries(text, path):
        if (first_entry := table.setdefault(entry.key, entry)) is not entry:
            raise UsageError(
                f"{entry.origin}: '{entry.key}' is already defined at {first_entry.origin}. "
                "Remove one line."
            )
    return table


def _get_entry(table: _Table, referrer: _Entry, table_name: str | Path) -> _Entry:
    if referrer.key not in table:
        raise UsageError(f"{referrer.origin}: '{referrer.key}' has no line in {table_name}.")
    return table[referrer.key]


def _parse_segment(entry: _Entry) -> tuple[str, dict[str, Any]]:
    """Return the recording id and case fields of `entry`. An end of -1 is the recording's end."""
    values = entry.value.split()
    channel = parse_channel(values[3]) if len(values) == 4 else None
    if len(values) != 3 and channel is None:
        raise UsageError(
            f"{entry.origin}: a line of `segments` must be ID RECORDING START END [CHANNEL], "
            "where CHANNEL is a number from 0."
        )
    recording_id, start, end = values[:3]
    duration: float | None = None
    if _END_OF_RECORDING.fullmatch(end):
        offset = parse_seconds(start, "start", entry.origin) or 0.0
    else:
        offset, duration = parse_interval(start, end, entry.origin)
    return recording_id, {"offset": offset, "duration": duration, "channel": channel}


def _parse_audio_fields(entry: _Entry, directory: Path, channel: int | None) -> dict[str, Any]:
    """Return a case's audio fields. `channel` indexes the channels that `entry` outputs."""
    audio: DecodedAudio | None = DecodedAudio(entry.value.strip("\"'").replace("\\", "/"))
    if not entry.value or entry.value.endswith("|") or _ARCHIVE_ENTRY.search(entry.value):
        audio = parse_decode_command(entry.value)
    if audio is None:
        raise UsageError(
            f"{entry.origin}: the value of '{entry.key}' must be the path of an audio file, or a "
            "command that only decodes one, without effects such as `speed` or `trim`. Commands "
            "in wav.scp are never run, and archives are not read. To score saved output without "
            f"audio, specify {directory / 'text'} as the manifest."
        )
    if audio.is_mono and channel:
        raise UsageError(
            f"{entry.origin}: '{entry.key}' is mono, but a segment selects channel {channel}."
        )
    return {
        "audio": resolve_recipe_path(audio.name, directory),
        "audio_name": audio.name,
        "channel": audio.channel if audio.is_mono else channel,
    }


TEXT_READER = Reader(
    name="kaldi", detect=_is_kaldi_text, read=read_utterances, has_ids=_has_utterance_ids
)
DIRECTORY_READER = Reader(
    name="kaldi", detect=_is_data_directory, read=_read_data_directory, is_directory_reader=True
)
