"""Removes secrets from text before it reaches a message, log, report or cache.

`Redactor` applies every rule. The module-level functions apply one rule each, for values such as
case ids and stored paths, which must not depend on the secrets of a request.
"""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import unquote, unquote_plus

MASK = "***"
VARIABLE_PATTERN = re.compile(r"\$\{([A-Za-z_]\w*)\}")

_PATH_START = re.compile(r"(?<![\w.}])\S")
_PATH_CONTINUATION = re.compile(r"[\w-]|\.\w")

_URL_WITHOUT_SCHEME = re.compile(r"(?<=://)[^\s'\"]+")
_URL_USERINFO = re.compile(r"^([^/?#]*//)?[^/?#]*@")
_URL_PASSWORD = re.compile(r"^(?:\w+://)?[^/:@]*:([^/]+)@")
_USERINFO_OR_QUERY = re.compile(r"(?<=//)[^\s/]*@|\?[^\s'\"]*")
# Common credential names, and the parameters of S3, Google Cloud, CloudFront and Azure signatures.
_SECRET_PARAMETER = re.compile(
    r"token|secret|key(?!word)|(?<!de)(?<!as)sig|auth(?!ors?$)|pass(?!age)|pwd|credential|session|jwt|hmac|policy|expires|accessid"
    r"|^x-(?:amz|goog)-|^(?:code|h|hash|hdnts|s[eprtv]|si|spr|srt|ss|sk\w+)$",
    re.IGNORECASE,
)

# Process-wide, like the environment, so that `MigoError` can redact every message.
_placeholder_by_path: dict[str, str] = {}
_path_lengths: set[int] = set()


class Redactor:
    """Redacts the given secrets, secret paths and URL credentials.

    The value of each `${VAR}` in `templates` and `urls` is replaced by `${VAR}`. The passwords of
    `urls` and all `secrets` are replaced by `MASK`. Percent-encoded and JSON-escaped forms match.
    """

    def __init__(
        self,
        *,
        templates: Iterable[str] = (),
        urls: Iterable[str] = (),
        secrets: Iterable[str] = (),
    ) -> None:
        urls = list(urls)
        expanded_urls = (VARIABLE_PATTERN.sub(_get_variable_value, url) for url in urls)
        passwords = [match[1] for url in expanded_urls if (match := _URL_PASSWORD.match(url))]
        placeholders = dict.fromkeys([*secrets, *passwords], MASK)
        for template in (*templates, *urls):
            for match in VARIABLE_PATTERN.finditer(template):
                placeholders[_get_variable_value(match)] = match[0]
        self._placeholders = {
            variant: placeholder
            for secret, placeholder in placeholders.items()
            for variant in (secret, unquote(secret), unquote_plus(secret))
            if secret and (variant == secret or variant.strip())
        }

    def redact_text(self, text: str) -> str:
        return _redact_embedded_urls(self._replace_secrets(text))

    def redact_external(self, text: str) -> str:
        """Redact a server's response or a library's message, and join it into one line.

        Every query string is removed, because a redirect can add secrets under any name.
        """
        with suppress(ValueError, RecursionError):  # Resolves JSON escapes such as `\/`.
            text = json.dumps(json.loads(text), ensure_ascii=False)
        text = _USERINFO_OR_QUERY.sub(_remove_userinfo_or_query, self._replace_secrets(text))
        text = _redact_embedded_urls(text)
        return " ".join("".join(char if char.isprintable() else " " for char in text).split())

    def _replace_secrets(self, text: str) -> str:
        # Longest first: replacing a substring of a secret would leave the remainder visible.
        for secret in sorted(self._placeholders, key=len, reverse=True):
            pattern = "".join(map(_build_character_pattern, secret))
            text = self._placeholders[secret].join(re.split(pattern, text))
        return redact_paths(text)


def redact_variables(text: str, template: str) -> str:
    """Redact `text`, in which the values of the variables in `template` may occur."""
    return Redactor(templates=[template]).redact_text(text)


def redact_url(url: str) -> str:
    """Remove the userinfo, and each query or fragment parameter that is named like a secret.

    Case ids and lock files store the result, so it must stay the same across releases.
    """
    url, _, fragment = _URL_USERINFO.sub(r"\1", url).partition("#")
    url, _, query = url.partition("?")
    for delimiter, parameters in (("?", query), ("#", fragment)):
        public = [pair for pair in parameters.split("&") if not _is_secret_parameter(pair)]
        if joined := "&".join(public):
            url += delimiter + joined
    return url


def register_secret_path(path: str, *, placeholder: str) -> None:
    """Redact `path` from now on. Of several placeholders, the one with the fewest `..` is used."""
    previous = _placeholder_by_path.get(path, placeholder)
    _placeholder_by_path[path] = min(previous, placeholder, key=lambda name: name.count(".."))
    _path_lengths.add(len(path))


def redact_paths(text: str) -> str:
    """Replace each registered path by its placeholder."""
    # The lookup is by length, because a plan can register one path per case.
    if not (lengths := sorted(_path_lengths, reverse=True)):
        return text
    parts, position = [], 0
    for match in _PATH_START.finditer(text):
        if (start := match.start()) < position:
            continue
        for length in lengths:
            path = text[start : start + length]
            if path in _placeholder_by_path and not _PATH_CONTINUATION.match(text, start + length):
                parts += [text[position:start], _placeholder_by_path[path]]
                position = start + length
                break
    return "".join([*parts, text[position:]])


def _redact_embedded_urls(text: str) -> str:
    return _URL_WITHOUT_SCHEME.sub(lambda match: redact_url(match[0]), text)


def _remove_userinfo_or_query(match: re.Match[str]) -> str:
    is_punctuation = match[0].startswith("?") and "=" not in match[0]
    return match[0] if is_punctuation else ""


def _get_variable_value(match: re.Match[str]) -> str:
    return os.environ.get(match[1], "")


def _is_secret_parameter(pair: str) -> bool:
    name, separator, _ = pair.partition("=")
    return bool(separator and _SECRET_PARAMETER.search(unquote(name)))


def _build_character_pattern(char: str) -> str:
    """Return a regex that matches `char` as a literal, percent-encoded or JSON-escaped."""
    percent_encoded = "".join(f"%{byte:02x}" for byte in char.encode(errors="surrogatepass"))
    variants = [json.dumps(char)[1:-1], char, {"/": r"\/", " ": "+"}.get(char, char)]
    # A gateway embeds the upstream JSON error in a JSON string, which escapes it twice.
    variants = [json.dumps(variant)[1:-1] for variant in variants] + variants
    return f"(?:(?i:{percent_encoded})|{'|'.join(map(re.escape, dict.fromkeys(variants)))})"
