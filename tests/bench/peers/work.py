"""What both peers do for a call. Clients and keys last as long as the process.

The gateway's token comes from the environment, which spares the peers the secret and the token
exchange that the facade pays for. urllib3 is the HTTP client, since boto3 has already loaded it.
Every client trusts one small file, so none spends its start on reading the public authorities.
"""

import json
import os
import ssl
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import boto3
import jwt
import urllib3

Json = dict[str, Any]

CALLS_A_MINUTE = 120
PRODUCTS_URL = os.environ["GATEWAY_URL"] + "/tmf-api/productInventory/v4/product"

tls = ssl.create_default_context(cafile=os.environ["AWS_CA_BUNDLE"])
keys = jwt.PyJWKClient(os.environ["JWKS_URL"], cache_keys=True, ssl_context=tls)
dynamo = boto3.client("dynamodb", endpoint_url=os.environ["AWS_ENDPOINT_URL_DYNAMODB"])
gateway = urllib3.PoolManager(
    headers={"Authorization": f"Bearer {os.environ['GATEWAY_TOKEN']}"}, timeout=5, ssl_context=tls
)


def customer_products(headers: Mapping[str, str], status: str | None) -> Json:
    agent = _verify(headers["authorization"].removeprefix("Bearer "), "atf-agents")
    user = _verify(headers["x-user-context"], "atf-user-context")
    if user["azp"] != agent["azp"] or not all(
        "products:read" in claims["scope"].split() for claims in (agent, user)
    ):
        raise PermissionError("The caller may not read products.")
    _charge(user["sid"])

    query = {"relatedParty.id": user["customer_id"], "limit": "100"}
    reply = gateway.request("GET", PRODUCTS_URL, fields=query)
    if reply.status != 200:
        raise RuntimeError("The product inventory is not answering.")
    products = [_project(raw) for raw in reply.json() if status in (None, raw["status"])]

    print(json.dumps({"tool": "get_customer_products", "agent": agent["azp"], "user": user["sub"]}))
    return {"products": products, "asOf": datetime.now(UTC).isoformat(), "sources": ["TMF637"]}


def _verify(token: str, audience: str) -> Json:
    key = keys.get_signing_key_from_jwt(token)
    return jwt.decode(token, key, ["RS256"], audience=audience, issuer=os.environ["ISSUER"])


def _charge(session: str) -> None:
    dynamo.update_item(
        TableName=os.environ["QUOTA_TABLE"],
        Key={"pk": {"S": f"quota#session#{session}#{int(time.time()) // 60}"}},
        UpdateExpression="ADD used :one",
        ConditionExpression="attribute_not_exists(used) OR used < :limit",
        ExpressionAttributeValues={":one": {"N": "1"}, ":limit": {"N": str(CALLS_A_MINUTE)}},
    )


def _project(raw: Json) -> Json:
    terms = raw.get("productTerm", [])
    return {
        "id": raw["id"],
        "name": raw.get("name"),
        "status": raw["status"],
        "prices": [_price(price) for price in raw.get("productPrice", [])],
        "startDate": raw["startDate"][:10],
        "termEnds": terms[0]["validFor"]["endDateTime"][:10] if terms else None,
    }


def _price(raw: Json) -> Json:
    gross = raw["price"]["taxIncludedAmount"]
    return {
        "type": raw["priceType"],
        "price": {"amount": f"{gross['value']:.2f}", "currency": gross["unit"]},
        "per": raw.get("recurringChargePeriod"),
    }
