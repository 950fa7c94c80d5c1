// Each kind of page, judged by axe-core in light and dark, on a phone and on a desktop.
// With SCREENSHOTS set to a folder, a picture of each is left there.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import axe from "axe-core";
import {
  button,
  heading,
  launchForFile,
  link,
  newPage,
  numberOf,
  signIn,
} from "./support/browser.js";
import {
  addExampleRoutes,
  decide,
  draftChange,
  draftFibreOrder,
  draftInReview,
  draftOrder,
  draftSeats,
  MOBILE,
  newcomer,
  propose,
  requestRefund,
  upTo,
} from "./support/proposals.js";
import {
  caller,
  consoleUrl,
  reconfigure,
  simulatorUrl,
  superviseOrders,
  unique,
} from "./support/sandbox.js";

/** 320 pixels is the width at which WCAG requires that nothing scrolls sideways. */
const SCREENS = { phone: { width: 320, height: 640 }, desktop: { width: 1280, height: 800 } };
const LONG_WORD = "W".repeat(80);

/** A new user of the starting data's customer. */
const regular = (agent) => caller({ agent, user: unique("user"), customer: "cust-1001" });

/** How to reach each page. */
const PAGES = {
  async "the empty inbox"(page, agent) {
    await signIn(page, `${consoleUrl}/`, agent.user);
    await heading(page, "Nothing is waiting for you").waitFor();
  },
  async "the inbox"(page, agent) {
    await draftOrder(agent);
    await draftFibreOrder(agent, "Lindenstrasse", [MOBILE]);
    await signIn(page, `${consoleUrl}/`, agent.user);
    assert.equal(await page.getByText("Awaiting approval").count(), 2);
  },
  async "a later page of the inbox"(page, agent) {
    await draftSeats(agent, "EUR", upTo(22));
    await signIn(page, `${consoleUrl}/`, agent.user);
    await link(page, "Older requests").click();
    await link(page, "Newer requests").waitFor();
  },
  async "the list of decided requests"(page, agent) {
    await decide(agent.user, await draftOrder(agent), "approve");
    await decide(agent.user, await draftChange(agent), "reject");
    await signIn(page, `${consoleUrl}/?view=decided`, agent.user);
  },
  async "an auditor's search"(page, agent) {
    await Promise.all([draftOrder(agent), requestRefund(agent, "Broken", { amount: "1299" })]);
    await signIn(page, `${consoleUrl}/?q=${agent.customer}`, "auditor");
  },
  async "a change's review"(page) {
    const agent = await caller({ user: "alice", customer: "cust-2040", case: "CS-118204" });
    await signIn(page, (await draftChange(agent)).approvalUrl, agent.user);
  },
  async "a dispute"(page) {
    const agent = await regular("billing-agent");
    const dispute = { kind: "billing_dispute", billId: "bill-1001-3", description: LONG_WORD };
    await signIn(page, (await propose(agent, "draft_ticket", dispute)).approvalUrl, agent.user);
  },
  async "a cancellation"(page) {
    const agent = await regular("care-agent");
    const change = { orderId: "po-48213", action: "cancel", reason: "Found a better price." };
    const draft = await propose(agent, "draft_order_change", change);
    await signIn(page, draft.approvalUrl, agent.user);
  },
  async "a visit that was moved"(page) {
    const agent = await regular("care-agent");
    const { slots } = await agent.call("find_appointments", { orderId: "po-48213" });
    const change = { orderId: "po-48213", action: "reschedule", slotId: slots[2].slotId };
    const draft = await propose(agent, "draft_order_change", change);
    await decide(agent.user, draft, "approve");
    await draft.reaches("submitted");
    await signIn(page, draft.approvalUrl, agent.user);
  },
  async "a suspension"(page, _, t) {
    const agent = await regular("shop-agent");
    const draft = await draftOrder(agent, [{ action: "suspend", productId: "prod-mobile-1" }]);
    // It costs nothing, and so would be in every order supervisor's inbox.
    t.after(() => decide(agent.user, draft, "reject"));
    await signIn(page, draft.approvalUrl, agent.user);
  },
  async "an order that its user can withdraw"(page, agent, t) {
    t.after(() => reconfigure());
    await superviseOrders({ EUR: "5000" });
    await signIn(page, (await draftOrder(agent)).approvalUrl, agent.user);
    await button(page, "Withdraw order").waitFor();
  },
  async "the list of orders that wait for others"(page, agent, t) {
    t.after(() => reconfigure());
    await superviseOrders({ EUR: "5000" });
    await draftOrder(agent);
    await signIn(page, `${consoleUrl}/?view=asked`, agent.user);
  },
  async "a list that may be incomplete"(page, agent, t) {
    t.after(() => reconfigure());
    await superviseOrders({ NOK: "9" });
    await signIn(page, `${consoleUrl}/`, "order-supervisor");
    // The sweeper may file the draft under the new approvers before the page does.
    for (const limit of upTo(5)) {
      await draftSeats(agent, "NOK", [limit]);
      await superviseOrders({ NOK: `${limit}` });
      await page.reload();
      if (await link(page, "Load it again").count()) break;
    }
    await link(page, "Load it again").waitFor();
  },
  async "an order that is held up"(page, agent) {
    await signIn(page, (await draftOrder(agent)).approvalUrl, agent.user);
    await agent.expect("GET TMF620", { status: 400, times: 3 });
    await button(page, "Approve order").click();
    await link(page, "Check again").waitFor();
  },
  async "an order in review, with a refused form"(page, agent) {
    await signIn(page, (await draftInReview(agent)).approvalUrl, "operator");
    await page.getByLabel("Number of the order that you found").fill("po 1?");
    await button(page, "It exists").click();
    await page.getByRole("alert").waitFor();
  },
  async "an order's review"(page) {
    const agent = await caller({ user: unique(LONG_WORD.slice(0, 40)) });
    const replace = { action: "change", productId: "prod-mobile-1", offerId: "offer-mobile-l" };
    await draftOrder(agent, [replace]);
    const remove = { action: "remove", productId: "prod-roaming-1" };
    const draft = await draftFibreOrder(agent, LONG_WORD, [replace, remove]);
    await signIn(page, draft.approvalUrl, agent.user);
    await heading(page, "Similar recent requests for this customer").waitFor();
  },
  async "a refund's review"(page, agent) {
    await signIn(page, (await requestRefund(agent, LONG_WORD)).approvalUrl, "supervisor");
    await button(page, "Approve refund").waitFor();
  },
  async "a custom action's review"(page, _, t) {
    await addExampleRoutes(simulatorUrl);
    const agent = await newcomer({ agent: "credit-agent" });
    const credit = { amount: "15.50", currency: "EUR", reason: LONG_WORD };
    const asked = await propose(agent, "give_goodwill_credit", credit);
    t.after(async () => {
      await agent.call("withdraw_request", { requestId: asked.requestId });
      await reconfigure();
    });
    await signIn(page, asked.approvalUrl, "supervisor");
    await button(page, "Approve action").waitFor();
  },
  async "a submitted order"(page, agent) {
    await signIn(page, (await draftOrder(agent)).approvalUrl, agent.user);
    await button(page, "Approve order").click();
    await numberOf(page, "Order");
  },
  async "a rejected order"(page, agent) {
    await signIn(page, (await draftOrder(agent)).approvalUrl, agent.user);
    await page.getByLabel("Reason for rejecting").fill(LONG_WORD);
    await button(page, "Reject").click();
    await page.getByRole("status").getByText(LONG_WORD).waitFor();
  },
  async "the page for an unknown request"(page, agent) {
    await signIn(page, `${consoleUrl}/requests/no-such-request`, agent.user);
    await heading(page, "Not found").waitFor();
  },
  async "the page for an unknown path"(page) {
    await page.goto(`${consoleUrl}/nowhere`);
    await heading(page, "Not found").waitFor();
  },
  async "the page after signing out"(page, agent) {
    await signIn(page, `${consoleUrl}/`, agent.user);
    await button(page, "Sign out").click();
    await heading(page, "Signed out").waitFor();
  },
  async "the page for a failed sign-in"(page) {
    await page.goto(`${consoleUrl}/auth/callback?error=access_denied`);
    await heading(page, "Please sign in").waitFor();
  },
};

