"""Provides Node, as launchers in a folder, and a package's npm dependencies."""

import shlex
import shutil
import subprocess
from pathlib import Path

from apps.devstack.binaries import Bundle, fetch
from apps.devstack.errors import DevstackError

NODE = Bundle("node22", "Node.js", ("nodejs 22.*",))
OLDEST_NODE = 20


def works(*command: str) -> bool:
    return bool(shutil.which(command[0])) and not subprocess.run(command, capture_output=True).returncode


def add_launcher(launcher: Path, program: str | Path) -> None:
    launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n')
    launcher.chmod(0o755)


def provide_node(folder: Path) -> None:
    is_recent = f"process.exit(parseInt(process.versions.node) >= {OLDEST_NODE} ? 0 : 1)"
    if not (works("node", "-e", is_recent) and shutil.which("npm")):
        programs = fetch(NODE)
        for name in ("node", "npm", "npx"):
            add_launcher(folder / name, programs / name)


def provide_node_modules(package: Path) -> None:
    """Installs the package's dependencies whenever its lock file has changed."""
    pins, installed = package / "package-lock.json", package / "node_modules" / ".installed-from"
    if not installed.exists() or installed.read_bytes() != pins.read_bytes():
        install = ["npm", "ci", "--ignore-scripts", "--prefer-offline", "--no-audit", "--loglevel=error"]
        if subprocess.run(install, cwd=package).returncode:
            raise DevstackError("Could not install the npm packages. Check your network and npm's registry.")
        shutil.copy(pins, installed)
