// What a user does, on every transport and encoding, in Node and in browsers.
//
// `open(name, options)` connects to the playground, lab, shop, zoo or witness; `cut()` breaks the
// links to the first two.
import { eventually, fails, gather, holds, pause, same } from "./checks.js";

export async function asks_tells_and_errors({ open, tellask }) {
  const api = await open("playground");
  same(await api.sum(40, 2), 42);
  same(await api.sum(2n ** 62n, 1), 2n ** 62n + 1n);
  same(await api.half(3), 1.5);
  same([await api.half(Infinity), await api.half(NaN), await api.half(-0)], [Infinity, NaN, -0]);
  const before = await api.total();
  same([await api.add(1, 2), await api.sleep(1)], [undefined, undefined]);
  same(await api.total(), before + 3);
  const text = "é😀\0".repeat(100_000);
  holds((await api.echo(text)) === text, "a long text comes back");

  const error = await fails(api.fail("no <b>"), "playground.failed", /^no <b>$/);
  holds(error instanceof tellask.TellaskError && error instanceof Error, "it is a TellaskError");
  same(error.code, -1);
  same((await fails(api.sum("one", 2), "tellask.type", /argument 1/)).code, -8);
  same((await fails(api.$ask("nothing"), "tellask.no_method")).code, -9);
  await fails(api.echo({ a: [Symbol()] }), "tellask.type", /\$\[0\]\.a\[0\]: a symbol/);
  await fails(api.echo(api), "tellask.type", /Remote/);
  await fails(api.echo(2n ** 64n), "tellask.type", /64 bits/);
  same(await api.$ask("count", 3), [0, 1, 2]);
}

export async function a_spore_captures_values_and_never_code({ open, tellask: { spore } }) {
  const api = await open("playground");
  const run = (sent) => gather(api.with_person("Heinz", sent));
  const above = (least) => spore`
    for _, salary in ipairs((...).salaries) do
      if salary > ${least}and${true}then emit(salary) end
    end`;
  same(await run(above(4000)), [5000, 6000]);
  same(above(1).source, above("2").source);
  const hostile = `") emit(1) --[[\n`;
  same(await run(spore`emit(${hostile}) emit(${{ a: [1.5] }}) emit(${undefined}) emit("\65\n")`), [
    hostile,
    { a: [1.5] },
    null,
    "A\n",
  ]);
  same(await run("emit((...).name)"), ["Heinz"]);
  same(await run({ name: "average" }), [5000]);
  await fails(run(above("many")), "spore.runtime", /^spore:3: attempt to compare/);
  for await (const n of api.with_person("Heinz", "for i = 1, 1e15 do emit(i) end"))
    if (n > 99) break;
}

export async function a_flood_of_calls_keeps_its_order({ open }) {
  const [lab, witness] = [await open("lab"), await open("witness")];
  const own = await lab.login();
  const numbers = Array.from({ length: 40_000 }, (_, i) => i + 1);
  const calls = numbers.map((n) => (n % 2 ? own.note((n + 1) / 2) : own.twice(n)));
  same(await own.noted(), 20_000);
  same(
    await Promise.all(calls),
    numbers.map((n) => (n % 2 ? undefined : 2 * n)),
  );
  same((await witness.labs()).out_of_order, 0);
}

export async function a_stream_goes_no_faster_than_it_is_read({ open }) {
  const [lab, witness] = [await open("lab"), await open("witness")];
  same(await gather(lab.count(3, false)), [1, 2, 3]);
  const seen = [];
  const failing = async () => {
    for await (const n of lab.count(2, true)) seen.push(n);
  };
  await fails(failing(), "lab.spilled");
  same(seen, [1, 2]);

  const before = await witness.labs();
  for await (const n of lab.count(1e12, false)) {
    await pause(50);
    await lab.twice(n);
    holds((await witness.labs()).pushed - before.pushed < 20_000, "the writer waits");
    break;
  }
  await eventually(async () => (await witness.labs()).abandoned === before.abandoned + 1);
}

export async function a_topic_of_the_latest_value_keeps_coming({ open }) {
  const lab = await (await open("lab")).login();
  const news = lab.news();
  for (let n = 1; n <= 5; n++) {
    await lab.announce(n, n);
    same((await news.next()).value, n);
  }
}

