// Writes dist/: the ES modules, their types, and the file for a script tag.
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

process.chdir(fileURLToPath(new URL(".", import.meta.url)));
const run = (program, ...words) =>
  execFileSync(`node_modules/.bin/${program}`, words, { stdio: "inherit" });

rmSync("dist", { recursive: true, force: true });
run("tsc");

// The entries share their code, so that there is one TellaskError and one Extension.
buildSync({
  absWorkingDir: process.cwd(),
  entryPoints: ["src/index.ts", "src/node/index.ts", "src/codec/index.ts"],
  bundle: true,
  splitting: true,
  format: "esm",
  target: "es2022",
  external: ["node:*"],
  outdir: "dist",
});

// The server's own copy is built with the same flags; see cmake/script.cmake.
const flags = readFileSync("script.flags", "utf8").trim().split("\n");
run("esbuild", "src/index.ts", ...flags, "--outfile=dist/tellask.js");
copyFileSync("../LICENSE", "dist/LICENSE");
