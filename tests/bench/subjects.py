"""The things that are compared: how each is started, called and checked."""

import compileall
import json
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import quotas
import stubs
from calls import OFFERS_TOOL, ORDER_TOOL, PRODUCTS_TOOL, Call
from issuer import Issuer
from loopback import compact
from records import Json
from runtime import BenchError, Function, Program, deploy
from stubs import Exchange, Stubs

DIRECT, MCP = "atf, direct", "atf, MCP"
DEFAULT_PAGING = "atf, direct, default paging"
HANDLER, FASTMCP, FLOOR = "mcp-lambda-handler", "FastMCP", "bare Rust"
PEERS = Path(__file__).with_name("peers").resolve()


@dataclass(frozen=True)
class Subject:
    name: str
    protocol: Literal["direct", "mcp", "none"]
    # The first takes the event, and may invoke the others.
    programs: list[Program]
    # The kinds of item in which it must count every call.
    quota_items: tuple[str, ...] = (quotas.AGENT, quotas.SESSION)


class Subjects:
    def __init__(self, functions: Path, backends: Stubs) -> None:
        self._functions = functions
        self._origins = backends.origins
        self._aws = {
            "AWS_ENDPOINT_URL": self._origins.other_aws,
            "AWS_ENDPOINT_URL_DYNAMODB": self._origins.dynamodb,
            "AWS_ENDPOINT_URL_SECRETS_MANAGER": self._origins.secrets_manager,
            "AWS_ENDPOINT_URL_LAMBDA": self._origins.aws_lambda,
            "AWS_CA_BUNDLE": str(backends.ca_file),
            "AWS_REGION": "eu-west-1",
            "AWS_DEFAULT_REGION": "eu-west-1",
            "AWS_ACCESS_KEY_ID": "bench",
            "AWS_SECRET_ACCESS_KEY": "bench",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def direct(self) -> Subject:
        return Subject(DIRECT, "direct", [self._tool(PRODUCTS_TOOL)])

    def mcp(self) -> Subject:
        return Subject(MCP, "mcp", [self._ours("adapter"), self._tool(PRODUCTS_TOOL)])

    def default_paging(self) -> Subject:
        """It is not told that the inventory honours the page size, so it asks for a next page."""
        table = {"ATF_CONTROL_TABLE": stubs.DEFAULT_PAGING_TABLE}
        return Subject(DEFAULT_PAGING, "direct", [_with(self._tool(PRODUCTS_TOOL), table)])

    def order_status(self) -> Subject:
        return Subject(DIRECT, "direct", [self._tool(ORDER_TOOL)])

    def offers(self) -> Subject:
        return Subject(DIRECT, "direct", [self._tool(OFFERS_TOOL)])

    def peers(self) -> list[Subject]:
        compileall.compile_dir(PEERS, quiet=1)
        return [
            Subject(HANDLER, "mcp", [self._peer("with_lambda_handler")], (quotas.SESSION,)),
            Subject(FASTMCP, "mcp", [self._peer("with_fastmcp")], (quotas.SESSION,)),
        ]

    def floor(self) -> Subject:
        return Subject(FLOOR, "none", [self._binary("bench-floor", {})], (quotas.ANY,))

    def _tool(self, name: str) -> Program:
        return self._ours("tool-" + name.replace("_", "-"))

    def _ours(self, name: str) -> Program:
        wiring = {"ATF_STACK": stubs.STACK, "ATF_CONTROL_TABLE": stubs.CONTROL_TABLE}
        secrets = {} if name == "adapter" else {"ATF_SECRET_TOKEN_EXCHANGE": "bench-exchange"}
        return self._binary(name, wiring | secrets)

    def _binary(self, name: str, environment: dict[str, str]) -> Program:
        for path in (self._functions / name / "bootstrap", self._functions / name):
            if path.is_file():
                return Program(name, [str(path.resolve())], self._aws | environment)
        raise BenchError(f"{self._functions} holds neither {name}/bootstrap nor {name}")

    def _peer(self, module: str) -> Program:
        environment = {
            "PYTHONPATH": str(PEERS),
            "ISSUER": self._origins.identity,
            "JWKS_URL": f"{self._origins.identity}/jwks",
            "GATEWAY_URL": self._origins.gateway,
            "GATEWAY_TOKEN": stubs.GATEWAY_TOKEN,
            "FASTMCP_CHECK_FOR_UPDATES": "off",
            "FASTMCP_TELEMETRY_MODE": "off",
        }
        command = [sys.executable, "-m", "awslambdaric", f"{module}.handler"]
        return Program(module, command, self._aws | environment)


@dataclass(frozen=True)
class Outcome:
    # The result as a model reads it.
    text: str
    exchanges: list[Exchange]


class Instance:
    """A subject's functions, from before their first call until they are stopped."""

    def __init__(
        self, subject: Subject, functions: list[Function], backends: Stubs, table: quotas.QuotaTable
    ) -> None:
        self.subject = subject
        self.functions = functions
        self.quota_table = table
        self.admitted = 0
        self._stubs = backends
        self._issuer = backends.issuer
        self._sessions: set[tuple[str, int]] = set()
        self._last_session = 0

    async def call(self, call: Call, times: int = 1) -> Outcome:
        """Calls in one conversation. Checks every reply, and gives the last."""
        event = self._event(call, self._issuer.headers(call.customer.id))
        for _ in range(times - 1):
            await self._checked(call, event)
        return await self._checked(call, event)

    def sign_ahead(self, call: Call, times: int) -> None:
        """Signs the tokens of the next new sessions, so that no call waits for that."""
        for ahead in range(times):
            self._issuer.headers(call.customer.id, self._last_session + 1 + ahead)

    async def call_in_new_sessions(self, call: Call, times: int = 1) -> None:
        """Each call has a session and a user token that this instance has never seen."""
        for _ in range(times):
            self._last_session += 1
            tokens = self._issuer.headers(call.customer.id, self._last_session)
            await self._checked(call, self._event(call, tokens), self._last_session)

    async def check_refuses_forgeries(self, call: Call) -> None:
        """A subject that verified less than the others would look faster than it is."""
        genuine = self._issuer.headers(call.customer.id)
        forger = Issuer(self._stubs.origins.identity)
        for name, forged in forger.headers(call.customer.id).items():
            await self._send(self._event(call, genuine | {name: forged}))
            if any(seen.operation == stubs.TMF for seen in self._stubs.log):
                raise BenchError(f"{self.subject.name} accepted a forged {name}")

    async def cpu_seconds(self) -> float:
        return sum([await function.cpu_seconds() for function in self.functions])

    async def _send(self, event: bytes) -> bytes:
        self._stubs.invokable = {each.program.name: each for each in self.functions[1:]}
        self._stubs.log = []
        return await self.functions[0].invoke(event)

    async def _checked(self, call: Call, event: bytes, session: int = 0) -> Outcome:
        reply = await self._send(event)
        try:
            text = self._result(json.loads(reply), call)
        except (LookupError, TypeError, ValueError) as error:
            output = self.functions[0].output()[-2000:]
            problem = f"{self.subject.name} gave a wrong reply ({error!r}): {reply[:1000]!r}"
            raise BenchError(f"{problem}\n{output}") from None
        if call.admitted:
            self.admitted += 1
            self._sessions.add((call.customer.id, session))
        kinds = self.subject.quota_items
        if shortfall := self.quota_table.shortfall(kinds, self.admitted, len(self._sessions)):
            raise BenchError(f"{self.subject.name} skipped its quota: it {shortfall}")
        return Outcome(text, self._stubs.log)

    def _result(self, reply: Json, call: Call) -> str:
        text: str = reply["body"]
        served = reply["statusCode"] == 200
        if self.subject.protocol == "mcp":
            result = json.loads(text)["result"]
            text, served = result["content"][0]["text"], served and not result.get("isError")
        content = json.loads(text)
        right = content["counted"] if self.subject.protocol == "none" else call.is_right(content)
        if not right or served != call.admitted:
            raise ValueError("not what the stubs hold")
        return text

    def _event(self, call: Call, tokens: dict[str, str]) -> bytes:
        headers = tokens | {"host": "agents.example", "content-type": "application/json"}
        path, body = f"/tools/{call.tool}", call.arguments
        if self.subject.protocol == "mcp":
            params = {"name": call.tool, "arguments": call.arguments}
            path = "/mcp"
            body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            headers["accept"] = "application/json, text/event-stream"
            headers["mcp-protocol-version"] = "2025-06-18"
        return _http_api_event(path, headers, compact(body).ljust(call.body_bytes))


@asynccontextmanager
async def launch(subject: Subject, backends: Stubs) -> AsyncIterator[Instance]:
    name, table = backends.new_quota_table()
    tables = {"ATF_ADMISSION_TABLE": name, "QUOTA_TABLE": name}
    async with AsyncExitStack() as stack:
        programs = (_with(program, tables) for program in subject.programs)
        functions = [await stack.enter_async_context(deploy(each)) for each in programs]
        yield Instance(subject, functions, backends, table)


def _with(program: Program, environment: dict[str, str]) -> Program:
    return replace(program, environment=program.environment | environment)


def _http_api_event(path: str, headers: dict[str, str], body: bytes) -> bytes:
    http = {"method": "POST", "path": path, "protocol": "HTTP/1.1", "sourceIp": "192.0.2.1"}
    return compact(
        {
            "version": "2.0",
            "routeKey": f"POST {path}",
            "rawPath": path,
            "rawQueryString": "",
            "headers": headers,
            "requestContext": {"http": http, "stage": "$default", "timeEpoch": 0},
            "body": body.decode(),
            "isBase64Encoded": False,
        }
    )
