// The console as a person uses it.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import {
  button,
  heading,
  launchForFile,
  link,
  newPage,
  numberOf,
  rowOf,
  signIn,
} from "./support/browser.js";
import { draftFibreOrder, draftOrder, newcomer, requestRefund, sent } from "./support/proposals.js";
import { consoleUrl, unique } from "./support/sandbox.js";

const INBOX = `${consoleUrl}/`;

const browser = await launchForFile();

for (const javaScriptEnabled of [true, false]) {
  describe(`with JavaScript ${javaScriptEnabled ? "on" : "off"}`, () => {
    const open = (t) => newPage(t, browser, { javaScriptEnabled });

    test("a user approves an order from the inbox and follows it to its number", async (t) => {
      const [page, agent] = await Promise.all([open(t), newcomer()]);
      const draft = await draftOrder(agent);
      await signIn(page, INBOX, agent.user);
      await rowOf(page, draft).click();
      await heading(page, "What changes").waitFor();
      const shown = await page.getByRole("main").innerText();
      for (const fact of ["Mobile M", "24.00", "15.00", "12 months", agent.customer]) {
        assert.ok(shown.includes(fact), `${fact} is missing from:\n${shown}`);
      }
      assert.deepEqual(await sent("orders", draft), []);

      await button(page, "Approve order").click();
      const number = await numberOf(page, "Order");
      assert.deepEqual(await sent("orders", draft), [number]);
      assert.equal((await draft.current()).orderId, number);
      assert.equal(await button(page, "Approve order").count(), 0);

      await link(page, "Inbox").click();
      await heading(page, "Nothing is waiting for you").waitFor();
      await link(page, "Decided").click();
      await rowOf(page, draft).waitFor();
    });

    test("a user rejects an order, with a reason", async (t) => {
      const [page, agent] = await Promise.all([open(t), newcomer()]);
      const draft = await draftOrder(agent);
      await signIn(page, draft.approvalUrl, agent.user);
      await page.getByLabel("Reason for rejecting").fill("I asked for the smaller plan");
      await button(page, "Reject").click();
      await page.getByRole("status").getByText("I asked for the smaller plan").waitFor();
      assert.equal((await draft.current()).status, "rejected");
      assert.deepEqual(await sent("orders", draft), []);
    });

    test("a supervisor approves a refund and follows it to its number", async (t) => {
      const [page, agent] = await Promise.all([open(t), newcomer()]);
      const refund = await requestRefund(agent, "The router arrived broken");
      await page.goto(refund.approvalUrl);
      await link(page, "supervisor").click();
      await page.getByRole("blockquote").getByText("The router arrived broken").waitFor();
      assert.match(await page.getByRole("heading", { level: 1 }).innerText(), /349\.00/);
      assert.deepEqual(await sent("refunds", refund), []);

      await button(page, "Approve refund").click();
      const number = await numberOf(page, "Refund");
      assert.deepEqual(await sent("refunds", refund), [number]);
      assert.equal((await refund.current()).refundId, number);
    });
  });
}

test("an order can be approved with the keyboard alone, with the focus visible", async (t) => {
  const [page, agent] = await Promise.all([newPage(t, browser), newcomer()]);
  const draft = await draftOrder(agent);
  await signIn(page, INBOX, agent.user);

  async function tabToAndEnter(target) {
    await target.waitFor();
    await page.waitForLoadState();
    for (let presses = 0; presses < 12; presses++) {
      await page.keyboard.press("Tab");
      const focus = await page.locator(":focus").evaluate((element) => ({
        html: element.outerHTML,
        outlined: getComputedStyle(element).outlineStyle !== "none",
        onScreen: element.getBoundingClientRect().top >= 0,
      }));
      assert.ok(focus.outlined && focus.onScreen, `the focus is hidden on ${focus.html}`);
      if (await target.evaluate((element) => element === document.activeElement)) {
        return page.keyboard.press("Enter");
      }
    }
    assert.fail(`twelve presses of Tab did not reach ${target}`);
  }

  await tabToAndEnter(link(page, "Skip to the content"));
  await tabToAndEnter(rowOf(page, draft));
  await tabToAndEnter(button(page, "Approve order"));
  const number = await numberOf(page, "Order");
  assert.deepEqual(await sent("orders", draft), [number]);
});

test("Enter in the reason field rejects, and never approves", async (t) => {
  const [page, agent] = await Promise.all([newPage(t, browser), newcomer()]);
  const draft = await draftOrder(agent);
  await signIn(page, draft.approvalUrl, agent.user);
  await page.getByLabel("Reason for rejecting").fill("Not now");
  await page.keyboard.press("Enter");
  await page.getByRole("status").getByText("Not now").waitFor();
  assert.equal((await draft.current()).status, "rejected");
});

test("an approval link shows another person nothing", async (t) => {
  const [page, agent] = await Promise.all([newPage(t, browser), newcomer()]);
  const draft = await draftOrder(agent);
  await signIn(page, draft.approvalUrl, unique("stranger"));
  await heading(page, "Not found").waitFor();
  assert.doesNotMatch(await page.content(), new RegExp(`Mobile M|${agent.customer}`));
});

test("markup from an agent or a person stays text", async (t) => {
  const MARKUP = `<script>alert(1)</script><img src=x onerror="alert(2)">`;
  const agent = await newcomer();
  async function assertShownAsText(page) {
    await page.getByText(MARKUP).first().waitFor();
    assert.equal(await page.locator("script, main img").count(), 0);
  }

  const supervisor = await newPage(t, browser);
  await signIn(supervisor, (await requestRefund(agent, MARKUP)).approvalUrl, "supervisor");
  await assertShownAsText(supervisor);

  const user = await newPage(t, browser);
  await signIn(user, (await draftFibreOrder(agent, MARKUP)).approvalUrl, agent.user);
  await assertShownAsText(user);

  await user.goto((await draftOrder(agent)).approvalUrl);
  await user.getByLabel("Reason for rejecting").fill(MARKUP);
  await button(user, "Reject").click();
  await assertShownAsText(user);
});
