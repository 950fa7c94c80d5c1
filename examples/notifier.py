"""A subscriber to the events topic: it tells each role's chat channel what waits for it.

Deploy it as a Python Lambda with the handler `notifier.handler`, and subscribe it to the stack's
`EventsTopicArn`. It needs no package. `WEBHOOKS` is a JSON object from a role to the URL of an
incoming webhook, which is sent `{"text": ...}`. The key `user` takes what its own user decides.
"""

import json
import os
import urllib.request
from typing import Any

Json = dict[str, Any]

NEEDS = {"decision_needed": "a decision", "review_needed": "an operator's review"}
# Events have these only with `events.identify = true`.
IDS = {"customerId": "customer", "userId": "user", "caseId": "case"}
# Ids come from tokens, and must not become a link or a mention in the channel.
MARKUP = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
TIMEOUT_SECONDS = 5


def message(event: Json) -> str:
    about = ", ".join(f"{label} {event[field]}" for field, label in IDS.items() if field in event)
    words = f"This {event['kind']} needs {NEEDS[event['event']]}" + (f" ({about})" if about else "")
    return f"{words.translate(MARKUP)}: {event['url']}"


def post(url: str, text: str) -> None:
    body = json.dumps({"text": text}).encode()
    request = urllib.request.Request(url, body, {"content-type": "application/json"})
    urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS).close()


def handler(delivery: Json, context: object) -> None:
    """An error makes Lambda try again. So, like the topic, this may tell a channel twice."""
    webhooks: dict[str, str] = json.loads(os.environ["WEBHOOKS"])
    for record in delivery["Records"]:
        event = json.loads(record["Sns"]["Message"])
        if event["event"] in NEEDS:
            roles = event["roles"] or ["user"]
            for url in {webhooks[role] for role in roles if role in webhooks}:
                post(url, message(event))
