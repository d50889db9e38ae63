"""The HTTP client of hosted models: authentication, retries, status mapping and redaction."""

import io
import os
import re
from abc import abstractmethod
from base64 import b64encode
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel, Field, ValidationError

from pytest_migo.core.errors import CaseError, ModelError, UsageError
from pytest_migo.support.redaction import Redactor
from pytest_migo.support.retry import CircuitBreaker
from pytest_migo.support.variables import expand_variables
from pytest_migo.transcription.backend import Backend, Located, Lookup, Options, Setup
from pytest_migo.transcription.transcript import Transcript

if TYPE_CHECKING:
    from requests import PreparedRequest, Response

    from pytest_migo.audio.decode import Samples

# These statuses apply to every request, so they stop the model.
_HINT_BY_FATAL_STATUS = {
    401: "Check the API key in {variable}.",
    402: "Check the account balance of the API key in {variable}.",
    403: "Check the API key in {variable}.",
    404: "Check the base URL, which often ends in /v1, and the option `model`.",
    405: "Check the base URL, which often ends in /v1.",
}
_MAX_RETRY_DELAY_SECONDS = 120  # as in OpenAI's client
# The connect timeout also limits the upload, so it applies only until the first response.
_CONNECT_TIMEOUT_SECONDS = 50
_MAX_CONSECUTIVE_FAILURES = 10
_MIN_SECRET_LENGTH = 4
_MAX_EXCERPT_LENGTH = 300


class HttpOptions(Options):
    api_key_env: str = Field("MIGO_API_KEY", pattern=r"^[A-Za-z_]\w*$", exclude=True)
    concurrency: int = Field(4, ge=1, le=256, exclude=True)
    retries: int = Field(4, ge=0, le=20, exclude=True)
    request_timeout: float = Field(240, gt=0, le=86_400, exclude=True)


