"""Glewlwyd as the identity provider of the official MCP client, the console and the facade."""

import asyncio
import json
import re
from contextlib import asynccontextmanager
from functools import partial

import httpx2
import pytest
import requests
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from glewlwyd import Browser, private_pem, public_pem, query, running_glewlwyd
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.oauth import BrowserAuth, ClientCredentialsAuth, RegisteredClient, ServerSettings
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientInformationFull, OAuthClientMetadata
from sandbox import TIMEOUT_SECONDS, eventually, free_port

pytestmark = pytest.mark.anyio

PREFIX = "atf/"
SECRET = "secret-of-the-client"
CALLBACK = f"http://127.0.0.1:{free_port()}/callback"
ASSISTANT_SCOPES = ["catalog:read", "products:read", "orders:draft", "requests:read"]
KEYS = {
    "RS256": rsa.generate_private_key(65537, 2048),
    "ES256": ec.generate_private_key(ec.SECP256R1()),
}


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def scopes(sandbox):
    agents = sandbox.config["agents"].values()
    return sorted({PREFIX + scope for agent in agents for scope in agent.get("scopes", [])})


@pytest.fixture(scope="module")
def provider(sandbox, scopes, tmp_path_factory):
    with running_glewlwyd(tmp_path_factory.mktemp("glewlwyd")) as provider:
        provider.serve(f"{sandbox.url}/mcp", scopes)
        provider.add_user("alice", "cust-1001", scopes)
        provider.add_user("bob", "4711", scopes)
        provider.add_client("assistant", "code", "none", redirect_uri=[CALLBACK])
        indexer = {"client_secret": SECRET, "scope": scopes}
        provider.add_client("indexer", "client_credentials", "client_secret_post", **indexer)
        console = {"client_secret": SECRET, "redirect_uri": [console_callback(sandbox)]}
        provider.add_client("console", "code", "client_secret_basic", **console)
        yield provider


@pytest.fixture(autouse=True)
def trusted(sandbox, provider):
    trust(sandbox, provider)


def console_callback(sandbox):
    return f"{sandbox.variables['ATF_CONSOLE_URL']}/auth/callback"


def trust(sandbox, provider, client_id="console", client_auth="basic", secret=SECRET, /, **gateway):
    resource = f"{sandbox.url}/mcp"
    issuer = {
        "issuer": provider.issuer,
        "claims": {"scope_prefix": PREFIX},
        "user": {"audience": resource, "clients": ["assistant"]},
        "agent": {"audience": resource, "clients": ["indexer"]},
        "approver": {"audience": client_id, "clients": [client_id]},
    }
    agents = {name: {"issuer": sandbox.simulator_url} for name in sandbox.config["agents"]}
    agents["assistant"] = {
        "issuer": provider.issuer,
        "max_tier": "draft",
        "scopes": ASSISTANT_SCOPES,
    }
    agents["indexer"] = {"issuer": provider.issuer, "scopes": ["catalog:read"]}
    sandbox.set_secret("oidc_client", secret)
    sandbox.configure(
        issuers=[*sandbox.config["issuers"], issuer],
        agents=agents,
        gateway={"exchange": "none", **gateway},
        console={"issuer": provider.issuer, "client_id": client_id, "client_auth": client_auth},
    )


class PreRegistered:
    """The storage of a client that has an id and no tokens yet."""

    async def get_client_info(self):
        return OAuthClientInformationFull(
            client_id="assistant", redirect_uris=[CALLBACK], token_endpoint_auth_method="none"
        )

    async def get_tokens(self):
        return None

    async def set_tokens(self, tokens):
        pass


def oauth_client_provider(url, provider, browser):
    answer = {}

    async def redirect(location):
        answer.update(query(browser.authorize(location)))

    async def callback():
        return AuthorizationCodeResult(**answer)

    metadata = OAuthClientMetadata(redirect_uris=[CALLBACK])
    return OAuthClientProvider(url, metadata, PreRegistered(), redirect, callback)


def browser_auth(url, provider, browser, scopes=None):
    def visit(start):
        browser.get(browser.authorize(browser.redirect(start))).raise_for_status()

    client = RegisteredClient(issuer=provider.issuer, client_id="assistant")
    settings = ServerSettings(
        client=client, scopes=scopes, redirect_uri=CALLBACK, allow_fixed_redirect_uri=True
    )
    return BrowserAuth(
        "assistant",
        server_settings={url: settings},
        open_url=lambda start: asyncio.to_thread(visit, start),
    )


