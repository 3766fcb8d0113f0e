"""What the settings are read from: environment variables, and the site's folders."""

import os
import secrets
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from ipaddress import IPv4Address, IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from runs.limits import RATES, Limits, variable_for

_PACKAGE = Path(__file__).resolve().parent
IS_CHECKOUT = not (_PACKAGE / "templates").is_dir()
#: The folder that holds `templates/` and `static/`.
ASSETS = _PACKAGE.parent if IS_CHECKOUT else _PACKAGE

_OFF, _ON = ["0", "false", "no", "off"], ["1", "true", "yes", "on"]


class _Env(environ.Env):
    def get_value(self, var: str, cast: Any = None, default: Any = "", **_: Any) -> Any:
        """An empty variable counts as unset. A leading `$` is text, as in a secret key:
        django-environ would take it to name another variable."""
        value = self.ENVIRON.get(var, "").strip()
        return self.parse_value(value, cast) if value else default


env = _Env()


def words(name: str, default: str = "") -> list[str]:
    return env.str(name, default).replace(",", " ").split()


def whole_number(name: str, default: int, least: int = 0, remedy: str = "") -> int:
    with suppress(ValueError):
        if (number := env.int(name, default)) >= least:
            return number
    raise ImproperlyConfigured(
        f"{name} must be a whole number from {least} up, such as {default}, "
        f"not {env.str(name)!r}.{remedy}"
    )


def choice(name: str, choices: Sequence[str]) -> str:
    """The first of the choices is the default."""
    value = env.str(name, choices[0]).lower()
    if value not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def switch(name: str) -> bool:
    """`env.bool` would read a mistyped word as false."""
    return choice(name, _OFF + _ON) in _ON


def limits() -> Limits:
    values: dict[str, Any] = {}
    for limit, default in asdict(Limits()).items():
        name = variable_for(limit)
        least = 0 if limit == "anonymous_comparisons_per_hour" else 1
        remedy = " For no limit, set it to off." if limit in RATES else ""
        is_off = limit in RATES and env.str(name, "").lower() == "off"
        values[limit] = None if is_off else whole_number(name, default, least, remedy)
    return Limits(**values)


def url(name: str, schemes: Sequence[str], example: str) -> str:
    """The value is never repeated in an error, since it may hold a password."""
    value = env.str(name, "")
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
    value = env.str(name, "").rstrip("/").lower()
    scheme, _, host = value.partition("://")
    if value and (scheme not in ("http", "https") or not host or set(host) & set("/?#@ ")):
        raise ImproperlyConfigured(
            f"{name} must be an address without a path, such as https://benchdash.example.org."
        )
    return value.removesuffix(":443" if scheme == "https" else ":80")


def trusted_proxies(
    routes: Path = Path("/proc/net/route"),
) -> tuple[IPv4Network | IPv6Network, ...]:
    """Whose X-Forwarded-For is accepted.

    The word `gateway` stands for the address from which a container's host reaches it.
    Docker can relay remote clients from that address too. So it is a default only while the port
    is published on the host's loopback, where no remote client can connect.
    """
    name = "BENCHDASH_TRUSTED_PROXIES"
    is_local = env.str("BENCHDASH_PUBLISHED_ON", "").startswith(("127.", "[::1]:"))
    listed = words(name, "127.0.0.1 ::1 gateway" if is_local else "127.0.0.1 ::1")
    addresses = [word for word in listed if word != "gateway"]
    if "gateway" in listed:
        addresses += _default_gateways(routes)
    try:
        return tuple(ip_network(address, strict=False) for address in addresses)
    except ValueError as error:
        raise ImproperlyConfigured(
            f"{name} must list addresses or networks, such as 10.0.0.0/8: {error}."
        ) from None


def _default_gateways(routes: Path) -> list[str]:
    """Linux lists each address in hexadecimal, in the machine's byte order."""
    rows = [line.split() for line in routes.read_text().splitlines()[1:]]
    return [
        str(IPv4Address(int(gateway, 16).to_bytes(4, sys.byteorder)))
        for _, destination, gateway, *_ in rows
        if destination == "00000000" != gateway
    ]


def make_agent_importable() -> None:
    """The server imports the agent's package, which a checkout keeps under `agents/`."""
    if IS_CHECKOUT and str(ASSETS / "agents") not in sys.path:
        sys.path.append(str(ASSETS / "agents"))


def default_data_dir() -> Path:
    if IS_CHECKOUT:
        return ASSETS / "data"
    return Path(env.str("XDG_DATA_HOME", Path.home() / ".local" / "share")) / "benchdash"


def prepare_data_dir(data_dir: Path, secret_key: str) -> str:
    """Makes the folder. Returns the secret key: the one given, else the one that is kept there."""
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return secret_key or _stored_secret_key(data_dir)
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot use {data_dir} for data: {error.strerror}. "
            "Set BENCHDASH_DATA_DIR to a folder that this user may write to."
        ) from None


def _stored_secret_key(data_dir: Path) -> str:
    """The key in the data directory, made on first use. Processes that start together agree."""
    path = data_dir / "secret-key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=data_dir) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()
