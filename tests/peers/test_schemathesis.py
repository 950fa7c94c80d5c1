"""Schemathesis makes calls from the published OpenAPI document, and judges the replies by it."""

import json
import subprocess
import sys
from collections import Counter
from urllib.parse import urlsplit

import pytest
from sandbox import Agent, fetch

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]


@pytest.fixture(scope="module")
def agent(sandbox):
    scopes = sorted({scope for it in sandbox.config["agents"].values() for scope in it["scopes"]})
    sandbox.configure(quotas={"per_session": 100_000}, agents={"support-agent": {"scopes": scopes}})
    return Agent(sandbox)


@pytest.fixture
def document(sandbox, agent):
    return fetch("GET", f"{sandbox.url}/openapi.json")


def generate(agent, location, directory, *options):
    """Run Schemathesis, which must find no fault, and count its calls by path and status."""
    log = directory / "calls.har"
    command = [sys.executable, "-m", "schemathesis.cli", "run", location, "--url", agent.url]
    command += ["--checks", ",".join(CHECKS), "--seed", "1", "--generation-database", "none"]
    command += ["--no-shrink", "--max-redirects", "0", "--request-timeout", "30"]
    command += ["--suppress-health-check", "too_slow", "--report-har-path", log, *options]
    command += [f"--header={name}:{value}" for name, value in agent.credentials.items()]
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return Counter(
        (urlsplit(call["request"]["url"]).path, call["response"]["status"])
        for call in json.loads(log.read_text())["log"]["entries"]
    )


def narrow(schema, values):
    """Make each named property, at any depth, required and one of its values."""
    for name, inner in schema.get("properties", {}).items():
        if name in values:
            inner["enum"] = values[name]
            schema["required"] = sorted({*schema.get("required", []), name})
        narrow(inner.get("items", inner), values)


def blank(names):
    return {name: [""] for name in names.split()}


def test_arbitrary_calls_get_only_documented_replies(agent, document, tmp_path):
    options = ["--phases", "fuzzing", "--mode", "all", "--max-examples", "20"]

    calls = generate(agent, f"{agent.url}/openapi.json", tmp_path, *options)

    # Schemathesis leaves out the path that it read the document from.
    fixed_paths = {path for path in document["paths"] if "{" not in path} - {"/openapi.json"}
    assert fixed_paths <= {path for path, _ in calls}
    statuses = {status for _, status in calls}
    assert statuses >= {200, 400, 404}
    assert 429 not in statuses


def test_calls_about_real_records_succeed_as_documented(sandbox, agent, document, tmp_path):
    """Random ids end at 404, and would leave the schemas of most results untried."""
    draft = agent.tool("draft_order", items=[{"action": "add", "offerId": "offer-mobile-m"}])
    unwanted = agent.tool("draft_ticket", kind="handover", description="Please call back.")
    refund = agent.tool("request_refund", orderId="po-7001", reason="Returned")
    paid = [sandbox.paid_order(agent.customer, amount) for amount in ("20", "400")]
    real = {
        "/tools/list_orders": {"from": ["2000-01-01"], "to": ["2999-12-31"], "page": [1]},
        "/tools/find_offers": {
            "query": ["fibre", "mobile"],
            "category": [""],
            "offerId": [""],
            "page": [1],
        },
        "/tools/find_appointments": {"orderId": ["po-48213"], **blank("availabilityCheckId from")},
        "/tools/get_customer_products": {"productType": ["", "mobile"], "page": [1]},
        "/tools/get_service_status": {"productId": ["prod-fibre-1", "prod-mobile-2"], "page": [1]},
        "/tools/get_usage": {"productId": ["prod-mobile-1", "prod-mobile-2"], "page": [1]},
        "/tools/get_bills": {"billId": ["", "bill-1001-3"], "productId": [""]},
        "/tools/get_order_status": {"orderId": ["po-48213", "po-39560"], "page": [1]},
        "/tools/check_eligibility": {"offerId": ["offer-fibre-1000", "offer-mobile-young"]},
        "/tools/check_availability": {
            "street": ["Hafenweg"],
            "houseNumber": ["3"],
            "postalCode": ["10115", "10150", "10199"],
            "city": ["Berlin"],
            "unit": [""],
        },
        "/tools/draft_order": {
            "items": [
                [{"action": "add", "offerId": "offer-mobile-m", "quantity": 2}],
                [{"action": "change", "offerId": "offer-mobile-l", "productId": "prod-mobile-1"}],
                [{"action": "remove", "productId": "prod-roaming-1"}],
            ],
            **blank("availabilityCheckId slotId billingAccountId startDate"),
        },
        "/tools/request_refund": {"orderId": paid, "reason": ["Returned"], "amount": ["", "5.50"]},
        "/tools/draft_order_change": {
            "orderId": ["po-48213"],
            "action": ["cancel"],
            "reason": ["Too late"],
            "slotId": [""],
        },
        "/tools/draft_ticket": {
            "kind": ["fault", "complaint"],
            "description": ["No connection"],
            "productId": ["prod-fibre-1"],
            **blank("billId orderId"),
        },
        "/tools/get_request_status": {"requestId": ["", draft["requestId"], refund["requestId"]]},
        "/tools/withdraw_request": {"requestId": [unwanted["requestId"]]},
    }
    eligibility = {"intent": "check_refund_eligibility", "task": {"order_id": "po-7002"}}
    message = {"messageId": "m-1", "role": "ROLE_USER", "parts": [{"data": eligibility}]}
    rpc = {"jsonrpc": "2.0", "id": 1}
    bodies = {
        "/connector/messages": agent.request("refund-agent", **eligibility),
        "/a2a": rpc | {"method": "SendMessage", "params": {"message": message}},
        "/mcp": rpc | {"method": "tools/list"},
        "/tool-calls": {"type": "tool_use", "id": "1", "name": "list_orders", "input": {}},
    }
    parameters = {"id": refund["requestId"], "A2A-Version": "1.0", "format": "anthropic"}
    for path, operations in document["paths"].items():
        (operation,) = operations.values()
        content = operation.get("requestBody", {}).get("content", {}).get("application/json")
        if path in real:
            narrow(content["schema"], real[path])
        elif content:
            content["schema"] = {"const": bodies[path]}
        for parameter in operation["parameters"]:
            if value := parameters.get(parameter["name"]):
                parameter.update(required=True, schema={"type": "string", "enum": [value]})
    narrowed = tmp_path / "openapi.json"
    narrowed.write_text(json.dumps(document))

    options = ["--phases", "fuzzing", "--mode", "positive", "--max-examples", "5"]
    calls = generate(agent, narrowed, tmp_path, *options)

    paths = [path.format(**parameters) for path in document["paths"]]
    assert [path for path in paths if not calls[path, 200]] == [], calls
