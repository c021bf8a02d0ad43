// Servers, and a proxy that cuts links. TELLASK_BUILD names the build that the tests run.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import http from "node:http";
import net from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { pause } from "./checks.js";

// The client needs Node.js 20, but its tests also run on Debian 12's 18, given the same HTTP agent.
export const IS_NODE_18 = process.versions.node.startsWith("18.");
if (IS_NODE_18) http.globalAgent = new http.Agent({ keepAlive: true, timeout: 5000 });

export const ROOT = path.resolve(fileURLToPath(new URL("../..", import.meta.url)));
export const BUILD = path.resolve(ROOT, process.env.TELLASK_BUILD ?? "build/debug");
export const DATA = process.env.TELLASK_TEST_DATA;
export const PLAYGROUND = `${BUILD}/examples/playground`;
export const ACTORS = `${BUILD}/tests/actors-server`;

/** The cloud demo's command, with a store that leaves no file unless another is given. */
export const cloudDemo = (store = "memory:") => [
  "env",
  `TELLASK_STORE=${store}`,
  `${BUILD}/examples/cloud`,
];

export function folder(t) {
  const made = mkdtempSync(path.join(tmpdir(), "tellask-"));
  t.after(() => rmSync(made, { recursive: true }));
  return made;
}

/** Starts a program that prints one "listening on" line a word. It must end well on SIGTERM. */
export async function serve(t, program, ...words) {
  const [name, ...first] = [program].flat();
  const child = spawn(name, [...first, ...words], { stdio: ["ignore", "pipe", "pipe"] });
  const exited = once(child, "close");
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  const stop = async (signal = "SIGTERM") => {
    if (child.killed) return;
    child.kill(signal);
    const [status] = await exited;
    if (signal === "SIGTERM") assert.equal(status, 0, log);
  };
  t.after(() => stop());
  const urls = [];
  for await (const line of createInterface(child.stdout)) {
    if (urls.push(line.replace("listening on ", "")) === words.length) break;
  }
  assert.equal(urls.length, words.length, log);
  return { urls, url: urls[0], stop, child, log: () => log };
}

/** Starts a NATS server, and gives its URL. `after` is given what stops it. */
export async function nats(after) {
  const child = spawn("nats-server", ["-a", "127.0.0.1", "-p", "-1"], {
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
    stdio: ["ignore", "ignore", "pipe"],
  });
  after(() => child.kill("SIGKILL"));
  let address;
  for await (const line of createInterface(child.stderr)) {
    address ??= /Listening for client connections on (\S+)/.exec(line)?.[1];
    if (address) break;
  }
  assert.ok(address, "nats-server did not start");
  child.stderr.resume();
  return `nats://${address}`;
}

/** Passes bytes to a server. `admit` sees the first bytes of each link, and may answer instead. */
export async function proxy(t, target, admit = () => true) {
  const url = new URL(target);
  const isUnix = url.protocol === "unix:";
  const there = isUnix ? { path: url.pathname } : { host: url.hostname, port: url.port };
  const sockets = new Set();
  const control = { isDown: false, isMute: false, holdsAnswers: false, pieces: [] };
  const server = net.createServer({ noDelay: true }, (near) => {
    const far = net.connect({ ...there, noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on("error", () => to.destroy());
      from.on("close", () => sockets.delete(from) && to.end());
    }
    let isAdmitted;
    near.on("data", (bytes) => {
      isAdmitted ??= admit(bytes, near);
      control.pieces.push(bytes.length);
      if (isAdmitted && !control.isMute) far.write(bytes);
    });
    far.on("data", (bytes) => control.isMute || control.holdsAnswers || near.write(bytes));
    if (control.isDown) near.destroy();
  });
  control.cut = () => sockets.forEach((socket) => socket.destroy());
  server.listen(isUnix ? { path: (url.pathname += ".proxy") } : { host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  control.close = () => {
    server.close();
    control.cut();
  };
  t.after(control.close);
  if (!isUnix) url.port = server.address().port;
  return Object.assign(control, { url: url.href });
}

export function randomOf(seed) {
  return (below) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * below);
  };
}

export const unhex = (text) => new Uint8Array(Buffer.from(text.replace(/[\s-]/g, ""), "hex"));
export const hex = (bytes) => Buffer.from(bytes).toString("hex");

/** The actors of the scenarios, at the URLs that `place` gives for their names. */
export async function stage(t, place) {
  const names = ["lab", "shop", "zoo", "witness"];
  const playground = await serve(t, PLAYGROUND, place("playground"));
  const actors = await serve(t, ACTORS, ...names.map((name) => `${name}=${place(name)}`));
  const proxies = [await proxy(t, playground.url), await proxy(t, actors.url)];
  const urls = Object.fromEntries(names.map((name, i) => [name, actors.urls[i]]));
  return {
    urls: { ...urls, playground: proxies[0].url, lab: proxies[1].url },
    // A browser repeats a request whose connection breaks, so the way stays shut for a moment.
    async cut() {
      for (const each of proxies) Object.assign(each, { isDown: true }).cut();
      await pause(100);
      for (const each of proxies) each.isDown = false;
    },
  };
}

/** Closes an HTTP server, and its connections. */
export function closeServer(server) {
  server.close();
  server.closeAllConnections();
}
