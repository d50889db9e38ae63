"""Validation of cases that is independent of their file format."""

import re
from collections.abc import Sequence

from pytest_migo.core.case import Case
from pytest_migo.core.errors import UsageError, format_suggestion
from pytest_migo.core.languages import get_language_code

# The `group_by` columns that are fields of `Case`. All others are metadata keys.
CASE_FIELD_COLUMNS = ("speaker", "language")

_LANGUAGE_CODE = re.compile(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,12})*")


def parse_language(name: str, origin: str) -> str:
    """Convert `name`, a language code or an English language name, to a code."""
    if not _LANGUAGE_CODE.fullmatch(code := get_language_code(name)):
        raise UsageError(f"{origin}: the language '{name}' is not a code such as en or pt-BR.")
    return code


def check_utf8_name(name: str) -> None:
    """Reject the file name or argument `name` if it is not UTF-8, the encoding of the results."""
    try:
        name.encode()
    except UnicodeEncodeError:
        raise UsageError(f"The name {name!a} is not valid UTF-8. Specify a UTF-8 name.") from None


def check_unique_ids(cases: Sequence[Case]) -> None:
    cases_by_key: dict[tuple[str, str], Case] = {}
    for case in cases:
        check_utf8_name(case.id if case.audio is None else str(case.audio))
        if (first_case := cases_by_key.setdefault(case.key, case)) is not case:
            raise UsageError(
                f"{case.origin}: the id '{case.id}' is repeated in category '{case.category}'; "
                f"it is first defined at {first_case.origin}. Remove one case, change its id, "
                "or select a unique column with `columns: {id: NAME}`."
            )


def check_columns(names: Sequence[str], cases: Sequence[Case], origin: str) -> None:
    """Reject each `group_by` column in `names` that none of `cases` has."""
    columns = set(CASE_FIELD_COLUMNS).union(*(case.metadata for case in cases if names))
    for name in names:
        if name not in columns:
            hint = format_suggestion(name, columns)
            raise UsageError(f"{origin}: no case has the column '{name}'. {hint}")
