// The inbox, the decided requests and the search. Every page here is read without scripts.
// Each test of a role's lists has a currency of its own, and so lists of its own.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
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
  whenComplete,
} from "./support/browser.js";
import {
  decide,
  draftInReview,
  draftOrder,
  draftSeats,
  newcomer,
  requestRefund,
  upTo,
} from "./support/proposals.js";
import {
  consoleUrl,
  emulatorUrl,
  json,
  reconfigure,
  superviseOrders,
  unique,
} from "./support/sandbox.js";

const INBOX = `${consoleUrl}/`;
const DECIDED = `${INBOX}?view=decided`;
const idsOf = (requests) => requests.map((it) => it.requestId);

const browser = await launchForFile();

async function search(page, text) {
  await page.getByRole("searchbox").fill(text);
  await button(page, "Search").click();
  await heading(page, "Search").waitFor();
  return listed(page);
}

test("the inbox counts, shows amounts, pages both ways, and an emptied page does not say that nothing waits", async (t) => {
  const agent = await newcomer();
  const drafts = (await draftSeats(agent, "EUR", upTo(42))).reverse();
  const pages = [0, 20, 40].map((first) => idsOf(drafts.slice(first, first + 20)));
  const page = await visit(t, browser, INBOX, agent.user);
  await assertSays(page, "42 requests waiting", "EUR 42.00 per month");
  assert.equal(await link(page, "Newer requests").count(), 0);
  for (const [step, expected] of [
    ["Older", 1],
    ["Older", 2],
    ["Newer", 1],
    ["Newer", 0],
    ["Older", 1],
    ["Older", 2],
  ]) {
    await link(page, `${step} requests`).click();
    assert.deepEqual(await listed(page), pages[expected]);
  }
  assert.equal(await link(page, "Older requests").count(), 0);

  for (const draft of drafts.slice(40)) await decide(agent.user, draft, "reject");
  await page.reload();
  await assertSays(page, "No requests on this page", "40 requests waiting");
  assert.doesNotMatch(await textOf(page), /Nothing is waiting/);
  await link(page, "Newer requests").click();
  assert.deepEqual(await listed(page), pages[1]);
});

test("a request is found behind 110 that this person cannot decide, and follows a changed limit", async (t) => {
  t.after(() => reconfigure());
  await superviseOrders({ CHF: "10" });
  const me = unique("order-supervisor");
  const [mine] = await draftSeats(await newcomer(), "CHF", [10]);
  const [above] = await draftSeats(await newcomer(), "CHF", [11]);
  await Promise.all([
    ...upTo(2).map(async () => draftSeats(await newcomer(), "CHF", upTo(61, 12))),
    draftSeats(await newcomer({ user: me }), "CHF", upTo(9)),
  ]);
  const page = await visit(t, browser, `${INBOX}?kind=order`, me);
  await whenComplete(page);
  assert.deepEqual(await listed(page), [mine.requestId]);
  await assertSays(page, "1 order waiting");

  await superviseOrders({ CHF: "11" });
  await page.reload();
  // Unless the sweeper has been there already, the page knows that it lacks something.
  if (!(await rowOf(page, above).count())) await assertSays(page, "Requests may be missing");
  await whenComplete(page);
  assert.deepEqual(await listed(page), idsOf([above, mine]));
});

test("a role's holders see its past requests by time of decision, under a lower limit too", async (t) => {
  t.after(() => reconfigure());
  await superviseOrders({ SEK: "50" });
  const [me, colleague] = upTo(2).map(() => unique("order-supervisor"));
  const [first, second, third, above] = await draftSeats(await newcomer(), "SEK", [30, 40, 50, 60]);
  await decide(me, second, "reject");
  await decide(colleague, third, "approve");
  await decide(me, first, "reject");
  await third.reaches("submitted");
  await superviseOrders({ SEK: "5" });

  const page = await visit(t, browser, DECIDED, me);
  assert.deepEqual((await listed(page)).slice(0, 3), idsOf([first, third, second]));
  await rowOf(page, third).click();
  await assertSays(page, new RegExp(`Approved\\s+By ${colleague}@example.com`));
  await page.goto(above.approvalUrl);
  await heading(page, "Not found").waitFor();
});

