// The files of src/ form layers. Imports of types count too.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import test from "node:test";
import { fileURLToPath } from "node:url";
import ts from "typescript";

const SOURCE = fileURLToPath(new URL("../src", import.meta.url));

function importsOf(file) {
  return ts
    .preProcessFile(readFileSync(join(SOURCE, file), "utf8"))
    .importedFiles.filter(({ fileName }) => fileName.startsWith("."))
    .map(({ fileName }) => join(dirname(file), fileName).replace(/\.js$/, ".ts"));
}

/** Returns the files along one cycle, or undefined if there is none. */
function findCycle(graph) {
  const acyclic = new Set();
  const visit = (file, path) => {
    if (path.includes(file)) return [...path.slice(path.indexOf(file)), file];
    if (acyclic.has(file)) return undefined;
    for (const next of graph.get(file)) {
      const cycle = visit(next, [...path, file]);
      if (cycle) return cycle;
    }
    acyclic.add(file);
    return undefined;
  };
  return [...graph.keys()].map((file) => visit(file, [])).find(Boolean);
}

const files = readdirSync(SOURCE, { recursive: true }).filter((file) => file.endsWith(".ts"));
const graph = new Map(files.map((file) => [file, importsOf(file)]));

test("no file imports itself, directly or through others", () => {
  assert.equal(findCycle(graph)?.join(" -> "), undefined);
});

test("a cycle through an import of types alone would be found", () => {
  assert.ok(graph.get("metadata.ts").includes("types.ts"));
  const cycle = findCycle(new Map(graph).set("types.ts", ["metadata.ts"]));
  assert.deepEqual(new Set(cycle), new Set(["metadata.ts", "types.ts"]));
});

test("a folder imports only from the folders below it", () => {
  const order = ["codec", "transport", "connection", "endpoint"];
  const layerOf = (file) => order.indexOf(dirname(file));
  for (const [file, imports] of graph)
    for (const other of layerOf(file) < 0 ? [] : imports)
      assert.ok(layerOf(other) <= layerOf(file), `${file} imports ${other}`);
});
