// How the pages read, and that they keep still.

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
  textOf,
  visit,
} from "./support/browser.js";
import { draftOrder, monthly, newcomer, requestRefund, sell } from "./support/proposals.js";
import { atf, consoleUrl, eventually, reconfigure } from "./support/sandbox.js";

const SYSTEM_WORDS =
  /`|_|workflow|connector|sweeper|executor|\bstale\b|validating|TMF\d|offer-|\b(dr|rf)-/i;

const browser = await launchForFile();

test("no page has system words, raw ids or backticks", async (t) => {
  const agent = await newcomer();
  const draft = await draftOrder(agent);
  const page = await visit(t, browser, draft.approvalUrl, agent.user);
  const assertPlain = async () => assert.doesNotMatch(await textOf(page), SYSTEM_WORDS);
  await assertPlain();
  await sell(agent, [{ id: "offer-mobile-m", productOfferingPrice: [monthly(99)] }]);
  await button(page, "Approve order").click();
  await draft.reaches("stale");
  await page.reload();
  await assertSays(page, "Out of date", "The price or term of Mobile M has changed.");
  await assertPlain();
  for (const path of ["/?view=decided", "/?view=nonsense", `/?q=${"x".repeat(400)}`]) {
    await page.goto(consoleUrl + path);
    await assertPlain();
  }
  await assertSays(page, "The search is longer than the limit");

  const refund = await requestRefund(agent, "Broken");
  const supervisor = await visit(t, browser, refund.approvalUrl, "supervisor");
  await button(supervisor, "Approve refund").click();
  await numberOf(supervisor, "Refund");
  const numbers = new RegExp(`${refund.paymentId}|Refund number: \\S+`, "g");
  assert.doesNotMatch((await textOf(supervisor)).replace(numbers, ""), SYSTEM_WORDS);
});

test("an unknown path is a page, and under /api an error like the others", async (t) => {
  const page = await newPage(t, browser, { javaScriptEnabled: false });
  for (const path of ["/nowhere", "/requests/a/b/c", "/static/none.css"]) {
    const response = await page.goto(consoleUrl + path);
    assert.equal(response.status(), 404);
    assert.match(response.headers()["content-security-policy"], /^default-src 'none'; style-src/);
    await assertSays(page, "There is no page at this address.");
  }
  const reply = await fetch(`${consoleUrl}/api/nowhere`, { method: "DELETE" });
  assert.deepEqual([reply.status, (await reply.json()).error.category], [404, "not_found"]);
});

test("a quantity's price says each, and amounts have thousands apart and no third decimal", async (t) => {
  const agent = await newcomer();
  await sell(agent, [{ id: "seat", name: "Seat", productOfferingPrice: [monthly(20.168)] }]);
  const draft = await draftOrder(agent, [{ action: "add", offerId: "seat", quantity: 75 }]);
  const page = await visit(t, browser, draft.approvalUrl, agent.user);
  await assertSays(page, "about EUR 20.17 per month each", "rises by EUR 1,512.60");
  assert.doesNotMatch(await textOf(page), /20\.168|1512/);
  await link(page, "Inbox").click();
  await assertSays(page, "EUR 1,512.60 per month");
});

test("pages carry the operator's name, and times are in its zone", async (t) => {
  t.after(() => reconfigure());
  await reconfigure((config) => {
    Object.assign(config.console, { operator_name: "Nord & <Süd>", time_zone: "asia/tokyo" });
  });
  const paidAt = new Date(Date.now() - 86_400_000).toISOString().replace(/T.*/, "T02:15:00Z");
  const refund = await requestRefund(await newcomer(), "Broken", { paidAt });
  const page = await visit(t, browser, refund.approvalUrl, "supervisor");
  await link(page, "Nord & <Süd> Approvals").waitFor();
  assert.match(await page.title(), /Nord & <Süd>/);
  await assertSays(page, /Paid on\s+.*, 11:15 JST/);
  assert.doesNotMatch(await textOf(page), /UTC/);
});

test("in an outage the page says what it waits for, and keeps the focus where it is", async (t) => {
  const [page, agent] = await Promise.all([newPage(t, browser), newcomer()]);
  const draft = await draftOrder(agent);
  await signIn(page, draft.approvalUrl, agent.user);
  await agent.expect("GET TMF620", { status: 400, times: 3 });
  await button(page, "Approve order").click();
  await page
    .getByRole("status")
    .getByText("The product catalog system is not answering.")
    .waitFor();

  await link(page, "Check again").focus();
  const shown = await textOf(page);
  await draft.reaches("submitted");
  assert.equal(await page.locator(":focus").innerText(), "Check again");
  assert.equal(await textOf(page), shown);
  await page.keyboard.press("Enter");
  await numberOf(page, "Order");
  assert.doesNotMatch(await textOf(page), /not answering/);
});

test("while sending is switched off, the page says so", async (t) => {
  const agent = await newcomer();
  const draft = await draftOrder(agent);
  const page = await visit(t, browser, draft.approvalUrl, agent.user);
  t.after(() => atf(["enable", "submissions"]));
  assert.equal((await atf(["disable", "submissions"])).code, 0);
  await button(page, "Approve order").click();
  await eventually(async () => {
    const response = await page.reload();
    assert.equal(response.headers().refresh, undefined);
    await assertSays(page, "An operator has switched sending off.");
  });
  await heading(page, "Changed your mind?").waitFor();
  await button(page, "Withdraw order").click();
  await draft.reaches("cancelled");
});
