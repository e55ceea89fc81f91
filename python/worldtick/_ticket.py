"""Tickets for visitors. This file needs only the standard library, so a web app can copy it."""

from __future__ import annotations

import base64
import hashlib
import hmac
import json
import math
import secrets
import time
from datetime import timedelta

_MAX_VISITOR_BYTES = 256
_YEAR = 365 * 24 * 3600


def ticket(
    token: str,
    *,
    visitor: str | None = None,
    watch: bool | str = False,
    expires: float | timedelta = 600,
    time_limit: float | timedelta | None = None,
) -> str:
    """Sign a ticket that lets one visitor in. Send them to `SERVER/#ticket=TICKET`.

    Args:
        token: The server's token, which stays with you.
        visitor: Your name for them. A visitor has one session at a time, however many tickets.
        watch: True for a spectator, or a session's id for a spectator of that session alone.
        expires: Seconds from now within which they must come in.
        time_limit: Seconds for which they may play or watch in all.
    """
    key = token.removeprefix("\ufeff").strip()
    if not key or not all("!" <= char <= "~" for char in key):
        raise ValueError("token must be the server's token: one word of ASCII")
    if watch == "":
        raise ValueError("watch is empty; give a session's id, or True for any session")
    claims: dict[str, object] = {
        "aud": "worldtick",
        "ver": 1,
        "jti": secrets.token_urlsafe(16),
        "exp": math.ceil(time.time() + _seconds("expires", expires)),
        "scope": "watch" if watch else "play",
    }
    if visitor is not None:
        claims["sub"] = name = str(visitor)
        if len(name.encode()) > _MAX_VISITOR_BYTES:
            raise ValueError(f"visitor can have {_MAX_VISITOR_BYTES} bytes at most")
    if isinstance(watch, str):
        claims["session"] = watch
    if time_limit is not None:
        claims["time_limit"] = _seconds("time_limit", time_limit)
    signed = b".".join(
        _encode(json.dumps(part).encode()) for part in ({"alg": "HS256", "typ": "JWT"}, claims)
    )
    return (signed + b"." + _encode(hmac.digest(key.encode(), signed, hashlib.sha256))).decode()


def _seconds(name: str, length: float | timedelta) -> float:
    if isinstance(length, str):
        raise TypeError(f"{name} is {length!r}; give a number of seconds or a timedelta")
    seconds = length.total_seconds() if isinstance(length, timedelta) else float(length)
    if not 0.001 <= seconds <= _YEAR:
        raise ValueError(
            f"{name} is {seconds} seconds; it must be between a millisecond and a year"
        )
    return seconds


def _encode(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")
