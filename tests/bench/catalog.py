"""A TMF620 catalog of any size. Each offer refers to two prices of its own, as in v4.0."""

from dataclasses import dataclass
from functools import cached_property

from loopback import Reply, Request, compact
from records import Json

CATEGORIES = ["Mobile", "Fibre", "TV", "Devices", "Add-ons"]
PATH = "/productCatalogManagement/"


@dataclass(frozen=True)
class Catalog:
    """It pages, and ignores every filter."""

    size: int

    @cached_property
    def _collections(self) -> dict[str, tuple[list[bytes], dict[str, bytes]]]:
        numbers = range(self.size)
        records = {
            "productOffering": map(_offer, numbers),
            "productOfferingPrice": (_price(n, k) for n in numbers for k in ("month", "once")),
            "productSpecification": map(_specification, CATEGORIES),
        }
        by_id = {name: {it["id"]: compact(it) for it in all_} for name, all_ in records.items()}
        return {name: (list(bodies.values()), bodies) for name, bodies in by_id.items()}

    def answer(self, request: Request) -> Reply:
        collection, _, key = request.path.split("/v4/")[1].partition("/")
        listed, by_id = self._collections[collection]
        if key:
            return Reply(by_id[key])
        offset, limit = int(request.query["offset"]), int(request.query["limit"])
        return Reply(b"[" + b",".join(listed[offset : offset + limit]) + b"]")


def monthly(number: int) -> int:
    return 5 + number % 60


def _reference(kind: str, key: str, name: str) -> Json:
    href = f"https://api.operator.example/tmf-api{PATH}v4/{kind}/{key}"
    return {"id": key, "href": href, "name": name, "@referredType": kind}


def _offer(number: int) -> Json:
    category = CATEGORIES[number % len(CATEGORIES)]
    prices = (f"price-{number}-{kind}" for kind in ("month", "once"))
    return _reference("ProductOffering", f"offer-{number}", f"{category} plan {number}") | {
        "description": f"{category} for households, under the consumer terms and conditions.",
        "lifecycleStatus": "Launched",
        "isSellable": True,
        "validFor": {"startDateTime": "2024-01-01T00:00:00Z"},
        "category": [_reference("Category", category.lower(), category)],
        "channel": [_reference("Channel", key, key.title()) for key in ("web", "care")],
        "marketSegment": [_reference("MarketSegment", "consumer", "Consumer")],
        "productSpecification": _reference("ProductSpecification", category, category),
        "productOfferingTerm": [{"duration": {"amount": 24, "units": "month"}}],
        "productOfferingPrice": [_reference("ProductOfferingPrice", it, "Tariff") for it in prices],
    }


def _price(number: int, kind: str) -> Json:
    recurring = {"priceType": "recurring", "recurringChargePeriodType": "month"}
    return _reference("ProductOfferingPrice", f"price-{number}-{kind}", "Tariff") | {
        "lifecycleStatus": "Launched",
        **(recurring if kind == "month" else {"priceType": "oneTime"}),
        "price": {"unit": "EUR", "value": monthly(number)},
        "tax": [{"taxCategory": "VAT", "taxRate": 20}],
    }


def _specification(category: str) -> Json:
    values = [{"value": "Standard", "isDefault": True}, {"value": "Premium"}]
    return _reference("ProductSpecification", category, category) | {
        "productSpecCharacteristic": [{"name": "Care", "productSpecCharacteristicValue": values}]
    }
