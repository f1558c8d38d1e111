"""The wheel works away from the checkout. It needs the network, so it runs only when named, as CI does."""

import re
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

import httpx2
import pytest

from tests.devstack.running import ROOT, Dev, uv
from tests.support.files import PDF, png


def lend_bytecode(environment):
    """Compiling the libraries is half of a first start. Python ignores what does not match its source."""
    ours = Path(sysconfig.get_path("purelib"))
    (theirs,) = environment.glob("lib/python*/site-packages")
    for package in [file.parent for file in theirs.rglob("__init__.py")]:
        if (compiled := ours / package.relative_to(theirs) / "__pycache__").exists():
            shutil.copytree(compiled, package / "__pycache__", ignore=shutil.ignore_patterns("*.pyc.*"))


@pytest.mark.timeout(900)
def test_an_installed_wheel_streams_an_answer_and_serves_the_admin(tmp_path):
    uv("build", ROOT, "--python", sys.executable, "--out-dir", tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    sources = {
        str(path.relative_to(ROOT)) for path in ROOT.glob("apps/**/*.*") if "__pycache__" not in path.parts
    }
    assert sources <= set(zipfile.ZipFile(wheel).namelist())

    environment = tmp_path / "environment"
    uv("venv", environment, "--python", sys.executable)
    uv("pip", "install", wheel, "--python", environment, "--constraint", ROOT / "requirements.txt")
    lend_bytecode(environment)

    with Dev(tmp_path, program=[environment / "bin" / "formation"]) as dev, httpx2.Client() as browser:
        dev.wait_until_ready()
        run, feed = dev.reader().ask()
        assert run["status"] == "completed"
        assert "".join(feed.deltas()).startswith("**This is a scripted answer.**")

        # Each is read by a process of its own, with other libraries.
        for content in (png(), PDF):
            assert dev.reader().upload("file", content).status_code == 201

        static_files = set(re.findall(r'"(/static/[^"]+\.\w+)"', dev.log_in(browser).text))
        assert {"/static/console/playground.js", "/static/formation-client/element.js"} <= static_files
        for path in static_files:
            assert browser.get(dev.url + path).status_code == 200, path
