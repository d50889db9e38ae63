"""Decides which English compounds are equivalent in open and closed form.

A space often changes the meaning ("green house", "greenhouse"), so the forms are distinct unless
a rule in this module applies.
"""

import re

from pytest_migo.normalization.tables import parse_word_set
from pytest_migo.normalization.tokens import Token

_COMPOUNDS = parse_word_set("""
    addon addons aftermarket airflow airfreight airline anytime armchair artwork awhile babysitter
    backache backend backlog backseat baseball basketball bathroom bedroom bedtime bitrate
    bloodstream bookend boyfriend breakeven breakthrough builtin buyin cannot capex carryforward
    carryon carryover cashflow cellphone changeover checkin checklist childcare classroom colorblind
    companywide coronavirus countermeasure counterparties counterparty cutoff database datacenter
    dataset daycare daytime downside downstream drugstore earbuds earphone earphones earring
    earrings ebitda ebook ecommerce email endgame endpoint endpoints enduser filename firefighter
    firsthand foodservice football framerate frontend frontline fundraising gigawatt girlfriend
    godson grandson groundwater handson headache headcount headon headwind healthcare heartbeat
    heartburn heartrate highend himself homecare homeowner homepage horsepower hotspot icecream imac
    inasmuch inbound inbox indepth inflow inflows inhouse inline inperson inservice insofar instore
    ios ipad ipads iphone iphones ipod itself itunes keyboard keypad keyring keyword kickstart
    kilowatt knowhow layoff layoffs layup leasehold lifecycle lifesaving lifestyle lifetime login
    logins longterm longtime lowend lunchtime marketplace markup megawatt middleman mindset moonshot
    myself nameplate nationwide newscast newsroom nighttime nonstop noone northeast northwest
    notwithstanding offline offshore offsite offtake oilseed onboard oneoff onetime ongoing online
    onshore onsite opex ourselves outflow outperform outperformance outperformed oversupply
    painkiller paycheck payroll paywall percent playbook plugin plugins policyholder postcode
    primetime proforma prorata rainwater ringtone roadmap roommate runrate salesforce seafreight
    seatbelt shareholder shortfall shortsighted shortterm signin skillset skincare smartphone
    smartwatch snowfall someone southeast southwest speakerphone spreadsheet stakeholder standalone
    standpoint stepson stockholder stomachache storefront sugarcoat systemwide tailwind tailwinds
    taskforce teammate textbook themselves timeframe timeline todo tomorrow toothache toothbrush
    toothpaste topline touchscreen touchtone tradein tshirt tshirts turnaround turnover underperform
    underperforming underway upcoming upfront upgrade upgraded upside upstream username uturn
    vicepresident viewpoint vneck voicemail walkin wastewater watermark webcam webcast webpage
    website weekend weekends wellbeing wellhead whatnot wheelchair whereby widespread wifi wishlist
    withheld withhold withholding workday workflow workforce workload workplace worksheet
    workstation worldwide xray yearend youtube zipcode
""")
# Bound morphemes, so the open form has no other meaning.
_PREFIXES = parse_word_set("""
    anti auto bi bio co cyber cyto de dis eco geo hydro hyper immuno inter intra macro
    meta micro mid multi neuro non pre re retro semi sub tele thermo turbo ultra un
""")
_PARTICLES = parse_word_set("up ups out outs off offs down downs back backs")
# The verbs whose phrasal forms are also written as one word: "follow up", "shut down".
_PHRASAL_VERBS = parse_word_set("""
    back break build burn buy call carry cash check claw clean close cut drop fall follow kick
    lay lease line lock log mark pay pick push ramp read roll sell set shut sign slow spin stand
    start take trade warm work wrap write
""")
# Words whose hyphen changes the meaning: to re-sign is not to resign.
HYPHEN_HOMOGRAPH = re.compile(
    r"(?:re(?:sign|cover|sent|sort|creat|form|leas|press|serv|treat|mark|lay|plac|solv|count"
    r"|collect|pair|fund|fus|view|tir|search|stor|prov|dress|strain|act|call|cord|bound|pos|petit"
    r"|cit|coil|lat|liev|mov|port|sid|turn|vers|member|mind|quest|tail|fin|ward"
    r"|present|claim|join)|coop|unioniz)(?:e|e?s|ed|ing|ion|ation|y)?"
)
# Before these, "over" and "under" mean "too much" and "too little".
_DEGREE_VERB = re.compile(
    "perform|promis|deliver|shoot|estimat|charg|subscrib|represent|valu|pay|paid|spend|invest|weight"
    "|extend|staff"
)
_MIN_STEM_LENGTH = 3


def can_join(parts: list[Token], word: str) -> bool:
    if word in _COMPOUNDS or word.removesuffix("s") in _COMPOUNDS:
        return True
    if len(parts) != 2:
        return False
    first_word, second_word = parts
    if first_word.surface_form in _PHRASAL_VERBS and second_word.surface_form in _PARTICLES:
        return True
    if len(second_word.surface_form) < _MIN_STEM_LENGTH or HYPHEN_HOMOGRAPH.fullmatch(word):
        return False
    if first_word.surface_form in ("over", "under", "out"):
        return bool(_DEGREE_VERB.match(second_word.surface_form))
    return first_word.surface_form in _PREFIXES or second_word.surface_form in ("wear", "ware")
