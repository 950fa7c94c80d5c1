// A second, independent issuer beside the simulator: npm's oidc-provider.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { button, heading, launch, newPage, numberOf } from "./support/browser.js";
import { CLIENTS } from "./support/clients.js";
import { startIssuer } from "./support/issuer.js";
import { draftOrder, newcomer, requestRefund, sent } from "./support/proposals.js";
import {
  agentUrl,
  atf,
  caller,
  configure,
  consoleUrl,
  eventually,
  resourceMetadata,
  restoreConfig,
  sandboxSecret,
  setSecret,
  simulatorUrl,
} from "./support/sandbox.js";

const AGENT = "partner-agent";
const AGENT_SCOPES = ["catalog:read", "orders:read"];
const GATEWAY = `${simulatorUrl}/gateway`;
const SERVICES = { ordering: "atf-ordering", payment_write: "atf-payments" };

/** With characters that HTTP Basic authentication must encode. */
const secretOf = (client) => `${client}: a+b/c%20&=`;

let issuer;

before(async () => {
  const client = (id, more) => ({ client_id: id, client_secret: secretOf(id), ...more });
  const machine = { grant_types: ["client_credentials"], response_types: [] };
  const agents = { audience: "atf-agents", scope: AGENT_SCOPES.join(" ") };
  issuer = await startIssuer({
    clients: [
      client(AGENT, { ...machine, client_secret: "secret-of-the-agent" }),
      ...Object.values(SERVICES).map((id) => client(id, machine)),
      client("atf-console", { redirect_uris: [`${consoleUrl}/auth/callback`] }),
    ],
    resources: {
      [`${agentUrl}/mcp`]: agents,
      [agentUrl]: agents,
      [`${agentUrl}/`]: agents,
      [GATEWAY]: {
        ...agents,
        audience: "tmf-gateway",
        scope: "tmf622:write tmf646:write tmf676:write",
      },
    },
    claimsOf: (subject) => ({
      name: `Staff member ${subject}`,
      // The subject is not the simulator's, so only this claim shows that it is the same person.
      email: `${subject.replace("staff-", "")}@example.com`,
      roles: subject.endsWith("lead") ? ["refund-supervisor"] : [],
    }),
  });
});

after(() => issuer?.close());

describe("the facade's own clients", () => {
  after(async () => {
    await restoreConfig();
    for (const [name, id] of Object.entries(SERVICES)) await setSecret(name, sandboxSecret(id));
  });

  async function credentials() {
    const checks = JSON.parse((await atf(["doctor", "--json"])).stdout);
    return Object.keys(SERVICES).map((name) =>
      checks.find(({ check }) => check === `credential ${name}`),
    );
  }

  for (const method of ["basic", "form"]) {
    test(`are granted tokens, with ${method} authentication`, async () => {
      for (const [name, id] of Object.entries(SERVICES)) await setSecret(name, secretOf(id));
      await configure(({ gateway }) => {
        gateway.token_url = `${issuer.url}/token`;
        gateway.resource = GATEWAY;
        gateway.client_auth = method;
      });
      issuer.grants.length = 0;
      const checks = await credentials();
      assert.deepEqual(
        checks.map(({ result, detail }) => `${result}: ${detail}`),
        ["ok: is granted tmf622:write", "ok: is granted tmf676:write"],
      );
      assert.deepEqual(
        issuer.grants.map(({ client, scope, resource }) => [client, scope, resource]),
        [
          ["atf-ordering", "tmf622:write", GATEWAY],
          ["atf-ordering", "tmf646:write", GATEWAY],
          ["atf-payments", "tmf676:write", GATEWAY],
        ],
      );
    });
  }

  test("are refused with a wrong secret, and the doctor says which", async () => {
    await setSecret("ordering", "not-the-secret");
    await setSecret("payment_write", secretOf("atf-payments"));
    await configure(({ gateway }) => {
      gateway.token_url = `${issuer.url}/token`;
      gateway.resource = GATEWAY;
    });
    const [ordering, payments] = await credentials();
    assert.deepEqual([ordering.result, payments.result], ["FAIL", "ok"]);
    assert.match(ordering.detail, /atf-ordering: 401 invalid_client/);
  });
});

