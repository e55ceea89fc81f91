"""What a rollout begins with."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ._info import FileInput, Info, IntegerInput, NumberInput, SwitchInput
from ._wire import Body


@dataclass(frozen=True)
class Upload:
    """An uploaded file. Its name and type are the player's claims."""

    name: str
    media_type: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Start:
    """The start inputs' values, with the defaults filled in."""

    inputs: Mapping[str, str | float | Upload | None] = field(default_factory=dict)
    """The values by name."""
    session: int = 0
    """Counts admissions from 1. It is 0 in warm-up, render and doctor."""
    generation: int = 0
    """Counts the session's resets."""
    seed: int = 0
    """Below 2**32. Seed the rollout's own generator with it, and recordings replay exactly."""

    def text(self, name: str) -> str:
        """Return the value of a `TextInput` or a `ChoiceInput`."""
        value = self._get(name)
        if not isinstance(value, str):
            raise TypeError(f"start input {name!r} is not a text or a choice")
        return value

    def number(self, name: str) -> float:
        """Return the value of a `NumberInput`, an `IntegerInput` or a `SwitchInput`."""
        value = self._get(name)
        if not isinstance(value, int | float):
            raise TypeError(f"start input {name!r} is not a number")
        return value

    def file(self, name: str) -> Upload | None:
        """Return the value of a `FileInput`, or None if it was left out and has no default."""
        value = self._get(name)
        if value is not None and not isinstance(value, Upload):
            raise TypeError(f"start input {name!r} is not a file")
        return value

    def _get(self, name: str) -> str | float | Upload | None:
        if name not in self.inputs:
            raise KeyError(f"no start input is named {name!r}; Info declares {list(self.inputs)}")
        return self.inputs[name]


def read_start(info: Info, body: Body, files: bytes) -> Start:
    """Read the body and the attachment of "start"."""
    declared = {one.name: one for one in info.start_inputs}
    inputs: dict[str, str | float | Upload | None] = {
        name: None for name, one in declared.items() if isinstance(one, FileInput)
    }
    offset = 0
    for value in body["inputs"]:
        name = value["name"]
        if file := value.get("file"):
            data = files[offset : offset + file["size"]]
            inputs[name] = Upload(file["name"], file["media_type"], data)
            offset += file["size"]
        elif isinstance(declared.get(name), NumberInput):
            inputs[name] = float(value["number"])
        elif isinstance(declared.get(name), IntegerInput):
            inputs[name] = round(value["number"])
        elif isinstance(declared.get(name), SwitchInput):
            inputs[name] = value["text"] == "on"
        elif name not in inputs:
            inputs[name] = value["text"]
    return Start(inputs, body["session"], body["generation"], body.get("seed", 0))
