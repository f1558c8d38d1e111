"""Runs `dev` as a developer does, and talks to it as an app and a browser do."""

import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path

import httpx2

from apps.connectors.signing import signed_headers

ROOT = Path(__file__).parents[2]
MANAGE = (sys.executable, ROOT / "manage.py")
CONFIGURATION = ("DATABASE_URL", "SECRET_KEY", "DJANGO_", "FORMATION_", "OPENAI_", "TEMPORAL_", "DEBUG")
DOWNLOAD_SETTINGS = ("FORMATION_CACHE_DIR", "FORMATION_CONDA_CHANNEL")


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def new_users_env(**variables):
    return {
        name: value
        for name, value in os.environ.items()
        if name in DOWNLOAD_SETTINGS or not name.startswith(CONFIGURATION)
    } | variables


def manage(folder, *arguments, **variables):
    command = [*MANAGE, *arguments]
    return subprocess.run(command, cwd=folder, env=new_users_env(**variables), capture_output=True, text=True)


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
        wait_for(lambda: self.process.poll() is not None or text in self.output)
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

    def ask(self, text, *, install=None):
        """Send a message to a new conversation, and yield its feed's events until the run ends."""
        install_id, secret = install or (self.info["install_id"], self.info["install_secret"])
        reader = {"conversation_key": str(uuid.uuid4()), "actor_id": "reader"}

        def signed(**fields):
            body = json.dumps(reader | fields).encode()
            return {"content": body, "headers": signed_headers(install_id, secret, "in", body), "timeout": 60}

        httpx2.post(f"{self.url}/generic/events", **signed(message_id="q", text=text)).raise_for_status()
        subscription = signed(operation="stream_conversation", after_sequence=0)
        with httpx2.stream("POST", f"{self.url}/generic/conversations/stream", **subscription) as response:
            for line in response.raise_for_status().iter_lines():
                if line.startswith("data:"):
                    yield (event := json.loads(line.removeprefix("data:"))["data"])
                    if event.get("run", {}).get("status") in ("completed", "failed", "cancelled"):
                        return

    def log_in(self, browser):
        """Follow the printed link with the printed login, and return the page that it leads to."""
        form = browser.get(f"{self.url}/admin/playground/", follow_redirects=True, timeout=30)
        fields = {
            "username": self.info["admin_user"],
            "password": self.info["admin_password"],
            "csrfmiddlewaretoken": browser.cookies["csrftoken"],
        }
        return browser.post(form.url, data=fields, follow_redirects=True, timeout=30).raise_for_status()


def streamed_text(events):
    return "".join(event["delta"] for event in events if event["type"] == "text.delta")


def final_reply(events):
    assert events[-1]["run"]["status"] == "completed"
    replies = [event["message"] for event in events if event.get("message", {}).get("id") == "reply:q"]
    return replies[-1]["parts"][0]["text"]
