"""`last_listing` held the tools that release 0.1.0 knew. They move to `listing`, and it becomes the roster."""

import hashlib
from dataclasses import asdict

from django.db import migrations, models

from apps.tools.definitions import read_tools
from apps.tools.naming import model_names


def fill_rosters(apps, schema_editor):
    sources = apps.get_model("tools", "ToolSource").objects
    for source in sources.iterator():
        listing = source.listing or _first_releases_listing(source)
        tools = {tool["name"]: tool["read_only"] for tool in listing["tools"]} if listing else {}
        names = {
            name.casefold()
            for tool in filter(tools.get, tools)
            for name in (
                tool,
                f"{source.name}_{tool}",
                *model_names(tool, source_name=source.name, source_id=source.id),
            )
        }
        sources.filter(pk=source.pk).update(
            listing=listing or models.F("listing"),
            # Long ago, so that the next turn asks the server, and gets schemas as they are now reshaped.
            listed_at=source.created_at if listing else None,
            last_listing={"tools": tools, "read_only_names": sorted(names)} if tools else {},
        )


def _first_releases_listing(source):
    tools = read_tools(
        {**tool, "inputSchema": tool["parameters"], "annotations": {"idempotentHint": tool["repeatable"]}}
        for tool in source.last_listing
    )
    address = hashlib.sha256(f"{source.url} {vars(source)['headers']}".encode()).hexdigest()
    return tools and {"address": address, "tools": list(map(asdict, tools)), "error": "", "hung": False}


class Migration(migrations.Migration):
    dependencies = [("tools", "0003_shared_listing")]

    operations = [
        migrations.AlterField(
            model_name="toolsource", name="last_listing", field=models.JSONField(default=dict, editable=False)
        ),
        migrations.RunPython(fill_rosters),
    ]
