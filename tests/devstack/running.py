"""Runs `dev` as a developer does, and talks to it as an app and a browser do."""

import json
import os
import subprocess
import sys
import uuid
from pathlib import Path
from types import SimpleNamespace

import httpx2

from tests.support.feed import Reader
from tests.support.forking import MANAGE_PY
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]
MANAGE = [sys.executable, MANAGE_PY]
CONFIGURATION = (
    "DATABASE_URL",
    "SECRET_KEY",
    "DJANGO_",
    "FORMATION_",
    "OPENAI_",
    "TEMPORAL_",
    "DEBUG",
    "PYTHON",
)
DOWNLOAD_SETTINGS = ("FORMATION_CACHE_DIR", "FORMATION_CONDA_CHANNEL")


def new_users_env(**variables):
    return {
        name: value
        for name, value in os.environ.items()
        if name in DOWNLOAD_SETTINGS or not name.startswith(CONFIGURATION)
    } | variables


def manage(folder, *arguments, **variables):
    command = [*MANAGE, *arguments]
    return subprocess.run(command, cwd=folder, env=new_users_env(**variables), capture_output=True, text=True)


def uv(*arguments):
    subprocess.run(
        [sys.executable, "-m", "uv", "--system-certs", "--quiet", *arguments], env=new_users_env(), check=True
    )


class Dev:
    def __init__(self, folder, *arguments, program=MANAGE, **variables):
        self.folder = folder
        self.dev_file = folder / ".formation" / "dev.json"
        self.log = folder / f"{uuid.uuid4()}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*program, "dev", "--port", "0", *arguments],
                cwd=folder,
                env=new_users_env(**variables),
                stdout=log,
                stderr=log,
            )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        self.process.wait()
        print(self.output)

    @property
    def output(self):
        return self.log.read_text()

    def wait_for_output(self, text):
        eventually(lambda: self.process.poll() is not None or text in self.output, timeout=600)
        assert text in self.output

    def wait_until_ready(self):
        self.wait_for_output("dev.json")
        self.info = json.loads(self.dev_file.read_text())
        self.url = self.info["url"]

    def api(self, method, path, **body):
        headers = {"Authorization": f"Bearer {self.info['api_token']}"}
        response = httpx2.request(
            method, f"{self.url}/api/{path}", headers=headers, json=body or None, timeout=30
        )
        return response.raise_for_status().json()

    def reader(self, install_id=None, secret=None):
        connector = SimpleNamespace(
            id=install_id or self.info["install_id"], secret=secret or self.info["install_secret"]
        )
        return Reader(self.url, connector)

    def log_in(self, browser):
        """Follow the printed link with the printed login, and return the page that it leads to."""
        form = browser.get(f"{self.url}/admin/playground/", follow_redirects=True, timeout=30)
        fields = {
            "username": self.info["admin_user"],
            "password": self.info["admin_password"],
            "csrfmiddlewaretoken": browser.cookies["csrftoken"],
        }
        return browser.post(form.url, data=fields, follow_redirects=True, timeout=30).raise_for_status()
