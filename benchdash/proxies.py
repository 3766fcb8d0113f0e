"""Whose X-Forwarded-For is believed."""

import sys
from ipaddress import IPv4Address, IPv4Network, IPv6Network, ip_network
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from benchdash import environment as env

_NAME = "BENCHDASH_TRUSTED_PROXIES"


def trusted_proxies(
    routes: Path = Path("/proc/net/route"),
) -> tuple[IPv4Network | IPv6Network, ...]:
    """The word `gateway` stands for the address from which a container's host reaches it.

    Docker can relay remote clients from that address too. So it is a default only while the port
    is published on the host's loopback, where no remote client can connect.
    """
    is_local = env.text("BENCHDASH_PUBLISHED_ON").startswith(("127.", "[::1]:"))
    words = env.words(_NAME, "127.0.0.1 ::1 gateway" if is_local else "127.0.0.1 ::1")
    addresses = [word for word in words if word != "gateway"]
    if "gateway" in words:
        addresses += _default_gateways(routes)
    try:
        return tuple(ip_network(address, strict=False) for address in addresses)
    except ValueError as error:
        raise ImproperlyConfigured(
            f"{_NAME} must list addresses or networks, such as 10.0.0.0/8: {error}."
        ) from None


def _default_gateways(routes: Path) -> list[str]:
    """Linux lists each address in hexadecimal, in the machine's byte order."""
    rows = [line.split() for line in routes.read_text().splitlines()[1:]]
    return [
        str(IPv4Address(int(gateway, 16).to_bytes(4, sys.byteorder)))
        for _, destination, gateway, *_ in rows
        if destination == "00000000" != gateway
    ]
