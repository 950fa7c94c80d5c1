// The running sandbox: its simulator, its tools and its `atf` command.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { parse, stringify } from "smol-toml";

function setting(name) {
  assert.ok(process.env[name], `${name} is not set: run the tests with \`atf-sandbox run --\``);
  return process.env[name];
}

export const agentUrl = setting("ATF_URL");
export const consoleUrl = setting("ATF_CONSOLE_URL");
export const simulatorUrl = setting("ATF_SIM_URL");
export const folder = setting("ATF_SANDBOX");
export const emulatorUrl = setting("AWS_ENDPOINT_URL");

export const unique = (prefix) => `${prefix}-${randomUUID().slice(0, 8)}`;
export const sandboxSecret = (client) => `sandbox-secret-of-${client}`;

/** Repeats `attempt` until it no longer throws, and gives its result. */
export async function eventually(attempt, seconds = 20) {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await pause(100);
    }
  }
}

/** A GET, or a POST when there is a body. Anything but success fails the test. */
export async function json(url, body, headers = {}) {
  const response = await fetch(url, {
    method: body === undefined ? "GET" : "POST",
    headers: { "content-type": "application/json", ...headers },
    body: JSON.stringify(body),
  });
  const text = await response.text();
  assert.ok(response.ok, `${url} answered ${response.status}: ${text}`);
  return JSON.parse(text);
}

export const simulator = (route, body) => json(`${simulatorUrl}/_sim/${route}`, body);
export const resourceMetadata = () => json(`${agentUrl}/.well-known/oauth-protected-resource`);

/** An agent acting for a user in a new session. `wanted` is the body of `/_sim/tokens`. */
export async function caller(wanted = {}) {
  const tokens = await simulator("tokens", wanted);
  const correlationId = unique("call");
  const headers = {
    authorization: `Bearer ${tokens.agentToken}`,
    "x-user-context": tokens.userContext,
    "x-correlation-id": correlationId,
  };
  const call = (tool, input) => json(`${agentUrl}/tools/${tool}`, input, headers);
  /** Sets the simulator's reply to this agent's requests, such as "GET TMF620". */
  function expect(request, reply) {
    const [method, api] = request.split(" ");
    return simulator("replies", { api, method, correlationId, ...reply });
  }
  return { ...wanted, ...tokens, headers, call, expect };
}

/** Runs a program to its end without blocking the servers in this process. */
export function run(program, args, { input = "", ...options } = {}) {
  return new Promise((resolve) => {
    const child = execFile(program, args, options, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
    // A program may end without reading its input.
    child.stdin.on("error", () => {}).end(input);
  });
}

export const atf = (args, input) => run(join(setting("ATF_BINARIES"), "atf"), args, { input });

async function mustSucceed(args, input) {
  const { code, stdout, stderr } = await atf(args, input);
  assert.equal(code, 0, `atf ${args.join(" ")}: ${stdout}${stderr}`);
}

export const setSecret = (name, value) => mustSucceed(["secret", "set", name], value);
export const restoreConfig = () => mustSucceed(["config", "apply", join(folder, "atf.toml")]);

/** Applies the sandbox's configuration as `edit` leaves it. Functions follow within a second. */
export async function configure(edit) {
  const config = parse(await readFile(join(folder, "atf.toml"), "utf8"));
  edit(config);
  const file = join(folder, `${unique("edited")}.toml`);
  await writeFile(file, stringify(config));
  await mustSucceed(["config", "apply", file]).finally(() => rm(file));
}

/** How long a function trusts the configuration that it has read. Nothing shows its end. */
const REFRESH_MS = 1100;

/** As `configure`, and waits until every function follows. With no `edit` it restores. */
export async function reconfigure(edit = () => {}) {
  await configure(edit);
  await pause(REFRESH_MS);
}

/** Has `order-supervisor` approve orders up to `limit`, and a director all the others. */
export const superviseOrders = (limit) =>
  reconfigure(({ orders }) => {
    const all = { EUR: "99999", CHF: "99999", SEK: "99999", NOK: "99999", DKK: "99999" };
    orders.approvers = [
      { role: "order-supervisor", limit },
      { role: "director", limit: all },
    ];
  });
