// $subscribe, against real servers. scenarios.js has a lost connection on every transport.
import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import test from "node:test";
import { TellaskError, connect } from "tellask";
import { eventually } from "./checks.js";
import { ACTORS, cloudDemo, proxy, serve } from "./support.js";

const ANY_PORT = "http://127.0.0.1:0/api";

async function open(t, url, options) {
  const api = await connect(url, options);
  t.after(() => api.$close());
  return api;
}

async function openLab(t, options) {
  const server = await serve(t, ACTORS, `lab=${ANY_PORT}`, `witness=${ANY_PORT}`);
  const link = await proxy(t, server.url);
  return { server, link, lab: await open(t, link.url, options) };
}

/** Subscribes, and notes each callback. `sees` waits for the next notes, and checks them. */
function record(api, opener, options) {
  const notes = [];
  const subscription = api.$subscribe(opener, {
    onStart: () => notes.push("start"),
    onItem: (item) => notes.push(item),
    onState: (state, error) => notes.push(state === "failed" ? error.name : state),
    ...options,
  });
  assert.deepEqual([subscription.state, notes], ["connecting", []]);
  const sees = async (...wanted) => {
    await eventually(() => notes.length >= wanted.length);
    assert.deepEqual(notes.splice(0), wanted);
  };
  return { subscription, sees };
}

const news = (lab) => lab.news();

for (const signal of ["SIGTERM", "SIGKILL"])
  test(`it starts afresh after a restart by ${signal}`, async (t) => {
    const { server, lab } = await openLab(t);
    const { sees } = record(lab, news);
    await sees("start", "live");
    await server.stop(signal);
    await sees("reconnecting");
    await serve(t, ACTORS, `lab=${server.url}`);
    await sees("start", "live");
    await lab.announce(7, 7);
    await sees(7);
  });

test("a connection that resumes does not start the stream again", async (t) => {
  const { link, lab } = await openLab(t);
  const { sees } = record(lab, news);
  await sees("start", "live");
  link.cut();
  await sees("reconnecting", "live");
  await lab.announce(7, 7);
  await sees(7);
});

test("it obtains the actor of a login again, and goes on as a guest after a logout", async (t) => {
  const { url } = await serve(t, cloudDemo(), "http://127.0.0.1:0/");
  const link = await proxy(t, new URL("api", url).href);
  const cloud = await open(t, link.url, { resumeTimeout: 0 });
  let member, names;
  const watch = async (api) => ((member = await api.$session()) ?? api).watch();
  const { subscription, sees } = record(cloud, watch, { onItem: (view) => (names = view.names) });
  await sees("start", "live");

  await cloud.login("ada");
  subscription.restart();
  await sees("connecting", "start", "live");
  await eventually(() => names?.join() === "ada");
  names = undefined;
  link.cut();
  await sees("reconnecting", "start", "live");
  await eventually(() => names?.join() === "ada");

  await member.logout();
  await eventually(() => member === null && names.length === 0 && subscription.state === "live");
});

test("on another reference than the first, a loss is final", async (t) => {
  const { link, lab } = await openLab(t, { resumeTimeout: 0 });
  const { sees } = record(await lab.login(), news);
  await sees("start", "live");
  link.cut();
  await sees("tellask.lost");
});

test("an end and an application's error are final, until a restart", async (t) => {
  const errors = [];
  const { lab } = await openLab(t, { onError: (error) => errors.push(error.name) });
  await record(lab, (api) => api.count(2, false)).sees("start", "live", 1, 2, "ended");
  await record(lab, (api) => api.twice(1)).sees("tellask.invalid");
  const onItem = (n) => n.no.such;
  await record(lab, (api) => api.count(2, false), { onItem }).sees("start", "live", "TypeError");

  const { subscription, sees } = record(lab, (api) => api.count(1, true));
  await sees("start", "live", 1, "lab.spilled");
  assert.equal(subscription.state, "failed");
  subscription.restart();
  await sees("connecting", "start", "live", 1, "lab.spilled");

  assert.deepEqual(errors, []);
  lab.$subscribe((api) => api.count(0, true), { onItem });
  await eventually(() => errors.join() === "lab.spilled");
});

test("a passing error is retried after growing delays", async (t) => {
  const { lab } = await openLab(t);
  const times = [];
  const { sees } = record(lab, (api) => {
    if (times.push(performance.now()) < 4) throw new TellaskError("tellask.full", "busy");
    return api.news();
  });
  await sees("reconnecting");
  await sees("start", "live");
  for (const [i, least] of [45, 95, 195].entries()) assert.ok(times[i + 1] - times[i] > least);
});

test("each way to close it cancels the server's stream", async (t) => {
  const { server, lab } = await openLab(t);
  const witness = await open(t, server.urls[1]);
  const endless = (api) => api.count(1e12, false);
  const onItem = () => new Promise(() => {});
  let abandoned = 0;
  for (const way of ["close", "dispose", "signal", "$with", "$close"]) {
    const controller = new AbortController();
    const { signal } = controller;
    const { subscription, sees } = record(way === "$with" ? lab.$with({ signal }) : lab, endless, {
      onItem,
      signal: way === "$with" ? undefined : signal,
    });
    await sees("start", "live");
    await lab.twice(1);
    if (way === "close") subscription.close();
    else if (way === "dispose") subscription[Symbol.dispose]();
    else if (way === "$close") await lab.$close();
    else controller.abort();
    subscription.restart();
    await sees("closed");
    assert.deepEqual(getEventListeners(signal, "abort"), []);
    abandoned++;
    await eventually(async () => (await witness.labs()).abandoned === abandoned);
  }
});

test("a stream that opens after the subscription has closed is canceled unread", async (t) => {
  const { lab } = await openLab(t);
  await record(lab, assert.fail, { signal: AbortSignal.abort() }).sees("closed");

  let stream;
  const { subscription, sees } = record(lab, () => {
    subscription.close();
    return (stream = lab.count(1e12, false));
  });
  await sees("closed");
  assert.equal((await stream.next()).done, true);
});
