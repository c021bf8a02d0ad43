"""Writes docs/api.md from the public headers, and packaging/tellask.1 from the command's help.

scripts/reference.py BUILD
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADERS = """declare runtime actor future await retry owned stream net metadata error value codec http metrics heap
web spore nats sim binding types"""

INTRODUCTION = """# API reference

This page is made from [the headers](../include/tellask) by `scripts/reference.py`; the
[guide](guide.md) shows them in use. `<tellask/tellask.h>` includes all but `web.h`, `spore.h`,
`nats.h`, `sim.h` and `binding.h`, and defines the string `TA_VERSION`. Names that end in `_`, begin
with `ta_gen_`, or are declared only in `detail/`, are not for programs to use; a binding to another
language may call the `ta_raw_` functions.
"""

# The API reference.

NOISE = re.compile(r"^(#(if|else|endif|include|pragma).*|#define TELLASK_\w+_H|TA_BEGIN_|TA_END_)\n", re.M)

# In prose: code that is marked, braces, a name with its arguments, or a sign that Markdown knows.
NAME = re.compile(
    r"`[^`]*`|\{ (?:[^{}]|\{[^{}]*\})* \}"
    r"|\b(?:ta|TA|TELLASK)_\w+(?:\((?:[^()]|\([^()]*\))*\))?|[*<\[]"
)


def is_inner(name: str) -> bool:
    return name.endswith("_") or name.startswith("ta_raw_")


def marked(match: re.Match[str]) -> str:
    word = match[0]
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
        name, parameters, body = match[1], match[2] or "", match[3]
        if is_inner(name) or re.search(rf"\b{name}\(", shown):
            return ""
        remark = "".join(re.findall(r"/[*].*", body))
        return f"{f'#define {name}{parameters}':<24}{remark}".rstrip() + "\n"

    def function(match: re.Match[str]) -> str:
        return "" if is_inner(match[2]) else match[1].replace("\n" + " " * 7, "\n") + ";\n"

    code = re.sub(r"^#define (\w+)(\(.*?\))?((?:.*\\\n)*.*)\n", macro, code + "\n", flags=re.M)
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
    return f"### {', '.join(names[:4])}{', …' * (len(names) > 4)}"


def entry(comment: str, code: str) -> Iterator[str]:
    parts = paragraphs(comment) if comment else []
    examples = "\n".join(filter(is_code, parts))
    shown = declarations(code, examples)
    if not shown and not examples:
        return
    yield heading(code)
    is_led_by_example = bool(parts) and is_code(parts[0])
    yield from [fenced(shown)] if shown and not is_led_by_example else []
    yield from prose(parts)
    yield from [fenced(shown)] if shown and is_led_by_example else []


def section(name: str) -> Iterator[str]:
    """A comment is about the code right below it. One above a gap is about what comes next."""
    yield f"## {name}.h"
    lead = ""
    header = (ROOT / f"include/tellask/{name}.h").read_text()
    for index, (comment, code) in enumerate(entries(header)):
        own, *rest = re.split(r"\n\n+(?=\S)", "\n" + code)
        if index == 0:
            yield from prose(paragraphs(comment))
        elif own.strip():
            yield from entry(comment, own.strip("\n"))
        else:
            lead = comment
        if rest:
            yield from entry(lead if len(lead.split()) > 5 else "", "\n".join(rest).strip("\n"))
            lead = ""


def api_reference() -> str:
    names = HEADERS.split()
    contents = " · ".join(f"[{name}.h](#{name}h)" for name in names)
    return (
        "\n\n".join(
            [INTRODUCTION + "\n" + contents, *(part for name in names for part in section(name))]
        )
        + "\n"
    )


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