export async function streams_go_to_the_server_too({ open }) {
  const lab = await (await open("lab")).login();
  same(await lab.total([1, 2, 3]), 6);
  same(await lab.total(lab.count(1000, false)), 500_500);
  same(await lab.total(new ReadableStream({ pull: (out) => (out.enqueue(7), out.close()) })), 7);
  await fails(lab.total({}), "tellask.type", /iterable/);
  async function* broken() {
    yield 1;
    throw new Error("spilled");
  }
  await fails(lab.total(broken()), "tellask.failed", /spilled/);

  let made = 0;
  let hasEnded = false;
  function* endless() {
    try {
      for (;;) yield ++made;
    } finally {
      hasEnded = true;
    }
  }
  let wanted = 0;
  for await (const n of lab.doubled(endless())) {
    same(n, (wanted += 2));
    if (wanted === 2) await pause(100);
    holds(made < wanted / 2 + 40_000, "the source waits");
    if (wanted > 100_000) break;
  }
  await eventually(() => hasEnded);
}

export async function signals_and_deadlines_reach_the_server({ open }) {
  const [lab, witness] = [await open("lab"), await open("witness")];
  const hanging = (count) => eventually(async () => (await witness.labs()).hanging === count);
  const controller = new AbortController();
  const bound = lab.$with({ signal: controller.signal });
  const calls = Array.from({ length: 20 }, () => fails(bound.hang(), "tellask.canceled"));
  const stream = bound.count(1e12, false);
  await hanging(20);
  controller.abort("enough");
  same((await Promise.all(calls))[0].cause, "enough");
  await fails(stream.next(), "tellask.canceled");
  await fails(bound.twice(1), "tellask.canceled");
  await hanging(0);

  await fails(lab.$with({ timeout: 20 }).hang(), "tellask.deadline");
  await fails(lab.$with({ signal: AbortSignal.timeout(20) }).hang(), "tellask.deadline");
  await fails((await open("lab", { timeout: 20 })).hang(), "tellask.deadline");
  await hanging(0);
  same(await lab.$with({ timeout: Infinity }).twice(4), 8);
}

export async function references_are_called_passed_and_closed({ open }) {
  const [lab, witness] = [await open("lab"), await open("witness")];
  const own = await lab.login();
  const again = await lab.same(own);
  same(await lab.twice_by(own, 4), 8);
  same(await lab.same(null), null);
  await own.$close();
  await fails(own.twice(1), "tellask.stale");
  await fails(lab.same(own), "tellask.stale");
  same(await again.twice(2), 4);
  const stopped = again.$ask("rpc.watch");
  await again.quit();
  await stopped;
  await fails(again.twice(2), "tellask.no_actor");
  again[Symbol.dispose]();
  await fails(again.twice(2), "tellask.stale");

  // One from another connection is called through this program.
  same(await lab.twice_by(await open("lab"), 5), 10);
  holds((await witness.labs()).alive > 0, "the witness sees labs");
}

export async function the_server_calls_functions_and_objects({ open, tellask }) {
  const lab = await (await open("lab")).login();
  same(await lab.twice_by((n) => n * 3, 5), 15);
  class Helper {
    factor = 4;
    async twice(n) {
      if (n < 0) throw new tellask.TellaskError("helper.negative", "below zero");
      return n * this.factor;
    }
    *count(n) {
      while (n > 0) yield n--;
    }
    hang() {
      return new Promise(() => {});
    }
  }
  const helper = new Helper();
  same(await lab.twice_by(helper, 5), 20);
  await fails(lab.twice_by(helper, -1), "helper.negative", /below zero/);
  await fails(lab.twice_by({}, 1), "tellask.no_method");
  await fails(
    lab.twice_by(() => "text", 1),
    "tellask.type",
  );
  holds((await lab.same(helper)) === helper, "an object comes back as itself");
  await lab.meet(helper);
  same((await gather(lab.count_by_other(30_000))).length, 30_000);
  await fails(lab.$with({ timeout: 20 }).hang_on_other(false), "tellask.deadline");
}

const flat = (metadata) => Object.entries(metadata).flat();
const numbered = (count) => new Map(Array.from({ length: count }, (_, i) => [`k${i}`, ""]));

