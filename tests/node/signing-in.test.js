// Signing in and out, at a provider that keeps a session of its own.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertSays,
  button,
  heading,
  launchForFile,
  link,
  newPage,
  numberOf,
  signIn,
  visit,
} from "./support/browser.js";
import { startIssuer } from "./support/issuer.js";
import { tlsProxy } from "./support/loopback.js";
import { draftOrder, newcomer, requestRefund } from "./support/proposals.js";
import { consoleUrl, reconfigure, sandboxSecret, unique } from "./support/sandbox.js";

const INBOX = `${consoleUrl}/`;
const PROVIDER = "Sandbox sign-in";

const browser = await launchForFile();

async function newTab(page, url) {
  const tab = await page.context().newPage();
  await tab.goto(url);
  return tab;
}

async function signOut(page) {
  await button(page, "Sign out").click();
  await heading(page, "Signed out").waitFor();
}

test("the provider's session signs a person in again when only the console's has ended", async (t) => {
  const page = await visit(t, browser, INBOX, unique("user"));
  await page.context().clearCookies({ name: "atf-session" });
  await page.goto(`${INBOX}?view=decided`);
  await heading(page, "Nothing has been decided yet").waitFor();
});

test("a search from a page whose session has ended leads through the sign-in to its result", async (t) => {
  const page = await visit(t, browser, INBOX, unique("user"));
  await page.context().clearCookies({ name: "atf-session" });
  await page.getByRole("searchbox").fill("po 7");
  await button(page, "Search").click();
  await link(page, "Sign in").click();
  await heading(page, "Nothing was found").waitFor();
  assert.equal(await page.getByRole("searchbox").inputValue(), "po 7");
});

test("an account that may not use the console is offered another", async (t) => {
  t.after(() => reconfigure());
  await reconfigure(({ issuers }) =>
    Object.assign(issuers[0].approver, { require: { name: "alice" } }),
  );
  const page = await newPage(t, browser);
  await page.goto(INBOX);
  await link(page, "operator").click();
  await link(page, "Sign in with another account").click();
  await link(page, "alice").click();
  await heading(page, "Inbox").waitFor();
});

test("after signing out, going back never shows the console", async (t) => {
  const refund = await requestRefund(await newcomer(), "Broken");
  const page = await visit(t, browser, INBOX, "supervisor");
  await page.goto(refund.approvalUrl);
  await signOut(page);
  for (let back = 0; back < 3; back++) {
    await page.goBack();
    assert.equal(await button(page, "Sign out").count(), 0, page.url());
  }
  await page.goto(INBOX);
  await heading(page, PROVIDER).waitFor();

  await link(page, "auditor").click();
  await page.getByRole("banner").getByText("auditor").waitFor();
  await page.context().clearCookies({ name: "atf-session" });
  await page.reload();
  await heading(page, "Inbox").waitFor();
});

test("signing out ends a copy of the cookie, and a sign-in that another tab had begun", async (t) => {
  const page = await newPage(t, browser);
  await page.goto(INBOX);
  const begun = page.url();
  await signIn(page, INBOX, unique("user"));
  const copy = (await page.context().cookies(INBOX)).filter(({ name }) => name === "atf-session");
  assert.deepEqual(
    copy.map(({ httpOnly, sameSite }) => [httpOnly, sameSite]),
    [[true, "Lax"]],
  );
  await signOut(page);
  await page.goto(begun);
  await heading(page, "Please sign in").waitFor();
  await page.context().addCookies(copy);
  await page.goto(INBOX);
  await heading(page, PROVIDER).waitFor();
});

test("a stale tab signs out, whether its session has ended or another has begun", async (t) => {
  const page = await visit(t, browser, INBOX, "supervisor");
  const [ended, replaced] = [await newTab(page, INBOX), await newTab(page, INBOX)];
  await signOut(page);
  await signOut(ended);
  await signIn(page, INBOX, "operator");
  await signOut(replaced);
  await page.reload();
  await heading(page, PROVIDER).waitFor();
});

test("two links that were opened while signed out each reach their request, and both can be approved", async (t) => {
  const agent = await newcomer();
  const refunds = [await requestRefund(agent, "First"), await requestRefund(agent, "Second")];
  const page = await newPage(t, browser, { javaScriptEnabled: false });
  const tabs = [
    await newTab(page, refunds[0].approvalUrl),
    await newTab(page, refunds[1].approvalUrl),
  ];
  for (const tab of tabs) await link(tab, "supervisor").click();
  assert.deepEqual(
    tabs.map((tab) => tab.url()),
    refunds.map((it) => it.approvalUrl),
  );
  for (const tab of tabs) {
    await button(tab, "Approve refund").click();
    await numberOf(tab, "Refund");
  }
});

test("a link outlives its sign-in attempt, and many attempts do not pile up", async (t) => {
  const refund = await requestRefund(await newcomer(), "Broken");
  const page = await newPage(t, browser);
  await page.goto(refund.approvalUrl);
  const other = await newTab(page, INBOX);
  for (let attempt = 0; attempt < 8; attempt++) await other.goto(INBOX);
  assert.equal((await page.context().cookies(INBOX)).length, 6);
  await link(page, "supervisor").click();
  await link(page, "Sign in").click();
  await assertSays(page, "Approve refund");
});

test("over HTTPS and with another provider, every cookie is Secure and bound to the host", async (t) => {
  const front = await tlsProxy(consoleUrl);
  const issuer = await startIssuer({
    clients: [
      {
        client_id: "atf-console",
        client_secret: sandboxSecret("atf-console"),
        redirect_uris: [`${front.url}/auth/callback`],
      },
    ],
    claimsOf: (subject) => ({ name: subject, email: `${subject}@example.com` }),
  });
  t.after(() => Promise.all([reconfigure(), front.close(), issuer.close()]));
  await reconfigure((config) => {
    const approver = { audience: "atf-console", clients: ["atf-console"] };
    config.issuers.push({ issuer: issuer.url, approver });
    config.console.issuer = issuer.url;
    config.urls.console = front.url;
  });
  const agent = await newcomer();
  const page = await newPage(t, browser, { ignoreHTTPSErrors: true });
  const kept = async () => {
    const ours = (await page.context().cookies()).filter(({ name }) => name.includes("atf-"));
    for (const { secure, httpOnly, sameSite, path } of ours) {
      assert.deepEqual([secure, httpOnly, sameSite, path], [true, true, "Lax", "/"]);
    }
    return ours.map(({ name }) => name.replace(/-[0-9a-f]{12}$/, ""));
  };

  const { approvalUrl } = await draftOrder(agent);
  assert.ok(approvalUrl.startsWith("https://"));
  await page.goto(approvalUrl);
  assert.deepEqual(await kept(), ["__Host-atf-sign-in"]);
  await page.getByLabel("User").fill(agent.user);
  await button(page, "Continue").click();
  await button(page, "Approve order").click();
  await numberOf(page, "Order");
  assert.deepEqual(await kept(), ["__Host-atf-session"]);

  // A neighbouring host could set the cookie under its plain name.
  const { value } = (await page.context().cookies()).find(({ name }) => name.includes("atf-"));
  const planted = { headers: { cookie: `atf-session=${value}` }, redirect: "manual" };
  assert.equal((await fetch(INBOX, planted)).status, 303);

  await signOut(page);
  assert.deepEqual(await kept(), ["__Host-atf-signed-out"]);
  await page.goBack();
  await page.getByLabel("User").waitFor();
});
