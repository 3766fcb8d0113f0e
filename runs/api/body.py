"""Request bodies, read with a bound on their size: raw, multipart or JSON. Replies are JSON,
whatever content type the request claims or asks for.
"""

import io
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import IO, Any

import orjson
from django.conf import settings
from django.http import HttpRequest, UnreadablePostError
from django.utils.http import parse_header_parameters
from python_multipart import MultipartParser
from python_multipart.exceptions import MultipartParseError
from rest_framework import negotiation, parsers, renderers
from rest_framework.request import Request

from runs.jsontext import load_json, storable
from runs.limits import MIB
from runs.problems import Refusal

MOST_PARTS = 50
_LARGEST_BODY = 16 * MIB


class _BoundedBody:
    """Reads chunked bodies too, which Django would present as empty."""

    def __init__(self, request: HttpRequest, allowed: int, too_large: Refusal) -> None:
        declared = request.META.get("CONTENT_LENGTH") or ""
        self.length = int(declared) if declared.isdecimal() and len(declared) < 20 else None
        if (self.length or 0) > allowed:
            raise too_large
        is_chunked = self.length is None and request.META.get("wsgi.input_terminated")
        self._stream: IO[bytes] | HttpRequest = (
            request.META["wsgi.input"] if is_chunked else request
        )
        self._allowed, self._too_large, self._seen = allowed, too_large, 0

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            return b"".join(iter(lambda: self.read(1 << 20), b""))
        try:
            data = self._stream.read(size)
        except (OSError, UnreadablePostError):
            raise _CutOff from None
        self._seen += len(data)
        if self._seen > self._allowed:
            raise self._too_large
        if size and not data and self._seen < (self.length or 0):
            raise _CutOff
        return data


class _CutOff(Refusal):
    def __init__(self) -> None:
        super().__init__(
            "cut-off", "The request ended before all of its body had arrived. Send it again."
        )


class _MultipartForm:
    """Every part's bytes, whether it came as a file or as a field.

    Django's own form handling would decode fields, skip a chunked body and accept a cut-off one.
    """

    def __init__(self, body: _BoundedBody, boundary: str) -> None:
        self.parts: dict[str, bytes] = {}
        self.file_name = ""
        self._is_closed = False
        self._header, self._content = bytearray(), io.BytesIO()
        self._disposition: dict[str, str] = {}
        parser = MultipartParser(
            boundary,
            {
                "on_header_field": self._add_to_header,
                "on_header_value": self._add_to_header,
                "on_header_end": self._end_header,
                "on_part_data": self._add_to_content,
                "on_part_end": self._end_part,
                "on_end": self._end,
            },
        )
        try:
            while chunk := body.read(1 << 16):
                parser.write(chunk)
        except MultipartParseError as error:
            raise _bad_form(f"{error}.") from None
        if not self._is_closed:
            raise _bad_form("It ends before its closing boundary. Send it again.")

    def _add_to_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _end_header(self) -> None:
        """The header's name and value are joined, with no colon between them."""
        header = self._header.decode(errors="replace")
        self._header.clear()
        if header.lower().startswith("content-disposition"):
            with suppress(ValueError, LookupError):  # A `filename*` in an unknown encoding.
                self._disposition = parse_header_parameters(header)[1]

    def _add_to_content(self, data: bytes, start: int, end: int) -> None:
        self._content.write(data[start:end])

    def _end_part(self) -> None:
        described, content = self._disposition, self._content.getvalue()
        self._disposition, self._content = {}, io.BytesIO()
        if "name" not in described:
            return
        name = storable(described["name"]).strip()[:200]
        if name in self.parts:
            raise _bad_form(f"It has two parts named `{name}`. Send one file in a request.")
        if len(self.parts) == MOST_PARTS:
            raise _bad_form(f"It has more than {MOST_PARTS} parts.")
        self.parts[name] = content
        if name == "file":
            self.file_name = storable(described.get("filename", "")).strip()

    def _end(self) -> None:
        self._is_closed = True


def upload_parts(
    request: HttpRequest, allowed: int, too_large: Refusal
) -> tuple[dict[str, bytes], str]:
    """The parts by name, and the file name of the part `file`. A raw body is that part."""
    body = _BoundedBody(request, allowed, too_large)
    kind, parameters = parse_header_parameters(request.META.get("CONTENT_TYPE", ""))
    if kind != "multipart/form-data":
        return {"file": body.read()}, ""
    if not re.fullmatch(r"[ -~]{0,200}[!-~]", parameters.get("boundary", "")):
        raise _bad_form("Its Content-Type names no boundary.")
    form = _MultipartForm(body, parameters["boundary"])
    if "file" not in form.parts:
        raise _bad_form(f"It has no part named `file`, only: {', '.join(form.parts) or 'nothing'}.")
    return form.parts, form.file_name


def _bad_form(cause: str) -> Refusal:
    return Refusal("bad-form", f"The multipart form cannot be read. {cause}")


class _TooLarge(Refusal):
    status = 413


def json_body(request: Request) -> Any:
    """The parsed body. Unlike `request.data`, this also reads one that arrives in chunks."""
    too_large = _TooLarge("limit-exceeded", f"A JSON body is at most {_LARGEST_BODY:,} bytes.")
    data = _BoundedBody(request._request, _LARGEST_BODY, too_large).read()
    return load_json(data, "The request's body", settings.LIMITS) if data.strip() else {}


class JSONParser(parsers.JSONParser):
    def parse(
        self, stream: Any, media_type: Any = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        assert parser_context
        return json_body(parser_context["request"])


class JSONRenderer(renderers.JSONRenderer):
    def render(
        self, data: Any, accepted_media_type: Any = None, renderer_context: Any = None
    ) -> bytes:
        if data is None:
            return b""
        return orjson.dumps(data, option=orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE)


class AlwaysJSON(negotiation.BaseContentNegotiation):
    def select_parser(self, request: Request, parsers: Iterable[Any]) -> Any:
        return next(iter(parsers))

    def select_renderer(
        self, request: Request, renderers: Iterable[Any], format_suffix: str | None = None
    ) -> Any:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type
