// Connecting, falling back, losing the server, and what a connection holds on to.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import net from "node:net";
import test, { describe } from "node:test";
import { promisify } from "node:util";
import { connect, decode, encode } from "tellask";
import { eventually, fails, gather, pause, reaches } from "./checks.js";
import { ACTORS, BUILD, PLAYGROUND, folder, proxy, serve, closeServer } from "./support.js";

const WEB = "http://127.0.0.1:0/api";
const TCP = "tcp://127.0.0.1:0";

async function open(t, url, options) {
  const api = await connect(url, options);
  t.after(() => api.$close().catch(() => {}));
  return api;
}

function statesOf(api) {
  const states = [];
  api.$connection.subscribe((state) => states.push(state));
  return states;
}

async function inNode(script) {
  const words = [
    "--expose-gc",
    "--input-type=module",
    "-e",
    `import { connect } from "tellask"; ${script}`,
  ];
  const options = { cwd: new URL(".", import.meta.url), timeout: 60_000 };
  return (await promisify(execFile)(process.execPath, words, options)).stdout.trim();
}

const frame = (kind, flags, subject, ...body) => {
  const bytes = Buffer.concat([Buffer.alloc(12), ...body.map((part) => Buffer.from(part))]);
  bytes.writeUInt32LE(bytes.length);
  bytes.set([kind, flags, 0, 0, subject], 4);
  return bytes;
};

