"""Finds out which optional methods a model has."""

import inspect
from collections.abc import Iterable

from ._info import Info
from ._model import Model, Rollout


def overrides(instance: object, base: type, method: str) -> bool:
    """Say whether an object or a class has its own version of a base class's method."""
    found = getattr(instance, method)
    return callable(found) and getattr(found, "__func__", found) is not getattr(base, method)


def rewinds(model: Model, info: Info) -> bool:
    """Say whether the model's rollouts will have `rewind`, before any has been made."""
    if info.rewinds is not None:
        return bool(info.rewinds)
    kinds: list[object] = [*_rollout_classes(_named_by_reset(model))]
    if not kinds and overrides(model, Rollout, "step"):
        kinds = [model]
    if not kinds:
        kinds = [*_rollout_classes(getattr(model.reset, "__globals__", {}).values())]
    return any(overrides(kind, Rollout, "rewind") for kind in kinds or [model])


def _named_by_reset(model: Model) -> list[object]:
    reset = inspect.unwrap(getattr(model.reset, "__func__", model.reset))
    if not inspect.isfunction(reset):
        return []
    names = reset.__code__.co_names
    return [
        reset.__annotations__.get("return"),
        *(reset.__globals__.get(name) for name in names),
        *(inspect.getattr_static(model, name, None) for name in names),
        *(cell.cell_contents for cell in reset.__closure__ or ()),
    ]


def _rollout_classes(values: Iterable[object]) -> list[type]:
    return [
        value
        for value in values
        if isinstance(value, type) and Rollout in value.__mro__[1:] and Model not in value.__mro__
    ]
