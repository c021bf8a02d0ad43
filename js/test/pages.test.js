// What Chromium does with the pages of tellask serve.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import test, { after } from "node:test";
import * as tellask from "tellask";
import { launch } from "./chromium.js";
import { BUILD, ROOT, folder, serve } from "./support.js";

const APPS = `${ROOT}/js/test/apps`;
const PACKAGES = `${ROOT}/js/node_modules`;
const browser = await launch();
after(() => browser.close());

function write(root, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(path.dirname(`${root}/${name}`), { recursive: true });
    writeFileSync(`${root}/${name}`, text);
  }
  return root;
}

const serveSite = (t, words, url = "http://127.0.0.1:0/app/") =>
  serve(t, [`${BUILD}/tellask`, "serve", ...words, "--listen"], url);

async function visit(t, url) {
  const page = await browser.newPage({ viewport: { width: 400, height: 300 } });
  const [faults, requests] = [[], []];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => requests.push(new URL(request.url()).pathname));
  t.after(() => page.close());
  await page.goto(url);
  return { page, faults, requests };
}

const LOOSE = ["--policy", "script-src {scripts}; style-src 'unsafe-inline'"];
for (const [app, more, policy, pictures] of [
  ["lit", [], ["--csp"], ["dot.svg", "parts/dot.svg"]],
  ["polymer", [], LOOSE, ["dot.svg"]],
  ["polymer2", [PACKAGES, `${PACKAGES}/@webcomponents`], LOOSE, ["dot.svg", "elements/dot.svg"]],
]) {
  test(`the app on ${app} looks and acts the same in both modes, and is one request`, async (t) => {
    const shots = [];
    for (const options of [[], ["--production", ...policy]]) {
      const { url } = await serveSite(t, [`${APPS}/${app}`, `${APPS}/common`, ...more, ...options]);
      const { page, faults, requests } = await visit(t, `${url}/`.replace(/\/+$/, "/"));
      await page.getByRole("button", { name: "Add one" }).dblclick();
      await page.getByText("mark 2").waitFor();
      await page.waitForLoadState("networkidle");
      assert.equal(await page.locator("img").evaluate((image) => image.naturalWidth), 8);
      assert.equal(
        await page
          .locator("li")
          .first()
          .evaluate((item) => getComputedStyle(item).color),
        "rgb(0, 100, 0)",
      );
      await page.mouse.click(390, 290);
      shots.push(await page.screenshot());
      assert.deepEqual(faults, []);
      if (options.length)
        assert.deepEqual(
          [...new Set(requests)].sort(),
          ["", ...pictures].map((name) => `/app/${name}`),
        );
    }
    assert.ok(shots[0].equals(shots[1]));
  });
}

const note = (name) => `log.push("${name} " + !!document.getElementById("end"));`;
const ORDER = {
  "index.html": `<!doctype html><link rel=icon href=data:,><script>var log = []</script>
    <script src=first.js defer data-name=given></script><script type=module src=a.js></script>
    <script src=between.js defer></script><script src="a b.js"></script><script src=any.js async></script>
    <script type=module>import { count } from "./shared.js"; log.push("count " + count.n)</script>
    <script src=last.js defer></script><LINK REL=import HREF="lib/part.html">
    <script>addEventListener("DOMContentLoaded", () => log.push("loaded"))</script>
    <pre id=pre>\n\n a  b</pre><button onclick="log.push('click')" style="color: red">go</button><p id=end>`,
  "first.js": `\ufeff${note("first")} var given = document.currentScript.dataset.name;`,
  "a.js": `import { count } from "./shared.js"; import * as all from "tellask"; count.n++; window.names = Object.keys(all); ${note("module")}`,
  "shared.js": "export const count = { n: 0 };",
  "between.js": note("between") + "log.push(given)",
  "a b.js":
    note("plain") +
    'var text = ["</script>", "<!-- <script>", /<\\/SCRIPT>/.source, `</scRipt <!--<script>`]',
  "any.js": "var isAsync = true",
  "last.js": note("last"),
  "lib/part.html": '<script type=module async>import "./beside.js"</script>',
  "lib/beside.js": "window.beside = new URL(import.meta.url).pathname",
};

