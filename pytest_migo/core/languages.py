"""Language codes."""

from functools import lru_cache

# Lhotse's manifests and OpenAI's service name languages in English.
_NAME_CODE_PAIRS = """
afrikaans=af albanian=sq amharic=am arabic=ar armenian=hy assamese=as azerbaijani=az bashkir=ba
basque=eu belarusian=be bengali=bn bosnian=bs breton=br bulgarian=bg cantonese=yue catalan=ca
chinese=zh croatian=hr czech=cs danish=da dutch=nl english=en estonian=et faroese=fo finnish=fi
french=fr galician=gl georgian=ka german=de greek=el gujarati=gu haitian_creole=ht hausa=ha
hawaiian=haw hebrew=he hindi=hi hungarian=hu icelandic=is indonesian=id italian=it japanese=ja
javanese=jw kannada=kn kazakh=kk khmer=km korean=ko lao=lo latin=la latvian=lv lingala=ln
lithuanian=lt luxembourgish=lb macedonian=mk malagasy=mg malay=ms malayalam=ml maltese=mt
maori=mi marathi=mr mongolian=mn myanmar=my nepali=ne norwegian=no nynorsk=nn occitan=oc
pashto=ps persian=fa polish=pl portuguese=pt punjabi=pa romanian=ro russian=ru sanskrit=sa
serbian=sr shona=sn sindhi=sd sinhala=si slovak=sk slovenian=sl somali=so spanish=es
sundanese=su swahili=sw swedish=sv tagalog=tl tajik=tg tamil=ta tatar=tt telugu=te thai=th
tibetan=bo turkish=tr turkmen=tk ukrainian=uk urdu=ur uzbek=uz vietnamese=vi welsh=cy yiddish=yi
yoruba=yo
"""
_CODE_BY_NAME = dict(pair.split("=") for pair in _NAME_CODE_PAIRS.split())


def get_language_code(name: str) -> str:
    """Return the code for the English name of a Whisper language, or else `name` unchanged."""
    return _CODE_BY_NAME.get(name.lower().replace(" ", "_"), name)


@lru_cache(maxsize=1024)
def get_primary_language(code: str) -> str:
    """Return the primary language subtag of `code`: `en` for `en-GB`, `en_us` and `eng`."""
    subtag = get_language_code(code).replace("_", "-").partition("-")[0].lower()
    if len(subtag) == 3 and subtag.isascii() and subtag.isalpha():
        import langcodes

        return langcodes.standardize_tag(subtag).partition("-")[0]
    return subtag


def is_english(code: str | None) -> bool:
    """Return whether the language `code` is English. A missing `code` defaults to English."""
    return not code or get_primary_language(code) == "en"