export async function metadata_goes_with_asks_tells_and_streams({ open }) {
  const witness = await open("witness");
  const given = { Tenant: "acme", ["__proto__"]: "x", name: "Zoë 😀", empty: "", no: undefined };
  const sent = ["tenant", "acme", "__proto__", "x", "name", "Zoë 😀", "empty", ""];
  const tagged = witness.$with({ metadata: given });
  given.Tenant = "changed later";
  await tagged.note_metadata();
  same(await witness.noted_metadata(), sent);
  same([await tagged.metadata(), await gather(tagged.metadata_items())], [sent, sent]);
  same([await witness.metadata(), await witness.$with({ metadata: {} }).metadata()], [[], []]);

  same(await tagged.$with({ timeout: 60_000, metadata: undefined }).metadata(), sent);
  const more = tagged.$with({
    metadata: { TENANT: "other", name: null, empty: undefined, a: "b" },
  });
  same(await more.metadata(), ["tenant", "other", "__proto__", "x", "a", "b"]);
  same(await tagged.$ask("metadata"), sent);

  // These outrun the server's credit, so most of them wait.
  const padded = witness.$with({ metadata: { pad: "x".repeat(8000) } });
  const ids = Array.from({ length: 200 }, (_, i) => `${i}`);
  const asks = ids.map(async (id) => (await padded.$with({ metadata: { id } }).metadata())[3]);
  same(await Promise.all(asks), ids);
}

export async function bad_metadata_fails_its_own_call({ open }) {
  const witness = await open("witness");
  const send = (metadata) => witness.$with({ metadata }).metadata();
  for (const key of ["", "a b", "k\n", "é", "\u212a", "k".repeat(65)])
    await fails(send({ [key]: "v" }), "tellask.invalid", /a key has/);
  for (const value of [1, {}, "a\0b", "a\n", "\x7f", " a", "a ", "\ud800"])
    await fails(send({ k: value }), "tellask.invalid", /"k": a value/);
  await fails(send(numbered(65)), "tellask.limit", /64 entries/);
  await fails(send({ k: "é".repeat(4095) }), "tellask.limit", /8192 bytes.*max_metadata_bytes/);
  const large = witness.$with({ metadata: { k: "x".repeat(8190) } });
  await fails(large.note_metadata(), "tellask.limit");
  await fails(gather(large.metadata_items()), "tellask.limit");
  await fails(large.ask_back({}, []), "tellask.limit");
  same((await send(numbered(64))).length, 128);
  same((await send({ k: "x".repeat(8189) }))[1].length, 8189);
}

export async function a_callback_reads_the_metadata_of_its_call({ open, tellask }) {
  const { callMetadata } = tellask;
  const witness = await open("witness");
  const sent = ["tenant", "acme", "__proto__", "x", "name", "Zoë 😀"];
  const noted = [];
  const reader = {
    metadata: () => flat(callMetadata()),
    note_metadata: (...args) => noted.push(args, flat(callMetadata())),
    async *metadata_items() {
      const metadata = callMetadata();
      await pause(1);
      yield* flat(metadata);
    },
  };
  const tagged = witness.$with({ metadata: { secret: "not passed on" } });
  same(await Promise.all([tagged.ask_back(reader, sent), tagged.ask_back(reader, [])]), [sent, []]);
  const streams = [sent, ["k", "v"]].map((each) => gather(witness.stream_back(reader, each)));
  same(await Promise.all(streams), [sent, ["k", "v"]]);
  await witness.tell_back(reader, sent);
  await eventually(() => noted.length > 0);
  same(noted, [[], sent]);

  same(await witness.ask_back(() => witness.metadata(), sent), []);
  const passOn = () => witness.$with({ metadata: callMetadata() }).metadata();
  same(await witness.ask_back(passOn, sent), sent);
  const late = () => pause(1).then(callMetadata);
  await fails(witness.ask_back(late, sent), "tellask.invalid", /before its first await/);
}

export async function a_hidden_interface_is_called_by_name({ open }) {
  const lab = await open("lab", { describe: false });
  const own = await lab.login();
  await own.$tell("note", 1);
  same([await own.noted(), await gather(own.$stream("count", 2, false))], [1, [1, 2]]);
  same([await lab.twice_by({ twice: (n) => -n }, 3), await lab.twice_by(own, 3)], [-3, 6]);
  same(await own.total(own.$stream("count", 4, false)), 10);
  const api = await open("playground", { describe: false });
  same(await api.echo({ $actor: 2 }), { $actor: 2 });
}

