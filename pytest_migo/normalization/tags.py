"""Distinguishes sound descriptions, such as "(door slams)", from spoken parentheticals."""

import re

from pytest_migo.normalization.tables import parse_word_set

_MAX_TAG_WORDS = 8

# Stems that accept the suffixes -s, -ed and -ing.
_SOUND_STEMS = """
    laugh laughter chuckl giggl snicker cackl sigh gasp groan grunt moan cough sneez snif sniffl
    snor snort sob sobb cry crie whimper scream shriek shout yell whisper murmur mumbl mutter
    stammer stutter scoff yawn gulp burp hiccup exhal inhal breath pant humm sing whistl chant
    applaus applaud clap clapp cheer boo music instrumental jingl silenc paus nois static
    inaudibl unintelligibl indistinct indiscernibl crosstalk chatter overlapp throat smack
    beep bleep buzz ring ding chim click clatter clank clang bang thud slam slamm knock creak
    rustl rumbl thunder footstep gunshot gunfir explosion siren honk revv screech whoosh splash
    bark growl meow howl roar chirp squeak hiss crackl whirr tapp
    vibrat whin squeal shatter crash wail wheez retch gurgl gargl slurp sizzl thump rattl blar
    toll drip squawk quack neigh purr bleat hoot croak clink crunch scrap shush stomp strumm
    unclear exclaim clamor clamour sputter splutter titter sniff spit doorbell heartbeat horn
"""
_OTHER_TAGS = r"""
    blank.audio | cross.talk | no\ (?:audio|speech|sound) | foreign(?:\ language)? | ph | sic
    | v\.?o\.? | o\.s\.? | cont'd | voice.?over | off.?screen | on\ (?:phone|radio|tv)
    | in\ (?:french|spanish|german|italian|russian|arabic|chinese|japanese|english)
    | (?:speak(?:s|ing)|singing)\ (?:in\ )?(?:a\ )?(?:foreign\ language|\w+(?:ish|ese|an|ch|ic))
    | (?:doors?|wind|water|engine|rain|song|typing)\ (?:open|clos|blow|runn|start|fall|play)\w*
    | musi[kq]\w* | m[uú]sica | muziek | muzyka | müzik | applau\w+ | aplausos? | beifall
    | lach(?:t|en) | seufzt | hustet | soupirs? | suspir[ao]s? | сме[её]тся | вздыхает
    | gelächter | gelach | rires? | ris(?:as?|os?|ate) | unverständlich | silencio
    | музыка | смех | аплодисменты | неразборчиво | موسيقى | ضحك | تصفيق | संगीत
    | 音楽 | 音乐 | 音樂 | 拍手 | 掌声 | 掌聲 | 笑(?:い|声|聲|い声)? | 음악 | 박수 | 웃음
"""
# Annotations that are implausible as speech, so they are tags even inside a sentence.
_ANNOTATION = re.compile(
    r"""
    (?:(?:audience|crowd|all|both)\ )?
    (?:laugh(?:s|ing|ter)?|chuckl(?:es|ing)|giggles|sighs|gasps|groans|grunts|coughs|sneezes|sniffs
    |sniffles|sobs|scoffs|exhales|inhales|applause|applaud(?:s|ing)|clears\ throat|pause)
    (?:\ \w+ly)?
    | inaudible | unintelligible | indistinct | indiscernible | unclear | cross\ ?talk | ph | sic
    | v\ ?o | o\ s | cont'd | blank\ audio
    | applau\w+ | aplausos | beifall | lacht | seufzt | hustet | gelächter | gelach | rires | risas
    | risos | risate | unverständlich | сме[её]тся | вздыхает | смех | аплодисменты | неразборчиво
    | ضحك | تصفيق | 拍手 | 掌[声聲] | 笑(?:い|声|聲|い声)? | 박수 | 웃음
    """,
    re.VERBOSE,
)
_MARKUP = re.compile(
    r"""
    /[\w-]+ | [\w-]+\ ?/ | [\w-]+\ [\w-]+=.* | v[ .].* | \|.*\| | \w*_\w* | speaker\ ?\w{1,2}
    | br | p | div | sil | spn | nsn | eos | bos | pad | blank | other | overlap | unin | unsure
    | comma | period | questionmark | exclamationpoint | no\ (?:reply|response)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SOUND = re.compile(rf"(?:{'|'.join(_SOUND_STEMS.split())})(?:e|e?s|ed|ing|ly)?")
_WORD = re.compile(r"[^\s\d_,.:;!?/-]+")
_ACTIVITY = re.compile(r"(?i)[a-z]+(?<!ly) [a-z]{3,}(?<!th)(?<!morn)(?<!even)ing")
_OTHER_TAG = re.compile(_OTHER_TAGS, re.VERBOSE)
# Sound captions omit function words, so these words indicate a spoken sentence.
_SPEECH_INDICATORS = parse_word_set("""
    i i'm i'll i've me my you you're your we we're us our it it's that that's this these those he
    she they which who what is are was were am be been has have had do does did don't will would
    can could should not yes but because if or so please thanks thank hello bye subscribe
    mostly mainly especially including except like just only even also usually such
    stop start keep good worth play
""")
_PHRASE_OPENERS = parse_word_set("the a an some no for of with without after before by from than")
# Words that can follow the sound in a description: "music playing", "coughing in background".
_CAPTION_ENDINGS = parse_word_set("""
    playing plays continues continuing stops starts ends fades swells resumes out off again
    background distance audience crowd nearby outside sound sounds effect effects speech voices
""")
_NON_VERB = re.compile("(?:[^s]s|...ing|ible|ter|ic|noise|applause|unclear|talk)$")
_CLAUSE_PREFIX = re.compile(r"(?i)(?:^|[.?!]|\b(?:please|to|you|then|don't|not)) *$")
_CLAUSE_CONTINUATION = re.compile(r" (?:is|was|the|a|an|my|your|his|her|our|their|me|him|them)\b")
_OBJECT_PREFIX = re.compile(r"(?:\b(?:the|an?)|:) $")
_CONTROL_VERB = re.compile(r"(?i)\b(?:press|hit|click|tap|select|choose|type) $")


def is_markup_tag(content: str) -> bool:
    """Whether the `content` of square or angle brackets is a corpus token, a timestamp or HTML."""
    if not _split_words(content):
        return not any(map(str.isdigit, content)) or ":" in content
    return bool(_MARKUP.fullmatch(content))


def is_sentence_word(content: str, preceding_text: str, following_text: str) -> bool:
    """Whether the bracketed `content` is part of its sentence: "press [pause]", "[pause] the
    video".
    """
    if not _SOUND.fullmatch(content.lower()) or _NON_VERB.search(content.lower()):
        return False
    if _CLAUSE_PREFIX.search(preceding_text) and _CLAUSE_CONTINUATION.match(following_text):
        return True
    is_object = following_text.startswith((",", ".")) and _OBJECT_PREFIX.search(preceding_text)
    return bool(is_object or _CONTROL_VERB.search(preceding_text))


def is_sound_tag(content: str, *, is_parenthetical: bool, is_in_sentence: bool) -> bool:
    """Whether `content` names a sound; False if ambiguous. `is_parenthetical` marks brackets that
    often contain speech.
    """
    words = _split_words(content)
    if not words or len(words) > _MAX_TAG_WORDS:
        return False
    if words[0] in ("he", "she", "they") and len(words) == 2:
        words = words[1:]
    is_listed_tag = bool(_OTHER_TAG.fullmatch(content.strip().lower().replace("’", "'")))
    if not (is_listed_tag or _is_caption_style(words)):
        return False
    if _ANNOTATION.fullmatch(" ".join(words)):
        return True
    if is_parenthetical and is_in_sentence:
        return False
    if is_listed_tag:
        return True
    if content.rstrip().endswith((".", "!", "?")):
        return False
    sound_flags = [bool(_SOUND.fullmatch(word) or _OTHER_TAG.fullmatch(word)) for word in words]
    if not any(sound_flags):
        # Between sentences, the caption pattern is sufficient: "(keyboard clacking)".
        return bool(_ACTIVITY.fullmatch(content)) and not is_in_sentence
    if not is_parenthetical and not is_in_sentence:
        return True
    has_location = sound_flags[0] and words[1:2] in (["on"], ["at"], ["from"], ["in"])
    return (
        has_location or sound_flags[-1] or words[-1] in _CAPTION_ENDINGS or words[-1].endswith("ly")
    )


def _is_caption_style(words: list[str]) -> bool:
    return words[0] not in _PHRASE_OPENERS and _SPEECH_INDICATORS.isdisjoint(words)


def _split_words(content: str) -> list[str]:
    return _WORD.findall(content.lower().replace("’", "'"))
