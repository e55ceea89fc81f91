"""Prints one line for each thing that a caller of the worldtick package may rely on."""

import inspect
from typing import Any

import worldtick
import worldtick.cache

MOST_ARGUMENTS = 40


def describe_call(name: str, function: Any) -> None:
    """Print how each argument can be passed, and how few are enough."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return  # an exception's constructor has no signature
    required = 0
    for position, parameter in enumerate(parameters):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.kind != parameter.KEYWORD_ONLY:
            print(f"argument {position} of {name} is {parameter.name}")
        if parameter.kind != parameter.POSITIONAL_ONLY:
            print(f"{name} takes {parameter.name} by name")
        if parameter.default is parameter.empty:
            required += 1
        else:
            print(f"{name} can be called without {parameter.name}")
    if not any(p.default is p.empty for p in list(parameters)[required:] if "*" not in str(p)):
        for count in range(required, MOST_ARGUMENTS):
            print(f"{name} needs at most {count} arguments")


def describe(name: str, thing: Any) -> None:
    """Print a function's arguments, or a class's members and theirs."""
    print(name, "exists")
    if inspect.isfunction(thing) or inspect.isclass(thing):
        describe_call(name, thing)
    if inspect.isclass(thing):
        for member in {*dir(thing), *getattr(thing, "__dataclass_fields__", ())}:
            if not member.startswith("_"):
                value = getattr(thing, member, None)
                describe(f"{name}.{member}", value if inspect.isfunction(value) else None)


for public in worldtick.__all__:
    describe(f"worldtick.{public}", getattr(worldtick, public))
describe("worldtick.cache.RingCache", worldtick.cache.RingCache)
