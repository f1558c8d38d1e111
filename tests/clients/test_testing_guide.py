import os
import re
import sys

from apps.agents.models import LanguageModel
from apps.devstack.demo.server import serve_demo
from apps.devstack.services import free_port
from tests.clients.example import join_stack
from tests.clients.guides import snippets
from tests.clients.node import CLIENTS, ROOT, run
from tests.support.cast import unique, update


def test_the_guides_sample_passes_on_the_scripted_model(stack, tmp_path, request, monkeypatch):
    monkeypatch.setattr("apps.devstack.demo.server.SECONDS_PER_WORD", 0)
    for name, code in snippets([ROOT / "docs/testing-agents.md"]).items():
        (tmp_path / name).write_text(code)
    [agent] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/testing-agents.md").read_text(), re.S)
    (tmp_path / "agent.yaml").write_text(agent)
    port = free_port()
    model = {"base_url": f"http://127.0.0.1:{port}/v1", "model": "scripted"}
    scripted = LanguageModel.objects.create(name="scripted", **model)
    # The database is shared, and the demo's own tests need that name.
    request.addfinalizer(lambda: update(scripted, name=unique("model")))
    env = join_stack(tmp_path, stack) | {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(CLIENTS / "python/src"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    with serve_demo(port):
        assert "2 passed" in run(sys.executable, "-m", "pytest", "test_agent.py", cwd=tmp_path, env=env)
