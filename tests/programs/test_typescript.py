"""tellask describe --format ts, judged by tsc. It needs js/dist, which build_js writes."""

import json
import re
import socket
import subprocess
import threading

import msgpack
import pytest
from conftest import BUILD, ROOT, tellask

TSC = ROOT / "js" / "node_modules" / ".bin" / "tsc"
OPTIONS = {
    "strict": True,
    "noEmit": True,
    "noUnusedLocals": True,
    "verbatimModuleSyntax": True,
    "target": "es2022",
    "module": "nodenext",
    "types": [],
    "skipLibCheck": True,
}
PRELUDE = """
import * as tellask from "tellask";
import type * as api from "./api.js";
type Same<A, B> =
  (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
export declare function same<A, B>(proof: Same<A, B>): void;
"""


def module_at(url):
    done = tellask("describe", url, "--format", "ts")
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def module_of(description):
    """From a server that gives this description, whatever it is."""

    def answer(listener):
        with listener.accept()[0] as link:
            request = next(msgpack.Unpacker(link.makefile("rb", 0), read_size=1))
            link.sendall(msgpack.packb([1, request[1], None, description]))
            link.recv(1)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        server = threading.Thread(target=answer, args=(listener,))
        server.start()
        try:
            return module_at(f"tcp://127.0.0.1:{listener.getsockname()[1]}?dialect=plain")
        finally:
            server.join()


