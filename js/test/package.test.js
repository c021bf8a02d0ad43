// The package as a user installs it, and the examples of its manual.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import test from "node:test";
import { BUILD, PLAYGROUND, ROOT, folder, serve } from "./support.js";

const manual = readFileSync(`${ROOT}/docs/javascript.md`, "utf8");
const blocks = (language) =>
  [...manual.matchAll(new RegExp("^```" + language + "\n(.*?)^```", "gms"))].map(
    (match) => match[1],
  );

test("the packed package works from JavaScript and from TypeScript", async (t) => {
  const [source, app] = [folder(t), folder(t)];
  const run = (cwd, program, ...words) =>
    execFileSync(program, words, { cwd, encoding: "utf8", timeout: 120_000 });

  // Packing builds dist/ anew, which the other tests are reading.
  cpSync(`${ROOT}/js`, `${source}/js`, {
    recursive: true,
    filter: (path) => !/\/js\/(node_modules|dist)$/.test(path),
  });
  cpSync(`${ROOT}/LICENSE`, `${source}/LICENSE`);
  symlinkSync(`${ROOT}/js/node_modules`, `${source}/js/node_modules`);
  const archive = run(`${source}/js`, "npm", "pack", "--silent").trim();
  writeFileSync(`${app}/package.json`, '{ "type": "module" }');
  run(app, "npm", "install", "--offline", "--no-audit", "--no-fund", `${source}/js/${archive}`);
  assert.deepEqual(readdirSync(`${app}/node_modules`), [".package-lock.json", "tellask"]);

  const { url } = await serve(t, PLAYGROUND, "http://127.0.0.1:0/api");
  const write = (name, code) =>
    writeFileSync(`${app}/${name}`, code.replaceAll("http://localhost:8080/api", url));
  const printed = blocks("js").map((code) => {
    write("example.js", code);
    return run(app, process.execPath, "example.js");
  });

  write("playground.ts", run(app, `${BUILD}/tellask`, "describe", url, "--format", "ts"));
  write("typed.ts", blocks("ts")[0]);
  const tsc = [`${ROOT}/js/node_modules/.bin/tsc`, "--strict", "--target", "es2022", "typed.ts"];
  run(app, ...tsc, "--module", "preserve", "--noEmit");
  run(app, ...tsc, "--module", "nodenext");
  write(
    "options.ts",
    `import { callMetadata, connect, type Metadata, type Reference } from "tellask";
    import { decode } from "tellask/codec";
    export const open = (signal?: AbortSignal, maxDepth?: number) =>
      connect("/api", { signal, session: localStorage.getItem("session") }).then((api) =>
        api.$with({ signal }).$tell("put", decode(Uint8Array.of(1), { maxDepth })),
      );
    export const passOn = (api: Reference<object>, metadata: Metadata = callMetadata()) => [
      api.$with({ metadata }).$with({ metadata: { user: localStorage.getItem("user") } }),
      api.$with({ metadata: new Map([["k", "v"]]) }),
      // @ts-expect-error A value is a string.
      api.$with({ metadata: { n: 1 } }),
    ];`,
  );
  write(
    "spores.ts",
    `import { spore, type Remote } from "tellask";
    import type { Playground } from "./playground.js";
    export const ask = (api: Remote<Playground>) => [
      api.with_person("Heinz", spore\`emit(\${1})\`),
      // @ts-expect-error A number is no spore.
      api.with_person("Heinz", 1),
    ];`,
  );
  run(app, ...tsc.slice(0, -1), "spores.ts", "--module", "preserve", "--noEmit");
  const older = "--strict --exactOptionalPropertyTypes --target es2020 --module commonjs --noEmit";
  run(app, tsc[0], ...older.split(" "), "options.ts");
  printed.push(run(app, process.execPath, "typed.js"));
  assert.deepEqual(printed, blocks("output"));
});
