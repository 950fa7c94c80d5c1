// What a person needs in order to decide. Every page here is read without scripts.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import {
  assertSays,
  button,
  heading,
  launchForFile,
  link,
  listed,
  rowOf,
  textOf,
  visit,
} from "./support/browser.js";
import {
  decide,
  draftChange,
  draftOrder,
  NEXT_YEAR,
  newcomer,
  requestRefund,
  sent,
  upTo,
} from "./support/proposals.js";
import { atf, consoleUrl, eventually, folder, reconfigure, simulator } from "./support/sandbox.js";

const DAY_MS = 86_400_000;

const browser = await launchForFile();

test("a change leads with the difference, the discount's end, the term and the exit charge", async (t) => {
  const agent = await newcomer();
  const page = await visit(t, browser, (await draftChange(agent)).approvalUrl, agent.user);
  const lead = await page.locator("section").first().innerText();
  for (const sentence of [
    "falls by EUR 3.00 for the first 3 bills, and after that rises by EUR 6.00",
    "20% off the first 3 bills",
    "24 months for Mobile Plus",
    `Mobile Basic is in a minimum term until 30 Jun ${NEXT_YEAR}. The exit charge is EUR 120.00`,
  ]) {
    assert.ok(lead.includes(sentence), `${sentence} is missing from:\n${lead}`);
  }
});

test("a refund says what was bought, when and how it was paid, and how old its figures are", async (t) => {
  const paidAt = new Date(Date.now() - 12 * DAY_MS).toISOString().replace(/T.*/, "T09:30:00Z");
  const refund = await requestRefund(await newcomer(), "It never worked", { paidAt });
  const page = await visit(t, browser, refund.approvalUrl, "supervisor");
  await assertSays(
    page,
    "The customer gets back EUR 349.00 of the EUR 349.00 paid.",
    /Bought\s+Wi-Fi Mesh Kit/,
    new RegExp(`Paid on\\s+${new Date(paidAt).getUTCDate()} \\w+ \\d+, 09:30 UTC`),
    /Paid by\s+Card, Visa/,
    "when it was asked, under a minute ago",
  );
  assert.doesNotMatch(await page.content(), /4111/);
});

test("a refund outside the window is refused when it is asked, and one near its end runs out with it", async (t) => {
  const agent = await newcomer();
  const ago = (days) => new Date(Date.now() - days * DAY_MS).toISOString();
  const paid = { customer: agent.customer, amount: "349.00", currency: "EUR", paidAt: ago(91) };
  const { orderId } = await simulator("paid-orders", paid);
  const late = await agent.call("request_refund", { orderId, reason: "Too late" });
  assert.deepEqual([late.status, late.approvalUrl], ["rejected", undefined]);
  const page = await visit(t, browser, `${consoleUrl}/requests/${late.requestId}`, "auditor");
  await assertSays(page, "The payment is too old to refund.");

  await page.goto((await requestRefund(agent, "Just", { paidAt: ago(89.9) })).approvalUrl);
  await assertSays(page, /Time left\s+2 h 2\d min/);
});

test("a waiting refund that a shorter window has overtaken can only be rejected", async (t) => {
  const paidAt = new Date(Date.now() - 40 * DAY_MS).toISOString();
  const refund = await requestRefund(await newcomer(), "Broken", { paidAt });
  t.after(() => reconfigure());
  await reconfigure(({ refunds }) => Object.assign(refunds, { window_days: 30 }));
  const page = await visit(t, browser, refund.approvalUrl, "supervisor");
  await assertSays(page, "It can no longer be approved. The payment is too old to refund.");
  assert.equal(await button(page, "Approve refund").count(), 0);
  await assert.rejects(decide("supervisor", refund, "approve"), /answered 409/);
  await page.getByLabel("Reason for rejecting").fill("Too old");
  await button(page, "Reject").click();
  await heading(page, "What it would have meant for the customer").waitFor();
});

