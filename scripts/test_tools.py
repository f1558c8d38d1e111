"""Provides what the tests expect: Node and Chromium, as launchers in a folder on PATH, and the npm packages."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from apps.devstack.binaries import Bundle, fetch
from apps.devstack.errors import DevstackError

NODE = Bundle("node22", "Node.js", ("nodejs 22.*",))
OLDEST_NODE = 20
JS = Path(__file__).parents[1] / "clients" / "js"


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


def provide_node_modules() -> None:
    """Installs the JavaScript test tools whenever the lock file has changed."""
    pins, installed = JS / "package-lock.json", JS / "node_modules" / ".installed-from"
    if not installed.exists() or installed.read_bytes() != pins.read_bytes():
        install = ["npm", "ci", "--ignore-scripts", "--prefer-offline", "--no-audit", "--loglevel=error"]
        if subprocess.run(install, cwd=JS).returncode:
            raise DevstackError("Could not install the npm packages. Check your network and npm's registry.")
        shutil.copy(pins, installed)


def provide_chromium(folder: Path) -> None:
    if os.geteuid() == 0 and shutil.which("apt-get") and not works("chromium", "--version"):
        print("Installing Chromium with apt-get, for the browser tests.", file=sys.stderr)
        subprocess.run(["apt-get", "-qq", "update"])
        subprocess.run(
            ["apt-get", "-qq", "install", "--no-install-recommends", "chromium"],
            env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"},
            stdout=subprocess.DEVNULL,
        )
    if works("chromium", "--version"):
        return
    download = [sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]
    if not subprocess.run(download).returncode:
        from playwright.sync_api import sync_playwright

        with sync_playwright() as playwright:
            add_launcher(folder / "chromium", playwright.chromium.executable_path)
    if not works("chromium", "--version"):
        raise DevstackError(
            "The browser tests need Chromium, and it could not be installed. Put `chromium` on PATH; "
            "on Debian, run: sudo apt install chromium"
        )


if __name__ == "__main__":
    try:
        provide_node(Path(sys.argv[1]))
        provide_node_modules()
        provide_chromium(Path(sys.argv[1]))
    except DevstackError as error:
        sys.exit(str(error))
