"""Moves speaker names from the text of cues to `Segment.speaker`."""

import html
import re
from collections import Counter
from collections.abc import Sequence

from pytest_migo.core.transcript import Segment

_LABEL = re.compile(r"^([^\n:：<>{}]{1,80})(?::(?:[^\S\n]+|$)|：)", re.MULTILINE)
_VOICE_TAG = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]+)>")
_NAME_ANNOTATION = re.compile(r"\([^()]*\)| [|–-] .*")  # pronouns or an affiliation
_MAX_NAME_WORDS = 6
# A label that contains one of these is a spoken heading or clause: "Step two:", "She said:".
_SPOKEN_LABEL_WORD = re.compile(
    r"\b(?:step|part|chapter|lesson|rule|tip|number|question|answer|example|note|warning|first"
    r"|second|third|remember|said|says|asked|is|are|was|this|that|we|you)\b",
    re.IGNORECASE,
)


def extract_speakers(cues: Sequence[Segment]) -> list[Segment]:
    """Read WebVTT voice tags, and the `Name: ` labels that meeting software puts on each cue.

    Display names are arbitrary, so the evidence is the track: most of its cues have a label.
    """
    if any(_VOICE_TAG.search(cue.text) for cue in cues):
        return [cue._replace(speaker=_find_voice(cue.text)) for cue in cues]
    labels = [_match_label(cue.text) for cue in cues]
    name_counts = Counter(label[1] for label in labels if label)
    has_repeated_name = len(name_counts) < name_counts.total()
    labels = [
        label
        if label and (name_counts[label[1]] > 1 or _is_name(label, has_repeated_name))
        else None
        for label in labels
    ]
    label_count = sum(label is not None for label in labels)
    is_majority = has_repeated_name and 2 * label_count > len(cues)
    if label_count < 2 or not (is_majority or label_count == len(cues)):
        return list(cues)
    return [
        cue._replace(text=cue.text[label.end() :], speaker=_clean_name(label[1])) if label else cue
        for cue, label in zip(cues, labels, strict=True)
    ]


def remove_labels(text: str) -> str:
    """Remove the `Name: ` prefix from every line of `text` that has one."""
    return _LABEL.sub("", text)


def _clean_name(name: str) -> str:
    return " ".join(html.unescape(name).split())


def _find_voice(text: str) -> str | None:
    names = {_clean_name(name) for name in _VOICE_TAG.findall(text)}
    return names.pop() if len(names) == 1 else None


def _match_label(text: str) -> re.Match[str] | None:
    if not (label := _LABEL.match(text)):
        return None
    name = _NAME_ANNOTATION.sub("", label[1])
    is_valid = 0 < len(name.split()) <= _MAX_NAME_WORDS and not _SPOKEN_LABEL_WORD.search(name)
    return label if is_valid else None


def _is_name(label: re.Match[str], has_repeated_name: bool) -> bool:
    """Whether a `label` that occurs only once is a speaker name, not the start of a sentence."""
    words = _NAME_ANNOTATION.sub("", label[1]).split()
    is_fragment = label.string[label.end() : label.end() + 1].islower()
    if len(words) > 1:
        # A name is capitalized to its last word, unlike a clause, or is entirely lowercase.
        return not words[-1].islower() or (label[1].islower() and not is_fragment)
    return has_repeated_name or not is_fragment
