"""The full forms of English contractions."""

import re
from functools import lru_cache

from pytest_migo.normalization.tables import parse_table, parse_word_set
from pytest_migo.normalization.tokens import Token

INFORMAL_CONTRACTIONS = parse_table("""
    won't:will_not can't:can_not,cannot cannot:can_not shan't:shall_not let's:let_us
    y'all:you_all gonna:going_to wanna:want_to,want_a gotta:got_to,got_a kinda:kind_of
    sorta:sort_of outta:out_of lemme:let_me gimme:give_me dunno:don't_know,do_not_know
    woulda:would_have coulda:could_have shoulda:should_have c'mon:come_on cuz:because,cause
    'cause:because 'em:them 'til:until o'clock:o_clock,oclock
""")
_VERBS_BY_SUFFIX = {"re": ("are",), "ve": ("have",), "m": ("am",), "ll": ("will", "shall")}
_VERBS_BY_SUFFIX |= {"d": ("would", "had"), "s": ("is", "has")}
_SUFFIX_BY_VERB = {verb: ending for ending, verbs in _VERBS_BY_SUFFIX.items() for verb in verbs}
_AUXILIARIES = parse_word_set(
    "do does did is are was were has have had will can could would should"
)
_SUBJECTS = parse_word_set("i you he she it we they that there what who")
_PRONOUNS = parse_word_set("""
    it he she that there here what who where when why how this everything everyone everybody
    something someone somebody nothing nobody anything
""")
_QUESTION_WORDS = parse_word_set("what where when why how who")
_QUESTION_VERBS_BY_SUFFIX = {"d": ("did",), "s": ("does",)}
# After a noun, 's is a verb only before these words; otherwise it is possessive.
_PREDICATES = parse_word_set("""
    a an the not been got gone done no my your our his her their its this that some all one
    in on at up down out off over under about for from with to like as by of around back away
    here there now still just also already always never so too very quite pretty more less much
    good great fine nice okay right wrong ready late early open due able sure true hard easy
    cold hot warm big small high low full empty free busy sick dead home broken taken given made
    left lost come seen gonna kind sort well better worse flat strong different important
""")
_NOUNS = parse_word_set("""
    family supply ally belly reply assembly bed shed speed need seed feed ring wing king thing
    spring string wedding building ceiling morning evening meeting operating
""")
# Past participles that differ from their infinitive.
_PARTICIPLE = re.compile(
    r"\w+[^e]ed|agreed|\w+(?:[ao]ught|[kvz]en|dden|tten|llen|own|awn|orn|lept|elt|ilt|aid|old|ood)"
    r"|been|got|had|gone|done|seen|made|left|lost|found|eaten|stolen|chosen|risen|sent"
    r"|spent|meant|met|won|led|heard|begun|sung|stuck|struck|sat|kept|held|fed|drunk|rung"
)
_INVARIANT_VERBS = parse_word_set("come become run put set cut let hit hurt read quit shut cost")
_FALSE_PARTICIPLES = parse_word_set("good cold hold gold fold bold down sudden even seven")
_ADVERBS = parse_word_set("not never just already always also ever still now all since long really")
_OBJECT_STARTS = parse_word_set("the a an my your his her our their it them me him us")
# In the passive, these verbs take a noun phrase: "it's called a stent".
_NAMING_VERBS = parse_word_set("called named considered deemed")
_DESTINATIONS = parse_word_set("school bed church town college hospital court jail prison class")
_CONTRACTIONS_WITHOUT_APOSTROPHE = {
    word.replace("'", ""): word
    for word in parse_word_set("""
        don't doesn't didn't isn't aren't wasn't weren't hasn't haven't hadn't couldn't wouldn't
        shouldn't mustn't ain't i'm i've you're you've you'll you'd we've they're
        they've they'll they'd he's she's that's there's what's who's here's it'll o'clock
    """)
}


def is_missing_apostrophe(word: str) -> bool:
    """Whether `word` is a contraction without its apostrophe, and not also a common word."""
    return word in _CONTRACTIONS_WITHOUT_APOSTROPHE


def can_follow_verb(next_word: str) -> bool:
    return (
        next_word in _PREDICATES
        or (next_word.endswith(("ing", "ed", "ly")) and next_word not in _NOUNS)
        or next_word[:1].isdigit()
    )


def can_precede_tokens(form: str, next_token: Token, second_next_token: Token) -> bool:
    """Whether the expansion `form` fits the next words: "he's a doctor" cannot contain "has"."""
    verb, word = form.rpartition(" ")[2], next_token.word
    if verb == "to":  # "gonna" requires an infinitive.
        is_name = next_token.case == "title" and word.partition("'")[0] != "i"
        return not (is_name or word in _OBJECT_STARTS or word in _DESTINATIONS)
    if verb not in ("is", "has", "had", "would") or not word or word in _SUBJECTS:
        return True
    if word in _OBJECT_STARTS and form.partition(" ")[0] in _QUESTION_WORDS:
        return True  # The subject precedes the main verb: "where's the doctor gone".
    has_object = not next_token.punctuation and second_next_token.word in _OBJECT_STARTS
    if word in _ADVERBS or word.endswith("ly"):
        word, has_object = second_next_token.word, False
    is_participle = bool(_PARTICIPLE.fullmatch(word)) and word not in _FALSE_PARTICIPLES
    if verb == "would":
        return not is_participle and word != "better"
    is_perfect = is_participle or word in _INVARIANT_VERBS
    if verb == "is":
        is_transitive = is_perfect and has_object and word not in _NAMING_VERBS
        return not is_transitive and word not in ("been", "got", "had")
    return is_perfect or not word or (verb, word) == ("had", "better")


def contract_words(first_word: str, second_word: str) -> str | None:
    if second_word == "not" and first_word in _AUXILIARIES:
        return {"will": "won't", "can": "can't"}.get(first_word, f"{first_word}n't")
    if first_word in _SUBJECTS and second_word in _SUFFIX_BY_VERB:
        return f"{first_word}'{_SUFFIX_BY_VERB[second_word]}"
    return None


@lru_cache(maxsize=10_000)
def expand_contraction(word: str, *, is_verb: bool = False) -> tuple[str, ...]:
    """Return the expansions of `word`. `is_verb` allows "is" and "has" for 's after a noun."""
    if word in INFORMAL_CONTRACTIONS:
        return INFORMAL_CONTRACTIONS[word]
    if contraction := _CONTRACTIONS_WITHOUT_APOSTROPHE.get(word):
        return contraction, *expand_contraction(contraction)
    stem, _, suffix = word.rpartition("'")
    if not stem or word == "ain't" or word.count("'") > 2:
        return ()
    if suffix == "t" and stem.endswith("n"):
        return (f"{stem[:-1]} not",)
    if suffix == "s" and not (is_verb or stem in _PRONOUNS):
        return ()
    verbs = _VERBS_BY_SUFFIX.get(suffix, ()) + (
        _QUESTION_VERBS_BY_SUFFIX.get(suffix, ()) if stem in _QUESTION_WORDS else ()
    )
    return tuple(f"{start} {end}" for start in (stem, *expand_contraction(stem)) for end in verbs)
