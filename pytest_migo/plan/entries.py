"""Converts the entries of a plan's `cases` lists into cases."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from pytest_migo.core.case import DEFAULT_CATEGORY, Case, Remote, get_default_case_id
from pytest_migo.core.errors import UsageError, prefix_usage_errors
from pytest_migo.core.transcript import Transcript
from pytest_migo.plan.schema import CaseSection, CategorySection, PlanFile
from pytest_migo.readers.manifest import read_manifest
from pytest_migo.readers.references import read_reference, slice_reference
from pytest_migo.readers.text_files import check_encoding
from pytest_migo.readers.validation import parse_language
from pytest_migo.support.urls import get_remote_case_id, parse_youtube_id
from pytest_migo.support.variables import resolve_path

_AUTO_LANGUAGE = "auto"
_SOURCE_KEYS = ("audio", "youtube", "url", "manifest")
_SINGLE_CASE_KEYS = ("id", "text", "text_file", "offset", "duration")
_MANIFEST_KEYS = ("columns", "format")


def iterate_cases(document: PlanFile, directory: Path) -> Iterator[Case]:
    """Yield each case of `document`, with values inherited from its entry, category and plan."""
    entries: list[tuple[str | None, CaseSection]] = [(None, entry) for entry in document.cases]
    for name, category in document.categories.items():
        entries += [(name, entry) for entry in category.cases]
    sections: list[PlanFile | CategorySection | CaseSection] = [document]
    sections += [*document.categories.values(), *(entry for _, entry in entries)]
    for section in sections:
        if section.language and section.language != _AUTO_LANGUAGE:
            parse_language(section.language, section.get_origin("language"))
    default_section = CategorySection()
    for parent_category, entry in entries:
        if parent_category and entry.category not in (None, parent_category):
            raise UsageError(
                f"{entry.get_origin('category')}: 'category' is '{entry.category}', but the case "
                f"is listed under the category '{parent_category}'. Remove the key."
            )
        for case in _read_entry(entry, directory):
            name = parent_category or case.category or entry.category or DEFAULT_CATEGORY
            category = document.categories.get(name, default_section)
            languages = (case.language, entry.language, category.language or document.language)
            language = next((code for code in languages if code and code != _AUTO_LANGUAGE), None)
            flags = (entry.alternatives, category.alternatives, document.alternatives)
            yield replace(
                case,
                category=name,
                language=language and parse_language(language, case.origin),
                detect_language=_AUTO_LANGUAGE in languages,
                alternatives=case.alternatives or next(flag for flag in flags if flag is not None),
                speaker=case.speaker or entry.speaker,
                skip=case.skip or entry.skip,
                xfail=case.xfail or entry.xfail,
                channel=entry.channel if case.channel is None else case.channel,
                metadata={**entry.metadata, **case.metadata},
            )


def _read_entry(entry: CaseSection, directory: Path) -> list[Case]:
    _check_mutually_exclusive(entry, _SOURCE_KEYS)
    _check_mutually_exclusive(entry, ("text", "text_file"))
    for key, reason in (("skip", entry.skip), ("xfail", entry.xfail)):
        if reason and reason.lower() in ("false", "no", "off", "n", "0", "none"):
            raise UsageError(
                f"{entry.get_origin(key)}: {key} takes a reason, not '{reason}'. "
                "Remove the key to run the case normally."
            )
    check_encoding(entry.encoding, entry.get_origin("encoding"))
    if entry.manifest is None:
        for key in _MANIFEST_KEYS:
            if getattr(entry, key):
                raise UsageError(f"{entry.get_origin(key)}: '{key}' requires 'manifest'.")
        with prefix_usage_errors(entry.get_origin()):
            return [_build_inline_case(entry, directory)]
    _check_mutually_exclusive(entry, ("manifest", *_SINGLE_CASE_KEYS))
    with prefix_usage_errors(entry.get_origin("manifest")):
        return read_manifest(
            resolve_path(entry.manifest, directory),
            columns=entry.columns,
            encoding=entry.encoding,
            format=entry.format,
        )


def _check_mutually_exclusive(entry: CaseSection, exclusive_keys: Iterable[str]) -> None:
    explicit_keys = entry.get_explicit_keys()
    keys = [key for key in exclusive_keys if key in explicit_keys]
    if len(keys) > 1:
        raise UsageError(
            f"{entry.get_origin(keys[1])}: an entry cannot have both '{keys[0]}' and '{keys[1]}'. "
            "Remove one."
        )


def _build_inline_case(entry: CaseSection, directory: Path) -> Case:
    if remote := _parse_remote(entry):
        derived_id = get_remote_case_id(remote, entry.offset)
    else:
        derived_id = get_default_case_id(entry.audio, entry.offset) if entry.audio else ""
    if not (entry.id or derived_id):
        raise UsageError(
            "a case requires one of the keys 'audio', 'youtube', 'url', 'manifest' or 'id'."
        )
    return Case(
        id=entry.id or derived_id,
        origin=entry.get_origin(),
        audio=resolve_path(entry.audio, directory) if entry.audio else None,
        audio_name=entry.audio,
        remote=remote,
        offset=entry.offset,
        duration=entry.duration,
        reference=_load_reference(entry, directory, is_remote=remote is not None),
    )


def _load_reference(entry: CaseSection, directory: Path, *, is_remote: bool) -> Transcript | None:
    if entry.text_file:
        path = resolve_path(entry.text_file, directory)
        reference = read_reference(path, encoding=entry.encoding)
        return slice_reference(reference, entry.offset, entry.duration)
    if entry.text is None and not is_remote:
        raise UsageError("""this case needs 'text' or 'text_file'. For no speech, use text: "".""")
    return None if entry.text is None else Transcript(entry.text)


def _parse_remote(entry: CaseSection) -> Remote | None:
    if entry.youtube:
        return Remote("youtube", parse_youtube_id(entry.youtube))
    return Remote("url", entry.url) if entry.url else None