@asynccontextmanager
async def connected(url, auth, *hooks):
    events = {"response": list(hooks)}
    async with (
        httpx2.AsyncClient(auth=auth, event_hooks=events, timeout=TIMEOUT_SECONDS) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        yield client


def assistant(sandbox, provider, browser, *hooks, auth=oauth_client_provider):
    url = f"{sandbox.url}/mcp"
    return connected(url, auth(url, provider, browser), *hooks)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def products(client):
    held = await call(client, "get_customer_products")
    return [product["id"] for product in held["products"]]


# The SDK's older way to sign in, and the one that succeeds it.
@pytest.mark.parametrize("auth", [oauth_client_provider, browser_auth])
@pytest.mark.parametrize("header", ["www-authenticate", "x-amzn-remapped-www-authenticate"])
async def test_a_client_with_only_the_url_signs_its_user_in(
    sandbox, provider, scopes, header, auth
):
    browser = Browser(provider, "alice")
    challenges = []

    async def rename(response):
        if challenge := response.headers.pop("www-authenticate", None):
            response.headers[header] = challenge
            challenges.append(response.status_code)

    async with assistant(sandbox, provider, browser, rename, auth=auth) as client:
        held = await products(client)

    assert "prod-fibre-1" in held
    assert challenges == [401]
    [asked] = browser.authorizations
    assert (asked["resource"], asked["code_challenge_method"]) == (f"{sandbox.url}/mcp", "S256")
    assert f"{PREFIX}products:read" in asked["scope"].split()
    assert set(asked["scope"].split()) <= set(scopes)


async def test_another_user_gets_another_customers_data(sandbox, provider):
    async with assistant(sandbox, provider, Browser(provider, "bob")) as client:
        assert await products(client) == ["prod-4711"]


async def test_the_agents_configuration_bounds_a_users_token(sandbox, provider):
    browser = Browser(provider, "alice")
    async with assistant(sandbox, provider, browser) as client:
        result = await client.call_tool("get_order_status", {"orderId": "po-48213"})

    assert json.loads(result.content[0].text)["error"]["category"] == "not_permitted"
    # Signing in again would not help, so the user is not asked to.
    [asked] = browser.authorizations
    assert f"{PREFIX}orders:read" in asked["scope"].split()


async def test_a_client_with_too_little_scope_asks_its_user_for_more(sandbox, provider):
    browser = Browser(provider, "alice")
    narrow = partial(browser_auth, scopes=[f"{PREFIX}catalog:read"])
    async with assistant(sandbox, provider, browser, auth=narrow) as client:
        assert "prod-fibre-1" in await products(client)

    first, second = (set(asked["scope"].split()) for asked in browser.authorizations)
    assert second - first == {f"{PREFIX}products:read"}


def sign_in(browser, page):
    """Open a page of the console, by way of the provider."""
    return browser.get(browser.authorize(browser.redirect(browser.redirect(page))))


async def test_a_user_drafts_an_order_and_approves_it_in_the_console(sandbox, provider):
    def orders():
        placed = sandbox.simulator("orders")
        return [order["id"] for order in placed if order.get("externalId") == draft["requestId"]]

    async with assistant(sandbox, provider, Browser(provider, "alice")) as client:
        items = [{"action": "add", "offerId": "offer-mobile-m"}]
        draft = await call(client, "draft_order", items=items)
        url = draft["approvalUrl"]
        assert sign_in(Browser(provider, "bob"), url).status_code == 404

        browser = Browser(provider, "alice")
        form = dict(re.findall(r'name="(csrf|digest)" value="(.*?)"', sign_in(browser, url).text))
        assert orders() == []
        browser.post(f"{url}/decision", form | {"decision": "approve"}).raise_for_status()
        eventually(lambda: "Order number" in browser.get(url).text)
        outcome = await call(client, "get_request_status", requestId=draft["requestId"])

    assert outcome["status"] == "submitted"
    assert orders() == [outcome["orderId"]]


async def test_an_agents_own_token_lists_tools_and_calls_none(sandbox, provider):
    url, scope = f"{sandbox.url}/mcp", f"{PREFIX}catalog:read"
    auth = ClientCredentialsAuth(
        url, issuer=provider.issuer, client_id="indexer", client_secret=SECRET, scopes=[scope]
    )
    sent = []

    async def keep(response):
        sent.append(response.request.headers.get("authorization"))

    async with connected(url, auth, keep) as client:
        listed = await client.list_tools()
    headers = {"Authorization": sent[-1]}
    refused = requests.post(
        f"{sandbox.url}/tools/find_offers", json={}, headers=headers, timeout=TIMEOUT_SECONDS
    )

    assert [tool.name for tool in listed.tools] == ["find_offers"]
    assert (refused.status_code, refused.json()["error"]["category"]) == (401, "not_permitted")


def test_the_console_authenticates_with_a_private_key_and_with_its_successor(sandbox, provider):
    for algorithm, key in KEYS.items():
        name = f"console-{algorithm}"
        fields = {"pubkey": public_pem(key), "redirect_uri": [console_callback(sandbox)]}
        provider.add_client(name, "code", "private_key_jwt", **fields)
        trust(sandbox, provider, name, "private_key_jwt", private_pem(key))

        # The provider takes an assertion only once, so the second sign-in needs a new one.
        for user in "alice", "bob":
            inbox = sign_in(Browser(provider, user), sandbox.variables["ATF_CONSOLE_URL"])
            assert inbox.status_code == 200, algorithm
            assert user.title() in inbox.text


def test_a_gateway_client_is_granted_a_token_only_with_its_own_key(sandbox, provider):
    for name, scope in ("ordering", "tmf622:write"), ("payment_write", "tmf676:write"):
        provider.add_scope(scope)
        fields = {"pubkey": public_pem(KEYS["RS256"]), "scope": [scope]}
        client_id = sandbox.config["gateway"]["clients"][name]
        provider.add_client(client_id, "client_credentials", "private_key_jwt", **fields)
    sandbox.set_secret("ordering", private_pem(KEYS["RS256"]))
    sandbox.set_secret("payment_write", private_pem(rsa.generate_private_key(65537, 2048)))
    trust(sandbox, provider, token_url=provider.token_url, client_auth="private_key_jwt")

    checks = {check["check"]: check for check in sandbox.atf("doctor", exit_code=1)}

    assert checks["credential ordering"]["detail"] == "is granted tmf622:write"
    assert "told atf-payments: 403" in checks["credential payment_write"]["detail"]
