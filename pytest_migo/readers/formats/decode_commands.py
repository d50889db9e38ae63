"""Finds the file and channel that a `wav.scp` command decodes, without running the command."""

import posixpath
import re
import shlex
from typing import NamedTuple


class DecodedAudio(NamedTuple):
    name: str
    channel: int | None = None
    is_mono: bool = False  # the command outputs one channel, selected or mixed


# Arguments are joined by tabs, so that a quoted path can contain spaces. In these patterns a space
# stands for that tab. Only options that change the encoding or select a channel are listed.
_FILE = r"(?P<file>-|[^\t-][^\t]*)"
_SOX_GLOBAL = r"-[RDGq]|-V\d?|--no-dither"
_SOX_FORMAT = r"-[tebrc] ?[\w.-]+|--(?:type|encoding|bits|rate|channels)[\t=][\w.-]+|-[sLB2]"
_FFMPEG_GLOBAL = r"-(?:nostdin|hide_banner|nostats|y|vn)|-(?:v|loglevel|threads) [\w+-]+"
_ARGUMENT_PATTERNS = {
    "cat": rf" {_FILE}",
    "flac": rf"(?: -[cdsf]+| --(?:(?:totally-)?silent|decode|stdout|force))+ {_FILE}",
    "sph2pipe": rf"(?: -f \w+| -[pua]| -c (?P<number>[12]))* {_FILE}",
    "sox": (
        rf"(?: (?:{_SOX_GLOBAL})| -t ?(?:wav|flac|mp3|sph|ogg|aiff))* {_FILE}"
        rf"(?: (?:{_SOX_GLOBAL}|{_SOX_FORMAT}))* -"
        r"(?: remix (?P<number>[1-9]\d?)| remix -| channels 1"
        r"| rate(?: -[qlmhv])? [\d.]+k?| dither)*"
    ),
    "ffmpeg": (
        rf"(?: (?:{_FFMPEG_GLOBAL}))* -i {_FILE}(?: (?:{_FFMPEG_GLOBAL})"
        r"| -(?:f wav|(?:ar|ab|ac|b:a|sample_fmt) \w+|(?:acodec|c:a) pcm_[sf]\w+|bitexact)"
        r"| (?:-map_channel 0\.0\.|-(?:af|filter:a) pan=(?:mono|1c)\|c0=c)(?P<index>\d\d?))*"
        r" (?:-|pipe:1?|/dev/stdout)"
    ),
}
_MONO_OPTION = re.compile(r"\t(?:-a?c\t?1|(?:--)?channels[\t=]1|remix\t-)(?:\t|$)")
_DISCARDED_STDERR = re.compile(r"\s2> ?/dev/null")
_SHELL_SYNTAX = re.compile(r"[$`;&<>*]")
_MAX_COMMAND_CHARACTERS = 4096


def parse_decode_command(command: str) -> DecodedAudio | None:
    """Parse `command`. Return None unless each pipeline stage only decodes or selects a channel."""
    command = _DISCARDED_STDERR.sub(" ", command).rstrip(" |").replace("\\", "/")
    if len(command) > _MAX_COMMAND_CHARACTERS or _SHELL_SYNTAX.search(command):
        return None
    lexer = shlex.shlex(command, posix=True, punctuation_chars="|")
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        stages = "\t".join(lexer).split("\t|\t")
    except ValueError:  # an unbalanced quote
        return None
    audio = None
    for stage in map(_parse_stage, stages):
        # Only the first stage reads a file.
        if stage is None or (stage.name in ("-", "pipe:", "pipe:0")) == (audio is None):
            return None
        if audio is None or not audio.is_mono:
            audio = stage._replace(name=(audio or stage).name)
    return audio


def _parse_stage(stage: str) -> DecodedAudio | None:
    program, separator, arguments = stage.partition("\t")
    pattern = _ARGUMENT_PATTERNS.get(posixpath.basename(program))
    match = re.fullmatch(pattern.replace(" ", "\t"), separator + arguments) if pattern else None
    if match is None:
        return None
    number, index = match.groupdict().get("number"), match.groupdict().get("index")
    channel = int(number) - 1 if number else int(index) if index else None
    is_mono = channel is not None or bool(_MONO_OPTION.search(stage))
    return DecodedAudio(match["file"], channel, is_mono)