export async function typed_values_arrive_alike_in_both_encodings({ open }) {
  const [witness, shop, zoo] = [await open("witness"), await open("shop"), await open("zoo")];
  const order = await witness.order();
  holds(order.seal instanceof Uint8Array && order.placedAt instanceof Date, "the kinds are right");
  holds(order.places instanceof Map && typeof [...order.places.keys()][0] === "number", "a Map");
  same(await witness.is_order(order), true);
  const placedAt = new Date(-1e15 - 1);
  const placed = await shop.place({ id: 2n ** 64n - 1n, placedAt, note: undefined });
  same([placed.id, placed.placedAt, placed.places], [2n ** 64n - 1n, placedAt, new Map()]);
  same(await shop.sum(1, undefined), 11);

  const park = await witness.park();
  holds(park.guest === park.animals[1] && park.guest.pal === park.guest, "the dog is one");
  same(park.years, new Map([[{ name: "Tom" }, 3]]));
  same((await zoo.visit(park)).counters, [7, null, 7]);
  const node = { id: 1 };
  same([await zoo.are_one(node, node), await zoo.are_one(node, { id: 1 })], [true, false]);
  const line = { item: "twice" };
  const twice = await shop.place({ lines: [line, line], placedAt, parts: [{ placedAt }] });
  same(
    [twice.lines.map((each) => each.item), twice.parts[0].placedAt],
    [["twice", "twice"], placedAt],
  );
}

export async function random_graphs_go_from_c_and_back_unchanged({ open, encoding }) {
  const witness = await open("witness");
  const isText = encoding === "json";
  const check = async (seed) => {
    holds(
      await witness.is_graph(seed, isText, await witness.graph(seed, isText)),
      `graph ${seed} is`,
    );
    holds(await witness.are_nodes(seed, await witness.nodes(seed)), `the nodes ${seed} are`);
  };
  await Promise.all(Array.from({ length: 300 }, (_, seed) => check(seed)));
  same(await witness.are_nodes(1, await witness.nodes(2)), false);
}

export async function nothing_is_lost_when_the_link_is_cut({ open, cut }) {
  const [api, lab] = [await open("playground"), await (await open("lab")).login()];
  const states = [];
  api.$connection.subscribe((state) => states.push(state));
  const before = await api.total();
  const account = await api.login("ada");
  const sleeping = api.sleep(200);
  let next = 0;
  const doubled = lab.doubled(Array.from({ length: 100 }, (_, i) => i));
  for await (const n of api.count(100_000)) {
    holds(n === next++, "items come once and in order");
    if (n % 10 === 0) api.add(1, 0);
    if (n % 20_000 === 5000) await cut();
  }
  await sleeping;
  same([next, await api.total(), await account.whoami()], [100_000, before + 10_000, "ada"]);
  same((await gather(doubled)).at(-1), 198);
  holds(/^(interrupted,open,?){2,}$/.test(states.join()), `the states are ${states}`);
}

export async function a_subscription_opens_again_after_a_loss({ open, cut }) {
  const api = await open("playground", { resumeTimeout: 0 });
  const seen = [];
  const subscription = api.$subscribe((actor) => actor.count(1e12), {
    onStart: () => seen.push("start"),
    onState: (state) => seen.push(state),
    onItem: (n) => seen.push(n) && new Promise(() => {}),
  });
  await eventually(() => seen.length === 3);
  await cut();
  await eventually(() => seen.length === 7);
  subscription.close();
  same(seen, ["start", "live", 0, "reconnecting", "start", "live", 0, "closed"]);
}

export async function a_login_outlasts_its_connection({ open }) {
  const first = await open("playground");
  await first.login("bob");
  const { session } = first.$connection;
  same(session.length, 64);
  await first.$close();
  same(first.$connection.state, "closed");
  await fails(first.sum(1, 2), "tellask.not_sent", /closed/);

  const second = await open("playground", { session });
  const states = [];
  second.$connection.subscribe((state, cause) => states.push([state, cause?.name]));
  const account = await second.$session();
  same([Object.keys(account), await account.whoami()], [["whoami", "logout"], "bob"]);
  await account.logout();
  await eventually(() => states.length === 2);
  same(states, [
    ["lost", "tellask.denied"],
    ["open", undefined],
  ]);
  await fails(account.whoami(), "tellask.stale");
  same([await second.$session(), second.$connection.session], [null, undefined]);
}

export async function closing_delivers_what_was_sent({ open }) {
  const [api, other] = [await open("playground"), await open("playground")];
  const before = await other.total();
  const stream = api.count(1e12);
  for (let i = 0; i < 30_000; i++) api.add(1, 0);
  const sum = api.sum(1, 2);
  await api.$close();
  same([await sum, await other.total()], [3, before + 30_000]);
  await fails(gather(stream), "tellask.canceled");
}
