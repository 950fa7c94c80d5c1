"""What this executor does, in the billing system's own API. Put your systems in its place.

Every call is made for the customer in the grant. The other fields are a model's words, which a
person has approved but nobody has verified: a bill's id may be another customer's. This billing
system looks only among the customer's bills. If yours does not, check that here.
"""

import json
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

TIMEOUT_SECONDS = 5
LISTED = 20
# The answers that prove that the billing system has changed nothing.
REFUSALS = {400: "invalid_input", 401: "not_permitted", 404: "not_found", 409: "conflict"}


class Refused(Exception):
    """Nothing was done. Any other exception means that nobody knows."""

    def __init__(self, category: str, message: str) -> None:
        super().__init__(message)
        self.category = category


@dataclass(frozen=True)
class Billing:
    url: str
    api_key: str

    def adjustments(self, customer: str, new: Json | None = None) -> Any:
        """List a customer's adjustments, or add one."""
        customer = urllib.parse.quote(customer, safe="")
        request = urllib.request.Request(
            f"{self.url}/billing/v1/customers/{customer}/adjustments",
            data=json.dumps(new).encode() if new else None,
            headers={"X-Api-Key": self.api_key, "Content-Type": "application/json"},
        )
        try:
            with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            if error.code not in REFUSALS:
                raise
            raise Refused(REFUSALS[error.code], json.load(error)["message"]) from error


def result_of(adjustment: Json) -> Json:
    names = {
        "id": "reference",
        "billId": "bill_id",
        "dueDate": "due_date",
        "amount": "amount",
        "currency": "currency",
    }
    return {ours: adjustment[theirs] for theirs, ours in names.items() if theirs in adjustment}


# The task's id is each adjustment's key. The billing system takes a key once, so a message that
# somebody replays changes nothing, and the look-up finds the adjustment by it.


def extend_due_date(billing: Billing, task_id: str, task: Json) -> Json:
    new = {"key": task_id, "type": "extension", "billId": task["bill_id"], "days": task["days"]}
    return result_of(billing.adjustments(task["customer_id"], new))


def give_goodwill_credit(billing: Billing, task_id: str, task: Json) -> Json:
    new = {"key": task_id, "type": "credit", "amount": task["amount"], "currency": task["currency"]}
    return result_of(billing.adjustments(task["customer_id"], new))


def find_adjustment(billing: Billing, _: str, task: Json) -> Json:
    """The look-up. It reads the billing system, and not a note of what this executor has sent."""
    for adjustment in billing.adjustments(task["customer_id"]):
        if adjustment["key"] == task["task_id"]:
            return {"status": "done", "result": result_of(adjustment)}
    return {"status": "not_found"}


def list_adjustments(billing: Billing, _: str, task: Json) -> Json:
    adjustments = billing.adjustments(task["customer_id"])
    latest = [result_of(adjustment) for adjustment in reversed(adjustments[-LISTED:])]
    return {"adjustments": latest, "total": len(adjustments)}


# Each intent, with the permission that its grant must have.
INTENTS: dict[str, tuple[str, Callable[[Billing, str, Json], Json]]] = {
    "extend_due_date": ("action", extend_due_date),
    "give_goodwill_credit": ("action", give_goodwill_credit),
    "find_adjustment": ("read", find_adjustment),
    "list_adjustments": ("read", list_adjustments),
}
