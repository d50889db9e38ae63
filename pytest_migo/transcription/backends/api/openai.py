"""`api:BASE_URL`: a server with OpenAI's `POST {BASE_URL}/audio/transcriptions`."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import BaseModel, Field

from pytest_migo.core.languages import get_language_code, get_primary_language
from pytest_migo.core.transcript import Segment, Transcript
from pytest_migo.transcription.backend import Setup
from pytest_migo.transcription.backends.api.base import HttpBackend, HttpOptions

if TYPE_CHECKING:
    from requests import Response

_WAV_BYTES_PER_SECOND = 32_000
_FORM_OVERHEAD_BYTES = 8192


class ApiOptions(HttpOptions):
    model: str = "whisper-1"
    prompt: str | None = None
    temperature: float | None = Field(None, ge=0, le=1)
    response_format: Literal["json", "verbose_json"] | None = None
    fields: dict[str, str] = {}  # noqa: RUF012
    max_upload_mb: float = Field(25, ge=0.05, allow_inf_nan=False)


class _ResponseSegment(BaseModel):
    start: float
    end: float
    text: str
    avg_logprob: float | None = None

    def convert_to_segment(self) -> Segment:
        confidence = None if self.avg_logprob is None else math.exp(min(0, self.avg_logprob))
        return Segment(self.start, self.end, self.text, confidence)


class _ResponseLanguage(BaseModel):
    code: str


class _ResponseBody(BaseModel):
    text: str
    language: str | None = None
    languages: list[_ResponseLanguage] | None = None
    segments: list[_ResponseSegment] | None = None


class ApiBackend(HttpBackend):
    options_type = ApiOptions
    hint_by_status: ClassVar[dict[int, str]] = {413: "Lower the option `max_upload_mb`."}

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._options: ApiOptions = setup.options
        max_audio_bytes = self._options.max_upload_mb * 1e6 - _FORM_OVERHEAD_BYTES
        self.max_seconds = max_audio_bytes / _WAV_BYTES_PER_SECOND
        # This model accepts and returns `languages` instead of `language`.
        self._uses_language_list = self._options.model.startswith("gpt-transcribe")

    def list_secrets(self) -> Iterable[str]:
        return self._options.fields.values()

    def transcribe_wav(self, wav: bytes, language: str | None) -> Transcript:
        fixed_format = self._options.response_format
        if not fixed_format and (language or self._uses_language_list):
            fixed_format = "json"
        # Only `verbose_json` reports the detected language, and not every model supports it.
        response = self._post_form(wav, language, fixed_format or "verbose_json")
        if response.status_code == 400 and not fixed_format:
            response = self._post_form(wav, language, "json")
        body = self.parse_response(response, _ResponseBody)
        segments = tuple(segment.convert_to_segment() for segment in body.segments or ())
        language_name = body.languages[0].code if body.languages else body.language
        detected = get_language_code(language_name) if language_name and not language else None
        return Transcript(body.text, segments, detected)

    def _post_form(self, wav: bytes, language: str | None, response_format: str) -> "Response":
        options = self._options
        language_field = "languages[]" if self._uses_language_list else "language"
        form: dict[str, Any] = {
            "model": options.model,
            language_field: language and get_primary_language(language),
            "prompt": options.prompt,
            "temperature": options.temperature,
            "response_format": response_format,
        }
        return self.send_request(
            "POST",
            "/audio/transcriptions",
            data=form | options.fields,
            files={"file": ("audio.wav", wav, "audio/wav")},
        )
