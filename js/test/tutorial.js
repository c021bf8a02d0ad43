// The page of docs/tutorial.md, in Chromium. tests/package/test_tutorial.py runs
// `node tutorial.js URL LINE`: after Ada signs in one window, two windows must show the line.
import assert from "node:assert/strict";
import { launch } from "./chromium.js";

const [url, line] = process.argv.slice(2);

const browser = await launch();
try {
  const errors = [];
  const pages = [await browser.newPage(), await browser.newPage()];
  for (const page of pages) {
    page.on("pageerror", (error) => errors.push(error));
    await page.goto(url);
    await page.getByText(/^Signatures: \d+\./).waitFor();
  }
  await pages[0].getByLabel("Your name").fill("Ada");
  await pages[0].getByRole("button").click();
  for (const page of pages) await page.getByText(line, { exact: true }).waitFor();
  assert.deepEqual(errors, []);
} finally {
  await browser.close();
}
