"""Distinguishes speaker labels ("Anna:") from spoken introductory words ("Breakfast:").

Removing a spoken word would hide an error, so a label requires positive evidence.
"""

import re
from collections import Counter

from pytest_migo.normalization.tables import parse_word_set

_COLON = re.compile(r"[:：](?![\d/])")
_MAX_LABEL_LENGTH = 50
_LABEL = re.compile(
    r"(?:(?P<line>(?:^|\n)[ \t]*(?:[-–—][ \t]*)?)|(?P<arrows>> *> *)|[.?!…。] +)"
    r"(?P<name>(?:(?i:mrs?|ms|dr|prof)\. )?[^\W\d_][\w'’-]*(?: #?[\w'’&-]+){0,3}) *$"
)
# A label inside a sentence, which results from concatenating subtitle cues.
_INLINE_LABEL = re.compile(r"(?<!\S)(?P<name>[A-Z][A-Z'’-]+(?: [A-Z][A-Z'’-]+)?(?:[ _]\d+)?) *$")
_NUMBERED_LABEL = re.compile(r"(?:^| )[a-z]+ (?P<name>Speaker \d+) *$")
_ROLE = re.compile(
    r"(?:(?:unknown|unidentified|male|female) )*"
    r"(?:speaker|spk|narrator|interviewer|interviewee|moderator|operator|announcer|host|agent"
    r"|caller|customer|participant|sprecher(?:in)?|locuteur|hablante|主持人|旁白|ナレーター)"
    r"(?:[ _]?#?(?:\d+|[a-z]|one|two|three|four))?",
    re.IGNORECASE,
)
_GREETING = re.compile(r"(?i)(?:hello|hi|hey|thanks?|welcome|good (?:\w+ing|afternoon))\b")
_SENTENCE_OPENER = re.compile(r"(?i)(?:yes|yeah|well|okay|i|what|how)\b")
# After a form field, the whole clause is a name or an identifier: "Patient: John Smith".
_FIELD_VALUE = re.compile(
    r"(?:(?:Mrs?|Ms|Dr)\.? [A-Z]\w+|[A-Z][a-z]+(?: [A-Z][\w'’-]+){1,2}|[A-Z]*\d+)(?:[.,;]|$)"
)
# Matches the prefixes of THE COURT and SECOND MAN.
_ROLE_PREFIX = re.compile(r"^(?:THE|FIRST|SECOND|THIRD) ")
_INTRODUCTORY_WORDS = parse_word_set("""
    note warning caution attention danger remember important reminder tip hint example question
    answer problem solution result reason summary conclusion update news breaking step rule
    chapter part section lesson number fact subject title ingredients total error goal look listen
    first second third next then finally again also now yes no okay ok well so please one two three
    i we you he she it they this that there here the a an and but to of is are was said says
    dear ps fyi alert notice disclaimer spoiler verdict truth point thing plan option day today
    thanks for by subtitles
    monday tuesday wednesday thursday friday saturday sunday breakfast lunch dinner name date
    achtung hinweis frage beispiel remarque exemple nota ejemplo atención внимание
""")
# First words of a person's label: titles, dialogue roles and common given names.
_PERSON_WORDS = parse_word_set("""
    mr. mrs. ms. dr. prof. mr mrs ms dr doctor professor officer captain judge senator president
    man woman boy girl child mom mum dad mother father teacher student nurse patient reporter
    anchor guest presenter instructor coach clerk waiter driver voice audience crowd both court
    witness
    aaron adam ahmed aisha alan alex ali alice amanda amy ana andrew andy angela ann anna anne
    anthony barbara ben beth betty bill bob brian carl carlos carol charles charlie chen chris
    claire dan daniel dave david diana donald ed edward elena elizabeth ella emily emma eric eva
    fatima frank fred gary george grace greg hannah hans harry helen henry ian ivan jack jake
    james jane jason jean jeff jennifer jenny jessica jill jim joe john jose josé joseph josh
    juan julia julie karen kate ken kevin kim laura lee leo liam linda lisa lucy luis luke marco
    margaret maria maría marie mark martin mary matt matthew max maya mia michael michelle mike
    mohammed nancy nick nina noah olga oliver olivia omar patrick paul pedro peter pierre priya
    rachel raj rebecca richard rob robert rosa ruth ryan sam sara sarah scott simon sofia sophie
    stephen steve steven sue susan ted thomas tim tom tony victor wei william yuki zoe
""")


def find_speaker_labels(text: str) -> list[tuple[int, int, bool]]:
    """Return (start, end, is_certain) for each label in `text`. A label must precede a colon."""
    candidates, cursor = [], 0
    for colon in _COLON.finditer(text):
        search_range = max(cursor, colon.start() - _MAX_LABEL_LENGTH), colon.start()
        for pattern in (_NUMBERED_LABEL, _LABEL, _INLINE_LABEL):
            if match := pattern.search(text, *search_range):
                if _ROLE.fullmatch(match["name"]) or _is_capitalized(match["name"]):
                    candidates.append(match)
                break
        cursor = colon.end()
    name_counts = Counter(match["name"] for match in candidates)
    labels: list[tuple[int, int, bool]] = []
    for match in candidates:
        name, end, groups = match["name"], match.end(), match.groupdict()
        following_text = text[end + 1 : end + 30].lstrip()
        is_greeting = _GREETING.match(following_text)
        is_single_value = len(candidates) == 1 and following_text.removesuffix(".").isalpha()
        is_capitalized = following_text[:1].isupper() and not (is_single_value and name.istitle())
        is_sentence_start = is_capitalized or is_greeting or _SENTENCE_OPENER.match(following_text)
        # A single label before a sentence fragment can be speech: "Patient: stable".
        is_ambiguous = (
            name.isalpha() and name.istitle() and not is_sentence_start and len(candidates) == 1
        )
        is_field = (
            name.isalpha()
            and name.istitle()
            and not is_greeting
            and _FIELD_VALUE.match(following_text)
        )
        if (is_ambiguous or is_field) and not groups.get("arrows"):
            continue
        if _ROLE.fullmatch(name) or groups.get("arrows"):
            labels.append((match.start("name"), end, True))
        elif _can_be_name(name):
            is_turn_start = groups.get("line") is not None or (
                match.re is _LABEL and name.isupper()
            )
            is_repeated = name_counts[name] > 1
            is_person = _ROLE_PREFIX.sub("", name).split()[0].lower() in _PERSON_WORDS
            if (is_turn_start and (is_repeated or is_person)) or (
                is_sentence_start and (labels or is_repeated or (is_turn_start and is_greeting))
            ):
                labels.append((match.start("name"), end, False))
    return labels


def _is_capitalized(name: str) -> bool:
    return not any(word[0].islower() for word in name.split())


def _can_be_name(name: str) -> bool:
    words = _ROLE_PREFIX.sub("", name).lower().split()
    return name[0].isupper() and (len(name) == 1 or _INTRODUCTORY_WORDS.isdisjoint(words))