test("scripts run in their order and with their text in every mode", async (t) => {
  const root = write(folder(t), ORDER);
  const pack = `${folder(t)}/order.pack`;
  execFileSync(`${BUILD}/tellask`, ["pack", root, "--csp", "-o", pack]);
  for (const words of [[root], [root, "--production", "--csp"], [pack]]) {
    const { page, faults, requests } = await visit(t, (await serveSite(t, words)).url);
    await page.getByText("go").click();
    const seen = await page.evaluate(
      "[log, text, isAsync, beside, names.sort(), pre.textContent, getComputedStyle(document.querySelector('button')).color]",
    );
    assert.deepEqual(faults, []);
    assert.deepEqual(seen, [
      [
        "plain false",
        "first true",
        "module true",
        "between true",
        "given",
        "count 1",
        "last true",
        "loaded",
        "click",
      ],
      ["</script>", "<!-- <script>", "<\\/SCRIPT>", "</scRipt <!--<script>"],
      true,
      "/app/lib/beside.js",
      Object.keys(tellask),
      "\n a  b",
      "rgb(255, 0, 0)",
    ]);
    if (words[0] === pack) assert.equal(requests.filter((name) => name !== "/app").length, 1);
  }
});

test("in development a page follows its files, through faults and a restart", async (t) => {
  const [app, library] = [folder(t), folder(t)];
  write(library, {
    "index.html": '<link rel="stylesheet" href="a.css"><body><link rel="import" href="part.html">',
    "part.html": "<p>library</p>",
    "a.css": "",
  });
  const first = await serveSite(t, [app, library]);
  const { page } = await visit(t, first.url);
  write(app, { "part.html": "<p>override</p>" });
  await page.getByText("override").waitFor();
  write(library, { "a.css": "p { display: none }" });
  await page.getByText("override").waitFor({ state: "hidden" });
  write(app, { "part.html": '\n<link rel="import" href="new.html">' });
  await page.getByText("part.html:2: new.html is not a file").waitFor();
  write(app, { "new.html": "<b>mended</b>" });
  await page.getByText("mended").waitFor();

  // An open page does not keep the server waiting out its five seconds.
  await page.waitForTimeout(1500);
  const began = performance.now();
  await first.stop();
  assert.ok(performance.now() - began < 3000);
  rmSync(`${app}/new.html`);
  write(app, { "part.html": "<b>restarted</b>" });
  await serveSite(t, [app, library], first.url);
  await page.getByText("restarted").waitFor();
});

