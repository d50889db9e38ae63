"""Loads and calls a user-defined normalizer, specified as `module:function`."""

import inspect
import pkgutil
from collections.abc import Callable

from pytest_migo.core.errors import CaseError, UsageError


class CustomNormalizer:
    def __init__(self, name: str) -> None:
        self._name = name
        try:
            self._function: Callable[..., object] = pkgutil.resolve_name(name)
        except (Exception, SystemExit) as error:
            raise UsageError(
                f"Cannot load the normalizer '{name}': {type(error).__name__}: {error}. "
                "Specify module:function, with the module in the plan's directory or on sys.path."
            ) from error
        if not callable(self._function):
            raise UsageError(
                f"The normalizer '{name}' is not callable. Specify a function as module:function."
            )
        self._accepts_language = _can_accept_arguments(self._function, language="en")
        if not self._accepts_language and _can_accept_arguments(self._function) is False:
            raise UsageError(
                f"The normalizer '{name}' must accept one positional argument, `text`."
            )

    def __call__(self, text: str, language: str | None) -> str:
        try:
            result = self._function(
                text, **{"language": language} if self._accepts_language else {}
            )
        except (Exception, SystemExit) as error:
            raise CaseError(
                f"The normalizer '{self._name}' raised {type(error).__name__}: {error}"
            ) from error
        if not isinstance(result, str):
            raise CaseError(
                f"The normalizer '{self._name}' returned {type(result).__name__}, not a string."
            )
        return result


def _can_accept_arguments(function: Callable[..., object], **keywords: str) -> bool | None:
    """Whether `function` accepts a text and `keywords`; None if it has no signature."""
    try:
        inspect.signature(function).bind("", **keywords)
    except TypeError:
        return False
    except ValueError:
        return None
    return True