@pytest.fixture
def check(tmp_path):
    """Compiles a program against a module. A line that ends in "// wrong" must fail to."""

    def run(module, program):
        program = re.sub(r"(?m)^(.*) // wrong$", r"// @ts-expect-error\n\1", program)
        (tmp_path / "node_modules").mkdir()
        (tmp_path / "node_modules" / "tellask").symlink_to(ROOT / "js")
        (tmp_path / "package.json").write_text('{"type": "module"}')
        (tmp_path / "tsconfig.json").write_text(json.dumps({"compilerOptions": OPTIONS}))
        (tmp_path / "api.ts").write_text(module)
        (tmp_path / "main.ts").write_text(PRELUDE + program)
        done = subprocess.run([TSC], cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert (done.returncode, done.stdout) == (0, "")

    return run


def test_the_playground(playground, check):
    program = """
    const remote = await tellask.connect<api.Playground>("/api");
    same<ReturnType<typeof remote.sum>, Promise<number | bigint>>(true);
    same<ReturnType<typeof remote.add>, Promise<void>>(true);
    same<ReturnType<typeof remote.count>, tellask.Stream<tellask.Int64>>(true);
    same<ReturnType<typeof remote.echo>, Promise<unknown>>(true);
    await remote.$with({ timeout: 5 }).sum(1, 2n);
    await using account = await remote.login("ada");
    (await account.whoami()).toUpperCase();
    remote.sum(1); // wrong
    remote.sum(1, 2, 3); // wrong
    remote.sum(1, "2"); // wrong
    remote.half(1n); // wrong
    remote.product(1, 2); // wrong
    account.sum(1, 2); // wrong
    """
    check(module_at(playground.url), program)


def test_structs_are_received_whole_and_sent_in_part(serve, check):
    program = """
    const shop = await tellask.connect<api.Shop>("/api");
    await shop.sum(1);
    const lines = [{ item: "hat", fit: "L" }] as const;
    const order = await shop.place({ lines, counts: new Map([["a", 1]]), parts: [{ note: null }] });
    await shop.place(order);
    same<typeof order.parts, api.ShopOrder[]>(true);
    same<typeof order.note, string | null>(true);
    same<typeof order.seal, Uint8Array>(true);
    same<typeof order.placedAt, Date>(true);
    same<typeof order.counts, Record<string, number>>(true);
    same<typeof order.places, Map<number, api.Line>>(true);
    same<typeof order.grid, number[][]>(true);
    same<api.Line, { item: string; quantity: number; fit: "small" | "medium" | "L" }>(true);
    shop.place({ lines: [{ quantity: 1 }] }); // wrong
    shop.place({ lines: [{ item: "hat", fit: "large" }] }); // wrong
    shop.place({ placed: new Date() }); // wrong
    shop.place({ counts: { a: "1" } }); // wrong
    shop.place({ places: { 1: { item: "hat" } } }); // wrong
    """
    check(module_at(serve("tcp://:0", program=BUILD / "tests" / "shop-server").url), program)


def test_an_interface_may_name_itself(club, check):
    program = """
    const club = await tellask.connect<api.Club>("/club");
    const cart = await (await club.login("ada")).cart();
    same<typeof cart, tellask.Remote<api.Club>>(true);
    for await (const tick of cart.ticks(3)) same<typeof tick, tellask.Int64>(true);
    club.log_in_late(1); // wrong
    """
    check(module_at(club().url), program)


@pytest.fixture
def actor(serve):
    return lambda name: serve(f"{name}=tcp://:0", program=BUILD / "tests" / "actors-server").url


def test_variants_sets_and_pointers(actor, check):
    program = """
    const zoo = await tellask.connect<api.Zoo>("/api");
    const flock = new Set([{ "@type": "zoo.wild.big.Lion" } as const, null]);
    const park = await zoo.visit({ flock, words: ["a"], years: new Map([[{ name: "Tom" }, 3]]) });
    for (const animal of park.animals) {
      animal["@type"]; // wrong
      if (animal?.["@type"] === "zoo.pets.Dog")
        same<typeof animal.pal, api.ZooPetsDog | null>(true);
      if (animal?.["@type"] === "zoo.pets.Cat") animal.pal; // wrong
    }
    same<typeof park.words, string[]>(true);
    same<typeof park.paint, string>(true);
    same<typeof park.counters, (tellask.Int64 | null)[]>(true);
    await zoo.follow(await zoo.follow({ links: [null, { id: 1 }] }));
    zoo.visit({ animals: [{ name: "Tom" }] }); // wrong
    zoo.visit({ animals: [{ "@type": "tame" }] }); // wrong
    zoo.visit({ animals: flock }); // wrong
    """
    check(module_at(actor("zoo")), program)


def method(name, *params, kind="ask", result="void"):
    params = [{"name": name, "type": type, "required": True} for name, type in params]
    return {"name": name, "kind": kind, "params": params, "result": result}


def struct(**fields):
    return {"kind": "struct", "fields": [{"name": k, "type": v} for k, v in fields.items()]}


def test_what_javascript_passes_for_the_server_to_call(check):
    event, colour = {"type": "event"}, {"type": "colour"}
    optional = [{"name": "a", "type": "bool"}, *method("", ("b", "bool"))["params"]]
    description = {
        "name": "hub",
        "methods": [
            method("listen", ("to", {"ref": "listener"})),
            method("hire", ("whom", {"ref": "worker"}), result={"list": {"ref": "worker"}}),
            method("pour", ("events", {"stream": event}), result="ref"),
            method(
                "mix",
                ("parts", {"map": "int8", "key": colour}),
                result={"map": "int8", "key": colour},
            ),
            method("chain", ("first", {"ref": "link"})),
            {**method("flag"), "params": optional},
        ],
        "interfaces": {
            "listener": {"methods": [method("hear", ("what", event), kind="tell")]},
            "link": {"methods": [method("on", ("to", {"ref": "link"}), result={"ref": "link"})]},
            "worker": {
                "methods": [
                    method("make", ("n", "int64"), result={"type": "thing"}),
                    method("map", ("all", {"stream": "string"}), kind="stream", result="bool"),
                ]
            },
        },
        "types": {
            "event": struct(text="string"),
            "thing": struct(maker={"optional": {"ref": "worker"}}),
            "thing_7": {**struct(size="int8"), "name": "thing"},
            "any_thing": {"kind": "variant", "alternatives": [{"type": {"type": "thing_7"}}]},
            "colour": {"kind": "enum", "values": [{"name": "red"}, {"name": "blue"}]},
        },
    }
    program = """
    const hub = await tellask.connect<api.Hub>("/api");
    hub.listen((what) => what.text.length);
    hub.listen({ hear: (what) => what.text.length });
    hub.listen(null);
    hub.listen((what: string) => what); // wrong
    hub.chain((to) => to ?? (() => null));
    class Worker implements api.WorkerHandler {
      async make() { return { maker: this }; }
      async *map(all: tellask.Stream<string>) { for await (const each of all) yield each === ""; }
    }
    const hired = await hub.hire(new Worker());
    same<typeof hired, (tellask.Remote<api.Worker> | null)[]>(true);
    hub.hire(hired[0]);
    hub.listen(hired[0]); // wrong
    hub.hire({ make: () => ({}), map: () => [true] });
    hub.hire({ make: () => ({}) }); // wrong
    hub.hire({ make: () => ({}), map: () => [1] }); // wrong
    hub.hire({ make(_: number) { return {}; }, map: () => [true] }); // wrong
    hub.hire(() => ({})); // wrong
    (await hub.pour([{}, { text: "" }])).$ask("anything");
    hub.pour([1]); // wrong
    const mixed = await hub.mix({ red: 1 });
    same<typeof mixed, Partial<Record<"red" | "blue", number>>>(true);
    hub.mix(new Map([["blue", 1]] as const));
    hub.mix({ green: 1 }); // wrong
    same<Parameters<typeof hub.flag>, [boolean, boolean]>(true);
    same<NonNullable<api.AnyThing>["@type"], "thing">(true);
    """
    check(module_of(description), program)


def test_arithmetic_on_64_bit_integers(check):
    bill, till = {"type": "bill"}, {"ref": "till"}
    description = {
        "name": "till",
        "methods": [
            method("pay", ("cents", "int64"), result=bill),
            method("sales", kind="stream", result="uint64"),
            method("next", ("after", till), result=till),
            method("last", result={"type": "paper"}),
        ],
        "types": {
            "bill": struct(
                cents="int64",
                tip={"optional": "int64"},
                parts={"list": bill},
                by_id={"map": "int64", "key": "uint64"},
                by_name={"map": "int64", "key": "string"},
                tills={"list": till},
                at="timestamp",
                seal="bytes",
                note="any",
            ),
            "paper": {"kind": "variant", "alternatives": [{"type": bill}]},
        },
    }
    program = """
    const exact = await tellask.connect<api.Till>("/api");
    const large = await exact.pay(1);
    large.cents + 100; // wrong
    tellask.toNumber(large.cents) + 100;

    const till = await tellask.connect<api.Till>("/api", { int64: "number" });
    const n = await till.$with({ timeout: 5 }).pay(1n);
    await till.pay(n.cents + 100);
    same<typeof n, tellask.WithNumbers<api.Bill>>(true);
    same<typeof n.tip, number | null>(true);
    same<typeof n.by_id, Map<number, number>>(true);
    same<[typeof n.at, typeof n.seal, typeof n.note], [Date, Uint8Array, unknown]>(true);
    n.parts[0].parts[0].cents + n.by_name.ada + (await n.tills[0]!.pay(1)).cents;
    n.tills[0].pay(1); // wrong
    for await (const sale of (await till.next(till)).sales()) sale + 1;
    const paper = await till.last();
    if (paper?.["@type"] === "bill") paper.cents + 1;
    till.$subscribe((actor) => actor.sales(), { onItem: (sale) => sale + 1 });
    exact.$subscribe((actor) => actor.sales(), { onItem: (sale) => sale + 1 }); // wrong
    exact.$subscribe((actor) => actor.last(), { onItem() {} }); // wrong
    till.pay("1"); // wrong
    export const wider: [api.Bill, tellask.Remote<api.Till>] = [n, till];

    // Options that may lack it promise nothing.
    declare const options: tellask.ConnectOptions;
    (await (await tellask.connect<api.Till>("/api", options)).pay(1)).cents + 1; // wrong
    export const open = <T>(): Promise<tellask.Remote<T>> => tellask.connect<T>("/api");
    (await tellask.connect("/api", { int64: "number" })).anything(1).goes;
    """
    check(module_of(description), program)


NAMES = [
    *[
        '"; alert(1); "',
        "*/ alert(1) /*",
        "\\",
        "a\nb",
        "a\u2028b",
        "\0",
        "\x1b[2J",
        "\u202e",
        "😀",
    ],
    *["`${alert(1)}`", "", " ", "1", "3d", "a-b", "a.b", "a_b", "AB", "ABInit", "ABHandler", "_"],
    *["new", "this", "class", "default", "get", "readonly", "constructor", "__proto__", "@type"],
    *[
        "Promise",
        "date",
        "map",
        "Record",
        "remote",
        "int64",
        "Stream",
        "set_init",
        "Array",
        "Date_1",
    ],
]


def test_any_name_comes_out_as_text(check):
    every = [(name, {"type": name}) for name in NAMES * 2]
    fields = [{"name": name, "type": {"set": {"ref": name}}} for name in NAMES * 2]
    left_out = ["then", "$close", "$\n@ts-nocheck", "$\u2028alert(1)"]
    description = {
        "name": "promise",
        "methods": [
            *(method(name, result="timestamp") for name in NAMES * 2 + left_out),
            method("every", *every, ("v", {"type": "v"}), result={"type": "e"}),
        ],
        "interfaces": {name: {"methods": [method(name, ("n", "int64"))]} for name in NAMES},
        "types": {
            **{name: {"kind": "struct", "fields": fields} for name in NAMES},
            "e": {"kind": "enum", "values": [{"name": name} for name in NAMES]},
            "v": {"kind": "variant", "alternatives": [{"type": type} for _, type in every]},
        },
    }
    module = module_of(description)
    assert re.fullmatch(r"[ -~\n]*", module)
    assert "alert(" not in re.sub(r'"(\\.|[^"\\\n])*"', "", module)
    assert '  // The method "then" is left out; call it with $ask.\n' in module
    union = " | ".join(map(json.dumps, NAMES))
    program = f"""
    const remote = await tellask.connect<api.Promise_1>("/api");
    same<api.E, {union}>(true);
    same<keyof api.Promise_1, Exclude<api.E, ""> | "every">(true);
    same<keyof Parameters<typeof remote.every>[0], api.E>(true);
    same<ReturnType<typeof remote.new>, Promise<Date>>(true);
    """
    check(module, program)


def nested(depth, wrap):
    type = "bool"
    for _ in range(depth):
        type = wrap(type)
    return type


ODD = [None, 7, "int128", [], {}, {"type": 7}, {"type": "nowhere"}, {"type": "odd"}, {1: 2}]


def test_what_is_missing_or_odd_is_unknown(check):
    deep = [
        nested(100, lambda type: {"set": type}),
        nested(100, lambda type: {"map": type, "key": "string"}),
        nested(100, lambda type: {"map": type, "key": {"type": "e"}}),
        nested(100, lambda type: {"list": {"optional": type}}),
        {"map": "bool"},
        {"map": "bool", "key": {"type": "nameless"}},
        {"map": "bool", "key": {"type": "e", "list": "bool"}},
        {"list": {"ref": 7}},
    ]
    description = {
        "name": 7,
        "methods": [
            *ODD,
            *(method(f"odd{i}", ("x", type), result=type) for i, type in enumerate(ODD)),
            *(method(f"deep{i}", ("x", type), result=type) for i, type in enumerate(deep)),
            {"name": "bare"},
            {"name": "loose", "kind": "ask", "params": 7},
            {"name": "unnamed", "kind": "tell", "params": ODD},
        ],
        "interfaces": {7: {}, **{f"i{i}": odd for i, odd in enumerate(ODD)}},
        "types": {
            7: struct(a="bool"),
            "odd": {"kind": "class"},
            "e": {"kind": "enum", "values": [{"name": "a"}]},
            "nameless": {"kind": "enum", "values": ODD},
            "loop": {"kind": "variant", "alternatives": [{"type": {"type": "loop"}}, *ODD]},
            "holes": {"kind": "struct", "fields": [*ODD, {"name": "a"}]},
        },
    }
    program = """
    const remote = await tellask.connect<api.Api>("/api");
    same<ReturnType<typeof remote.bare>, unknown>(true);
    same<api.Nameless | api.Loop | api.Odd, unknown>(true);
    same<api.Holes, { a: unknown }>(true);
    remote.loose(1, 2);
    """
    for i in range(len(ODD)):
        program += f"same<typeof remote.odd{i}, (x: unknown) => Promise<unknown>>(true);\n"
    check(module_of(description), program)


def test_a_huge_description_whose_names_all_clash():
    count = 50_000
    names = ["a" + f"{i:b}".replace("0", "-").replace("1", ".") for i in range(count)]
    types = {name: struct(next={"type": names[i - 1]}) for i, name in enumerate(names)}
    module = module_of({"methods": [method("put", ("x", {"type": names[0]}))], "types": types})
    assert len(set(re.findall(r"export interface (\w+)", module))) == 1 + 2 * count


def test_a_format_is_one_of_three(playground):
    done = tellask("describe", playground.url, "--format", "t")
    assert (done.returncode, done.stderr) == (2, 'tellask: --format takes text|json|ts, not "t"\n')
