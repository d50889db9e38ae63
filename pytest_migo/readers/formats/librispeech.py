"""LibriSpeech's directory layout: one case for each line of the `.trans.txt` files."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from pytest_migo.core.case import Case
from pytest_migo.core.errors import UsageError
from pytest_migo.readers.directories import AUDIO_SUFFIXES, group_by_stem
from pytest_migo.readers.formats.kaldi import read_utterances
from pytest_migo.readers.formats.text_directory import get_directory_metadata
from pytest_migo.readers.reader import Reader, Source

_TRANSCRIPT_SUFFIX = ".trans.txt"


def _is_librispeech(source: Source) -> bool:
    return source.is_manifest and bool(_list_transcript_files(source))


def _list_transcript_files(source: Source) -> list[str]:
    return [name for name in source.file_names if name.endswith(_TRANSCRIPT_SUFFIX)]


def _read_cases(source: Source) -> Iterator[Case]:
    audio_groups = group_by_stem(source.file_names, AUDIO_SUFFIXES)
    unmatched_audio = {stem: names[0] for stem, names in audio_groups.items()}
    for file_name in _list_transcript_files(source):
        for utterance in read_utterances(replace(source, path=source.path / file_name)):
            stem = posixpath.join(posixpath.dirname(file_name), utterance.id)
            audio_name = unmatched_audio.pop(stem, f"{stem}.flac")
            yield Case(
                id=utterance.id,
                origin=utterance.origin,
                audio=source.path.absolute() / audio_name,
                audio_name=audio_name,
                reference=utterance.transcript,
                speaker=utterance.id.partition("-")[0],
                metadata=get_directory_metadata(audio_name),
            )
    if unmatched_audio:
        raise UsageError(
            f"{source.path / min(unmatched_audio.values())}: this recording has no line in a "
            f"{_TRANSCRIPT_SUFFIX} file in its directory. Add the line, or remove the recording."
        )


READER = Reader(
    name="librispeech", detect=_is_librispeech, read=_read_cases, is_directory_reader=True
)
