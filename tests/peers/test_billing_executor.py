"""The example billing executor, by the commands on its page: as a server, and as a Lambda."""

import json
import re
import subprocess
from datetime import date, timedelta
from pathlib import Path

import pytest
from pages import blocks
from sandbox import ROOT, eventually, free_port, running_server

_, SERVER, ASKING, READING, LAMBDA = blocks("custom-tools.md", "sh")
PORT = free_port()


def shell(sandbox, script):
    """Run the page's commands in this sandbox's own folder, and return the JSON they print."""
    script = script.replace(".sandbox/", f"{sandbox.directory}/").replace("8481", str(PORT))
    example = "examples/billing_executor/routes.toml"
    script = script.replace(example, f"<(sed s/8481/{PORT}/ {example})")
    path = f"{sandbox.variables['ATF_BINARIES']}:{sandbox.variables['PATH']}"
    variables = sandbox.variables | billing(sandbox) | {"PATH": path}
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=ROOT,
        env=variables,
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return [json.loads(it) for it in re.findall(r"^\{\n.*?^\}", done.stdout, re.DOTALL | re.M)]


def billing(sandbox):
    exported = re.search(r"export (.*)", SERVER)[1].replace("$ATF_SIM_URL", sandbox.simulator_url)
    return dict(pair.split("=") for pair in exported.split())


@pytest.fixture(scope="module")
def installed(sandbox):
    *installing, starting = SERVER.splitlines()
    shell(sandbox, "\n".join(installing))
    return sandbox.directory / Path(starting.split()[1]).relative_to(".sandbox")


@pytest.fixture(scope="module")
def server(sandbox, installed):
    with running_server(PORT, installed, "--port", PORT, ATF_URL=sandbox.url, **billing(sandbox)):
        yield


def call(sandbox, tool, **arguments):
    return sandbox.atf("call", "--agent", "credit-agent", tool, json.dumps(arguments))


def outcome(sandbox, request, approver):
    sandbox.decide(request["requestId"], "approve", approver)
    return eventually(
        lambda: call(sandbox, "get_request_status", requestId=request["requestId"]),
        lambda it: it["status"] not in ("accepted", "executing", "validating"),
    )


def test_the_server_gives_more_time_and_a_credit_and_the_lambda_takes_its_place(sandbox, server):
    extension, credit = shell(sandbox, ASKING)
    _, before = shell(sandbox, READING)
    due = outcome(sandbox, extension, "alice")["result"]["due_date"]
    made = outcome(sandbox, credit, "supervisor")["reference"]

    adjustments, after = shell(sandbox, READING)
    assert (adjustments["total"], adjustments["adjustments"][0]["reference"]) == (2, made)
    assert after["bills"][0]["dueDate"] == due
    assert date.fromisoformat(due) - date.fromisoformat(before["bills"][0]["dueDate"]) == timedelta(
        10
    )
    owed = [float(it["accounts"][0]["balances"][0]["amount"]["amount"]) for it in (before, after)]
    assert owed[0] - owed[1] == pytest.approx(15)

    [listed] = shell(sandbox, LAMBDA)
    assert listed["adjustments"] == adjustments["adjustments"]
    assert "url" not in sandbox.atf("config", "show")["text"].partition("list_adjustments")[2]
    large = call(sandbox, "give_goodwill_credit", amount="200", currency="EUR", reason="A week.")
    assert outcome(sandbox, large, "manager")["status"] == "completed"
    foreign = call(sandbox, "extend_due_date", bill_id="bill-4711", days=5)
    refused = outcome(sandbox, foreign, "alice")
    assert (refused["status"], refused["reason"]) == ("rejected", "This customer has no such bill.")
    assert call(sandbox, "list_adjustments")["total"] == 3


def test_the_executor_does_nothing_on_a_read_grant(sandbox, server):
    route = {
        "capability": "credit",
        "recipient": "billing-executor",
        "url": f"http://127.0.0.1:{PORT}",
        "scopes": ["orders:read"],
        "tool": True,
        "task_schema": {"properties": {it: {"type": "string"} for it in ("amount", "currency")}},
        "result_schema": {},
    }
    sandbox.configure(connector={"routes": {"give_goodwill_credit": route}})
    arguments = json.dumps({"amount": "5", "currency": "EUR"})

    def refusal():
        return sandbox.atf("call", "give_goodwill_credit", arguments, exit_code=1)["error"]

    eventually(refusal, lambda it: "did not accept the permission" in it["message"])