const HEAD = "<!doctype html><link rel=icon href=data:,><script>var seen</script>";
const MODULE = "<script type=module src=lib/a.js></script>";
const COLOR = "<p id=p><script>onload = () => (seen = getComputedStyle(p).color)</script>";
const RED = "rgb(255, 0, 0)";
for (const [what, wanted, markup, files] of [
  [
    "layers keep their order when a sheet comes twice",
    RED,
    `<link rel=stylesheet href=a.css><link rel=stylesheet href=order.css>${COLOR}`,
    {
      "order.css": "@layer one, two;",
      "a.css":
        '@import "order.css"; @layer two { p { color: red } } @layer one { p { color: blue } }',
    },
  ],
  [
    "a script imports what is beside it",
    "b",
    "<script src=lib/a.js></script>",
    { "lib/a.js": 'import("./b.js")', "lib/b.js": 'seen = "b"' },
  ],
  [
    "a script reads its own URL",
    "/app/lib/a.js",
    "<script src=lib/a.js></script>",
    { "lib/a.js": "seen = new URL(document.currentScript.src).pathname" },
  ],
  [
    "a module runs in a package that claims no side effects",
    "a",
    MODULE,
    { "lib/a.js": 'seen = "a"', "package.json": '{"sideEffects": false}' },
  ],
  [
    "a module's import has a query",
    "/app/lib/b.js",
    MODULE,
    { "lib/a.js": 'import "./b.js?v=2"', "lib/b.js": "seen = new URL(import.meta.url).pathname" },
  ],
  [
    "a worker loads the client",
    "function",
    MODULE,
    {
      "lib/a.js": 'new Worker(new URL("w.js", import.meta.url)).onmessage = (e) => (seen = e.data)',
      "lib/w.js": 'importScripts("tellask.js"); postMessage(typeof tellask.connect)',
    },
  ],
  [
    "a deferred script runs after another has emptied the body",
    "b",
    "<body><script defer src=a.js></script><script defer src=b.js></script>",
    { "a.js": "document.body.replaceChildren()", "b.js": 'seen = "b"' },
  ],
  [
    "a pattern looks like a comment",
    "--x a<script>",
    "<script src=a.js></script>",
    { "a.js": 'seen = "--x ax".replace(/(?<!--)x/, "<script>")' },
  ],
  [
    "a raw string looks like a comment with a script in it",
    "<!-- <script> -->|<!--<script >",
    "<script src=a.js></script>",
    { "a.js": "seen = String.raw`<!-- <script> -->|` + /<!--<script >/.source" },
  ],
  [
    "raw strings have end tags, in modules and in a deferred script between them",
    "<!--<script></script>\\n</SCRIPT>\\t",
    `${MODULE}<script defer src=b.js></script><script type=module src=c.js></script>`,
    {
      "lib/a.js": 'import "tellask"; window.a = String.raw`<!--<script></script>\\n`',
      "b.js": "var b = String.raw`</SCRIPT>\\t`",
      "c.js": "seen = a + b",
    },
  ],
  [
    "a raw string with an end tag leaves the page's variables alone",
    "</script>1",
    "<script>var a = 1, e = 1, r = 1, t = 1</script><script src=a.js></script>" +
      "<script>seen = raw + a * e * r * t</script>",
    { "a.js": "var raw = String.raw`</script>`" },
  ],
  [
    "a style sheet makes white space show",
    "a\n  b|\n c",
    "<link rel=stylesheet href=a.css><div id=p class=poem>a\n  b|<link rel=import href=a.html></div>" +
      "<script>seen = p.innerText</script>",
    { "a.css": ".poem { white-space: pre-wrap }", "a.html": "<head>\n </head>c" },
  ],
  [
    "an import in a pre keeps its white space",
    "a\n  b",
    "<pre id=p><link rel=import href=a.html></pre><script>seen = p.textContent</script>",
    { "a.html": "a\n  b" },
  ],
  [
    "a package's sheet that stays outside imports another",
    RED,
    `<link rel=stylesheet href=node_modules/a/a.css no-inline>${COLOR}`,
    { "node_modules/a/a.css": '@import "b.css";', "node_modules/a/b.css": "p { color: red }" },
  ],
  [
    "the body has a style, after an image in the head's noscript",
    RED,
    `<noscript><img src=a.png></noscript></head><body style="color: red">${COLOR}`,
    {},
  ],
]) {
  test(`in development and from a pack, ${what}`, async (t) => {
    const root = write(folder(t), { "index.html": HEAD + markup, ...files });
    const pack = `${folder(t)}/site.pack`;
    execFileSync(`${BUILD}/tellask`, ["pack", root, "--csp", "--prefix", "/app", "-o", pack]);
    for (const site of [root, pack]) {
      const { page, faults } = await visit(t, (await serveSite(t, [site])).url);
      await page.waitForFunction(() => globalThis.seen);
      assert.deepEqual([await page.evaluate("seen"), faults], [wanted, []]);
    }
  });
}

test("in development a page reloads when the module that it lacks appears", async (t) => {
  const root = write(folder(t), { "index.html": MODULE, "lib/a.js": 'import "./b.js"' });
  const { page } = await visit(t, (await serveSite(t, [root])).url);
  await page.getByText("Could not resolve").waitFor();
  write(root, { "lib/b.js": 'document.body.append("mended")' });
  await page.getByText("mended").waitFor();
});
