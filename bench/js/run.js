// run.js node|chromium eval|no-eval FOLDER ROUNDS NAME...: prints the figures of race.js as JSON.
// The folder has the documents, and gets the bundles. In Node, its own flags must forbid eval.
import { once } from "node:events";
import { copyFileSync, readFileSync } from "node:fs";
import http from "node:http";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";

const require = createRequire(new URL("../../js/", import.meta.url));
const [place, policy, folder, rounds, ...names] = process.argv.slice(2);
const mayEval = policy === "eval";
const load = (name) => new Uint8Array(readFileSync(path.join(folder, name)));

function bundle(options) {
  const outfile = path.join(folder, `${place}.mjs`);
  const entryPoints = [fileURLToPath(new URL("race.js", import.meta.url))];
  require("esbuild").buildSync({ entryPoints, outfile, bundle: true, format: "esm", ...options });
  copyFileSync(
    fileURLToPath(new URL("digest.js", import.meta.url)),
    path.join(folder, "digest.mjs"),
  );
  return outfile;
}

async function inNode() {
  const file = bundle({ platform: "node", packages: "external" });
  if (!createRequire(file)("msgpackr").isNativeAccelerationEnabled)
    throw new Error("msgpackr lacks its native part");
  return (await import(file)).raceAll(load, names, +rounds, mayEval);
}

async function inChromium() {
  bundle({ nodePaths: [path.join(folder, "../node_modules")] });
  const server = http.createServer((request, response) => {
    const name = path.basename(request.url.split("?")[0]);
    // Isolation gives a finer clock.
    response.setHeader("Cross-Origin-Opener-Policy", "same-origin");
    response.setHeader("Cross-Origin-Embedder-Policy", "require-corp");
    response.setHeader(
      "Content-Security-Policy",
      `script-src 'self'${mayEval ? " 'unsafe-eval'" : ""}`,
    );
    response.setHeader("Content-Type", name ? "text/javascript" : "text/html");
    response.end(/\.(mjs|json|frames)$/.test(name) ? load(name) : "");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { launch } = await import("../../js/test/chromium.js");
  const browser = await launch("--js-flags=--expose-gc");
  try {
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    return await page.evaluate(
      async (words) => {
        const load = async (name) => new Uint8Array(await (await fetch(name)).arrayBuffer());
        return (await import("/chromium.mjs")).raceAll(load, ...words);
      },
      [names, +rounds, mayEval],
    );
  } finally {
    await browser.close();
    server.close();
  }
}

console.log(JSON.stringify(await (place === "node" ? inNode : inChromium)()));
