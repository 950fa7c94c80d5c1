"""The deployed state machines on moto's engine, which is stricter than the sandbox's own."""

import json
import uuid

import pytest
from sandbox import (
    Agent,
    aws,
    eventually,
    fetch,
    free_port,
    running_recipient,
    running_sandbox,
    running_server,
)

MACHINES = ["atf-action", "atf-order-approval", "atf-qualification", "atf-refund", "atf-ticket"]


class Moto:
    def __init__(self, url, sandbox):
        fetch("POST", f"{url}/moto-api/config", {"stepfunctions": {"execute_state_machine": True}})
        self.client = aws("stepfunctions", url)
        self.emulator = aws("stepfunctions", sandbox.emulator_url)
        listed = self.emulator.list_state_machines()["stateMachines"]
        self.arns = {machine["name"]: machine["stateMachineArn"] for machine in listed}
        assert sorted(self.arns) == MACHINES
        for arn in self.arns.values():
            deployed = self.emulator.describe_state_machine(stateMachineArn=arn)
            copy = {field: deployed[field] for field in ("name", "definition", "roleArn")}
            assert self.client.create_state_machine(**copy)["stateMachineArn"] == arn

    def executions(self, machine, prefix=""):
        listed = self.client.list_executions(stateMachineArn=self.arns[machine])["executions"]
        return [found["executionArn"] for found in listed if found["name"].startswith(prefix)]

    def execution(self, machine, request_id=""):
        """The only execution for a request: a second one would be the sweeper's repair."""
        (arn,) = eventually(lambda: self.executions(machine, request_id))
        return arn

    def events(self, arn):
        return self.client.get_execution_history(executionArn=arn)["events"]

    def wait_until_parked(self, machine, request_id):
        """From then on, only a callback can move the execution."""
        arn = self.execution(machine, request_id)
        eventually(
            lambda: [event["type"] for event in self.events(arn)],
            lambda types: types[-1:] == ["TaskSubmitted"],
        )

    def path(self, machine, request_id=""):
        """The states that an execution went through. It must succeed, and retry no step."""
        arn = self.execution(machine, request_id)
        ended = eventually(
            lambda: self.client.describe_execution(executionArn=arn),
            lambda execution: execution["status"] != "RUNNING",
        )
        events = self.events(arn)
        assert ended["status"] == "SUCCEEDED", events[-3:]
        assert [event for event in events if event["type"].endswith(("Failed", "TimedOut"))] == []
        assert self.emulator.list_executions(stateMachineArn=self.arns[machine])["executions"] == []
        entered = [event.get("stateEnteredEventDetails") for event in events]
        return [state["name"] for state in entered if state]


@pytest.fixture(scope="module")
def moto_port():
    return free_port()


@pytest.fixture(scope="module")
def sandbox(moto_port):
    # moto signs its calls with a key of its own, which no IAM policy names.
    endpoint = f"AWS_ENDPOINT_URL_SFN=http://127.0.0.1:{moto_port}"
    with running_sandbox("--no-iam", "--function-env", endpoint) as started:
        yield started


@pytest.fixture(scope="module")
def moto(sandbox, moto_port):
    with running_server(
        moto_port,
        *("-m", "moto.server", "--host", "127.0.0.1", "--port", moto_port),
        # moto invokes functions at the port that it takes for its own.
        MOTO_PORT=sandbox.emulator_url.rpartition(":")[2],
        MOTO_ACCOUNT_ID="000000000000",
        AWS_ENDPOINT_URL=sandbox.emulator_url,
    ):
        yield Moto(f"http://127.0.0.1:{moto_port}", sandbox)


@pytest.fixture
def agent(sandbox, moto):
    sandbox.configure()
    return Agent(sandbox, customer=f"cust-{uuid.uuid4()}")


@pytest.fixture
def executor():
    def answer(task):
        done = {"message_type": "RESPONSE", "message_id": "m-1", "result": {"reference": "copy-1"}}
        ids = {name: task[name] for name in ("protocol_version", "correlation_id", "task_id")}
        return 200, ids | done

    with running_recipient(answer) as started:
        yield started


def parked_draft(agent, moto):
    draft = agent.tool("draft_order", items=[{"action": "add", "offerId": "offer-mobile-m"}])
    moto.wait_until_parked("atf-order-approval", draft["requestId"])
    return draft["requestId"]


def status(agent, request_id):
    return agent.tool("get_request_status", requestId=request_id)


def posts(sandbox, agent, api):
    seen = sandbox.simulator(f"requests?correlationId={agent.correlation_id}")
    return [call["body"] for call in seen if (call["api"], call["method"]) == (api, "POST")]


def orders(sandbox, draft):
    placed = sandbox.simulator("orders")
    return [order["id"] for order in placed if order.get("externalId") == draft]


def refunds(sandbox, task):
    made = [refund for refund in sandbox.simulator("refunds") if refund["correlatorId"] == task]
    return [(refund["id"], refund["totalAmount"]["value"]) for refund in made]


def test_an_approved_draft_becomes_one_order(sandbox, moto, agent):
    draft = parked_draft(agent, moto)
    assert orders(sandbox, draft) == []

    sandbox.decide(draft, "approve")

    assert moto.path("atf-order-approval", draft).count("Await callback") == 1
    outcome = status(agent, draft)
    assert outcome["status"] == "submitted"
    assert orders(sandbox, draft) == [outcome["orderId"]]


