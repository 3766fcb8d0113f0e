"""Everything that touches Apprise. It is imported on first use, since it loads many plugins."""

import logging
import re
from typing import Any
from urllib.parse import unquote

from runs.problems import Refusal

TIMEOUT_S = 15
#: Services that show text as it is, and know no mentions.
_LITERAL = ("JSON", "XML", "Form", "E-Mail")
_MENTION = re.compile(r"@(?=everyone|here|channel|room|all|[&!]?\d)")

# Both libraries write addresses into their log records.
for _name in ("apprise", "urllib3"):
    logging.getLogger(_name).propagate = False


def service_of(url: str) -> str:
    """The name of the service that the URL is for."""
    return str(_service(url).service_name)


def send(url: str, title: str, body: str) -> str:
    """Returns what went wrong, without any part of the URL, or "" if the message was taken."""
    from apprise import Apprise, NotifyFormat

    try:
        service = _service(url)
    except Refusal as refusal:
        return refusal.message
    if str(service.service_name) not in _LITERAL:
        # A zero-width space keeps a label such as @everyone from calling a whole room.
        title, body = (_MENTION.sub("@\u200b", text) for text in (title, body))
    sender = Apprise(service)
    with sender.notify(body, title, body_format=NotifyFormat.TEXT, timeout=TIMEOUT_S) as result:
        if result:
            return ""
        said = " ".join(dict.fromkeys(entry.message for entry in result.logs()))
    return without_parts_of(url, said)[:500] or f"It gave no answer within {TIMEOUT_S} s."


def _service(url: str) -> Any:
    from apprise import Apprise, AppriseAsset

    asset = AppriseAsset(app_id="benchdash", app_desc="benchdash", app_url="")
    asset.image_url_mask = asset.image_url_logo = ""
    if (service := Apprise.instantiate(url, asset=asset)) is None:
        raise Refusal(
            "bad-channel",
            "Apprise does not accept that URL. It looks like json://HOST/PATH, "
            "mailtos://USER:PASSWORD@HOST?to=ADDRESS or slack://TOKEN_A/TOKEN_B/TOKEN_C.",
        )
    return service


def without_parts_of(url: str, text: str) -> str:
    """Services put their tokens anywhere in a URL, even where the host would be."""
    parts = re.findall(r"[^/:@?&=#,]+", url.partition("://")[2])
    for part in sorted({*parts, *map(unquote, parts)}, key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(part)}(?![^\W_])", "***", text, flags=re.IGNORECASE)
    return text
