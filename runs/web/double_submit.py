"""A form that is sent twice is handled once, and both requests get the same answer.

Django masks the CSRF token afresh for each page, so two requests with the same token and fields
come from one form. The first to insert its `Submission` is handled, and the other waits for it.
Only a redirect counts as done: a form that was refused can be sent again at once.
"""

import base64
import hashlib
import json
import time
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.db import DatabaseError, IntegrityError, transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, UnreadablePostError
from django.urls import is_valid_path
from django.utils import timezone
from django.utils.crypto import salted_hmac

from runs.models import Submission
from runs.outages import outage_behind
from runs.web.errors import error_page

#: How long after its answer the same form counts as a second click.
_REPEAT_WITHIN = timedelta(seconds=30)
#: After this, the process that was handling a form is taken to have died.
_ABANDONED_AFTER = timedelta(minutes=10)
_WAIT_S, _POLL_S = 60, 0.05
_EXEMPT_VIEWS: set[Callable[..., HttpResponse]] = set()
_REDIRECTS = ("Location", "HX-Redirect")

_View = TypeVar("_View", bound=Callable[..., HttpResponse])


def saves_nothing(view: _View) -> _View:
    """Exempts a preview, which would otherwise wait for SQLite's write lock."""
    _EXEMPT_VIEWS.add(view)
    return view


class DoubleSubmitMiddleware:
    """It comes before the session, CSRF and message middleware, to repeat their cookies too."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not _is_form(request):
            return self.get_response(request)
        try:
            return self._handle_once(request)
        except DatabaseError as error:
            if not (outage := outage_behind(error)):
                raise
            response = error_page(request, outage.status, outage.message)
            response["Retry-After"] = str(outage.details["retry_after"])
            return response

    def _handle_once(self, request: HttpRequest) -> HttpResponse:
        content = _content_of(request)
        key, page = _digest("key", content), _digest("page", request.POST["csrfmiddlewaretoken"])
        own, give_up_at = Submission.objects.filter(key=key), time.monotonic() + _WAIT_S
        while True:
            first = own.filter(expires_at__gt=timezone.now()).first()
            if not first and _claim(key, page):
                break
            if first and first.reply is not None:
                return _repeated(request, content, bytes(first.reply)) or self.get_response(request)
            if time.monotonic() > give_up_at:
                message = "This form was sent twice, and the first is not finished. "
                return error_page(request, 409, message + "Reload the page to see what it did.")
            time.sleep(_POLL_S)
        response = self.get_response(request)
        try:
            if any(name in response for name in _REDIRECTS):
                reply = _recorded(request, content, response)
                own.update(reply=reply, expires_at=timezone.now() + _REPEAT_WITHIN)
            else:
                own.delete()
        except DatabaseError as error:
            # The view's answer says what happened, and may hold a secret that is shown only once.
            if not outage_behind(error):
                raise
        return response


def _is_form(request: HttpRequest) -> bool:
    if request.method != "POST" or request.path_info.startswith("/api/"):
        return False
    route = is_valid_path(request.path_info)
    if not route or route.func in _EXEMPT_VIEWS:
        return False
    try:
        return "csrfmiddlewaretoken" in request.POST
    except UnreadablePostError:
        return False


def _content_of(request: HttpRequest) -> str:
    files = []
    for field, uploads in request.FILES.lists():
        for upload in uploads:
            digest = hashlib.sha256()
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
            files.append([field, upload.name, digest.hexdigest()])
    return json.dumps([request.get_full_path(), list(request.POST.lists()), files])


def _digest(purpose: str, text: str) -> str:
    return salted_hmac(f"submission {purpose}", text, algorithm="sha256").hexdigest()


def _claim(key: str, page: str) -> bool:
    """Deletes the page's earlier forms, since doing, undoing and doing again is no double click."""
    now = timezone.now()
    earlier = Q(page=page, reply__isnull=False) & ~Q(key=key)
    Submission.objects.filter(earlier | Q(expires_at__lte=now)).delete()
    try:
        with transaction.atomic():
            Submission.objects.create(key=key, page=page, expires_at=now + _ABANDONED_AFTER)
    except IntegrityError:
        return False
    return True


def _sender(cookies: dict[str, str]) -> list[str]:
    names = (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)
    return [cookies.get(name, "") for name in names]


def _recorded(request: HttpRequest, content: str, response: HttpResponse) -> bytes:
    cookies = {name: cookie.value for name, cookie in response.cookies.items()}
    reply = {
        # Signing in changes the cookies, which the browser may have taken by the second click.
        "senders": [_sender(request.COOKIES), _sender(request.COOKIES | cookies)],
        "status": response.status_code,
        "headers": {name: response[name] for name in _REDIRECTS if name in response},
        "cookies": [(name, cookies[name], dict(one)) for name, one in response.cookies.items()],
    }
    return _cipher(content).encrypt(json.dumps(reply).encode())


def _repeated(request: HttpRequest, content: str, recorded: bytes) -> HttpResponse | None:
    """None for another browser, which is given nothing of the first one's."""
    try:
        reply = json.loads(_cipher(content).decrypt(recorded))
    except InvalidToken:  # Release 0.1.0 recorded it, just before an upgrade.
        return None
    if _sender(request.COOKIES) not in reply["senders"]:
        return None
    status, headers = reply["status"], reply["headers"]
    response = HttpResponse(status=status, headers=headers)
    if "Location" in headers:
        response = HttpResponseRedirect(headers["Location"], status=status)
    for name, value, attributes in reply["cookies"]:
        response.cookies[name] = value
        response.cookies[name].update(attributes)
    return response


def _cipher(content: str) -> Fernet:
    """A cookie can hold a new token, which the database must not reveal, so the key comes from
    the form's content, which is stored nowhere."""
    return Fernet(base64.urlsafe_b64encode(bytes.fromhex(_digest("reply", content))))