/** A server that greets, and then gives `hear` each frame that comes. */
async function mock(t, hear, terms) {
  const server = net.createServer(async (socket) => {
    socket.on("error", () => {});
    await once(socket, "data");
    socket.write(encode([1, 0, null, { tellask: 1, ...terms }]));
    let bytes = Buffer.alloc(0);
    socket.on("data", (piece) => {
      bytes = Buffer.concat([bytes, piece]);
      for (let size; bytes.length > 4 && (size = bytes.readUInt32LE()) <= bytes.length;) {
        hear(bytes.subarray(0, size), socket);
        bytes = bytes.subarray(size);
      }
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return `tcp://127.0.0.1:${server.address().port}`;
}

test("it falls back to polling when a WebSocket is refused, dropped or ignored", async (t) => {
  const { url } = await serve(t, PLAYGROUND, WEB);
  for (const refuse of [
    (socket) => socket.end("HTTP/1.1 403 Forbidden\r\n\r\n"),
    (socket) => socket.destroy(),
    () => {},
  ]) {
    const between = await proxy(
      t,
      url,
      (head, socket) => !/upgrade/i.test(head) || !!void refuse(socket),
    );
    const api = await open(t, between.url, { heartbeat: 300 });
    assert.deepEqual([await api.sum(1, 2), api.$connection.transport], [3, "poll"]);
  }
});

test("a channel resumes on another transport", async (t) => {
  let mayUpgrade = true;
  const { url } = await serve(t, PLAYGROUND, WEB);
  const between = await proxy(
    t,
    url,
    (head, socket) => mayUpgrade || !/upgrade/i.test(head) || !socket.destroy(),
  );
  const api = await open(t, between.url);
  const account = await api.login("ada");
  for (const transport of ["poll", "websocket"]) {
    mayUpgrade = transport === "websocket";
    between.cut();
    assert.deepEqual([await account.whoami(), api.$connection.transport], ["ada", transport]);
  }
});

test("a call that waits for a link or for a new channel keeps its metadata", async (t) => {
  const between = await proxy(t, (await serve(t, ACTORS, `witness=${TCP}`)).url);
  for (const [state, resumeTimeout] of [
    ["interrupted", 30_000],
    ["lost", 0],
  ]) {
    const witness = await open(t, between.url, { resumeTimeout });
    Object.assign(between, { isDown: true }).cut();
    await reaches(witness, state);
    const send = (value) => witness.$with({ metadata: { key: value } }).metadata();
    const asks = Promise.all([send(state), fails(send("x".repeat(9000)), "tellask.limit")]);
    between.isDown = false;
    assert.deepEqual((await asks)[0], ["key", state]);
  }
});

test("the URL's options are taken", async (t) => {
  const { url } = await serve(t, PLAYGROUND, `${WEB}?encoding=json`);
  const api = await open(t, new URL(url.replace("http", "ws") + "&transport=poll"));
  assert.deepEqual([await api.echo(Uint8Array.of(1)), api.$connection.transport], ["AQ==", "poll"]);
});

test("the calls of one tick leave in one piece", async (t) => {
  const between = await proxy(t, (await serve(t, PLAYGROUND, WEB)).url);
  const api = await open(t, between.url);
  await api.add(0, 0);
  await api.total();
  await pause(150);
  between.pieces.length = 0;
  for (let i = 0; i < 100; i++) await api.add(1, 0);
  assert.equal(await api.total(), 100);
  assert.equal(between.pieces.length, 1);
});

test("a connection that cannot be made says why", async (t) => {
  const secrets = folder(t);
  const certificates = `${BUILD}/tests/certificates`;
  writeFileSync(`${secrets}/token`, "sesame\n");
  const { urls } = await serve(
    t,
    PLAYGROUND,
    WEB,
    `${TCP}?dialect=plain`,
    `${WEB}?token_file=${secrets}/token`,
    `${TCP}?token_file=${secrets}/token`,
    `tls://127.0.0.1:0?cert=${certificates}/server.pem&key=${certificates}/server.key&ca=${certificates}/ca.pem`,
  );
  const [web, plain, lockedWeb, locked, secure] = urls;
  await fails(
    connect(web + "/wrong"),
    "tellask.not_sent",
    /api\/wrong: HTTP 404.*nothing is published/,
  );
  await fails(connect(plain), "tellask.not_sent", /native dialect/);
  await fails(
    connect(`unix://${secrets}/none`, { connectTimeout: 100 }),
    "tellask.not_sent",
    /ENOENT/,
  );
  for (const url of ["/api", "ftp://127.0.0.1/", "tcp://127.0.0.1"])
    await fails(connect(url), "tellask.invalid");
  await fails(connect(web, { encoding: "xml" }), "tellask.invalid");
  await fails(connect(web, { token: "a\nb" }), "tellask.invalid", /token/);
  await fails(
    connect(`unix://${secrets}/none`, { signal: AbortSignal.timeout(30) }),
    "tellask.deadline",
  );

  for (const [url, options] of [
    [locked],
    [locked, { encoding: "json" }],
    [lockedWeb],
    [lockedWeb, { transport: "poll" }],
  ]) {
    await fails(connect(url, { ...options, token: "wrong" }), "tellask.denied", /token/);
    assert.equal(await (await open(t, url, { ...options, token: "sesame" })).sum(1, 1), 2);
  }
  const [ca, cert, key] = ["ca.pem", "ada.pem", "ada.key"].map((name) =>
    readFileSync(`${certificates}/${name}`),
  );
  await fails(connect(secure), "tellask.denied", /certificate/);
  assert.equal(await (await open(t, secure, { tls: { ca, cert, key } })).sum(1, 1), 2);
});

test("it waits for a server to start, and goes on with one that has restarted", async (t) => {
  const url = `unix://${folder(t)}/socket`;
  const errors = [];
  const connecting = open(t, url, { onError: (error) => errors.push(error.message) });
  const first = await serve(t, PLAYGROUND, url);
  const api = await connecting;
  const states = statesOf(api);
  const account = await api.login("ada");
  const sleeping = fails(api.sleep(60_000), "tellask.lost", /restarted/);
  await api.total();
  await first.stop("SIGKILL");
  await reaches(api, "interrupted");
  const unsent = fails(api.sum(1, 2), "tellask.not_sent");
  await api.add(1, 1);

  await serve(t, PLAYGROUND, url);
  await Promise.all([sleeping, unsent]);
  assert.equal(await api.total(), 0);
  await fails(account.whoami(), "tellask.stale");
  assert.deepEqual(states, ["interrupted", "lost", "open"]);
  assert.match(errors.join(), /tells may not have arrived/);
});

// These mostly wait, so they run together.
describe("a server that goes", { concurrency: true }, () => {
  test("a server that is killed is given up without waiting to resume", async (t) => {
    const ways = [[TCP], [WEB], [WEB, "?transport=poll"], [`unix://${folder(t)}/socket`]];
    const losses = ways.map(async ([place, query = ""]) => {
      const { url, stop } = await serve(t, PLAYGROUND, place);
      const stream = (await open(t, url + query, { resumeTimeout: 3_600_000 })).count(1e12);
      await stream.next();
      await stop("SIGKILL");
      await fails(gather(stream), "tellask.lost", /nothing listens/);
    });
    await Promise.all(losses);
  });

  test("a proxy that refuses connections says nothing about its server", async (t) => {
    const between = await proxy(t, (await serve(t, PLAYGROUND, TCP)).url);
    const stream = (await open(t, between.url, { resumeTimeout: 3500 })).count(1e12);
    await stream.next();
    between.close();
    await fails(gather(stream), "tellask.lost", /resumeTimeout/);
  });

  test("the tells that a closing server drops are counted", async (t) => {
    const { url, child } = await serve(t, ACTORS, `desk=${TCP}`);
    let lost = 0;
    const desk = await open(t, url, { onError: ({ count }) => (lost += count) });
    for (let i = 0; i < 5; i++) await desk.stall(60_000);
    await desk.$ask("rpc.describe");
    child.kill();
    await eventually(() => lost === 5);
  });
});

test("calls fail when the server stays away, and work when it is back", async (t) => {
  const between = await proxy(t, (await serve(t, PLAYGROUND, TCP)).url);
  const api = await open(t, between.url, { resumeTimeout: 100, connectTimeout: 1000 });
  await api.login("ada");
  const stream = api.count(1e12);
  await stream.next();
  between.isDown = true;
  between.cut();
  await fails(gather(stream), "tellask.lost", /resumeTimeout/);
  await fails(api.sum(1, 2), "tellask.not_sent");
  between.isDown = false;
  await reaches(api, "open");
  assert.equal(await (await api.$session()).whoami(), "ada");
});

test("a link that falls silent is given up, and an idle one is not", async (t) => {
  const between = await proxy(t, (await serve(t, PLAYGROUND, TCP)).url);
  const api = await open(t, between.url, { heartbeat: 200 });
  const states = statesOf(api);
  await pause(1200);
  assert.deepEqual(states, []);
  between.isMute = true;
  const sum = api.sum(1, 2);
  await reaches(api, "interrupted");
  between.isMute = false;
  assert.deepEqual([await sum, states], [3, ["interrupted", "open"]]);
});

test("closing says so if a tell may not have arrived", async (t) => {
  const between = await proxy(t, (await serve(t, PLAYGROUND, TCP)).url);
  const api = await open(t, between.url, { resumeTimeout: 50 });
  between.isDown = true;
  between.cut();
  await api.add(1, 1);
  await fails(api.$close(), "tellask.lost", /tells/);
});

test("a refused tell is reported, and a message over a limit fails alone", async (t) => {
  const errors = [];
  const { url } = await serve(t, `${BUILD}/tests/club-server`, "http://127.0.0.1:0/club");
  const club = await open(t, url, { onError: (error) => errors.push(error.name) });
  await club.$tell("nothing");
  await eventually(() => errors.length > 0);
  assert.deepEqual(errors, ["tellask.no_method"]);
  await fails(club.weigh("a".repeat(11 << 20)), "tellask.limit", /max_message_bytes/);
  assert.equal(await club.weigh("abc"), 3);

  const shop = await open(t, (await serve(t, ACTORS, `shop=${TCP}`)).url, { maxBytes: 10_000 });
  await fails(shop.inflate(10_000), "tellask.limit");
  await fails(shop.weigh(new Uint8Array(10_000)), "tellask.limit");
  assert.equal((await shop.inflate(9000)).length, 9000);
});

test("a call that waits for credit has its arguments copied, and can be given up", async (t) => {
  const between = await proxy(t, (await serve(t, ACTORS, `shop=${TCP}`)).url);
  const shop = await open(t, between.url);
  const controller = new AbortController();
  const value = ["before"];
  const first = shop.weigh(new Uint8Array(300_000));
  const dropped = shop.$with({ signal: controller.signal }).count(5);
  const echoed = shop.echo(value);
  value[0] = "after";
  controller.abort();
  await fails(dropped, "tellask.canceled");
  assert.deepEqual([await first, await echoed, await shop.counted()], [300_000, ["before"], 0]);

  const blob = new Uint8Array(30 << 20);
  const impatient = new AbortController();
  const calls = Array.from({ length: 7 }, () =>
    shop.$with({ signal: impatient.signal }).weigh(blob),
  );
  impatient.abort();
  const names = (await Promise.allSettled(calls)).map((result) => result.reason.name);
  assert.deepEqual(names, [...Array(6).fill("tellask.canceled"), "tellask.full"]);
});

test("a server reaches nothing that all objects have", async (t) => {
  const answers = [];
  const names = ["constructor", "__proto__", "__defineGetter__", "toString", "secret", "hello"];
  const server = net.createServer({ allowHalfOpen: true }, async (socket) => {
    await once(socket, "data");
    socket.write(Buffer.from("940100c081a774656c6c61736b01", "hex"));
    await once(socket, "data");
    names.forEach((name, id) =>
      socket.write(Buffer.concat([frame(5, 0, 0, name), frame(1, 1, 1, [id, 0, 0, 0, 0x90])])),
    );
    let bytes = Buffer.alloc(0);
    for await (const piece of socket) {
      for (
        bytes = Buffer.concat([bytes, piece]);
        bytes.length >= 12;
        bytes = bytes.subarray(bytes[0])
      )
        if (bytes[4] === 2 || bytes[4] === 3)
          answers[bytes[8]] = decode(bytes.subarray(12, bytes[0]));
      if (answers[5]) break;
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const api = await open(t, `tcp://127.0.0.1:${server.address().port}`, {
    describe: false,
    onError() {},
  });
  await api.$tell("meet", { secret: "not a function", hello: () => "hi" });
  await reaches(api, "lost");
  assert.deepEqual(
    answers.map((answer) => (answer === "hi" ? answer : answer[1])),
    [...Array(5).fill("tellask.no_method"), "hi"],
  );
});

test("what the program forgets is released, and a closed connection lets it end", async (t) => {
  const { urls } = await serve(t, ACTORS, `lab=${TCP}`, `lab=${WEB}`);
  for (const url of [...urls, urls[1] + "?transport=poll"]) {
    const printed = await inNode(`
      const lab = await connect(${JSON.stringify(url)}, { timeout: 100000 });
      const kept = [];
      for (let i = 0; i < 10; i++) {
        const helper = (n) => n;
        kept.push(new WeakRef(helper));
        await lab.twice_by(helper, 1);
      }
      // The server holds 65,536 at most for one channel.
      for (let round = 0; round < ${url === urls[0] ? 14 : 1}; round++) {
        await Promise.all(Array.from({ length: 5000 }, () => lab.login().then((own) => own.quit())));
        gc();
      }
      await lab.twice(1);
      gc();
      console.log(kept.filter((each) => each.deref()).length <= 1);
      await lab.$close();`);
    assert.equal(printed, "true");
  }
});

test("giving up a poll whose answer has just come does not end the process", async (t) => {
  const { url } = await serve(t, PLAYGROUND, WEB);
  const printed = await inNode(`
    for (let i = 0; i < 5; i++)
      await connect("${url}?transport=poll", { session: 7 }).catch((error) => error);
    console.log("alive");`);
  assert.equal(printed, "alive");
});

test("options that are null, infinite or out of range", async (t) => {
  const { url } = await serve(t, PLAYGROUND, TCP);
  for (const options of [
    { token: null, session: null },
    { heartbeat: Infinity, maxBytes: Infinity, resumeTimeout: Infinity },
    { maxBytes: 1e6 + 0.5, resumeTimeout: -1 },
    { maxBytes: 500 },
  ])
    assert.equal(await (await open(t, url, options)).sum(1, 2), 3);
  await fails(connect(url, { heartbeat: 0 }), "tellask.invalid", /heartbeat/);
  await fails(connect(url, { maxBytes: NaN }), "tellask.invalid", /maxBytes/);
});

test("in JSON, a Map whose keys would become one is refused", async (t) => {
  const { url } = await serve(t, PLAYGROUND, TCP);
  const both = new Map([
    [1, "number"],
    ["1", "string"],
  ]);
  assert.deepEqual(await (await open(t, url)).echo(both), both);
  await fails((await open(t, url, { encoding: "json" })).echo(both), "tellask.type", /twice/);
});

test("a stream works through a framework's proxy", async (t) => {
  const api = await open(t, (await serve(t, PLAYGROUND, TCP)).url);
  assert.deepEqual(await gather(new Proxy(api.count(2), {})), [0, 1]);
  assert.equal((await new Proxy(api.count(2), {}).return()).done, true);
});

test("a Map that stands for a struct is not changed, and a deep struct is over a limit", async (t) => {
  const shop = await open(t, (await serve(t, ACTORS, `shop=${TCP}`)).url);
  const lines = [{ item: "tea" }];
  const order = new Map([["lines", lines]]);
  assert.equal((await shop.place(order)).lines[0].item, "tea");
  assert.equal(order.get("lines"), lines);

  let deep = {};
  for (let i = 0; i < 100_000; i++) deep = { parts: [deep] };
  await fails(shop.place(deep), "tellask.limit", /maxDepth/);
});

test("an object that is passed as two interfaces has the methods of both", async (t) => {
  const ask = (name) => ({ name, kind: "ask", result: "string" });
  const params = ["Left", "Right"].map((ref) => ({ name: ref, type: { ref } }));
  const description = {
    methods: params.map((param) => ({ name: "meet" + param.name, kind: "tell", params: [param] })),
    interfaces: { Left: { methods: [ask("left")] }, Right: { methods: [ask("right")] } },
  };
  const answers = [];
  let calls = 0;
  const url = await mock(t, (bytes, socket) => {
    if (bytes[4] === 1 && ++calls === 1) socket.write(frame(2, 0, bytes[12], encode(description)));
    else if (bytes[4] === 1 && calls === 3)
      ["left", "right", "other"].forEach((name, id) =>
        socket.write(Buffer.concat([frame(5, 0, 0, name), frame(1, 1, 1, [id, 0, 0, 0, 0x90])])),
      );
    else if (bytes[4] === 2 || bytes[4] === 3) answers[bytes[8]] = decode(bytes.subarray(12));
    if (Object.keys(answers).length === 3) socket.end();
  });
  const api = await open(t, url, { onError() {} });
  const both = { left: () => "L", right: () => "R", other: () => "O" };
  await Promise.all([api.meetLeft(both), api.meetRight(both)]);
  await eventually(() => Object.keys(answers).length === 3);
  assert.deepEqual([answers[0], answers[1], answers[2][1]], ["L", "R", "tellask.no_method"]);
});

test("a server that acknowledges nothing cannot have its answers kept without end", async (t) => {
  const many = (count, bytes) => Buffer.concat(Array(count).fill(bytes));
  let acks = 0;
  let calls = 0;
  const url = await mock(t, (bytes, socket) => {
    if (bytes[4] === 8) acks++;
    if (bytes[4] !== 1) return;
    if (++calls === 1) {
      socket.write(many(10_000, frame(8, 16, 1, Buffer.alloc(8))));
      socket.write(frame(2, 0, bytes[12], [0xc0]));
    } else {
      socket.write(frame(5, 0, 0, "nothing"));
      socket.write(many(100_000, frame(1, 0, 99, [0x90])));
      socket.write(many(300, frame(1, 0, 99, Buffer.alloc(1 << 16))));
      socket.write(frame(2, 0, bytes[12], [0xc0]));
    }
  });
  const api = await open(t, url, { describe: false });
  await api.probe();
  await fails(api.flood(), "tellask.lost", /without credit/);
  assert.ok(acks < 1000, `${acks} acknowledgements`);
});

const USED = `const used = () => (gc(), gc(), process.memoryUsage().heapUsed + process.memoryUsage().arrayBuffers);`;

for (const [where, terms] of [
  ["behind one that waits", { max_asks: 1 }],
  ["unanswered", { max_asks: 2 ** 30, target_credit_bytes: 2 ** 30 }],
]) {
  test(`calls that time out ${where} are not kept`, async (t) => {
    const url = await mock(t, () => {}, terms);
    const grown = await inNode(`${USED}
      const api = await connect("${url}", { describe: false });
      for (const waiting of [api.first(), api.second()]) waiting.catch(() => {});
      const hasty = api.$with({ timeout: 1 });
      const before = used();
      for (let i = 0; i < 100; i++)
        await Promise.all(Array.from({ length: 1000 }, () => hasty.third().catch(() => {})));
      console.log(used() - before);
      process.exit();`);
    assert.ok(grown < 24 << 20, `${grown} bytes`);
  });
}

for (const what of ["tells", "items"]) {
  test(`${what} wait for a server that gives credit but no acknowledgement`, async (t) => {
    const piece = new Uint8Array(1 << 16);
    const [most, all] = [513, 600];
    let [made, arrived, offset] = [0, 0, 0];
    let link;
    const count = (kind) => (bytes, socket) => {
      link = socket;
      offset += bytes.length;
      if (bytes[4] === kind) arrived++;
      if (bytes[4] !== 1 || what !== "items") return;
      link.write(frame(5, 0, 0, "read"));
      link.write(frame(1, 33, bytes[16], [1, 0, 0, 0], [0x90]));
    };
    const credit = { target_credit_bytes: 2 ** 30, channel_credit_bytes: 2 ** 30 };
    const url = await mock(t, count(what === "items" ? 10 : 1), credit);
    const api = await open(t, url, { describe: false });
    function* read() {
      while (made < all) yield (made++, piece);
    }
    const tellAll = async () => {
      for (const item of read()) await api.$tell("take", item);
    };
    const sending = what === "items" ? api.$tell("take", { read }) : tellAll();
    await eventually(() => arrived >= most - 1);
    assert.ok(made <= most, `${made} were taken`);
    const acknowledge = () => {
      const received = Buffer.alloc(8);
      received.writeUInt32LE(offset);
      link.write(frame(8, 0, 0, received));
    };
    acknowledge();
    await sending;
    await eventually(() => arrived === all);
    acknowledge();
  });
}

test("an ask ends when a proxy refuses it on every link", { timeout: 60_000 }, async (t) => {
  const server = await serve(t, PLAYGROUND, WEB);
  const filter = http.createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    if (body.includes("forbidden")) return response.writeHead(413).end();
    const { method, headers } = request;
    const passed = http.request(server.url, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    response.on("close", () => response.writableFinished || passed.destroy());
    passed.on("error", () => response.destroy()).end(body);
  });
  await once(filter.listen(0, "127.0.0.1"), "listening");
  t.after(() => closeServer(filter));
  const url = `http://127.0.0.1:${filter.address().port}/api`;
  const api = await connect(url, { transport: "poll", resumeTimeout: 3000 });
  await fails(api.echo("forbidden"), "tellask.lost", /HTTP 413/);
  assert.equal(await api.sum(1, 2), 3);
  await api.$close();
});

test("an idle channel outlasts links that keep breaking", async (t) => {
  const link = await proxy(t, (await serve(t, PLAYGROUND, TCP)).url);
  const api = await open(t, link.url, { resumeTimeout: 2000 });
  const states = statesOf(api);
  for (let i = 1; i <= 12; i++) {
    await pause(250);
    link.cut();
    await eventually(() => states.length >= 2 * i);
  }
  assert.ok(!states.includes("lost"), states.join());
});
