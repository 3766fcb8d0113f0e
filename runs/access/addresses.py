"""Where a request comes from, and under which name it tries to sign in."""

from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_address
from typing import Any

from django.conf import settings

from runs.jsontext import storable


def client_address(request: Any) -> str:
    """The nearest address that is not a trusted proxy's. Anything before it could be made up."""
    peer = request.META.get("REMOTE_ADDR") or "127.0.0.1"
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR")
    return _behind(peer, forwarded[-500:], settings.TRUSTED_PROXIES) if forwarded else peer


def attempted_name(request: Any, credentials: Any = None) -> str | None:
    """For django-axes, whose column holds 255 characters. No account's name is so long."""
    name = (credentials or request.POST).get("username")
    return name and storable(name)[:255]


@lru_cache(maxsize=1024)
def _behind(peer: str, forwarded: str, proxies: tuple[IPv4Network | IPv6Network, ...]) -> str:
    client = peer
    for hop in [peer, *reversed(forwarded.split(","))]:
        try:
            address = ip_address(hop.strip())
        except ValueError:
            break
        address = getattr(address, "ipv4_mapped", None) or address
        client = str(address)
        if not any(address in network for network in proxies):
            break
    return client
