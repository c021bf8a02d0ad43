// The connection to the actor at `api`, beside the page.
import { allowEval, connect } from "tellask";
import "./connection-state.js";

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Tries until the server answers. <connection-state> then shows the state of this connection. */
export async function connectToApi() {
  allowEval(false);
  const indicator = document.querySelector("connection-state");
  let api;
  while (!(api = await connect("api").catch(() => null))) {
    indicator.show("lost");
    await pause(1000);
  }
  indicator.follow(api.$connection);
  return api;
}
