"""A directory with one text or subtitle file for each recording."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import Path

from pytest_migo.core.case import Case, get_default_case_id
from pytest_migo.core.errors import UsageError
from pytest_migo.readers.directories import group_by_stem, is_audio, remove_suffix
from pytest_migo.readers.formats import whisper
from pytest_migo.readers.reader import Reader, Record, Source, Utterance
from pytest_migo.readers.references import (
    TEXT_SUFFIXES,
    is_hypothesis_file,
    is_same_text,
    read_hypothesis,
    read_reference,
)
from pytest_migo.readers.tables.cells import fold_name

# A format or language suffix. A numeric one, as in `talk.2`, denotes a different recording.
_QUALIFIER = re.compile(r"\.(?!\d+$)[^./]+$")
_NON_TRANSCRIPT_STEM = re.compile(
    r"readme|licen[cs]e|copying|notice|notes|sources?|changelog|requirements.*|keywords|speakers",
    re.IGNORECASE,
)


def read_hypothesis_files(directory: Path, names: Iterable[str]) -> Iterator[Utterance]:
    """Yield an utterance per text or subtitle file in `names`, with its suffixless path as id.

    Files with the same stem and text yield one utterance. Differing texts make the id ambiguous.
    """
    names = [name for name in names if is_hypothesis_file(directory / name)]
    for stem, group in sorted(_group_text_files(names, whisper.SUFFIXES).items()):
        first_utterance, *other_utterances = (
            Utterance(str(path), stem, read_hypothesis(path))
            for path in map(directory.joinpath, group)
        )
        yield first_utterance
        for other_utterance in other_utterances:
            if not is_same_text(first_utterance.transcript.text, other_utterance.transcript.text):
                yield other_utterance


def get_directory_metadata(name: str) -> dict[str, str]:
    """Return the top-level directory of the path `name` as the documented column `folder`."""
    return {"folder": name.partition("/")[0]} if "/" in name else {}


def _read_records(source: Source) -> Iterator[Record]:
    if source.is_manifest:
        return _read_cases(source)
    return read_hypothesis_files(source.path, source.file_names)


def _read_cases(source: Source) -> Iterator[Case]:
    """Yield a case for each audio file in `source` or, without audio, for each text file."""
    text_groups = _group_text_files(source.file_names)
    audio_names = list(filter(is_audio, source.file_names))
    if not audio_names:
        for stem, group in sorted(text_groups.items()):
            if _is_transcript(stem):
                yield _build_case(source, stem, None, group)
        return
    audio_stems = {fold_name(remove_suffix(name)) for name in audio_names}
    audio_directories = {stem.partition("/")[0] for stem in audio_stems}
    sidecars = defaultdict(list)
    for stem, (name, *_) in text_groups.items():
        sidecars[_find_audio_stem(fold_name(stem), audio_stems, audio_directories)].append(name)
    for name in audio_names:
        sidecar = _select_sidecar(source.path, name, sidecars[fold_name(remove_suffix(name))])
        yield _build_case(
            source, get_default_case_id(name, 0), name, text_groups[remove_suffix(sidecar)]
        )
    for stem, (name, *_) in sorted(sidecars.items()):
        if stem not in audio_stems and _is_transcript(remove_suffix(name)):
            raise UsageError(
                f"{source.path / name}: this text has no recording with the same name. "
                "Add the recording, or move the text file out of the directory."
            )


def _group_text_files(
    names: Iterable[str], extra_suffixes: tuple[str, ...] = ()
) -> dict[str, list[str]]:
    """Group `names` by stem, and also add `talk.wav.txt` to the group of `talk.txt`."""
    groups = group_by_stem(names, TEXT_SUFFIXES + extra_suffixes)
    for stem, group in groups.items():
        if is_audio(stem) and remove_suffix(stem) in groups:
            groups[remove_suffix(stem)].extend(group)
    return groups


def _find_audio_stem(text_stem: str, audio_stems: Set[str], audio_directories: Set[str]) -> str:
    """Map the stems of `talk.txt`, `talk.wav.txt` and `talk.en.vtt` to the audio stem `talk`.

    If all audio is in one subdirectory, the text files may be in another, as in `text/talk.txt`.
    Return `text_stem` if no audio file matches.
    """
    stems = [text_stem, _QUALIFIER.sub("", text_stem)]
    if len(audio_directories) == 1:
        stems += [
            posixpath.join(*audio_directories, stem.partition("/")[2] or stem) for stem in stems
        ]
    return next((stem for stem in stems if stem in audio_stems), text_stem)


def _select_sidecar(directory: Path, audio_name: str, candidates: Iterable[str]) -> str:
    names, stem = sorted(candidates), remove_suffix(audio_name)
    if exact_matches := [name for name in names if remove_suffix(name) == stem]:
        return exact_matches[0]
    if len(names) == 1:
        return names[0]
    expected_stem = posixpath.basename(stem)
    if names:
        raise UsageError(
            f"{directory / audio_name}: both {names[0]} and {names[1]} could be its reference. "
            f"Rename the correct file to {expected_stem}{posixpath.splitext(names[0])[1]}."
        )
    raise UsageError(
        f"{directory / audio_name}: this recording has no text. Write its reference to "
        f"{expected_stem}.txt in the same directory (an empty file for audio without speech), or "
        "add subtitles with that stem. If a manifest lists the references, specify that file "
        "instead of the directory."
    )


def _is_transcript(stem: str) -> bool:
    return not _NON_TRANSCRIPT_STEM.fullmatch(posixpath.basename(stem))


def _build_case(
    source: Source, case_id: str, audio_name: str | None, text_names: Sequence[str]
) -> Case:
    directory, (text_name, *duplicate_names) = source.path, text_names
    reference = read_reference(directory / text_name, encoding=source.encoding)
    for name in duplicate_names:
        duplicate = read_reference(directory / name, encoding=source.encoding, allow_no_cues=True)
        if not is_same_text(reference.text, duplicate.text):
            raise UsageError(
                f"{directory}: both {text_name} and {name} could be the reference of '{case_id}', "
                "and their texts differ. Remove one, or specify one as `text_file` in a manifest."
            )
    return Case(
        id=case_id,
        origin=f"{directory / text_name}:1",
        audio=directory.absolute() / audio_name if audio_name else None,
        audio_name=audio_name,
        reference=reference,
        metadata=get_directory_metadata(audio_name or text_name),
    )


READER = Reader(
    name="directory", detect=lambda _: True, read=_read_records, is_directory_reader=True
)
