"""Aegra's two agents: a model alone, and a model with one tool."""

import os
from functools import cache
from typing import Any

import aiohttp
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


@cache
def _http() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(headers={"Accept": "application/json, text/event-stream"})


@tool
async def look_up_order(order_id: int) -> str:
    """Tell what is in an order and where it is."""
    # The least that MCP allows: one request on a kept connection, with no session to open.
    call = {"name": "look_up_order", "arguments": {"order_id": order_id}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    async with _http().post(os.environ["TOOLS_URL"], json=request, raise_for_status=True) as response:
        return (await response.json())["result"]["content"][0]["text"]


def _graph_of(model: Any) -> StateGraph:
    async def ask(state: MessagesState) -> dict[str, Any]:
        return {"messages": [await model.ainvoke(state["messages"])]}

    return StateGraph(MessagesState).add_node("model", ask).add_edge(START, "model")


async def _next_node(state: MessagesState) -> str:
    """Async, or LangGraph would run it in a thread."""
    return tools_condition(state)


# Made once, so that its connections are kept.
_model = ChatOpenAI(model="bench", base_url=os.environ["PROVIDER_URL"], api_key="key", streaming=True)

plain = _graph_of(_model).compile()
with_tool = (
    _graph_of(_model.bind_tools([look_up_order]))
    .add_node("tools", ToolNode([look_up_order]))
    .add_conditional_edges("model", _next_node)
    .add_edge("tools", "model")
    .compile()
)
