// Abstract Unix sockets in Node.
import assert from "node:assert/strict";
import test from "node:test";
import { connect } from "tellask";
import { fails } from "./checks.js";
import { IS_NODE_18, PLAYGROUND, serve } from "./support.js";

test("it reaches an abstract socket, if the URL accepts any owner", async (t) => {
  if (IS_NODE_18) return t.skip("Node.js 18 cannot name an abstract socket");
  const { url } = await serve(t, PLAYGROUND, `unix:@tellask%20test-${process.pid}`);
  await fails(connect(url), "tellask.invalid", /add \?owner=\*/);
  const api = await connect(`${url}?owner=*`);
  assert.equal(await api.sum(40, 2), 42);
  await api.$close();
});
