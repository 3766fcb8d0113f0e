"""How often a client may ask. It needs neither the database nor Redis, so no outage affects it."""

import math
import mmap
import time
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_address
from typing import Any

from django.conf import settings

from runs.jsontext import storable
from runs.problems import NotAuthenticated, RateLimited

_SLOTS = 1 << 16
_ROUNDING_S = 1e-6
_SIGN_INS_PER_MINUTE = 300


class RateLimiter:
    """Lets each client ask `allowed` times at once, and after that `allowed` times a period.

    The generic cell rate algorithm: a client's whole state is the time at which its full
    allowance is back. The times are in memory of a fixed size that forked processes share.
    There is no lock, since a race only lets one more request through.
    """

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._reset_at = memoryview(mmap.mmap(-1, 8 * _SLOTS)).cast("d")

    def wait_for(self, client: str, allowed: int) -> int:
        """0 if the request may go ahead, which counts it; else the seconds until one may."""
        slot, now = hash((client, allowed)) % _SLOTS, time.monotonic()
        backlog = max(self._reset_at[slot] - now, 0) + self._period_s / allowed
        if backlog > self._period_s + _ROUNDING_S:
            return math.ceil(backlog - self._period_s)
        self._reset_at[slot] = now + backlog
        return 0


_requests, _sign_ins, _comparisons = RateLimiter(60), RateLimiter(60), RateLimiter(3600)


def admit_request(request: Any) -> None:
    """Counts by address. A token is not yet checked here, and anyone can make up another."""
    allowed = settings.LIMITS.requests_per_minute
    if allowed is not None and (wait := _requests.wait_for(client_address(request), allowed)):
        raise RateLimited.over("requests_per_minute", allowed, wait, "requests a minute")


def admit_comparison(request: Any) -> None:
    """Call it before starting a comparison or a history. Only anonymous visitors are counted."""
    allowed = settings.LIMITS.anonymous_comparisons_per_hour
    if allowed is None or getattr(request, "auth", None) or request.user.is_authenticated:
        return
    if not allowed:
        raise NotAuthenticated(
            "sign-in-required",
            "Sign in to compare, since BENCHDASH_MAX_ANONYMOUS_COMPARISONS_PER_HOUR is 0.",
        )
    if wait := _comparisons.wait_for(client_address(request), allowed):
        what = "comparisons an hour without signing in"
        raise RateLimited.over("anonymous_comparisons_per_hour", allowed, wait, what)


def admit_sign_in(request: Any) -> None:
    """Bounds guesses spread over many names. django-axes bounds those at one name."""
    if wait := _sign_ins.wait_for(client_address(request), _SIGN_INS_PER_MINUTE):
        message = f"There were too many attempts to sign in. Try again in {wait} s."
        raise RateLimited("rate-limited", message, retry_after=wait)


def client_address(request: Any) -> str:
    """The nearest address that is not a trusted proxy's. Anything before it could be made up."""
    peer = request.META.get("REMOTE_ADDR") or "127.0.0.1"
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR")
    return _first_untrusted(peer, forwarded[-500:], settings.TRUSTED_PROXIES) if forwarded else peer


def attempted_name(request: Any, credentials: Any = None) -> str | None:
    """For django-axes, whose column holds 255 characters. No account's name is so long."""
    name = (credentials or request.POST).get("username")
    return name and storable(name)[:255]


@lru_cache(maxsize=1024)
def _first_untrusted(
    peer: str, forwarded: str, proxies: tuple[IPv4Network | IPv6Network, ...]
) -> str:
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
