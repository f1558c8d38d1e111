"""The app, the agent's file and the message of docs/tutorial.md, on the scripted model."""

import os
import re

from apps.agents.models import LanguageModel
from apps.connectors.models import Connector
from apps.devstack.demo.server import serve_demo
from apps.devstack.services import free_port
from tests.clients.guides import settings_for
from tests.clients.hosting import hosted
from tests.clients.node import ROOT
from tests.support.cast import unique, update
from tests.support.feed import Reader, http
from tests.support.waiting import eventually


def block(language):
    [code] = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text(), re.M | re.S)
    return code


def test_the_tutorials_message_gets_a_card_from_the_readers_own_tool(stack, tmp_path, monkeypatch):
    monkeypatch.setattr("apps.devstack.demo.server.SECONDS_PER_WORD", 0)
    port = free_port()
    model = LanguageModel.objects.create(
        name=unique("model"), base_url=f"http://127.0.0.1:{port}/v1", model="scripted"
    )
    (file := tmp_path / "agent.yaml").write_text(block("yaml").replace("scripted", model.name))
    secrets = {"FORMATION_SECRET": "s" * 64, "TOOLS_TOKEN": "t" * 64}
    with serve_demo(port):
        applied = stack.manage("apply_agent", str(file), **secrets)
        assert applied.returncode == 0, applied.stderr
        connector = Connector.objects.get(pk=re.search(r"“Website” is (\S+)\.", applied.stdout)[1])
        for name, value in (settings_for(stack.web.url, connector) | secrets).items():
            monkeypatch.setitem(os.environ, name, value)
        exec(block("python"), sample := {})

        with hosted(sample["app"]) as url:
            source = connector.agent.tool_sources.get()
            update(source, url=source.url.replace("http://127.0.0.1:8001", url))
            assert "<formation-chat" in http.get(url).text
            message = {"operation": "send", "message_id": "q1", "text": block("text")}
            http.post(f"{url}/feed/main", json=message).raise_for_status()
            ada = Reader(stack.web.url, connector, key="ada:main", actor="ada")
            eventually(lambda: ada.snapshot()["runs"][0]["status"] == "completed")
    texts = [each["parts"][0]["text"] for each in ada.snapshot()["messages"]]
    assert "Parcel 17 is out for delivery." in texts