test("a similar request is a link, behind however many others, and one that was placed comes first", async (t) => {
  const agent = await newcomer();
  const mobile = (quantity) => [{ action: "add", offerId: "offer-mobile-m", quantity }];
  const placed = await draftOrder(agent);
  await decide(agent.user, placed, "approve");
  await placed.reaches("submitted");
  for (const quantity of upTo(21)) {
    await draftOrder(agent, [{ action: "add", offerId: "offer-tv", quantity }]);
  }
  for (const quantity of upTo(7, 2)) await draftOrder(agent, mobile(quantity));
  const page = await visit(
    t,
    browser,
    (await draftOrder(agent, mobile(8))).approvalUrl,
    agent.user,
  );
  assert.equal((await listed(page))[0], placed.requestId);
  await assertSays(page, "And 2 more.");
  await rowOf(page, placed).click();
  await assertSays(page, "Order number:");
});

test("a second person must give a reason, which is kept to its 500th character", async (t) => {
  const refund = await requestRefund(await newcomer(), "Broken");
  const page = await visit(t, browser, refund.approvalUrl, "supervisor");
  const field = page.getByLabel("Reason for rejecting");
  await button(page, "Reject").click();
  await page.locator("#reason:invalid:focus").waitFor();
  await field.fill("  \u200b ");
  await button(page, "Reject").click();
  await page.getByRole("alert").getByText("The reason is needed").waitFor();
  assert.equal((await refund.current()).status, "awaiting_approval");

  const reason = `${"Seen by the shop. ".repeat(27)}The last words`;
  assert.equal(reason.length, 500);
  await field.fill(reason);
  await button(page, "Reject").click();
  await page.getByRole("status").getByText(reason).waitFor();
  assert.equal((await refund.current()).reason, reason);
});

test("a user rejects their own order, and the API anybody's, without a reason", async (t) => {
  const agent = await newcomer();
  const page = await visit(t, browser, (await draftOrder(agent)).approvalUrl, agent.user);
  await button(page, "Reject").click();
  await assertSays(page, "The draft was rejected.");
  const refund = await requestRefund(agent, "Broken");
  assert.equal((await decide("supervisor", refund, "reject")).status, "rejected");
});

test("whoever comes second is shown the request with the first decision", async (t) => {
  const refund = await requestRefund(await newcomer(), "Broken");
  const page = await visit(t, browser, refund.approvalUrl, "supervisor");
  await decide("supervisor-2", refund, "reject", "Not ours");
  await button(page, "Approve refund").click();
  await assertSays(page, "Nothing was changed. Already rejected by supervisor-2", "Not ours");
});

describe("with the sandbox's order supervisor", () => {
  before(async () => {
    await reconfigure();
    assert.equal((await atf(["config", "apply", join(folder, "supervised.toml")])).code, 0);
  });
  after(() => reconfigure());

  /** Once the console follows the configuration, the user has no decision to make. */
  async function ownPage(t) {
    const agent = await newcomer();
    const draft = await draftOrder(agent);
    const page = await visit(t, browser, draft.approvalUrl, agent.user);
    await eventually(async () => {
      await page.reload();
      assert.equal(await button(page, "Withdraw order").count(), 1);
    });
    return { draft, page };
  }

  test("the user sees their order, finds it again and withdraws it", async (t) => {
    const { draft, page } = await ownPage(t);
    assert.equal(await button(page, "Approve order").count(), 0);
    await link(page, "Inbox").click();
    await heading(page, "Nothing is waiting for you").waitFor();
    await link(page, "Waiting for others").click();
    await rowOf(page, draft).click();
    await button(page, "Withdraw order").click();
    await assertSays(page, "The draft was withdrawn. Nothing was ordered.");
    assert.equal((await draft.current()).status, "cancelled");

    const supervisor = await visit(t, browser, draft.approvalUrl, "order-supervisor");
    assert.doesNotMatch(await textOf(supervisor), /Approve order/);
  });

  test("once the order is placed, it is too late to withdraw", async (t) => {
    const { draft, page } = await ownPage(t);
    const supervisor = await visit(t, browser, draft.approvalUrl, "order-supervisor");
    await assertSays(supervisor, "For your limit, this counts as EUR 303.00.");
    await button(supervisor, "Approve order").click();
    await draft.reaches("submitted");
    await button(page, "Withdraw order").click();
    await assertSays(page, "It is too late to withdraw", "Order number:");
    assert.equal((await sent("orders", draft)).length, 1);
  });
});
