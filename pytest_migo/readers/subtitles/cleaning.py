"""Removes markup, and text that is displayed repeatedly, from subtitle cues."""

import html
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from pytest_migo.core.transcript import Segment

# Only the tags that subtitle formats define: "<unk>" and "x < y" are part of the text.
_MARKUP = re.compile(
    r"<rt>[^<]*(?:</rt>)?"
    r"|</?(?:[ibusc]|v|em|strong|font|span|lang|ruby|rt)(?:[.\s][^<>]*)?>"
    r"|<\d[\d:.]*>"
    r"|\{\\[^{}]*\}|\{/?[ibu]\}",
    re.IGNORECASE,
)
_HIGHLIGHTED_WORD = re.compile(r"<(u|font)(?: [^<>]*)?>[^\s<]+</\1>")
_LINE_BREAK = re.compile(r"<br ?/?>|(?-i:\\N)", re.IGNORECASE)
_HTML_ENTITY = re.compile(r"&#?\w{1,32};")
_ZERO_WIDTH_CHARACTER = re.compile("[\u200b\u200e\u200f\u202a-\u202e\ufeff]")

_MAX_ADJACENT_GAP_SECONDS = 0.5
# Too short for speech: YouTube displays a completed line in a separate cue of 10 ms.
_MAX_TRANSITION_CUE_SECONDS = 0.05
_MAX_OVERLAP_PARTS = 64  # lines or words; more than a screen displays
_MAX_SHORT_WORD_CHARACTERS = 6
_MIN_WORD_OVERLAP_COUNT = 3
_MAX_KARAOKE_PAUSE_SECONDS = 3.0


def clean_cues(cues: Iterable[Segment]) -> tuple[Segment, ...]:
    """Return `cues` sorted by time, without markup and the repeated text of rolling captions."""
    # Layered subtitles contain the same text twice with the same times.
    unique_cues = dict.fromkeys(_merge_karaoke_cues(cues))
    sorted_cues = sorted((cue for cue in unique_cues if cue.text), key=lambda cue: cue.start)
    if _is_rolling_by_line(sorted_cues):
        sorted_cues = _remove_overlaps(sorted_cues, "\n")
    elif _is_rolling_by_word(sorted_cues):
        sorted_cues = _remove_overlaps(sorted_cues, " ")
    return tuple(sorted_cues)


def _merge_karaoke_cues(cues: Iterable[Segment]) -> list[Segment]:
    """Remove markup from `cues`, and merge those that repeat a line to highlight each word."""
    merged_cues: list[Segment] = []
    is_karaoke = False
    for cue in cues:
        text = _remove_markup(cue.text)
        is_first_word_highlighted = bool(_HIGHLIGHTED_WORD.match(cue.text))
        can_merge = is_karaoke and cue.start <= merged_cues[-1].end + _MAX_KARAOKE_PAUSE_SECONDS
        if can_merge and not is_first_word_highlighted and text == merged_cues[-1].text:
            merged_cues[-1] = merged_cues[-1]._replace(end=cue.end)
        else:
            merged_cues.append(cue._replace(text=text))
            is_karaoke = is_first_word_highlighted and len(text.split()) > 1
    return merged_cues


def _remove_markup(text: str) -> str:
    text = _MARKUP.sub("", _LINE_BREAK.sub("\n", text))
    text = _HTML_ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    lines = _ZERO_WIDTH_CHARACTER.sub("", text).split("\n")
    return "\n".join(" ".join(words) for line in lines if (words := line.split()))


def _is_rolling_by_line(cues: Sequence[Segment]) -> bool:
    """Whether `cues` scroll by lines. If few cues repeat a line, the repetition is speech."""
    if any(
        _is_transition(cue) and f"\n{previous_cue.text}".endswith(f"\n{cue.text}")
        for previous_cue, cue in pairwise(cues)
    ):
        return True
    multiline_count, overlap_count, word_count = 0, 0, 0
    for previous_cue, cue in pairwise(cues):
        lines = cue.text.split("\n")
        if len(lines) == 1 or cue.text == previous_cue.text:
            continue
        multiline_count += 1
        line_count = _measure_overlap(previous_cue.text.split("\n"), lines)
        if line_count and _is_adjacent(previous_cue, cue):
            overlap_count += 1
            # In a script without spaces a line is one long word, so a long line counts extra.
            word_count += sum(
                len(line.split()) + (len(line) > _MAX_SHORT_WORD_CHARACTERS)
                for line in lines[:line_count]
            )
    is_frequent = 2 * overlap_count > multiline_count and 10 * overlap_count >= len(cues)
    return is_frequent and word_count > 1


def _is_rolling_by_word(cues: Sequence[Segment]) -> bool:
    """Whether most `cues` extend or shift the previous cue by a few words, as in live captions."""
    overlap_count = 0
    for previous_cue, cue in pairwise(cues):
        if _is_adjacent(previous_cue, cue) and previous_cue.text != cue.text:
            words = previous_cue.text.split()
            overlap_count += _measure_overlap(words, cue.text.split()) >= min(2, len(words))
    return overlap_count >= _MIN_WORD_OVERLAP_COUNT and 2 * overlap_count > len(cues)


def _remove_overlaps(cues: Sequence[Segment], separator: str) -> list[Segment]:
    def split_cue(cue: Segment) -> list[str]:
        return cue.text.split("\n") if separator == "\n" else cue.text.split()

    result = [cues[0]]
    for previous_cue, cue in pairwise(cues):
        previous_parts, parts = split_cue(previous_cue), split_cue(cue)
        is_scrolling_out = len(parts) < len(previous_parts) and _is_adjacent(previous_cue, cue)
        if previous_parts[-len(parts) :] == parts and (is_scrolling_out or _is_transition(cue)):
            continue
        new_parts = parts[_measure_overlap(previous_parts, parts) :]
        result.append(cue._replace(text=separator.join(new_parts)))
    return result


def _measure_overlap(previous_parts: Sequence[str], parts: Sequence[str]) -> int:
    """Count the leading `parts` that repeat the end of `previous_parts`.

    The last part is never counted, which preserves a repetition by the speaker.
    """
    lengths = range(min(len(previous_parts), len(parts) - 1, _MAX_OVERLAP_PARTS), 0, -1)
    return next((length for length in lengths if previous_parts[-length:] == parts[:length]), 0)


def _is_adjacent(previous_cue: Segment, cue: Segment) -> bool:
    return cue.start - previous_cue.end <= _MAX_ADJACENT_GAP_SECONDS


def _is_transition(cue: Segment) -> bool:
    return 0 < cue.end - cue.start <= _MAX_TRANSITION_CUE_SECONDS
