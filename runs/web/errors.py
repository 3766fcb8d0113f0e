"""Error pages. A view raises a `Refusal`, and the visitor reads its message under its status."""

from django.conf import settings
from django.core.exceptions import TooManyFilesSent
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from runs.problems import Refusal, Renamed
from runs.web import editing

_HEADINGS = {
    401: "Sign in to do that",
    403: "That is not allowed",
    404: "Nothing here",
    410: "This was deleted",
    413: "That is too large",
    429: "Too many requests",
    500: "Something went wrong on the server",
    503: "The server is busy",
}


class RefusalPages(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, Renamed):
            # Not permanent: a browser would remember it, and loop once the project is renamed back.
            rest = request.get_full_path().split("/", 3)[3]
            return HttpResponseRedirect(f"/p/{exception.slug}/{rest}")
        if isinstance(exception, Refusal):
            return error_page(request, exception.status, exception.message)
        if isinstance(exception, editing.EditConflict):
            return _conflict_page(request, exception)
        return None


def error_page(
    request: HttpRequest, status: int, message: str, *, anonymous: bool = False
) -> HttpResponse:
    """A request by htmx gets only the message, which is shown above the page that asked.

    An `anonymous` page does not show who is signed in, and so needs no database.
    """
    context = _context(status, message)
    if not _wants_fragment(request):
        # A request can fail before the middleware has found out who sent it.
        known = request if hasattr(request, "user") and not anonymous else None
        return HttpResponse(render_to_string("error.html", context, known), status=status)
    return _as_alert(render(None, "parts/alert.html", context, status=status))


def _conflict_page(request: HttpRequest, conflict: editing.EditConflict) -> HttpResponse:
    posted = [
        (name, value)
        for name, values in request.POST.lists()
        for value in values
        if name not in ("csrfmiddlewaretoken", editing.FIELD)
    ]
    context = {"conflict": conflict, "posted": posted}
    if _wants_fragment(request):
        return _as_alert(render(request, "parts/conflict.html", context, status=409))
    return render(request, "conflict.html", context, status=409)


def _as_alert(response: HttpResponse) -> HttpResponse:
    response.headers["HX-Retarget"] = "#page-alert"
    response.headers["HX-Reswap"] = "innerHTML"
    response.headers["HX-Reselect"] = ".notice"
    response.headers["HX-Push-Url"] = "false"
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, TooManyFilesSent):
        most = settings.DATA_UPLOAD_MAX_NUMBER_FILES
        message = f"A form takes at most {most:,} files. Send them as one zip or tar file."
        return error_page(request, 400, message)
    return error_page(
        request,
        400,
        "The request was malformed or too large, or used a name for this server that is not in "
        "BENCHDASH_ALLOWED_HOSTS.",
    )


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 403, "Your account may not do this. Ask an owner of the project.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 404, "No page has this address. Check that the link is whole.")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return error_page(
        request,
        403,
        "The form has expired or came from another site, so nothing was changed. Go back, reload "
        "the page and send it again. Behind a proxy, BENCHDASH_PUBLIC_URL must be the address "
        "that people use.",
    )


def server_error(request: HttpRequest) -> HttpResponse:
    """Rendered without the request: finding its user needs the database, which may be the fault."""
    message = "Try again in a moment. If it keeps happening, the server's log has the cause."
    return HttpResponse(render_to_string("error.html", _context(500, message)), status=500)


def _context(status: int, message: str) -> dict[str, object]:
    heading = _HEADINGS.get(status, "That did not work")
    return {"status": status, "heading": heading, "message": message}


def _wants_fragment(request: HttpRequest) -> bool:
    headers = request.headers
    return "HX-Request" in headers and "HX-History-Restore-Request" not in headers
