"""Lhotse manifests: one case for each cut, or for each supervision of a supervision set."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_migo.core.case import Case
from pytest_migo.core.errors import UsageError
from pytest_migo.core.transcript import Segment
from pytest_migo.readers.directories import resolve_recipe_path
from pytest_migo.readers.formats import json_lines
from pytest_migo.readers.formats.decode_commands import parse_decode_command
from pytest_migo.readers.reader import Reader, Source
from pytest_migo.readers.references import join_segments
from pytest_migo.readers.tables import nemo
from pytest_migo.readers.tables.cells import (
    parse_label,
    parse_path,
    parse_seconds,
    parse_text,
    sanitize_json,
)

_SUPPORTED_CUT_TYPES = ("MonoCut", "MultiCut", "Cut")


def _is_lhotse_manifest(source: Source) -> bool:
    # As saved output, cuts with an added `pred_text` are ordinary JSON rows.
    if not source.is_manifest or not json_lines.is_json(source):
        return False
    cells = next((row.cells for row in json_lines.read_rows(source)), {})
    if _is_supervision(cells):  # Without its recordings, a supervision is an ordinary JSON row.
        return _find_recordings_file(source.path) is not None
    return "supervisions" in cells or str(cells.get("type")).endswith("Cut")


def _is_supervision(cells: Mapping[str, Any]) -> bool:
    return cells.keys() >= {"recording_id", "start", "duration"}


def _find_recordings_file(path: Path) -> Path | None:
    if "supervisions" not in path.name:
        return None
    name = path.name.replace("supervisions", "recordings").removesuffix(".gz")
    return next(filter(Path.is_file, (path.with_name(name), path.with_name(f"{name}.gz"))), None)


def _read_recordings(source: Source) -> dict[str, Mapping[str, Any]]:
    if (path := _find_recordings_file(source.path)) is None:
        raise UsageError(
            f"{source.path}: these supervisions need a recordings file in the same directory, "
            "with `recordings` instead of `supervisions` in its name."
        )
    rows = json_lines.read_rows(replace(source, path=path))
    return {str(row.cells.get("id")): row.cells for row in rows}


def _convert_supervision(
    supervision: Mapping[str, Any], recordings: Mapping[str, Any], origin: str
) -> dict[str, Any]:
    """Return the cut that has the same interval as `supervision`."""
    if (recording_id := str(supervision["recording_id"])) not in recordings:
        raise UsageError(f"{origin}: the recordings file has no recording '{recording_id}'.")
    recording = recordings[recording_id]
    return {**supervision, "recording": recording, "supervisions": [{**supervision, "start": 0}]}


def _read_cases(source: Source) -> Iterator[Case]:
    directory = source.path.absolute().parent
    recordings = None
    for origin, cut, _ in json_lines.read_rows(source):
        try:
            if _is_supervision(cut):
                recordings = recordings or _read_recordings(source)
                cut = _convert_supervision(cut, recordings, origin)
            yield _build_case(cut, origin, directory)
        except KeyError as error:
            raise UsageError(f"{origin}: this Lhotse cut has no key {error}.") from error
        except (TypeError, AttributeError, ValueError) as error:
            raise UsageError(f"{origin}: this is not a valid Lhotse cut: {error}.") from error


def _build_case(cut: Mapping[str, Any], origin: str, directory: Path) -> Case:
    recording = cut.get("recording") or {}
    if cut.get("type", "Cut") not in _SUPPORTED_CUT_TYPES or _is_transformed(recording):
        raise _create_unsupported_audio_error(origin)
    supervisions = sorted(cut["supervisions"], key=lambda supervision: supervision["start"])
    if not supervisions:
        raise UsageError(
            f"{origin}: this cut has no supervision. "
            "For audio without speech, add one with an empty text."
        )
    reference = join_segments(_build_segment(supervision, origin) for supervision in supervisions)
    audio_name, channel = (
        _find_audio_source(recording, cut.get("channel", 0), origin) if recording else (None, None)
    )

    def get_common_label(key: str) -> str | None:
        labels = {parse_label(supervision.get(key), key, origin) for supervision in supervisions}
        return labels.pop() if len(labels) == 1 else None

    metadata = dict(supervisions[0].get("custom") or {}) if len(supervisions) == 1 else {}
    metadata |= cut.get("custom") or {}
    if recording_id := recording.get("id") or get_common_label("recording_id"):
        metadata["recording"] = recording_id
    if gender := get_common_label("gender"):
        metadata["gender"] = gender
    return Case(
        id=parse_label(cut["id"], "id", origin) or origin,
        origin=origin,
        category=parse_label(metadata.pop("category", None), "category", origin) or "",
        audio=resolve_recipe_path(audio_name, directory) if audio_name else None,
        audio_name=audio_name,
        offset=parse_seconds(cut["start"], "start", origin) or 0.0,
        duration=parse_seconds(cut["duration"], "duration", origin) or None,
        channel=channel,
        reference=reference,
        language=get_common_label("language"),
        speaker=get_common_label("speaker"),
        skip=nemo.get_skip_reason(metadata),
        metadata=sanitize_json(metadata, origin),
    )


def _build_segment(supervision: Mapping[str, Any], origin: str) -> Segment:
    text = parse_text(supervision.get("text"), "text", origin)
    if text is None:
        raise UsageError(f"{origin}: a supervision of this cut has no text. Set its `text` key.")
    # A supervision's start is relative to the start of its cut, and can be negative.
    start = float(supervision["start"])
    end = start + float(supervision["duration"])
    speaker = parse_label(supervision.get("speaker"), "speaker", origin)
    return Segment(max(start, 0.0), max(end, 0.0), text, speaker=speaker)


def _find_audio_source(
    recording: Mapping[str, Any], channel: Any, origin: str
) -> tuple[str | None, int | None]:
    """Return the file of `recording` that has `channel`, and the index in it (None for all)."""
    cut_channels = channel if isinstance(channel, list) else [channel]
    for source in recording["sources"]:
        file_channels = source["channels"]
        is_command = source["type"] == "command" and cut_channels == file_channels
        if is_command and (audio := parse_decode_command(source.get("source", ""))):
            return audio.name, audio.channel
        if source["type"] != "file":
            continue
        if set(cut_channels) == set(file_channels):
            return parse_path(source["source"], origin), None
        if len(cut_channels) == 1 and cut_channels[0] in file_channels:
            return parse_path(source["source"], origin), file_channels.index(cut_channels[0])
    raise _create_unsupported_audio_error(origin)


def _is_transformed(recording: Mapping[str, Any]) -> bool:
    """Whether `recording` has a transform other than resampling."""
    return any(transform["name"] != "Resample" for transform in recording.get("transforms") or ())


def _create_unsupported_audio_error(origin: str) -> UsageError:
    return UsageError(
        f"{origin}: this cut's audio is mixed, transformed or generated by a command, so no file "
        "contains it. Export it with Lhotse's `CutSet.save_audios`, and use the returned cuts."
    )


READER = Reader(
    name="lhotse", suffixes=json_lines.READER.suffixes, detect=_is_lhotse_manifest, read=_read_cases
)
