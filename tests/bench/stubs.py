"""Everything that a function calls, with canned replies and a log of the requests.

Each service is an https origin of its own, and answers its own operations alone.
"""

import asyncio
import json
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import catalog
import facade
from authority import Authority
from inventory import Inventory
from issuer import Issuer
from loopback import Reply, Request, compact, serve
from quotas import QuotaTable
from relay import relay
from runtime import Function

STACK = "bench"
# The configuration in the second leaves `honours_page_size` at its default.
CONTROL_TABLE, DEFAULT_PAGING_TABLE = "bench-control", "bench-control-default-paging"
GATEWAY_TOKEN = "gateway-token"
TMF, INVOKE, QUOTA, CONFIGURATION = "TMF", "Invoke", "UpdateItem", "BatchGetItem"
DISCOVERY = "/.well-known/openid-configuration"
NOT_FOUND = Reply(b"{}", 404)

Service = Callable[[str, Request], Awaitable[Reply]]

_inventory = cache(Inventory)


@dataclass(frozen=True)
class Exchange:
    operation: str
    began: float
    ended: float
    reply_bytes: int


@dataclass(frozen=True)
class Origins:
    dynamodb: str
    secrets_manager: str
    aws_lambda: str
    identity: str
    gateway: str
    # Any other AWS request goes here and fails, so it neither leaves the machine nor goes unseen.
    other_aws: str


class Stubs:
    origins: Origins
    issuer: Issuer

    def __init__(self, ca_file: Path) -> None:
        self.ca_file = ca_file
        self.log: list[Exchange] = []
        # Holding each reply back makes requests that are sent together overlap in the log.
        self.delay_seconds = 0.0
        self.invokable: dict[str, Function] = {}
        self.catalog = catalog.Catalog(0)
        self._inventory = _inventory()
        self._quota_tables: dict[str, QuotaTable] = {}
        self._configurations: dict[str, Reply] = {}
        self._identity_replies: dict[str, Reply] = {}

    def new_quota_table(self) -> tuple[str, QuotaTable]:
        """With a table for each instance, nobody is credited with another's writes."""
        name = f"bench-quota-{len(self._quota_tables)}"
        return name, self._quota_tables.setdefault(name, QuotaTable())

    def services(self) -> dict[str, Service]:
        """By their names in `Origins`."""
        return {
            "dynamodb": self._dynamodb,
            "secrets_manager": self._secrets_manager,
            "aws_lambda": self._lambda,
            "identity": self._identity,
            "gateway": self._gateway,
            "other_aws": self._nothing,
        }

    def settle(self, origins: Origins, atf: Path) -> None:
        """Prepares the replies that depend on where the services listen."""
        self.origins, self.issuer = origins, Issuer(origins.identity)
        granted = {"access_token": GATEWAY_TOKEN, "token_type": "Bearer", "expires_in": 3600}
        discovered = {
            "issuer": origins.identity,
            "jwks_uri": f"{origins.identity}/jwks",
            "token_endpoint": f"{origins.identity}/token",
        }
        self._identity_replies = {
            DISCOVERY: Reply(compact(discovered)),
            "/jwks": Reply(compact(self.issuer.key_set)),
            "/token": Reply(compact(granted)),
        }
        blanks = {
            "identity": origins.identity,
            "gateway": origins.gateway,
            "ca_pem": self.ca_file.read_text(),
        }
        for table, honours in ((CONTROL_TABLE, "true"), (DEFAULT_PAGING_TABLE, "false")):
            body = facade.applied_configuration(atf, blanks | {"honours_page_size": honours})
            item = {
                "pk": {"S": "config"},
                "sk": {"S": "current"},
                "version": {"N": "1"},
                "body": {"S": body},
            }
            found = {"Responses": {table: [item]}, "UnprocessedKeys": {}}
            self._configurations[table] = _aws(found)

    async def answer(self, service: Service, request: Request) -> Reply:
        began, operation = time.perf_counter(), _operation(request)
        if self.delay_seconds:
            await asyncio.sleep(self.delay_seconds)
        reply = await service(operation, request)
        self.log.append(Exchange(operation, began, time.perf_counter(), len(reply.body)))
        return reply

    async def _dynamodb(self, operation: str, request: Request) -> Reply:
        if operation == CONFIGURATION:
            (table,) = self._configurations.keys() & json.loads(request.body)["RequestItems"].keys()
            return self._configurations[table]
        if operation == QUOTA:
            update = json.loads(request.body)
            self._quota_tables[update["TableName"]].update(update)
            return _aws({})
        return NOT_FOUND

    async def _secrets_manager(self, operation: str, _: Request) -> Reply:
        if operation != "GetSecretValue":
            return NOT_FOUND
        return _aws({"SecretString": "client-secret"})

    async def _lambda(self, operation: str, request: Request) -> Reply:
        if operation != INVOKE:
            return NOT_FOUND
        name = request.path.split("/")[-2].removeprefix(f"{STACK}-")
        return Reply(await self.invokable[name].invoke(request.body))

    async def _identity(self, operation: str, _: Request) -> Reply:
        return self._identity_replies.get(operation, NOT_FOUND)

    async def _gateway(self, operation: str, request: Request) -> Reply:
        if operation != TMF:
            return NOT_FOUND
        if request.headers.get("authorization") != f"Bearer {GATEWAY_TOKEN}":
            return Reply(b"{}", 401)
        return (self.catalog if catalog.PATH in request.path else self._inventory).answer(request)

    async def _nothing(self, _operation: str, _request: Request) -> Reply:
        return NOT_FOUND


@asynccontextmanager
async def start(atf: Path, round_trip_seconds: float = 0) -> AsyncIterator[Stubs]:
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="atf-bench-"))
        authority = Authority(Path(folder))
        stubs, urls = Stubs(authority.file), {}
        for name, service in stubs.services().items():
            server = serve(partial(stubs.answer, service), authority.server_tls)
            address = await stack.enter_async_context(server)
            if round_trip_seconds:
                address = await stack.enter_async_context(relay(address, round_trip_seconds))
            urls[name] = f"https://{address}"
        stubs.settle(Origins(**urls), atf)
        yield stubs


def _aws(body: object) -> Reply:
    return Reply(compact(body), headers={"Content-Type": "application/x-amz-json-1.0"})


def _operation(request: Request) -> str:
    if target := request.headers.get("x-amz-target"):
        return target.rsplit(".", 1)[1]
    if request.path.endswith("/invocations"):
        return INVOKE
    return TMF if request.path.startswith("/tmf-api/") else request.path
