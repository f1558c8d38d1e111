"""Provides what the tests expect: Node and Chromium, as launchers in a folder on PATH, and the npm packages."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from apps.devstack.errors import DevstackError
from scripts.node_tools import add_launcher, provide_node, provide_node_modules, works

ROOT = Path(__file__).parents[1]
SHELL = "chromium-headless-shell"


def provide_chromium(folder: Path) -> None:
    if os.geteuid() == 0 and shutil.which("apt-get") and not works(SHELL, "--version"):
        print("Installing Chromium with apt-get, for the browser tests.", file=sys.stderr)
        subprocess.run(["apt-get", "-qq", "update"])
        subprocess.run(
            ["apt-get", "-qq", "install", "--no-install-recommends", SHELL],
            env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"},
            stdout=subprocess.DEVNULL,
        )
    if works(SHELL, "--version") or works("chromium", "--version"):
        return
    download = [sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]
    if not subprocess.run(download).returncode:
        from playwright.sync_api import sync_playwright

        with sync_playwright() as playwright:
            add_launcher(folder / "chromium", playwright.chromium.executable_path)
    if not works("chromium", "--version"):
        raise DevstackError(
            "The browser tests need Chromium, and it could not be installed. Put `chromium` on PATH; "
            "on Debian, run: sudo apt install chromium-headless-shell"
        )


if __name__ == "__main__":
    try:
        provide_node(Path(sys.argv[1]))
        provide_node_modules(ROOT / "clients" / "js")
        provide_chromium(Path(sys.argv[1]))
    except DevstackError as error:
        sys.exit(str(error))
