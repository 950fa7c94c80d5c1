"""The example executor as an https recipient, routed by the configuration in its manual page."""

import ipaddress
import tomllib
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import jwt
import pytest
import requests
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from pages import blocks
from sandbox import (
    ROOT,
    TIMEOUT_SECONDS,
    Agent,
    eventually,
    free_port,
    merged,
    running_recipient,
    running_server,
)

DOCUMENTED = tomllib.loads(blocks("executors.md", "toml")[0])
PEM = serialization.Encoding.PEM


def certificate(name, key, authority_key, extension):
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name.from_rfc4514_string(f"CN={name}"))
        .issuer_name(x509.Name.from_rfc4514_string("CN=authority"))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + timedelta(hours=1))
        .add_extension(extension, critical=False)
        .sign(authority_key, hashes.SHA256())
        .public_bytes(PEM)
    )


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """A folder with a private authority's certificate, and a server's key and certificate."""
    folder = tmp_path_factory.mktemp("tls")
    authority, server = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    may_sign = x509.BasicConstraints(ca=True, path_length=0)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    key = server.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "ca.pem").write_bytes(certificate("authority", authority, authority, may_sign))
    (folder / "server.pem").write_bytes(key + certificate("executor", server, authority, loopback))
    return folder


@contextmanager
def running_executor(sandbox, tls, *options, **variables):
    port = free_port()
    arguments = ["--connector", sandbox.url, "--port", port, "--tls", tls / "server.pem", *options]
    with running_server(port, ROOT / "examples/executor.py", *arguments, **variables):
        yield f"https://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def executor(sandbox, tls):
    with running_executor(sandbox, tls) as url:
        yield url


def route_to(sandbox, url, tls=None, **route):
    changes = {"connector": {"routes": {"estimate_delivery": {"url": url, **route}}}}
    trust = {"ca_pem": (tls / "ca.pem").read_text()} if tls else {}
    sandbox.configure(**merged(DOCUMENTED, changes), gateway=trust)


def ask(agent, postal_code="10115", recipient="delivery-agent", **fields):
    message = agent.request(recipient, "estimate_delivery", {"postal_code": postal_code}, **fields)
    return agent.call("POST", "/connector/messages", message)


def outcome(agent, reply):
    return eventually(
        lambda: agent.call("GET", f"/connector/tasks/{reply['task_id']}"),
        lambda latest: latest["message_type"] != "PROGRESS",
    )


def heard_from_executor(sandbox, agent):
    """The type of each message from the executor, with the audit record of its arrival."""
    return {
        message["messageType"]: record
        for record in sandbox.atf("trace", agent.correlation_id)
        for message in record.get("messages", [])
        if (message["direction"], message.get("sender")) == ("received", "delivery-agent")
    }


def test_a_capability_added_by_configuration_is_answered_at_once(sandbox, tls, executor):
    route_to(sandbox, executor, tls)
    agent = Agent(sandbox)

    offered = agent.call("GET", "/connector/capabilities")["capabilities"]
    reply = ask(agent)

    assert "delivery.estimate" in [capability["capability"] for capability in offered]
    assert (reply["message_type"], reply["status"]) == ("RESPONSE", "COMPLETED")
    assert reply["result"] == {"working_days": 2}
    assert list(heard_from_executor(sandbox, agent)) == ["RESPONSE"]


@pytest.fixture(scope="module")
def answered_later(sandbox, tls):
    """The requester's first and last reply, and what the connector heard in between."""
    token = sandbox.simulator("tokens", {"agent": "delivery-agent"})["agentToken"]
    agent = Agent(sandbox)
    with running_executor(sandbox, tls, "--later", EXECUTOR_TOKEN=token) as url:
        route_to(sandbox, url, tls)
        first = ask(agent, "90402", constraints={"deadline": "0s"})
        last = outcome(agent, first)
    heard = eventually(lambda: heard_from_executor(sandbox, agent), lambda heard: len(heard) == 3)
    return first, last, heard


def test_an_accepted_task_is_answered_by_later_messages(answered_later):
    first, last, heard = answered_later

    assert first["message_type"] == "ACCEPT"
    assert (last["status"], last["result"]) == ("COMPLETED", {"working_days": 5})
    assert heard["ACCEPT"]["function"] == "refund-steps"
    assert heard["PROGRESS"]["route"] == heard["RESPONSE"]["route"] == "POST /connector/messages"


def test_a_later_message_is_audited_as_the_executors_call(answered_later):
    _, _, heard = answered_later

    assert heard["RESPONSE"]["agent"] == "delivery-agent"


def test_an_executor_under_an_unknown_authority_gets_no_task(sandbox, executor):
    route_to(sandbox, executor)
    agent = Agent(sandbox)

    finished = outcome(agent, ask(agent))

    assert finished["status"] == "ESCALATED"
    records = sandbox.atf("trace", agent.correlation_id)
    causes = [record["sendFailure"] for record in records if "sendFailure" in record]
    assert len(causes) == 3
    assert all("certificate" in cause for cause in causes)


def test_a_grant_for_another_executor_is_refused_and_not_sent_again(sandbox, tls, executor):
    route_to(sandbox, executor, tls, recipient="another-agent")
    agent = Agent(sandbox)

    reply = ask(agent, recipient="another-agent")

    assert (reply["status"], reply["error"]["category"]) == ("REJECTED", "not_permitted")
    records = sandbox.atf("trace", reply["request_id"])
    assert max(record.get("retries", 0) for record in records) == 0


@pytest.fixture(scope="module")
def genuine(sandbox):
    """A message as the connector sends it, taken by a recipient that only keeps it."""
    with running_recipient(lambda _: (403, None)) as (url, received):
        route_to(sandbox, url)
        ask(Agent(sandbox))
        return eventually(lambda: received)[0]


def signed_again(grant, key, algorithm):
    claims = jwt.decode(grant, options={"verify_signature": False})
    return jwt.encode(claims, key, algorithm, {"kid": jwt.get_unverified_header(grant)["kid"]})


CHANGES = {
    "no grant": lambda grant: {"grant": None},
    "unsigned": lambda grant: {"grant": signed_again(grant, None, "none")},
    "another key": lambda grant: {
        "grant": signed_again(grant, ed25519.Ed25519PrivateKey.generate(), "EdDSA")
    },
    "another task id": lambda grant: {"task_id": "rf-another"},
    "another customer": lambda grant: {"task": {"postal_code": "10115", "customer_id": "4711"}},
    "another intent": lambda grant: {"intent": "process_refund"},
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_message_without_a_valid_grant_is_refused(tls, executor, genuine, change):
    authority = str(tls / "ca.pem")

    def post(message):
        return requests.post(executor, json=message, verify=authority, timeout=TIMEOUT_SECONDS)

    refused = post(genuine | CHANGES[change](genuine["grant"]))

    assert (refused.status_code, refused.json()) == (403, {"error": "Forbidden"})
    assert post(genuine).json()["result"] == {"working_days": 2}
