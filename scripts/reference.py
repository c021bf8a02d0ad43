"""Writes docs/api.md from the public headers, and packaging/tellask.1 from the command's help.

scripts/reference.py BUILD
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# The headers in the page's order, in groups, with what a reader looks for in each.
CONTENTS = {
    "Actors and calls": {
        "declare": "declare types, interfaces, actors, steps and tasks",
        "runtime": "open, run and close a runtime, and set its limits",
        "actor": "start and stop actors, and answer calls",
        "future": "wait for answers, set timers and deadlines, and run blocking work",
        "await": "write handlers that wait for an answer and then continue",
        "keyed": "have one actor for each account, room or device",
        "retry": "retry an ask that has failed",
        "owned": "change the lists, maps, sets and strings in an actor's state",
        "stream": "read and write streams, and publish to topics",
        "error": "look up a status code",
    },
    "The network": {
        "net": "listen, connect, and log callers in",
        "metadata": "send a trace id or a tenant with a call",
        "http": "answer plain HTTP requests",
        "metrics": "serve metrics and a health check",
    },
    "Values and memory": {
        "types": "look up the built-in types, the spawn options and the type tables",
        "value": "copy and compare values, and build dynamic ones",
        "codec": "encode and decode MessagePack and JSON without a runtime",
        "heap": "use or configure the hardened allocator",
    },
    "Headers to include separately": {
        "web": "serve a whole web app",
        "spore": "send a function to the data",
        "nats": "find and call services on NATS",
        "store": "keep an actor's state over a crash or a restart",
        "store_admin": "list, export, import and back up a store",
        "sim": "test on a simulated network",
        "binding": "bind tellask to another language",
    },
}
HEADERS = [name for group in CONTENTS.values() for name in group]

INTRODUCTION = """# API reference

This page describes every public function, macro and option. If you are new to tellask, begin with
[the manual](README.md). The [glossary](glossary.md) defines terms such as *ask*, *tell*, *turn* and
*step*. `scripts/reference.py` generates this page from the comments in [the
headers](../include/tellask).

## Conventions

- **Including.** `<tellask/tellask.h>` includes every header except `web.h`, `spore.h`, `nats.h`,
  `store.h`, `store_admin.h`, `sim.h` and `binding.h`. It also defines `TA_VERSION`, which is the
  version as a string.
- **Threads.** A `ta_ctx *cx` stands for one event loop. Call a function that takes a `cx` only on
  that loop's thread, unless its description says otherwise.
