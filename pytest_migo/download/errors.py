"""Classifies download failures as permanent or transient."""

import re

from pytest_migo.core.errors import CaseError, TransientError, UnavailableError


class BlockedError(TransientError):
    """The host rejects this client, regardless of the requested video."""


class UnreachableError(TransientError):
    """The connection to the host failed or timed out."""


_BLOCKED_PATTERN = re.compile(
    r"not a bot|captcha|rate.?limit|try again later|too many requests|HTTP Error (?:403|429)"
    r"|PO token",
    re.IGNORECASE,
)
_GEO_RESTRICTED_PATTERN = re.compile(
    r"your (?:country|location|region)|geo.?restrict", re.IGNORECASE
)
_LOGIN_REQUIRED_PATTERN = re.compile(
    r"confirm your age|inappropriate for some users|age.restricted|members.only|channel's members",
    re.IGNORECASE,
)
_COPYRIGHT_OR_PAYMENT_PATTERN = re.compile(
    r"copyright (?:claim|grounds|infringement|strike)|requires payment|payment (?:is )?required"
    r"|(?:available to|is for) (?:\w+ )*Premium (?:members|subscribers)",
    re.IGNORECASE,
)
# Many transient errors start with "Video unavailable", so it must be the entire message.
_REMOVED_PATTERN = re.compile(
    r"private video|video is private|video has been (?:removed|deleted)"
    r"|account associated with this video has been terminated|video is no longer available"
    r"|video isn.t available anymore|^(?:(?:this )?video (?:is )?unavailable\.? ?)+$",
    re.IGNORECASE,
)


def classify_failure(reason: str, *, has_cookies: bool) -> CaseError:
    """Map yt-dlp's `reason` to an error. Only a known permanent cause is an `UnavailableError`."""
    # The rest of yt-dlp's message refers to its command-line options.
    message = re.split(r"\s(?:Use --|It is recommended|You might want|; please report)", reason)[0]
    if _BLOCKED_PATTERN.search(reason):
        return BlockedError(message)
    if _GEO_RESTRICTED_PATTERN.search(reason):
        return CaseError(
            f"{message} Fetch it from another country, or set `download: {{proxy: URL}}`."
        )
    if _LOGIN_REQUIRED_PATTERN.search(reason):
        if has_cookies:
            return CaseError(f"{message} The cookies were not accepted: export them again.")
        return UnavailableError(f"{message} It needs `download: {{cookies: FILE}}`.")
    if _REMOVED_PATTERN.search(reason) or _COPYRIGHT_OR_PAYMENT_PATTERN.search(reason):
        return UnavailableError(message)
    return TransientError(message)


def get_error_hint(error: TransientError) -> str:
    if isinstance(error, BlockedError):
        return (
            "The site is blocking or rate-limiting this IP address. Run `migo fetch` on another "
            "network and use its cache with --migo-offline, or set `download: {cookies, proxy}`."
        )
    return "Check the network and retry. If the error persists, update yt-dlp."
