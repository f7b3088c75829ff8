"""Install a peer from its registry, once, into the user's cache folder."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import platformdirs

CACHE = platformdirs.user_cache_path("agent-code-benchmarks")


@dataclass(frozen=True)
class Package:
    registry: Literal["npm", "pypi"]
    name: str
    version: str
    command: str
    also: tuple[str, ...] = ()  # pins of dependencies that decide its figures

    @property
    def folder(self) -> Path:
        return CACHE / f"{Path(self.name).name}-{self.version}"

    @property
    def program(self) -> Path:
        return self.folder / ("node_modules/.bin" if self.registry == "npm" else "bin") / self.command

    def install(self) -> None:
        done = self.folder / "installed"
        if done.exists():
            return
        print(f"Installing {self.name} {self.version} in {self.folder}", file=sys.stderr)
        shutil.rmtree(self.folder, ignore_errors=True)
        try:
            for command in self._commands():
                subprocess.run(command, check=True, stdout=sys.stderr)
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"Cannot install {self.name}: {error}\nThe peers need Node.js 20 or later, npm and uv.")
        done.touch()

    def _commands(self) -> list[list[str]]:
        folder = str(self.folder)
        if self.registry == "npm":
            options = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefix", folder]
            return [["npm", "install", *options, f"{self.name}@{self.version}"]]
        uv = ["uv", "--quiet"]
        pins = [f"{self.name}=={self.version}", *self.also]
        return [
            [*uv, "venv", "--python", sys.executable, folder],
            [*uv, "pip", "install", "--compile-bytecode", "--python", folder, *pins],
        ]
