"""A model's own HTTP routes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ._wire import to_json


@dataclass(frozen=True)
class Request:
    """An HTTP request."""

    method: str
    path: str
    """The whole path, such as /api/session/scene."""
    query: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    """With lower-case names."""
    body: bytes = b""
    session: int | None = None
    """The caller's `Start.session`, or None if the caller is not playing."""

    def json(self) -> Any:
        """Parse the body."""
        return json.loads(self.body)


@dataclass(frozen=True)
class Response:
    """An HTTP response."""

    body: bytes | str = b""
    status: int = 200
    content_type: str = "text/plain; charset=utf-8"
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, value: object, status: int = 200) -> "Response":
        """Return a response that holds a value as JSON."""
        return cls(to_json(value), status, "application/json")
