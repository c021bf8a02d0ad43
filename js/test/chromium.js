import { chromium } from "playwright-core";

/** The system's Chromium, or that of CHROMIUM, which can reach only this machine. */
export function launch(...args) {
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost", ...args],
  });
}
