"""An agent that orders an offer over MCP (`pip install mcp`), with fixed rules in place of a model.

    python examples/order_agent.py order Mobile L
    python examples/order_agent.py status

Needs ATF_URL, ATF_AGENT_TOKEN and ATF_USER_CONTEXT. docs/tutorial-agent.md is a walk through.
"""

import asyncio
import json
import os
import sys
from dataclasses import dataclass
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent, Tool

MAX_CALLS = 40
# An approved draft has one of these statuses until order management has answered.
BEING_SENT = ("approved", "submitting")


@dataclass
class Call:
    tool: str
    arguments: dict[str, Any]


History = list[tuple[Call, Any]]


async def model(message: str, tools: list[Tool], history: History) -> Call | str:
    """Choose the next tool call, or answer the user. Your model goes here.

    Give it the message, the tools' definitions, and the calls so far with their results.
    """
    verb, _, wanted = message.lower().partition(" ")
    if not history:
        if verb == "order" and wanted:
            return Call("find_offers", {"query": wanted})
        if verb == "status":
            return Call("get_request_status", {})
        return 'Say "order" and the name of an offer, or "status".'

    call, result = history[-1]
    match result:
        case {"error": {"message": problem}}:
            return f"That did not work. {problem}"
        case {"status": "in_progress", "retryAfterSeconds": seconds}:
            await asyncio.sleep(seconds)
            return call
        case {"offers": offers}:
            for offer in offers:
                if offer["name"].lower() == wanted:
                    item = {"action": "add", "offerId": offer["id"]}
                    return Call("draft_order", {"items": [item]})
            return "I found no offer of that name."
        case {"requests": [latest, *_]}:
            return Call("get_request_status", {"requestId": latest["requestId"]})
        case {"requests": []}:
            return "You have asked for nothing yet."
        case {"status": "awaiting_approval", "summary": summary, "approvalUrl": link}:
            return f"{summary}\nNothing is ordered until you approve it at {link}"
        case {"status": status} if status in BEING_SENT:
            await asyncio.sleep(1)
            return call
        case {"status": "submitted", "orderId": order_id}:
            return f"Your order is placed. Its number is {order_id}."
        case _:
            return str(result.get("notice", result))


async def answer(message: str) -> str:
    # The tokens stay in the transport, where the model can neither read nor change them.
    headers = {
        "Authorization": f"Bearer {os.environ['ATF_AGENT_TOKEN']}",
        "X-User-Context": os.environ["ATF_USER_CONTEXT"],
    }
    url = f"{os.environ['ATF_URL']}/mcp"
    async with (
        httpx2.AsyncClient(headers=headers, timeout=30) as http,
        Client(streamable_http_client(url, http_client=http)) as facade,
    ):
        tools = (await facade.list_tools()).tools
        history: History = []
        while len(history) < MAX_CALLS:
            step = await model(message, tools, history)
            if isinstance(step, str):
                return step
            print(f"> {step.tool} {json.dumps(step.arguments)}")
            reply = await facade.call_tool(step.tool, step.arguments)
            # The text block is JSON for a result and for an error alike.
            text = "".join(block.text for block in reply.content if isinstance(block, TextContent))
            history.append((step, json.loads(text)))
    return "This is taking long. Ask for the status later."


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print(asyncio.run(answer(" ".join(sys.argv[1:]))))
