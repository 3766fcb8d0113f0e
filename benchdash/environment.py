"""Reading settings from the environment, strictly. An empty variable counts as unset."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.core.exceptions import ImproperlyConfigured

from runs.limits import RATES, Limits, variable_for

_OFF, _ON = ["0", "false", "no", "off"], ["1", "true", "yes", "on"]


def text(name: str) -> str:
    return os.environ.get(name, "").strip()


def words(name: str, default: str = "") -> list[str]:
    return (text(name) or default).replace(",", " ").split()


def whole_number(name: str, default: int, least: int = 0) -> int:
    value = text(name) or str(default)
    if not value.isdecimal() or int(value) < least:
        raise ImproperlyConfigured(
            f"{name} must be a whole number from {least} up, such as {default}, not {value!r}."
        )
    return int(value)


def rate(name: str, default: int, least: int) -> int | None:
    """None where it is switched off."""
    if text(name).lower() == "off":
        return None
    try:
        return whole_number(name, default, least)
    except ImproperlyConfigured as error:
        raise ImproperlyConfigured(f"{error} For no limit, set it to off.") from None


def choice(name: str, choices: Sequence[str]) -> str:
    """The first of the choices is the default."""
    value = text(name).lower() or choices[0]
    if value not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def switch(name: str) -> bool:
    return choice(name, _OFF + _ON) in _ON


def limits() -> Limits:
    values: dict[str, Any] = {}
    for limit, default in asdict(Limits()).items():
        name = variable_for(limit)
        least = 0 if limit == "anonymous_comparisons_per_hour" else 1
        values[limit] = (rate if limit in RATES else whole_number)(name, default, least)
    return Limits(**values)


def url(name: str, schemes: Sequence[str], example: str) -> str:
    """The value is never repeated in an error, since it may hold a password."""
    value = text(name)
    try:
        parts = urlsplit(value)
        is_valid = parts.scheme in schemes and parts.port != 0
    except ValueError:
        is_valid = False
    if value and not is_valid:
        raise ImproperlyConfigured(
            f"{name} must look like {example}. Percent-encode any of / ? # @ in a password."
        )
    return value


def redis_url(name: str) -> tuple[str, dict[str, Any]]:
    """The URL without its `ssl_` parameters, and those as arguments of redis-py's connection.

    Left in the URL, they mean different things to Celery, which verifies nothing unless told to.
    """
    value = url(name, ["redis", "rediss"], "redis://:PASSWORD@HOST:6379/0")
    parts = urlsplit(value)
    query = dict(parse_qsl(parts.query))
    tls: dict[str, Any] = {key: query.pop(key) for key in list(query) if key.startswith("ssl_")}
    if parts.scheme != "rediss":
        if tls:
            raise ImproperlyConfigured(f"{name} has ssl_ parameters, so start it with rediss://.")
        return value, {}
    for key in ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile"):
        if key in tls and not os.access(tls[key], os.R_OK):
            raise ImproperlyConfigured(f"{key} in {name} names {tls[key]}, which cannot be read.")
    verify = tls.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if verify not in ("required", "optional", "none"):
        raise ImproperlyConfigured(f"ssl_cert_reqs in {name} must be required or none.")
    tls["ssl_cert_reqs"] = verify
    tls["ssl_check_hostname"] = tls.get("ssl_check_hostname", "on").lower() not in _OFF
    return parts._replace(query=urlencode(query)).geturl(), tls


def site_address(name: str) -> str:
    value = text(name).rstrip("/").lower()
    scheme, _, host = value.partition("://")
    if value and (scheme not in ("http", "https") or not host or set(host) & set("/?#@ ")):
        raise ImproperlyConfigured(
            f"{name} must be an address without a path, such as https://benchdash.example.org."
        )
    return value.removesuffix(":443" if scheme == "https" else ":80")