/** Runs in the page. */
async function judge() {
  const { violations, passes } = await window.axe.run({
    preload: false,
    resultTypes: ["violations"],
  });
  const { scrollWidth, clientWidth } = document.documentElement;
  return {
    violations: violations.flatMap(({ id, impact, nodes }) =>
      nodes.map((node) => `${impact} ${id}: ${node.html}`),
    ),
    contrastJudged: passes.some(({ id }) => id === "color-contrast"),
    overflow: scrollWidth - clientWidth,
    background: getComputedStyle(document.body).backgroundColor,
  };
}

const browser = await launchForFile();

for (const [name, reach] of Object.entries(PAGES)) {
  test(`${name} has no violation and no sideways scrolling`, async (t) => {
    const page = await newPage(t, browser);
    await reach(page, await newcomer(), t);
    await page.waitForLoadState();
    await page.evaluate(axe.source);

    const backgrounds = new Set();
    for (const [screen, size] of Object.entries(SCREENS)) {
      for (const colorScheme of ["light", "dark"]) {
        await page.setViewportSize(size);
        await page.emulateMedia({ colorScheme });
        if (process.env.SCREENSHOTS) {
          const file = `${name}-${screen}-${colorScheme}.png`.replace(/[ ',]+/g, "-");
          await page.screenshot({ path: join(process.env.SCREENSHOTS, file), fullPage: true });
        }
        const { background, ...found } = await page.evaluate(judge);
        backgrounds.add(background);
        assert.deepEqual(
          { screen, colorScheme, ...found },
          { screen, colorScheme, violations: [], contrastJudged: true, overflow: 0 },
        );
      }
    }
    assert.equal(backgrounds.size, 2, "light and dark look the same");
  });
}