test("what an operator has resolved is among every operator's decided requests", async (t) => {
  const draft = await draftInReview(await newcomer());
  const page = await visit(t, browser, INBOX, "operator-1");
  await rowOf(page, draft).click();
  await page.getByLabel("Number of the order that you found").fill("po 1?");
  await button(page, "It exists").click();
  await page.getByRole("alert").getByText("The number is not an id").waitFor();
  assert.equal(await page.getByLabel("Number of the order that you found").inputValue(), "po 1?");
  await page.getByLabel("How the customer was served instead").fill("Ordered in the shop");
  await button(page, "Settled elsewhere").click();
  await draft.reaches("failed");

  const colleague = await visit(t, browser, DECIDED, "operator-2");
  assert.equal((await listed(colleague))[0], draft.requestId);
  await assertSays(colleague, "Decided by operator-1@example.com", "Settled elsewhere");
});

test("an auditor sees every request, filters them by kind, and can decide none", async (t) => {
  const agent = await newcomer();
  const [order, refund] = [await draftOrder(agent), await requestRefund(agent, "Broken")];
  const page = await visit(t, browser, INBOX, "auditor");
  assert.deepEqual((await listed(page)).slice(0, 2), idsOf([refund, order]));
  for (const [kind, request, prefix] of [
    ["Orders", order, "dr-"],
    ["Refunds", refund, "rf-"],
  ]) {
    await page.goto(INBOX);
    await link(page, kind).click();
    assert.ok((await listed(page)).every((id) => id.startsWith(prefix)));
    await rowOf(page, request).click();
    await heading(page, "History").waitFor();
    assert.equal(await page.locator("main button").count(), 0);
    await assert.rejects(decide("auditor", request, "approve"), /answered 404/);
  }
  await decide(agent.user, order, "reject");
  await page.goto(DECIDED);
  assert.equal((await listed(page))[0], order.requestId);
});

test("a search finds by customer, case, request, order and refund, and only what one may open", async (t) => {
  const agent = await newcomer({ case: unique("Case #7") });
  const [order, refund] = [await draftOrder(agent), await requestRefund(agent, "Broken")];
  await decide(agent.user, order, "approve");
  await decide("supervisor", refund, "approve");
  const [{ orderId }, { refundId }] = [
    await order.reaches("submitted"),
    await refund.reaches("completed"),
  ];
  const page = await visit(t, browser, INBOX, "auditor");
  for (const [text, expected] of [
    [` ${agent.customer.toUpperCase()} `, [refund, order]],
    [agent.case, [refund, order]],
    [order.requestId.toUpperCase(), [order]],
    [refund.approvalUrl, [refund]],
    [orderId, [order]],
    [refund.orderId, [refund]],
    [refundId, [refund]],
  ]) {
    assert.deepEqual(await search(page, text), idsOf(expected), text);
  }
  assert.deepEqual(await search(page, '"><b>x'), []);
  assert.equal(await page.getByRole("searchbox").inputValue(), '"><b>x');

  for (const [user, expected] of [
    ["supervisor", [refund]],
    [agent.user, [order]],
    [unique("user"), []],
  ]) {
    const theirs = await visit(t, browser, INBOX, user);
    assert.deepEqual(await search(theirs, agent.customer), idsOf(expected), user);
    await assertSays(theirs, expected.length ? "1 request found" : "Nothing was found");
  }
});

function dynamo(action, request) {
  return json(emulatorUrl, request, {
    authorization: "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/dynamodb/aws4_request",
    "content-type": "application/x-amz-json-1.0",
    "x-amz-target": `DynamoDB_20120810.${action}`,
  });
}

test("requests of stored format 1 are among the decided ones, and open", async (t) => {
  const stored = JSON.parse(await readFile(new URL("../stored/format-1.json", import.meta.url)));
  const { TableNames } = await dynamo("ListTables", {});
  for (const table of ["Drafts", "Tasks"]) {
    const TableName = TableNames.find((name) => name.includes(table));
    const items = stored[table].filter((item) => /^(dr|rf)-/.test(item.pk.S));
    for (const Item of items) await dynamo("PutItem", { TableName, Item });
  }
  const refund = { requestId: stored.Tasks.find((item) => item.sk.S === "record").pk.S };
  const page = await visit(t, browser, `${INBOX}?view=decided&q=po-7002`, "supervisor-3");
  await whenComplete(page);
  await rowOf(page, refund).click();
  await assertSays(page, "Refund number:", /Bought\s+Not known/);
});
