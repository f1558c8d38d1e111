"""Drives the pages that peers.mjs runs, and records all that each has shown."""

import json
import shutil
import subprocess
import threading
from collections import defaultdict
from pathlib import Path

from tests.clients.guides import PAGE_TOOLS
from tests.clients.node import JS
from tests.support.waiting import eventually


def add_peers(project):
    shutil.copy(Path(__file__).with_suffix(".mjs"), project)
    route = (project / "route.mjs").read_text()
    tools = f'clientTools: (_, id) => (id.endsWith("_tools") ? {PAGE_TOOLS} : []),'
    route = route.replace("// The rest is optional.", tools)
    for drafts in ("replace", "resume", "hold"):
        (project / f"route-{drafts}.mjs").write_text(
            route.replace('drafts: "replace"', f'drafts: "{drafts}"')
        )
    for package in ("@ag-ui", "react", "react-test-renderer"):
        (project / "node_modules" / package).symlink_to(JS / "node_modules" / package)
    for version in (6, 7):
        scope = project / f"sdk{version}/node_modules/@ai-sdk"
        scope.mkdir(parents=True)
        (scope / "react").symlink_to(JS / f"node_modules/ai-react-{version}")
        beside = JS / f"node_modules/ai-react-{version}/node_modules/ai"
        (scope.parent / "ai").symlink_to(beside if beside.exists() else JS / "node_modules/ai")
        for hook in ("use-formation-chat.mjs", "use-live-chat.mjs"):
            shutil.copy(project / hook, project / f"sdk{version}")


class Peers:
    def __init__(self, project, env, site_log):
        add_peers(project)
        self._site_log = site_log
        self.env = env
        self.views = defaultdict(list)
        self.latest = {}
        self._results = {}
        self._node = subprocess.Popen(
            ["node", "peers.mjs"],
            cwd=project,
            env=env,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        threading.Thread(target=self._record, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self._node.kill()
        self._node.wait()

    def begin(self, env):
        self.env |= env
        self._logged_before = len(self._site_log.read_text())
        self._results.clear()
        self.result_of("", "begin", env)
        for seen in (self.views, self.latest, self._results):
            seen.clear()

    def end(self):
        self.result_of("", "end")

    def logged(self):
        """What the Django site has printed in this test."""
        return self._site_log.read_text()[self._logged_before :]

    def _record(self):
        for view in map(json.loads, self._node.stdout):
            if "result" in view:
                self._results[view["id"]] = view["result"]
                continue
            self.latest[view["id"]] = view
            self.views[view["id"]].append((view["status"], view["texts"]))

    def do(self, page, action, *args):
        print(json.dumps({"id": page, "action": action, "args": args}), file=self._node.stdin, flush=True)

    def result_of(self, page, action, *args):
        self.do(page, action, *args)
        self._wait(lambda: page in self._results)
        return self._results.pop(page)

    def _wait(self, condition):
        value = eventually(lambda: self._node.poll() is not None or "fault" in self._results or condition())
        assert self._node.poll() is None, "peers.mjs has crashed"
        assert "fault" not in self._results, self._results["fault"]
        return value

    def comes_to(self, page, condition, wanted):
        """Waits until the page's latest view meets the condition, and returns that very view."""
        try:
            return self._wait(lambda: (view := self.latest.get(page)) and condition(view) and view)
        except AssertionError as error:
            raise AssertionError(f"{page} never showed {wanted}: {self.views[page][-6:]}") from error

    def shows(self, page, status, texts):
        """With any status if that is None."""
        return self.comes_to(
            page, lambda view: view["texts"] == texts and status in (None, view["status"]), (status, texts)
        )

    def load(self, pages):
        seen = {page: len(self.views[page]) for page in pages}
        for page in pages:
            self.do(page, "open")
        self._wait(lambda: all(("loading", []) in self.views[page][seen[page] :] for page in pages))
