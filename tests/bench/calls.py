"""The calls that are measured, each with the check of its result."""

from collections.abc import Callable
from dataclasses import dataclass

import catalog
import records
from records import Customer, Json

PRODUCTS_TOOL = "get_customer_products"
ORDER_TOOL = "get_order_status"
OFFERS_TOOL = "find_offers"
MAX_REQUEST_BYTES = 64 * 1024
MAX_RECORDS = 2000


@dataclass(frozen=True)
class Call:
    tool: str
    customer: Customer
    arguments: Json
    is_right: Callable[[Json], bool]
    # The request's body is filled up to this size with spaces.
    body_bytes: int = 0
    admitted: bool = True


def products(customer: Customer) -> Call:
    """Every product, in order, with its name, status and price."""
    plans = map(records.plan, range(customer.size))
    expected = [
        (key, name, "active", f"{price:.2f}")
        for key, (name, _, price) in zip(customer.keys("prod"), plans, strict=True)
    ]

    def is_right(result: Json) -> bool:
        shown = result["products"]
        found = [(p["id"], p["name"], p["status"], _amount(p)) for p in shown]
        return found == expected

    return Call(PRODUCTS_TOOL, customer, {}, is_right)


def too_many_products(customer: Customer) -> Call:
    """More than one result holds, so it gives their number."""

    def is_right(result: Json) -> bool:
        counted: int = result["overBudget"]["counts"]["products"]
        cut_short: bool = result.get("incomplete", False)
        return (counted, cut_short) == (
            min(customer.size, MAX_RECORDS),
            customer.size > MAX_RECORDS,
        )

    return Call(PRODUCTS_TOOL, customer, {}, is_right)


def order_status(customer: Customer) -> Call:
    """Every item, joined to its service order, its service and its product."""
    joined = ("serviceOrders", "services", "products")

    def is_right(result: Json) -> bool:
        if "overBudget" in result:
            counts = [result["overBudget"]["counts"][name] for name in ("items", *joined)]
        else:
            counts = [len(result["order"]["items"]), *(len(result[name]) for name in joined)]
        whole = not result.get("incomplete") and not result.get("failedSources")
        return whole and set(counts) == {customer.size}

    return Call(ORDER_TOOL, customer, {"orderId": customer.order_id}, is_right)


def last_offer(size: int) -> Call:
    """A search that only the catalog's last offer matches."""
    last = size - 1

    def is_right(result: Json) -> bool:
        found = [(offer["id"], _amount(offer)) for offer in result["offers"]]
        expected = [(f"offer-{last}", f"{catalog.monthly(last)}.00")]
        return found == expected and not result.get("incomplete")

    return Call(OFFERS_TOOL, records.TYPICAL, {"query": f"plan {last}"}, is_right)


def every_offer() -> Call:
    """A search that every offer matches."""
    return Call(OFFERS_TOOL, records.TYPICAL, {}, lambda result: "overBudget" in result)


def largest_requests(customer: Customer) -> list[Call]:
    """One that is served, and one of many small values, which is parsed whole and then refused."""

    def is_refused(result: Json) -> bool:
        return (result["error"]["category"], result["error"]["field"]) == (
            "invalid_input",
            "productType",
        )

    dense = {"productType": [0] * (MAX_REQUEST_BYTES // 2 - 100)}
    return [
        Call(PRODUCTS_TOOL, customer, {}, products(customer).is_right, MAX_REQUEST_BYTES),
        Call(PRODUCTS_TOOL, customer, dense, is_refused, MAX_REQUEST_BYTES, admitted=False),
    ]


def _amount(product: Json) -> str:
    amount: str = product["prices"][0]["price"]["amount"]
    return amount
