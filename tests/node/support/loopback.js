// Servers on free loopback ports.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { createServer as createTlsServer } from "node:https";

/** With `pem`, which holds a key and its certificate, it serves HTTPS. */
export async function listen(handler, pem) {
  const server = pem ? createTlsServer({ key: pem, cert: pem }, handler) : createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  return { server, close, url: `http${pem ? "s" : ""}://127.0.0.1:${server.address().port}` };
}

/** Serves `target` over HTTPS, with a certificate of its own making. */
export function tlsProxy(target) {
  const command = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=127.0.0.1 -keyout - -out -";
  return proxy(target, { pem: execFileSync("openssl", command.split(" "), { stdio: "pipe" }) });
}

/** Passes every request to `target`, adding request headers and renaming reply headers. */
export async function proxy(target, { add = {}, rename = {}, pem }) {
  const { hostname, port } = new URL(target);
  const exchanges = [];
  const listener = await listen((incoming, outgoing) => {
    const { method, url: path } = incoming;
    const options = { hostname, port, method, path, headers: { ...incoming.headers, ...add } };
    const onward = request(options, (reply) => {
      const headers = Object.fromEntries(
        Object.entries(reply.headers).map(([name, value]) => [rename[name] ?? name, value]),
      );
      exchanges.push({ path, status: reply.statusCode, headers });
      reply.pipe(outgoing.writeHead(reply.statusCode, headers));
    });
    incoming.pipe(onward.on("error", (error) => outgoing.destroy(error)));
  }, pem);
  return { ...listener, exchanges };
}
