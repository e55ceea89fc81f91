"""Says which extra to install when an optional package is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str, user: str) -> Iterator[None]:
    """Put it around the imports that `user`, such as "worldtick.Env", takes from an extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"{user} needs {error.name}: pip install {error.name}, or worldtick[{extra}]"
        raise ModuleNotFoundError(message, name=error.name) from None
