// Requests that wait for a person, and what the operator's systems hold once one is decided.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { parse } from "smol-toml";
import { caller, consoleUrl, eventually, json, reconfigure, simulator, unique } from "./sandbox.js";

export const MOBILE = { action: "add", offerId: "offer-mobile-m" };
export const NEXT_YEAR = new Date().getFullYear() + 1;
export const upTo = (last, first = 1) =>
  Array.from({ length: last - first + 1 }, (_, index) => first + index);

/** An agent for a customer and a user that no other test knows. */
export const newcomer = (more) =>
  caller({ user: unique("user"), customer: unique("cust"), ...more });

export async function propose(agent, tool, input) {
  const proposal = await agent.call(tool, input);
  assert.equal(proposal.status, "awaiting_approval");
  const status = () => agent.call("get_request_status", { requestId: proposal.requestId });
  const reaches = (wanted) =>
    eventually(async () => {
      const now = await status();
      assert.equal(now.status, wanted);
      return now;
    }, 90);
  return { ...proposal, current: status, reaches };
}

export const draftOrder = (agent, items = [MOBILE]) => propose(agent, "draft_order", { items });

export async function draftFibreOrder(agent, street, otherItems = []) {
  const address = { street, houseNumber: "12", postalCode: "10115", city: "Berlin" };
  const { checkId } = await agent.call("check_availability", { ...address, serviceType: "fibre" });
  const items = [{ action: "add", offerId: "offer-fibre-500" }, ...otherItems];
  return propose(agent, "draft_order", { items, availabilityCheckId: checkId });
}

export const monthly = (value, unit = "EUR", more = {}) => ({
  priceType: "recurring",
  recurringChargePeriodType: "month",
  price: { taxIncludedAmount: { unit, value } },
  ...more,
});

/** Gives the agent a catalog of these offers, for each of which the customer is eligible. */
export async function sell(agent, offers) {
  const [times, body] = [9999, { id: "q", state: "done", qualificationResult: "qualified" }];
  await agent.expect("GET TMF620", { path: "productOfferingPrice", records: [], times });
  await agent.expect("GET TMF620", { path: "productOffering", records: offers, times });
  await agent.expect("POST TMF679", { body, times });
}

/** Drafts of an offer at one unit of `currency` a month, one in each of these quantities. */
export async function draftSeats(agent, currency, quantities) {
  await sell(agent, [{ id: "seat", name: "Seat", productOfferingPrice: [monthly(1, currency)] }]);
  const drafts = [];
  for (const quantity of quantities) {
    drafts.push(await draftOrder(agent, [{ action: "add", offerId: "seat", quantity }]));
  }
  return drafts;
}

/** From EUR 39 to 45 a month, with a discount, a new term, and an old one to leave. */
export async function draftChange(agent) {
  const discount = { priceType: "discount", price: { percentage: 20 }, applicationDuration: 3 };
  const price = monthly(45, "EUR", { priceAlteration: [discount] });
  const term = { duration: { amount: 24, units: "month" } };
  await sell(agent, [
    {
      id: "offer-45",
      name: "Mobile Plus",
      productOfferingPrice: [price],
      productOfferingTerm: [term],
    },
  ]);
  const exit = { priceType: "penalty", name: "Early termination", price: monthly(120).price };
  const product = {
    id: "prod-39",
    name: "Mobile Basic",
    status: "active",
    relatedParty: [{ id: agent.customer, role: "customer" }],
    productPrice: [monthly(39), exit],
    productTerm: [{ ...term, validFor: { endDateTime: `${NEXT_YEAR}-06-30T12:00:00Z` } }],
  };
  await agent.expect("GET TMF637", { records: [product], times: 9999 });
  return draftOrder(agent, [{ action: "change", productId: "prod-39", offerId: "offer-45" }]);
}

/** EUR 349.00 unless `payment` says otherwise, which is above the automatic limit. */
export async function requestRefund(agent, reason, payment = {}) {
  const paid = { customer: agent.customer, amount: "349.00", currency: "EUR", ...payment };
  const { orderId, paymentId } = await simulator("paid-orders", paid);
  return { ...(await propose(agent, "request_refund", { orderId, reason })), orderId, paymentId };
}

/** An order that order management has answered in a way that only an operator can settle. */
export async function draftInReview(agent) {
  const draft = await draftOrder(agent);
  const twin = (id) => ({
    id,
    state: "acknowledged",
    externalId: draft.requestId,
    relatedParty: [{ id: agent.customer, role: "customer" }],
  });
  await agent.expect("POST TMF622", { status: 500 });
  await agent.expect("GET TMF622", { records: [twin("po-a"), twin("po-b")] });
  await decide(agent.user, draft, "approve");
  await draft.reaches("needs_review");
  return draft;
}

/** Decides through the console's API, as a hosting application would. */
export async function decide(user, { requestId }, decision, reason) {
  const headers = {
    authorization: `Bearer ${(await simulator("tokens", { user })).approverToken}`,
  };
  const url = `${consoleUrl}/api/requests/${requestId}`;
  const { digest } = await json(url, undefined, headers);
  return json(`${url}/decision`, { decision, digest, reason }, headers);
}

/** The ids of the "orders" or "refunds" that the simulator holds for a request. */
export async function sent(collection, { requestId }) {
  const records = await simulator(collection);
  return records.filter((record) => JSON.stringify(record).includes(requestId)).map(({ id }) => id);
}

/** Adds the example executor's agent, tool and actions, with an executor at this address. */
export async function addExampleRoutes(url) {
  const file = new URL("../../../examples/billing_executor/routes.toml", import.meta.url);
  const example = parse(await readFile(file, "utf8"));
  for (const route of Object.values(example.connector.routes)) route.url = url;
  await reconfigure((config) => {
    Object.assign(config.agents, example.agents);
    config.connector = example.connector;
  });
}
