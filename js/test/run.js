// Runs one scenario, in Node or in a page.
import { same } from "./checks.js";
import * as scenarios from "./scenarios.js";

export const NAMES = Object.keys(scenarios);

export async function run(name, tellask, urls, options, cut) {
  const opened = [];
  const errors = [];
  const open = async (actor, more) => {
    const onError = (error) => errors.push(String(error));
    const remote = await tellask.connect(urls[actor], { ...options, onError, ...more });
    opened.push(remote);
    same(remote.$connection.transport, options.transport ?? "socket");
    return remote;
  };
  try {
    await scenarios[name]({ open, cut, tellask, encoding: options.encoding });
  } finally {
    await Promise.allSettled(opened.map((remote) => remote.$close()));
  }
  same(errors, []);
}
