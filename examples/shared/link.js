// The connection to the actor at `api`, beside the page.
import { allowEval, connect } from "tellask";
import "./connection-state.js";

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Tries until the server answers, and from then on shows the state in <connection-state>. */
export async function connectToApi() {
  allowEval(false);
  const indicator = document.querySelector("connection-state");
  let api;
  while (!(api = await connect("api").catch(() => null))) {
    indicator.setAttribute("state", "lost");
    await pause(1000);
  }
  indicator.setAttribute("state", "open");
  api.$connection.subscribe((state) => indicator.setAttribute("state", state));
  return api;
}

/** Waits until there is a link. */
export function whenOpen({ $connection }) {
  return new Promise((resolve) => {
    const check = () => $connection.state === "open" && resolve(stop());
    const stop = $connection.subscribe(check);
    check();
  });
}