class HttpBackend(Backend):
    """A service whose target is a base URL. A vendor implements `transcribe_wav`."""

    options_type: ClassVar[type[Options]] = HttpOptions
    uses_network = True
    has_secret_target = True
    api_key_header: ClassVar[str] = "Authorization"
    api_key_prefix: ClassVar[str] = "Bearer "
    # Appended to the message of a status that fails only one case.
    hint_by_status: ClassVar[dict[int, str]] = {}

    @classmethod
    def format_target(cls, target: str) -> str:
        # Variables are not expanded yet: one may represent the host or the entire URL.
        match = re.match(r"(?:https?://(?:[^/?#]*@)?)?([\w.-]*\$\{\w+\}[\w.-]*)(?![^/]*@)", target)
        return match[1] if match else _parse_hostname(re.sub(r"\$\{\w+\}", "1", target))

    @classmethod
    def locate(cls, lookup: Lookup) -> Located:
        _parse_hostname(expand_variables(lookup.target))
        return Located(location=lookup.target)

    def __init__(self, setup: Setup) -> None:
        from pytest_migo.support.http import create_retrying_session

        super().__init__(setup)
        options: HttpOptions = setup.options
        self.concurrency = options.concurrency
        self._http_options = options
        self._api_key = _read_api_key(options)
        self._base_url = urlsplit(expand_variables(setup.located.location))
        self._session = create_retrying_session(
            retries=options.retries,
            max_delay_seconds=_MAX_RETRY_DELAY_SECONDS,
            connections=options.concurrency,
        )
        self._breaker = CircuitBreaker(_MAX_CONSECUTIVE_FAILURES)
        self._has_connected = self._has_succeeded = False

    @abstractmethod
    def transcribe_wav(self, wav: bytes, language: str | None) -> Transcript:
        """Transcribe one WAV file, using `send_request` and `parse_response`."""

    def list_secrets(self) -> Iterable[str]:
        """Return the option values that must be redacted if the server echoes them."""
        return ()

    def transcribe(self, clips: Sequence["Samples"], language: str | None) -> list[Transcript]:
        from pytest_migo.audio.wav import write_wav

        transcripts = []
        for clip in clips:
            wav = io.BytesIO()
            write_wav(clip, wav)
            transcripts.append(self.transcribe_wav(wav.getvalue(), language))
            self._has_succeeded = True
            self._breaker.record_success()
        return transcripts

    def send_request(self, method: str, path: str, **request_options: Any) -> "Response":
        """Send a request to `path` under the base URL, with retries. The status is not checked."""
        from requests import ConnectionError, RequestException

        timeout = self._http_options.request_timeout
        connect_timeout = timeout if self._has_connected else min(timeout, _CONNECT_TIMEOUT_SECONDS)
        try:
            response = self._session.request(
                method,
                self._base_url._replace(path=self._base_url.path.rstrip("/") + path).geturl(),
                auth=self._authenticate_request,
                timeout=(connect_timeout, timeout),
                # A redirect would send the audio and the API key to another URL.
                allow_redirects=False,
                **request_options,
            )
        except RequestException as error:
            # The exception's message contains the URL, which may contain a secret.
            cause = getattr(error.args[0] if error.args else None, "reason", None) or error
            cause_name = type(cause).__name__
            message = f"The server sent no complete response ({cause_name})."
            is_connect_error = isinstance(error, ConnectionError) and "Read" not in cause_name
            if is_connect_error and not self._has_connected:
                raise ModelError(f"{message} Check the base URL, and that it is running.") from None
            raise self._record_failure(message, is_transient=True) from None
        self._has_connected = True
        return response

    def parse_response[Body: BaseModel](self, response: "Response", schema: type[Body]) -> Body:
        """Return the JSON body. Raise `CaseError` or `ModelError` for a bad status or body."""
        self._check_status(response)
        try:
            return schema.model_validate_json(response.content)
        except ValidationError:
            fields = [
                f"`{name}`" for name, spec in schema.model_fields.items() if spec.is_required()
            ]
            message = (
                f"The response is not JSON with {', '.join(fields) or 'the expected fields'}: "
                f"{self._format_excerpt(response)}"
            )
            raise self._record_failure(message, is_transient=False) from None

    def _authenticate_request(self, request: "PreparedRequest") -> "PreparedRequest":
        """Set the credentials. Without an `auth` callback, requests would read `~/.netrc`."""
        if self._api_key:
            request.headers[self.api_key_header] = self.api_key_prefix + self._api_key
        elif credentials := self._encode_basic_credentials():
            request.headers["Authorization"] = f"Basic {credentials}"
        return request

    def _encode_basic_credentials(self) -> str:
        url = self._base_url
        if not url.username:
            return ""
        # Latin-1, as in requests.
        return b64encode(unquote(f"{url.username}:{url.password or ''}").encode("latin-1")).decode()

    def _check_status(self, response: "Response") -> None:
        from pytest_migo.support.http import RETRYABLE_STATUS_CODES

        status = response.status_code
        if status == 200:
            return
        if response.is_redirect:
            raise ModelError(f"the server redirects (HTTP {status}). Use its final base URL.")
        message = f"The server returned HTTP {status}: {self._format_excerpt(response)}"
        if hint := _HINT_BY_FATAL_STATUS.get(status):
            raise ModelError(f"{message} {hint.format(variable=self._http_options.api_key_env)}")
        if hint := self.hint_by_status.get(status):
            message += f" {hint}"
        raise self._record_failure(message, is_transient=status in RETRYABLE_STATUS_CODES)

    def _record_failure(self, message: str, *, is_transient: bool) -> CaseError | ModelError:
        """Return the error to raise: a `ModelError`, which stops the model, if the breaker opens.

        A permanent failure counts only before the first success, when the cause may be the options.
        """
        error = CaseError(message)
        if is_transient or not self._has_succeeded:
            self._breaker.record_failure(error)
        if self._breaker.is_open:
            return ModelError(
                f"{self._breaker.failure_count} consecutive requests failed. {message}"
            )
        return error

    def _format_excerpt(self, response: "Response") -> str:
        """Return the start of the body, with every echoed part of the request redacted."""
        url = self._base_url
        candidates = [
            *(pair.partition("=")[2] or pair for pair in url.query.split("&")),
            *url.path.split("/"),
            url.username or "",
            "" if self._api_key else self._encode_basic_credentials(),
            *self.list_secrets(),
        ]
        redactor = Redactor(
            urls=[self.setup.located.location],
            secrets=[
                self._api_key,
                *(text for text in candidates if len(text) >= _MIN_SECRET_LENGTH),
            ],
        )
        body = redactor.redact_external(response.content.decode(errors="replace"))
        return f"{body[:_MAX_EXCERPT_LENGTH]!r}."


def _read_api_key(options: HttpOptions) -> str:
    api_key = os.environ.get(options.api_key_env, "").strip()
    if not api_key and "api_key_env" in options.model_fields_set:
        # The name is omitted, because users mistakenly set `api_key_env` to the key itself.
        raise ModelError("the environment variable that `api_key_env` names is not set.")
    if not (api_key.isascii() and api_key.isprintable()):
        raise ModelError(f"the API key in {options.api_key_env} must be printable ASCII.")
    return api_key


def _parse_hostname(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    raise UsageError("api:BASE_URL needs an http or https URL, such as api:https://HOST/v1.")
