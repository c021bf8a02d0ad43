// Runs scenarios in the system's Firefox, or that of FIREFOX. Playwright cannot drive a stock
// Firefox, so a page asks a loopback server for each job, and posts its outcome.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import { tmpdir } from "node:os";
import { text } from "node:stream/consumers";
import { ROOT, closeServer } from "./support.js";

const PAGE = `<!doctype html>
<script type="module">
  import { run } from "/test/run.js";
  const post = (path, body) => fetch(path, { method: "POST", body });
  const load = (src) =>
    new Promise((onload, onerror) =>
      document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror })),
    );
  for (let failure = ""; ; ) {
    const { name, urls, options } = await (await post("/next", failure)).json();
    try {
      if (!window.tellask) await load(urls.playground + "/tellask.js");
      await run(name, window.tellask, urls, options, () => post("/cut"));
      failure = "";
    } catch (error) {
      failure = error + "\\n" + error.stack;
    }
  }
</script>`;

/**
 * Firefox's own services are off. Whatever it still requests from another machine goes to a proxy,
 * which is our server and refuses it.
 */
const preferences = (port) => ({
  "network.proxy.type": 1,
  "network.proxy.http": "127.0.0.1",
  "network.proxy.http_port": port,
  "network.proxy.ssl": "127.0.0.1",
  "network.proxy.ssl_port": port,
  "network.proxy.failover_direct": false,
  "network.proxy.allow_bypass": false,
  "network.dns.disabled": true,
  "network.trr.mode": 5,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  // Otherwise Firefox delays each WebSocket after one that has failed.
  "network.websocket.delay-failed-reconnects": false,
  "app.normandy.enabled": false,
  "app.update.auto": false,
  "browser.aboutwelcome.enabled": false,
  "browser.newtab.preload": false,
  "browser.newtabpage.enabled": false,
  "browser.region.network.url": "",
  "browser.safebrowsing.downloads.enabled": false,
  "browser.safebrowsing.malware.enabled": false,
  "browser.safebrowsing.phishing.enabled": false,
  "browser.shell.checkDefaultBrowser": false,
  "browser.startup.homepage_override.mstone": "ignore",
  "datareporting.healthreport.uploadEnabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "dom.ipc.processPrelaunch.enabled": false,
  "dom.push.connection.enabled": false,
  "extensions.getAddons.cache.enabled": false,
  "extensions.systemAddon.update.enabled": false,
  "extensions.update.enabled": false,
  "media.gmp-manager.updateEnabled": false,
  "services.settings.server": "data:,#remote-settings-dummy/v1",
  "toolkit.telemetry.enabled": false,
  "toolkit.telemetry.unified": false,
});

function start(profile, port) {
  const lines = Object.entries(preferences(port)).map(
    ([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`,
  );
  writeFileSync(`${profile}/user.js`, lines.join(""));
  const words = ["--headless", "--no-remote", "--profile", profile, `http://127.0.0.1:${port}/`];
  return spawn(process.env.FIREFOX ?? "firefox-esr", words, {
    env: {
      PATH: process.env.PATH,
      HOME: profile,
      MOZ_CRASHREPORTER_DISABLE: "1",
      MOZ_REMOTE_SETTINGS_DEVTOOLS: "1", // lets the preference above replace that service
    },
    stdio: ["ignore", "ignore", "pipe"],
    detached: true,
  });
}

/** Gives the page's origin, `run` for one scenario at a time, and `close`. */
export async function launchFirefox() {
  const page = new EventEmitter();
  let waiting, cutLinks;
  const server = http.createServer(async (request, response) => {
    const { url } = request;
    const isScript = /^\/test\/\w+\.js$/.test(url) && existsSync(`${ROOT}/js${url}`);
    if (url === "/next") page.emit("next", await text(request), response);
    else if (url === "/cut") cutLinks().then(() => response.end());
    else if (url === "/") response.setHeader("Content-Type", "text/html").end(PAGE);
    else if (!isScript) response.writeHead(404).end();
    else
      response.setHeader("Content-Type", "text/javascript").end(readFileSync(`${ROOT}/js${url}`));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  const profile = mkdtempSync(`${tmpdir()}/tellask-firefox-`);
  const firefox = start(profile, port);
  let log = "";
  firefox.stderr.on("data", (more) => (log += more));
  const ended = once(firefox, "close").catch((error) => (log += error.message));

  const next = async () => {
    const asked = once(page, "next", { signal: AbortSignal.timeout(90_000) });
    const outcome = await Promise.race([asked, ended.then(() => undefined)]);
    if (!outcome) throw new Error(`Firefox has ended: ${log}`);
    waiting = outcome[1];
    if (outcome[0]) throw new Error(outcome[0]);
  };
  const close = async () => {
    // Its helper processes are in its group.
    if (firefox.pid && firefox.exitCode === null && !firefox.signalCode)
      process.kill(-firefox.pid, "SIGKILL");
    await ended;
    closeServer(server);
    rmSync(profile, { recursive: true, maxRetries: 5 });
  };
  await next().catch(async (error) => {
    await close();
    throw error;
  });
  const run = (name, urls, options, cut) => {
    cutLinks = cut;
    waiting.end(JSON.stringify({ name, urls, options }));
    return next();
  };
  return { origin: `http://127.0.0.1:${port}`, run, close };
}