def test_a_rejected_draft_orders_nothing(sandbox, moto, agent):
    draft = parked_draft(agent, moto)

    sandbox.decide(draft, "reject")

    assert moto.path("atf-order-approval", draft).count("Await callback") == 1
    assert status(agent, draft)["status"] == "rejected"
    assert posts(sandbox, agent, "TMF622") == []


def test_the_sweeper_lets_the_execution_of_an_expired_draft_go(sandbox, moto, agent):
    sandbox.configure(orders={"expiry_seconds": 5})
    draft = parked_draft(agent, moto)
    eventually(lambda: status(agent, draft), lambda shown: shown["status"] == "expired")

    swept = aws("lambda", sandbox.emulator_url).invoke(FunctionName="atf-sweeper", Payload=b"{}")

    assert "FunctionError" not in swept, json.load(swept["Payload"])
    assert moto.path("atf-order-approval", draft).count("Await callback") == 1
    assert status(agent, draft)["status"] == "expired"
    assert posts(sandbox, agent, "TMF622") == []


def test_an_order_whose_reply_is_lost_is_found_and_not_sent_again(sandbox, moto, agent):
    draft = parked_draft(agent, moto)
    ours = {"api": "TMF622", "correlationId": agent.correlation_id}
    sandbox.simulator("replies", ours | {"method": "POST", "status": 504, "commit": True})
    sandbox.simulator("replies", ours | {"method": "GET", "body": [], "times": 2})

    sandbox.decide(draft, "approve")

    assert "Pause" in moto.path("atf-order-approval", draft)
    outcome = status(agent, draft)
    assert outcome["status"] == "submitted"
    assert orders(sandbox, draft) == [outcome["orderId"]]
    assert len(posts(sandbox, agent, "TMF622")) == 1
    assert "outcome_unknown" in [record.get("to") for record in sandbox.atf("trace", draft)]


def test_a_small_refund_needs_no_callback(sandbox, moto, agent):
    order = sandbox.paid_order(agent.customer, "39.99")

    task = agent.tool("request_refund", orderId=order, reason="Returned")["requestId"]

    assert "Await callback" not in moto.path("atf-refund", task)
    outcome = status(agent, task)
    assert outcome["status"] == "completed"
    assert refunds(sandbox, task) == [(outcome["refundId"], 39.99)]


def test_a_large_refund_waits_for_a_supervisor(sandbox, moto, agent):
    order = sandbox.paid_order(agent.customer, "349")
    task = agent.tool("request_refund", orderId=order, reason="Returned")["requestId"]
    moto.wait_until_parked("atf-refund", task)
    assert refunds(sandbox, task) == []

    sandbox.decide(task, "approve", user="supervisor")

    assert moto.path("atf-refund", task).count("Await callback") == 1
    outcome = status(agent, task)
    assert outcome["status"] == "completed"
    assert refunds(sandbox, task) == [(outcome["refundId"], 349)]


def test_a_confirmed_ticket_is_posted_once(sandbox, moto):
    sandbox.configure(agents={"support-agent": {"scopes": ["tickets:draft", "requests:read"]}})
    agent = Agent(sandbox, customer=f"cust-{uuid.uuid4()}")
    draft = agent.tool("draft_ticket", kind="complaint", description="Nobody came.")["requestId"]
    moto.wait_until_parked("atf-ticket", draft)

    sandbox.decide(draft, "approve")

    assert moto.path("atf-ticket", draft).count("Await callback") == 1
    assert status(agent, draft)["status"] == "submitted"
    assert len(posts(sandbox, agent, "TMF621")) == 1


def test_an_approved_action_reaches_its_executor_once(sandbox, moto, agent, executor):
    url, received = executor
    route = {
        "capability": "copy",
        "recipient": "billing",
        "url": url,
        "scopes": ["orders:read"],
        "tool": True,
        "effect": True,
        "task_schema": {},
        "result_schema": {},
    }
    sandbox.configure(connector={"routes": {"send_copy": route}})
    action = agent.tool("send_copy")["requestId"]
    moto.wait_until_parked("atf-action", action)
    assert received == []

    sandbox.decide(action, "approve")

    assert moto.path("atf-action", action).count("Await callback") == 1
    assert status(agent, action)["reference"] == "copy-1"
    assert [task["task_id"] for task in received] == [action]


def test_a_slow_qualification_is_followed_to_its_verdict(sandbox, moto, agent):
    sandbox.configure(qualification={"inline_seconds": 0})
    address = {"street": "Hafenweg", "houseNumber": "3", "postalCode": "10177", "city": "Berlin"}

    first = agent.tool("check_availability", **address, serviceType="fibre")

    assert first["status"] == "in_progress"
    assert "Pause" in moto.path("atf-qualification")
    asked_upstream = sandbox.simulator(f"requests?correlationId={agent.correlation_id}")
    second = agent.tool("check_availability", **address, serviceType="fibre")
    assert (second["checkId"], second["verdict"]) == (first["checkId"], "available")
    assert sandbox.simulator(f"requests?correlationId={agent.correlation_id}") == asked_upstream
    assert len(posts(sandbox, agent, "TMF645")) == 1
