"""Finds the worldtick and worldtick-sim binaries."""

import os
import shutil
from importlib import metadata
from pathlib import Path


def find_program(name: str) -> str:
    """Return a binary's path: in $WORLDTICK_BIN, or installed with this package, or on PATH."""
    folder = os.environ.get("WORLDTICK_BIN")
    if folder:
        chosen = shutil.which(name, path=folder)
        if chosen is None:
            raise FileNotFoundError(f"WORLDTICK_BIN is {folder}, and there is no {name} in it")
        return os.path.abspath(chosen)
    found = _installed(name) or shutil.which(name)
    if found is None:
        raise FileNotFoundError(
            f"the program {name} is not installed. Install worldtick's wheel, run `pip install .` "
            "at the top of its repository, or name the program's folder in WORLDTICK_BIN"
        )
    return found


def _installed(name: str) -> str | None:
    # A notebook's kernel, or a venv that is not activated, has its scripts off PATH.
    for distribution in metadata.distributions(name="worldtick"):
        for file in distribution.files or []:
            path = Path(str(file.locate()))
            if file.name == name and path.is_file():
                return str(path.resolve())
    return None
