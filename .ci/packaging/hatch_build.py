"""Hooks with which pip builds the Go binaries into the wheel."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

PROGRAMS = ("worldtick", "worldtick-sim")
VERSION_SYMBOL = "github.com/worldtick/worldtick/internal/tools/cli.version"
OLDEST_MACOS = "12.0"  # that of Go 1.26
WITHOUT_BINARIES = "A built wheel needs neither Go nor a compiler; see docs/guides/install.md."


class SharedMetadata(MetadataHookInterface):
    """Takes the version, requirements and extras from the package's own pyproject.toml."""

    def update(self, metadata: dict[str, Any]) -> None:
        """Fill in every dynamic field."""
        text = Path(self.root, "python/pyproject.toml").read_text(encoding="utf-8")
        project = tomllib.loads(text)["project"]
        metadata.update({field: project[field] for field in metadata["dynamic"]})


class Binaries(BuildHookInterface):
    """Builds both programs, which pip then installs beside the environment's python."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Build for this machine, and tag the wheel for it."""
        tag = platform_tag()
        require_tools()
        self.folder = tempfile.TemporaryDirectory()
        built = Path(self.folder.name)
        env = os.environ | {"CGO_ENABLED": "1", "MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
        flags = f"-s -w -X {VERSION_SYMBOL}={os.environ.get('VERSION', self.metadata.version)}"
        build = ["go", "build", "-ldflags", flags, "-o", f"{built}/", "./cmd/..."]
        subprocess.run(build, cwd=self.root, env=env, check=True)
        notices = built / "THIRD_PARTY_NOTICES"
        with notices.open("wb") as out:
            script = ["bash", ".ci/packaging/notices"]
            subprocess.run(script, cwd=self.root, env=env, stdout=out, check=True)
        build_data["shared_scripts"] = {str(built / name): name for name in PROGRAMS}
        build_data["extra_metadata"] = {str(notices): notices.name}
        build_data |= {"pure_python": False, "tag": f"py3-none-{tag}"}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        """Remove the binaries, which the wheel now holds."""
        self.folder.cleanup()


def platform_tag() -> str:
    """Name this machine. On Linux, auditwheel later turns the name into a manylinux one."""
    if sys.platform == "darwin":
        return f"macosx_{OLDEST_MACOS.replace('.', '_')}_{platform.machine()}"
    if sys.platform == "linux":
        return f"linux_{platform.machine()}"
    sys.exit(f"worldtick builds on Linux and macOS, not on {sys.platform}. On Windows, use WSL.")


def require_tools() -> None:
    """Stop with the name of the first tool that is missing."""
    if not shutil.which("go"):
        sys.exit(
            "Building worldtick needs Go 1.26 or later, and there is no 'go' on PATH. "
            f"See https://go.dev/dl/\n{WITHOUT_BINARIES}"
        )
    for variable in ("CC", "CXX"):
        compiler = shlex.split(subprocess.check_output(["go", "env", variable], text=True))[0]
        if not shutil.which(compiler):
            sys.exit(
                f"Building worldtick needs a C and a C++ compiler, and '{compiler}' is not on "
                "PATH.\nDebian or Ubuntu: apt install g++    Fedora: dnf install gcc-c++    "
                f"macOS: xcode-select --install\n{WITHOUT_BINARIES}"
            )
