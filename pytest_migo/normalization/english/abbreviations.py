"""Expansions of English abbreviations and symbols."""

from pytest_migo.normalization.tables import parse_table, parse_word_set

# Unambiguous abbreviations, which are expanded during tokenization.
FULL_FORMS = {"mr": "mister", "mrs": "missus", "missis": "missus", "jr": "junior", "vs": "versus"}

# The first form is the normalized word.
SYMBOLS = parse_table("""
    %:percent,per_cent &:and +:plus -:minus,negative =:equals,equal,is_equal_to @:at
    °:degrees,degree ×:times,by,x,star,asterisk ÷:÷,divided_by,over ±:±,plus_or_minus,plus_minus
    ‰:‰,per_mille
    <:<,less_than,is_less_than >:>,greater_than,is_greater_than,more_than
    ≤:≤,less_than_or_equal_to,is_less_than_or_equal_to ≠:≠,not_equal_to,is_not_equal_to
    ≥:≥,greater_than_or_equal_to,is_greater_than_or_equal_to ≈:≈,approximately,about
    √:√,square_root_of,the_square_root_of ∞:infinity ^:^,to_the,to_the_power_of
    .:dot /:slash _:underscore \\:backslash ′:feet,foot ″:inches,inch ♭:flat
    #:number,hashtag,hash,pound,sharp
    $:dollars,dollar €:euros,euro £:pounds,pound ¥:yen,yuan ₹:rupees,rupee ₩:won ₽:rubles,ruble
    ₺:lira,liras ₿:bitcoin,bitcoins ₪:shekels,shekel ₱:pesos,peso ₦:naira ฿:baht ₫:dong
    ₴:hryvnias,hryvnia §:section,paragraph r$:reais,real c$:c$,canadian_dollars
    a$:a$,australian_dollars hk$:hk$,hong_kong_dollars
    ¢:cents,cent us$:dollars,dollar,us_dollars,u_s_dollars
""")
# The subunit of each currency: its normalized word, then other spoken forms.
SUBUNITS = parse_table("dollars:cents,cent euros:cents,cent pounds:pence,p,penny")

ABBREVIATIONS = parse_table("""
    dr:doctor,drive drs:doctors st:saint,street mt:mount ms:miz prof:professor sr:senior
    capt:captain lt:lieutenant sgt:sergeant cpl:corporal cmdr:commander gov:governor
    sen:senator esq:esquire messrs:messieurs mme:madame asst:assistant
    assoc:associate,association dept:department govt:government univ:university
    inc:incorporated corp:corporation ltd:limited bros:brothers intl:international
    ave:avenue blvd:boulevard rd:road hwy:highway ln:lane ft:fort
    etc:et_cetera,etcetera etcetera:et_cetera eg:for_example ie:that_is
    approx:approximately vol:volume
    feb:february apr:april aug:august sep:september sept:september oct:october nov:november
    dec:december tue:tuesday tues:tuesday thu:thursday thurs:thursday fri:friday
    usd:dollars,us_dollars,u_s_dollars eur:euros gbp:pounds jpy:yen inr:rupees rs:rupees
    chf:swiss_francs
    o:oh alright:all_right okay:o_k pct:percent,per_cent
    mph:miles_per_hour,miles_an_hour,mile_per_hour kph:kilometers_per_hour,kilometers_an_hour
    kmh:kilometers_per_hour rpm:revolutions_per_minute mpg:miles_per_gallon
    mbps:megabits_per_second gbps:gigabits_per_second bps:basis_points,bits_per_second
    km:kilometers,kilometer kg:kilograms,kilogram,kilos,kilo cm:centimeters,centimeter
    mm:millimeters,millimeter mg:milligrams,milligram ml:milliliters,milliliter
    lb:pounds,pound lbs:pounds,pound oz:ounces,ounce tsp:teaspoons,teaspoon
    tbsp:tablespoons,tablespoon hz:hertz khz:kilohertz mhz:megahertz ghz:gigahertz
    kw:kilowatts,kilowatt kwh:kilowatt_hours,kilowatt_hour mwh:megawatt_hours,megawatt_hour
    mw:megawatts,megawatt gw:gigawatts,gigawatt sq:square hrs:hours mins:minutes secs:seconds
""")
# Abbreviations that are also spoken as clipped words: "my prof".
CLIPPED_WORDS = parse_word_set("prof gov sen corp ave dec vol")
# Homographs of words. Expansion requires a capital, and a period or a following name or number.
TITLES = parse_table("""
    rev:reverend gen:general col:colonel rep:representative hon:honorable maj:major adm:admiral
    pres:president m:monsieur fr:father co:company apt:apartment
    jan:january mar:march jun:june jul:july
    mon:monday wed:wednesday sat:saturday sun:sunday fig:figure ch:chapter v:versus
""")
# Units that require a preceding number.
UNITS = parse_table("""
    m:meters,meter g:grams,gram l:liters,liter k:thousand
    s:seconds,second h:hours,hour hr:hours,hour min:minutes,minute sec:seconds,second
    ms:milliseconds,millisecond yr:years,year yrs:years ft:feet,foot in:inches,inch
    mi:miles,mile yd:yards,yard gal:gallons,gallon v:volts,volt w:watts,watt t:tons,ton
    kb:kilobytes,kilobyte mb:megabytes,megabyte gb:gigabytes,gigabyte,gigs tb:terabytes,terabyte
    db:decibels,decibel nm:nanometers,nanometer μm:micrometers,microns μg:micrograms
    mcg:micrograms kcal:kilocalories x:times,by p:pence bn:billion mn:million b:billion
    kv:kilovolts,kilovolt ω:ohms,ohm ha:hectares,hectare hp:horsepower kj:kilojoules,kilojoule
    mah:milliamp_hours,milliampere_hours kpa:kilopascals psi:pounds_per_square_inch
    fps:frames_per_second bpm:beats_per_minute ppm:parts_per_million cc:cubic_centimeters
    dl:deciliters,deciliter cl:centiliters,centiliter qt:quarts,quart
    c:celsius,centigrade,degrees_celsius f:fahrenheit,degrees_fahrenheit
""")
# "5 in the morning" has no unit. The tokenizer sets `has_variants` for the attached "5in".
SHORT_FORMS = frozenset({*ABBREVIATIONS, *TITLES, *UNITS, "no"} - {"in"})
WEEKDAYS = frozenset({"mon", "tue", "tues", "wed", "thu", "thurs", "fri", "sat", "sun"})
MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
MONTHS = frozenset({*MONTH_NAMES, *(name[:3] for name in MONTH_NAMES), "sept"})
