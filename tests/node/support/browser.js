// Headless Chromium, kept on loopback, and what a person does with it in the console.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { eventually } from "./sandbox.js";

export function launch() {
  const wanted = process.env.CHROMIUM || "chromium";
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, wanted));
  const executablePath = [wanted, ...onPath].find(existsSync);
  assert.ok(executablePath, `${wanted} was not found: install Chromium, or set CHROMIUM to it`);
  return chromium.launch({
    executablePath,
    args: [
      "--disable-background-networking",
      "--disable-breakpad",
      "--disable-component-update",
      "--disable-domain-reliability",
      "--disable-gpu",
      "--disable-quic",
      "--disable-sync",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      "--no-first-run",
      "--no-pings",
      "--no-proxy-server",
    ],
  });
}

/** A browser that is closed after the file's last test. */
export async function launchForFile() {
  const browser = await launch();
  after(() => browser.close());
  return browser;
}

/**
 * A page with no cookies. Its test fails if it asks another host for anything, opens a dialog or
 * breaks its content security policy.
 */
export async function newPage(t, browser, options) {
  const context = await browser.newContext(options);
  const page = await context.newPage();
  const surprises = [];
  page.on("request", (request) => {
    if (new URL(request.url()).hostname !== "127.0.0.1") surprises.push(request.url());
  });
  page.on("console", (message) => {
    if (/Content.Security.Policy/i.test(message.text())) surprises.push(message.text());
  });
  page.on("dialog", (dialog) => {
    surprises.push(`dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });
  t.after(async () => {
    await context.close();
    assert.deepEqual(surprises, []);
  });
  return page;
}

export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const link = (page, name) => page.getByRole("link", { name, exact: true });
export const heading = (page, name) => page.getByRole("heading", { name, exact: true });

/** Opens `url`, and signs in at the simulator, whose page offers only a few fixed people. */
export async function signIn(page, url, user) {
  await page.goto(url);
  const choice = new URL(page.url());
  assert.equal(choice.pathname, "/authorize");
  choice.searchParams.set("login_hint", user);
  await page.goto(choice.href);
  assert.equal(page.url(), url);
}

/** A page of its own, on which `user` has signed in to see `url`. */
export async function visit(t, browser, url, user) {
  const page = await newPage(t, browser, { javaScriptEnabled: false });
  await signIn(page, url, user);
  return page;
}

/** The number of the "Order" or the "Refund", for which a person may have to check again. */
export function numberOf(page, kind) {
  const number = page.getByRole("status").getByText(`${kind} number:`).locator("strong");
  return eventually(async () => {
    await number.or(link(page, "Check again")).waitFor();
    if (!(await number.count())) await link(page, "Check again").click();
    return number.innerText({ timeout: 500 });
  });
}

export const textOf = (page) => page.getByRole("main").innerText();
export const rowOf = (page, { requestId }) => page.locator(`a[href="/requests/${requestId}"]`);

/** The ids of the requests that the page links to, from the top. */
export async function listed(page) {
  await page.waitForLoadState();
  const links = await page.locator('.rows a[href^="/requests/"]').all();
  const addresses = await Promise.all(links.map((it) => it.getAttribute("href")));
  return addresses.map((it) => it.replace("/requests/", ""));
}

/** Loads a list again for as long as it says that requests may be missing. */
export async function whenComplete(page) {
  await eventually(async () => {
    await page.reload();
    assert.equal(await link(page, "Load it again").count(), 0);
  }, 60);
}

export async function assertSays(page, ...sentences) {
  const shown = await textOf(page);
  for (const sentence of sentences) {
    const holds = sentence instanceof RegExp ? sentence.test(shown) : shown.includes(sentence);
    assert.ok(holds, `${sentence} is missing from:\n${shown}`);
  }
}
