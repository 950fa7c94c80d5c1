"""Everything that a function calls, on one port, with canned replies and a log of the requests."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import catalog
import facade
from inventory import Inventory
from issuer import Issuer
from loopback import Reply, Request, compact, serve
from runtime import Function

STACK = "bench"
CONTROL_TABLE = "bench-control"
GATEWAY_TOKEN = "gateway-token"
TMF, INVOKE, QUOTA = "TMF", "Invoke", "UpdateItem"


@dataclass(frozen=True)
class Exchange:
    operation: str
    began: float
    ended: float
    reply_bytes: int


class Stubs:
    def __init__(self) -> None:
        self.url = ""
        self.log: list[Exchange] = []
        # Holding each reply back makes requests that are sent together overlap in the log.
        self.delay_seconds = 0.0
        self.invokable: dict[str, Function] = {}
        self.canned: dict[str, Reply] = {}
        self.catalog = catalog.Catalog(0)
        self._inventory = Inventory()

    async def answer(self, request: Request) -> Reply:
        began, operation = time.perf_counter(), _operation(request)
        if self.delay_seconds:
            await asyncio.sleep(self.delay_seconds)
        reply = await self._reply(operation, request)
        self.log.append(Exchange(operation, began, time.perf_counter(), len(reply.body)))
        return reply

    async def _reply(self, operation: str, request: Request) -> Reply:
        if operation == INVOKE:
            name = request.path.split("/")[-2].removeprefix(f"{STACK}-")
            return Reply(await self.invokable[name].invoke(request.body))
        if operation != TMF:
            return self.canned.get(operation, Reply(b"{}", 404))
        if request.headers.get("authorization") != f"Bearer {GATEWAY_TOKEN}":
            return Reply(b"{}", 401)
        return (self.catalog if catalog.PATH in request.path else self._inventory).answer(request)


@asynccontextmanager
async def start(atf: Path) -> AsyncIterator[tuple[Stubs, Issuer]]:
    stubs = Stubs()
    async with serve(stubs.answer) as address:
        stubs.url = f"http://{address}"
        issuer = Issuer(stubs.url)
        config = {
            "pk": {"S": "config"},
            "sk": {"S": "current"},
            "version": {"N": "1"},
            "body": {"S": facade.applied_configuration(atf, stubs.url)},
        }
        granted = {"access_token": GATEWAY_TOKEN, "token_type": "Bearer", "expires_in": 3600}
        stubs.canned = {
            "BatchGetItem": _aws({"Responses": {CONTROL_TABLE: [config]}, "UnprocessedKeys": {}}),
            QUOTA: _aws({}),
            "GetSecretValue": _aws({"SecretString": "client-secret"}),
            "/jwks": Reply(compact(issuer.key_set)),
            "/token": Reply(compact(granted)),
        }
        yield stubs, issuer


def _aws(body: object) -> Reply:
    return Reply(compact(body), headers={"Content-Type": "application/x-amz-json-1.0"})


def _operation(request: Request) -> str:
    if target := request.headers.get("x-amz-target"):
        return target.rsplit(".", 1)[1]
    if request.path.endswith("/invocations"):
        return INVOKE
    return TMF if request.path.startswith("/tmf-api/") else request.path