- **Errors.** A function that returns a status gives `TA_OK` or a negative [error code](#errorh).
  `ta_last_error` then has the error's name and message. `TA_LATER` and `TA_END` are positive, and
  are not errors.
- **Memory.** The library copies the values that you send. The values that you receive are borrowed,
  and are valid until [the turn](#runtimeh) ends. To keep one, use `ta_keep` or [owned
  state](#ownedh).
- **Macros.** Many functions are macros, and are shown here with a function's signature. In such a
  signature, a bare `T` is the name of a type, and a bare `I` is the name of an interface. Another
  parameter without a type, such as `actor` or `future`, accepts any type of reference or future.
- **Private names.** Do not use names that end in `_`, begin with `ta_gen_`, or are declared only in
  `detail/`. A binding to another language may call the `ta_raw_` functions.

## Contents"""

# The API reference.

NOISE = re.compile(
    r"^(#(if|else|endif|include|pragma).*|#define TELLASK_\w+_H|TA_BEGIN_|TA_END_)\n", re.M
)

# In prose: marked code, braces, a page, a header, a name with its arguments, a name with
# an underscore, or a sign that Markdown knows.
NAME = re.compile(
    r"`[^`]*`|\{ (?:[^{}]|\{[^{}]*\})* \}"
    rf"|\bdocs/[\w/-]+\.md|\b(?:{'|'.join(HEADERS)})\.h\b"
    r"|\b(?:ta|TA|TELLASK)_\w+(?:\((?:[^()]|\([^()]*\))*\))?|\b\w+_\w+|[*<\[]"
)


def is_inner(name: str) -> bool:
    return name.endswith("_") or name.startswith("ta_raw_")


def header_link(name: str) -> str:
    return f"[{name}.h](#{name}h)"


def marked(match: re.Match[str]) -> str:
    word = match[0]
    if word.startswith("docs/"):
        return f"[{word}]({word.removeprefix('docs/')})"
    if word.endswith(".h"):
        return header_link(word.removesuffix(".h"))
    return word if word[0] == "`" else "\\" + word if len(word) == 1 else f"`{word}`"


def fenced(code: str) -> str:
    return f"```h\n{code}\n```"


def is_code(paragraph: str) -> bool:
    first = paragraph.partition("\n")[0]
    is_example = re.match(r"(#define |(\S+ \*?)?(ta|TA)_\w+\()", first)
    return first.startswith("    ") or bool(is_example and re.search(r"(\);|\})$", paragraph))


def paragraphs(comment: str) -> list[str]:
    text = re.sub(r"^ \*( |$)", "", comment[2:-2].strip("\n"), flags=re.M)
    return [part.rstrip() for part in text.removeprefix(" ").split("\n\n")]


def prose(parts: list[str]) -> Iterator[str]:
    for part in parts:
        if is_code(part):
            yield fenced(
                re.sub(r"^    ", "", part, flags=re.M) if part.startswith("    ") else part
            )
        else:
            yield NAME.sub(marked, part)


def declarations(code: str, shown: str) -> str:
    """Without bodies, inner names, or macros whose use the comment has shown."""

    def macro(match: re.Match[str]) -> str:
        name, parameters = match[1], match[2] or ""
        if is_inner(name) or re.search(rf"\b{name}\(", shown):
            return ""
        return f"#define {name}{parameters}\n"

    def function(match: re.Match[str]) -> str:
        return "" if is_inner(match[2]) else match[1].replace("\n" + " " * 7, "\n") + ";\n"

    code = re.sub(r"^#define (\w+)(\(.*?\))?(?:.*\\\n)*.*\n", macro, code + "\n", flags=re.M)
    head = r"^TA_(?:API|INLINE_) ([^(]*?(\w+)\([^;{]*?\))(?: TA_PRINTF_.*?| __attribute__.*?)?"
    code = re.sub(head + r"(?:;|\n\{\n(?:.*\n)*?\})\n", function, code, flags=re.M)
    return code.strip("\n")


def entries(header: str) -> Iterator[tuple[str, str]]:
    """Each comment at the margin, with the code that follows it."""
    text = NOISE.sub("", header.partition("/* clang-format off */")[0])
    pieces = re.split(r"^(/\*(?:[^*]|\*(?!/))*\*/)\n", text, flags=re.M)
    for comment, code in zip(pieces[1::2], pieces[2::2], strict=True):
        if not comment.startswith("/* For the macros above."):
            yield comment, code


def heading(code: str) -> str:
    forms = [r"#define (\w+)", r"TA_(?:API|INLINE_) [^(]*?(\w+)\(", r"\} (\w+);"]
    forms += [r"typedef [^({\n]*?(\w+)[(;]", r"typedef .*\} (\w+);"]
    forms += [r"TA_(?:STRUCT|INTERFACE)\((\w+)", r"enum \{\s*(\w+)"]
    found = map("".join, re.findall(f"^(?:{'|'.join(forms)})", code, re.M))
    names = [name for name in found if not is_inner(name)]
    return ", ".join(names) + ", …" * code.startswith("enum {")


def entry(comment: str, code: str, level: str) -> Iterator[str]:
    parts = paragraphs(comment) if comment else []
    examples = "\n".join(filter(is_code, parts))
    shown = declarations(code, examples)
    if not shown and not examples:
        return
    yield f"{level} {heading(code)}"

    # A signature reads best above its text. A long struct or enum reads best below it.
    is_text_first = bool(parts) and (is_code(parts[0]) or "{\n" in shown)
    yield from [fenced(shown)] if shown and not is_text_first else []
    yield from prose(parts)
    yield from [fenced(shown)] if shown and is_text_first else []


def section(name: str) -> Iterator[str]:
    """A comment is about the code right below it. One above a gap is a title if it is short."""
    yield f"## {name}.h"
    level = "###"
    header = (ROOT / f"include/tellask/{name}.h").read_text()
    for index, (comment, code) in enumerate(entries(header)):
        own, *rest = re.split(r"\n\n+(?=\S)", "\n" + code)
        parts = paragraphs(comment)
        if index > 0 and own.strip():
            yield from entry(comment, own.strip("\n"), level)
        elif len(parts) == 1 and len(parts[0].split()) <= 5:
            yield f"### {parts[0].removesuffix('.')}"
            level = "####"
        else:
            yield from prose(parts)
        if rest:
            yield from entry("", "\n".join(rest).strip("\n"), level)


def contents() -> Iterator[str]:
    for group, headers in CONTENTS.items():
        rows = [f"| {header_link(name)} | {purpose} |" for name, purpose in headers.items()]
        yield f"**{group}**"
        yield "\n".join(["| header | use it to |", "|---|---|", *rows])


def api_reference() -> str:
    sections = (part for name in HEADERS for part in section(name))
    return "\n\n".join([INTRODUCTION, *contents(), *sections]) + "\n"


# The manual page.


def roff(text: str) -> str:
    text = text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")
    return re.sub(r"^\.", r"\\&.", text, flags=re.M)


def roff_paragraphs(text: str) -> Iterator[str]:
    for part in text.strip("\n").split("\n\n"):
        yield f".PP\n.EX\n{roff(part)}\n.EE" if part.startswith(" ") else f".PP\n{roff(part)}"


def command_page(text: str) -> Iterator[str]:
    usage, _, rest = text.partition("\n")
    details, _, options = rest.partition("\nOptions:\n")
    yield f'.SS "{roff(usage.removeprefix("usage: "))}"'
    yield from roff_paragraphs(details)
    for option, meaning in re.findall(r"^  (--[a-z-]+ (?:'.*?'|\S*)) +(.*)", options, re.M):
        yield f".TP\n.B {roff(option.strip())}\n{roff(meaning)}"


def manual_page(build: Path) -> str:
    def said(*words: str) -> str:
        return subprocess.check_output([build / "tellask", *words], text=True)

    _, listing, notes = said("--help").split("\n\n")
    parts = [
        ".\\\" Made from the command's help by scripts/reference.py.",
        f'.TH TELLASK 1 "" "{said("--version").strip()}" "User Commands"',
        ".SH NAME\ntellask \\- call, inspect and serve actors",
        ".SH SYNOPSIS\n.B tellask\n.I COMMAND\n.RI [ OPTION ...]\\ [ ARG ...]",
        ".SH DESCRIPTION",
        roff(notes.partition("Exit status: ")[0].strip()),
        "After \\-\\-, no word is an option.",
        ".SH COMMANDS",
    ]
    for name in re.findall(r"^  (\w+)", listing, re.M):
        parts += command_page(said("help", name))
    parts.append(".SH EXIT STATUS")
    for status in notes.partition("Exit status: ")[2].partition(".\n")[0].split("; "):
        parts.append(".TP\n.B " + status.replace(" ", "\n", 1))
    parts.append(".SH SEE ALSO\nThe manual, in\n.IR share/doc/tellask/docs .")
    return "\n".join(parts) + "\n"


def pages(build: Path) -> dict[Path, str]:
    return {ROOT / "docs/api.md": api_reference(), ROOT / "packaging/tellask.1": manual_page(build)}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for path, content in pages(Path(sys.argv[1]).resolve()).items():
        path.write_text(content)
