"""A private sandbox, the people who use it, and the servers that run beside it."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
import tomllib
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import boto3
import requests
import tomli_w

ROOT = Path(__file__).resolve().parents[2]
BINARIES = Path(os.environ.get("ATF_BINARIES", ROOT / "target/debug")).resolve()
TIMEOUT_SECONDS = 60
# Prints the sandbox's variables, and keeps it up until standard input closes.
HOLD = "import json, os, sys; print(json.dumps(dict(os.environ)), flush=True); sys.stdin.read()"


def eventually(read, holds=bool):
    """Return the first value of `read()` for which `holds` is true."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not holds(value := read()):
        assert time.monotonic() < deadline, f"gave up waiting; last seen: {value!r}"
        time.sleep(0.2)
    return value


def fetch(method, url, body=None, headers=None):
    reply = requests.request(method, url, json=body, headers=headers, timeout=TIMEOUT_SECONDS)
    assert reply.ok, f"{method} {url}: {reply.status_code} {reply.text}"
    return reply.json() if reply.content else None


def aws(service, endpoint):
    session = boto3.Session("test", "test", region_name="us-east-1")
    return session.client(service, endpoint_url=endpoint)


def free_port():
    """Return a port that is left in TIME_WAIT, so that only a bind by its number gets it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with socket.create_connection(listener.getsockname()):
            listener.accept()[0].close()
        return listener.getsockname()[1]


def running_server(port, *arguments, **variables):
    """Run Python with these arguments, from when it listens on `port` until the block ends."""
    return running_program(port, sys.executable, *arguments, **variables)


@contextmanager
def running_program(port, *arguments, **variables):
    command = list(map(str, arguments))
    with subprocess.Popen(command, env=os.environ | variables) as process:

        def listens():
            assert process.poll() is None, f"{command} ended"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            eventually(listens)
            yield
        finally:
            process.kill()


@contextmanager
def running_recipient(answer):
    """Yield a route's URL and the messages it gets. `answer` gives each one's status and reply."""
    received = []

    class Recipient(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.append(message)
            status, reply = answer(message)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    with HTTPServer(("127.0.0.1", 0), Recipient) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()


@contextmanager
def running_sandbox(*options):
    command = [BINARIES / "atf-sandbox", "run", *options, "--", sys.executable, "-c", HOLD]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, **pipes) as process:
        variables = process.stdout.readline()
        assert variables, "the sandbox did not start"
        yield Sandbox(json.loads(variables))


def merged(base, changes):
    if isinstance(base, dict) and isinstance(changes, dict):
        return base | {key: merged(base.get(key), value) for key, value in changes.items()}
    return changes


class Sandbox:
    def __init__(self, variables):
        self.variables = variables
        self.url = variables["ATF_URL"]
        self.simulator_url = variables["ATF_SIM_URL"]
        self.emulator_url = variables["AWS_ENDPOINT_URL"]
        self.directory = Path(variables["ATF_SANDBOX"])
        # No function has run yet, so from here on a change is in force as soon as it is applied.
        self.config = tomllib.loads((self.directory / "atf.toml").read_text())
        self.config["operations"]["refresh_seconds"] = 0
        self.configure()

    def run(self, *arguments, exit_code=0, stdin=None):
        """Run `atf`, and return the finished process."""
        done = subprocess.run(
            [Path(self.variables["ATF_BINARIES"]) / "atf", *arguments],
            env=self.variables,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        assert done.returncode == exit_code, done.stdout + done.stderr
        return done

    def atf(self, *arguments, exit_code=0):
        return json.loads(self.run("--json", *arguments, exit_code=exit_code).stdout)

    def set_secret(self, name, value):
        self.run("secret", "set", name, stdin=value)

    def configure(self, **changes):
        """Apply the sandbox's own configuration with these changes, and no earlier ones."""
        file = self.directory / "changed.toml"
        file.write_text(tomli_w.dumps(merged(self.config, changes)))
        self.atf("config", "apply", file)

    def simulator(self, route, body=None):
        return fetch("GET" if body is None else "POST", f"{self.simulator_url}/_sim/{route}", body)

    def paid_order(self, customer, amount):
        purchase = {"customer": customer, "amount": amount, "currency": "EUR"}
        return self.simulator("paid-orders", purchase)["orderId"]

    def decide(self, request_id, decision, user="alice"):
        token = self.simulator("tokens", {"user": user})["approverToken"]
        headers = {"Authorization": f"Bearer {token}"}
        url = f"{self.variables['ATF_CONSOLE_URL']}/api/requests/{request_id}"
        digest = fetch("GET", url, headers=headers)["digest"]
        fetch("POST", f"{url}/decision", {"decision": decision, "digest": digest}, headers)


class Agent:
    """The support agent, in a session and under a correlation id of its own."""

    def __init__(self, sandbox, customer="cust-1001"):
        tokens = sandbox.simulator("tokens", {"customer": customer})
        self.url = sandbox.url
        self.customer = customer
        self.correlation_id = f"c-{uuid.uuid4()}"
        self.credentials = {
            "Authorization": f"Bearer {tokens['agentToken']}",
            "X-User-Context": tokens["userContext"],
        }

    def call(self, method, path, body=None):
        headers = self.credentials | {"X-Correlation-Id": self.correlation_id}
        return fetch(method, self.url + path, body, headers)

    def tool(self, name, **arguments):
        return self.call("POST", f"/tools/{name}", arguments)

    def request(self, recipient, intent, task, **fields):
        """A REQUEST envelope for a new task."""
        return {
            "protocol_version": "v1",
            "message_type": "REQUEST",
            "message_id": f"m-{uuid.uuid4()}",
            "correlation_id": self.correlation_id,
            "task_id": f"t-{uuid.uuid4()}",
            "sender_id": "support-agent",
            "recipient_id": recipient,
            "intent": intent,
            "task": task,
            **fields,
        }