describe("agents and people", () => {
  let browser;

  /** Waits until agents and the console are both sent to `url` for their tokens. */
  const sentTo = (url) =>
    eventually(async () => {
      assert.equal((await resourceMetadata()).authorization_servers[0], url);
      const signIn = await fetch(`${consoleUrl}/auth/sign-in`, { redirect: "manual" });
      assert.equal(new URL(signIn.headers.get("location")).origin, url);
    });

  before(async () => {
    await setSecret("oidc_client", secretOf("atf-console"));
    await configure((config) => {
      config.issuers.unshift({
        issuer: issuer.url,
        agent: { audience: "atf-agents" },
        approver: { audience: "atf-console", clients: ["atf-console"] },
      });
      for (const agent of Object.values(config.agents)) agent.issuer = simulatorUrl;
      config.agents[AGENT] = { issuer: issuer.url, scopes: AGENT_SCOPES };
      config.console.issuer = issuer.url;
    });
    browser = await launch();
    await sentTo(issuer.url);
  });

  after(async () => {
    await browser?.close();
    await setSecret("oidc_client", sandboxSecret("atf-console"));
    await restoreConfig();
    await sentTo(simulatorUrl);
  });

  async function orderStatus(resource, scope) {
    const granted = await fetch(`${issuer.url}/token`, {
      method: "POST",
      headers: { authorization: `Basic ${btoa(`${AGENT}:secret-of-the-agent`)}` },
      body: new URLSearchParams({ grant_type: "client_credentials", resource, scope }),
    });
    assert.equal(granted.status, 200);
    const { headers } = await caller({ agent: AGENT });
    const response = await fetch(`${agentUrl}/tools/get_order_status`, {
      method: "POST",
      headers: { ...headers, authorization: `Bearer ${(await granted.json()).access_token}` },
      body: JSON.stringify({ orderId: "po-48213" }),
    });
    return { status: response.status, ...(await response.json()) };
  }

  test("an agent's client-credentials token calls a tool", async () => {
    const { status, orderId } = await orderStatus(agentUrl, "orders:read");
    assert.deepEqual([status, orderId], [200, "po-48213"]);
  });

  test("a token with too little scope, or for another audience, is refused", async () => {
    const narrow = await orderStatus(agentUrl, "catalog:read");
    assert.deepEqual([narrow.status, narrow.error.category], [403, "not_permitted"]);
    const foreign = await orderStatus(GATEWAY, "orders:read");
    assert.deepEqual([foreign.status, foreign.error.category], [401, "not_permitted"]);
  });

  test("the other issuer cannot speak for this issuer's agent", async () => {
    const { headers } = await caller({ agent: AGENT });
    const response = await fetch(`${agentUrl}/tools`, { headers });
    assert.equal(response.status, 403);
    assert.equal((await response.json()).error.category, "not_permitted");
  });

  for (const { name, connect } of CLIENTS) {
    test(`${name} discovers it, gets a token and calls a tool`, async (t) => {
      const client = await connect(
        t,
        agentUrl,
        { "x-user-context": (await caller({ agent: AGENT })).userContext },
        {
          clientId: AGENT,
          clientSecret: "secret-of-the-agent",
          expectedIssuer: issuer.url,
          scope: AGENT_SCOPES.join(" "),
        },
      );
      const call = { name: "get_order_status", arguments: { orderId: "po-48213" } };
      assert.equal((await client.callTool(call)).structuredContent.orderId, "po-48213");
    });
  }

  async function signIn(t, url, subject) {
    const page = await newPage(t, browser);
    await page.goto(url);
    assert.equal(new URL(page.url()).origin, issuer.url);
    await page.getByLabel("User").fill(subject);
    await button(page, "Continue").click();
    await page.waitForURL(url);
    return page;
  }

  test("a user signs in by code and PKCE, and approves their own order", async (t) => {
    const agent = await newcomer();
    const draft = await draftOrder(agent);
    const page = await signIn(t, draft.approvalUrl, `staff-${agent.user}`);
    const grant = issuer.grants.at(-1);
    assert.deepEqual([grant.client, grant.grant_type], ["atf-console", "authorization_code"]);
    assert.match(grant.code_verifier, /^[\w.~-]{43,128}$/);
    await page.getByRole("banner").getByText(`Staff member staff-${agent.user}`).waitFor();

    await button(page, "Approve order").click();
    const number = await numberOf(page, "Order");
    assert.deepEqual(await sent("orders", draft), [number]);
  });

  test("its roles claim decides who may approve a refund", async (t) => {
    const refund = await requestRefund(await newcomer(), "Charged twice");
    const clerk = await signIn(t, refund.approvalUrl, "staff-clerk");
    await heading(clerk, "Not found").waitFor();

    const lead = await signIn(t, refund.approvalUrl, "staff-lead");
    await button(lead, "Approve refund").click();
    const number = await numberOf(lead, "Refund");
    assert.deepEqual(await sent("refunds", refund), [number]);
  });

  test("a cancelled sign-in gives no session", async (t) => {
    const page = await newPage(t, browser);
    await page.goto(consoleUrl);
    await button(page, "Cancel").click();
    await heading(page, "Please sign in").waitFor();
    const cookies = await page.context().cookies();
    assert.ok(!cookies.some(({ name }) => name === "atf-session"));
  });
});
