// An operator's own tool and action, added by configuration alone: from the official MCP clients,
// through a person's approval, to the executor.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json as readJson } from "node:stream/consumers";
import { after, test } from "node:test";
import { assertSays, button, launchForFile, numberOf, visit } from "./support/browser.js";
import { CLIENTS } from "./support/clients.js";
import { addExampleRoutes } from "./support/proposals.js";
import { agentUrl, caller, reconfigure, unique } from "./support/sandbox.js";

const credits = [];

function resultOf({ intent, task }) {
  const own = credits.filter((it) => it.task.customer_id === task.customer_id);
  const shown = (it) => ({ reference: `adj-${credits.indexOf(it)}`, amount: it.task.amount });
  if (intent === "list_adjustments") return { adjustments: own.map(shown), total: own.length };
  const found = own.find((it) => it.task_id === task.task_id);
  return found ? { status: "done", result: shown(found) } : { status: "not_found" };
}

/** It makes every credit that it is sent, and loses the reply to each. */
const executor = createServer(async (request, response) => {
  const message = await readJson(request);
  if (message.intent === "give_goodwill_credit") {
    credits.push(message);
    request.socket.destroy();
    return;
  }
  const { protocol_version, correlation_id, task_id } = message;
  const ids = { protocol_version, correlation_id, task_id, message_id: unique("m") };
  response.end(JSON.stringify({ ...ids, message_type: "RESPONSE", result: resultOf(message) }));
}).listen(0, "127.0.0.1");
await once(executor, "listening");
await addExampleRoutes(`http://127.0.0.1:${executor.address().port}`);
after(async () => {
  executor.closeAllConnections();
  executor.close();
  await reconfigure();
});

const browser = await launchForFile();

for (const { name, connect } of CLIENTS) {
  test(`${name} calls a custom tool, and an action whose reply is lost is done once`, async (t) => {
    const agent = await caller({ agent: "credit-agent", customer: unique("cust") });
    const client = await connect(t, agentUrl, agent.headers);
    const call = async (name, input = {}) =>
      (await client.callTool({ name, arguments: input })).structuredContent;
    const { tools } = await client.listTools();
    const action = tools.find((it) => it.name === "give_goodwill_credit");
    assert.deepEqual(action.inputSchema.required, ["amount", "currency", "reason"]);
    assert.deepEqual((await call("list_adjustments")).adjustments, []);

    const reason = "<img src=x onerror=alert(1)> No TV for a day.";
    const asked = await call(action.name, { amount: "15.50", currency: "EUR", reason });
    const sent = () => credits.filter((it) => it.task_id === asked.requestId);
    const page = await visit(t, browser, asked.approvalUrl, "supervisor");
    await assertSays(page, "Credit EUR 15.50 as goodwill", reason, "counts as EUR 15.50");
    assert.deepEqual(sent(), []);
    await button(page, "Approve action").click();
    const reference = await numberOf(page, "Action");

    const standing = await call("get_request_status", { requestId: asked.requestId });
    assert.deepEqual([standing.status, standing.reference], ["completed", reference]);
    const { adjustments } = await call("list_adjustments");
    assert.deepEqual(adjustments, [{ reference, amount: "15.50" }]);
    assert.equal(sent().length, 1);
  });
}
