"""What a page is made into. js/test/pages.test.js sees what a browser then does with it."""

import base64
import hashlib
import html
import re
import subprocess

import pytest
from conftest import ROOT, tellask
from sites import get, site, write

__all__ = ["site"]
both_modes = pytest.mark.parametrize("mode", ["development", "production"])


# Debian 12's is the oldest that is supported.
NEWEST_ESBUILD = str(ROOT / "js/node_modules/.bin/esbuild")
both_esbuilds = pytest.mark.parametrize("esbuild", ["esbuild", NEWEST_ESBUILD], ids=["old", "new"])


def bundles_computed_imports(esbuild):
    version = subprocess.check_output([esbuild, "--version"], text=True)
    return [int(part) for part in version.split(".")[:2]] >= [0, 19]


def imports(*names):
    return "".join(f'<link rel="import" href="{name}">' for name in names)


def page(site, mode, *folders, name="", **options):
    response = get(site(mode, *folders, **options) + name, {"Sec-Fetch-Dest": "empty"})
    assert response.status == 200, response.body
    return response.body.decode()


def failure(site, mode, files):
    response = get(site(mode, files))
    assert response.status == 500
    return response.body.decode()


@both_modes
def test_imports_come_once_each_after_what_they_need(site, mode):
    app = {
        "index.html": "<body>"
        + imports("lib/a.html", "lib/b%20c.html", "./lib/../lib/a.html?v=2")
        + "[page]",
        "lib/c.html": imports("a.html", "../index.html") + "[app's c]",
    }
    library = {
        "lib/a.html": "<!DOCTYPE html><html><head><meta charset=utf-8><title>A</title>"
        + imports("c.html")
        + "</head><body>[a]</body></html>",
        "lib/b c.html": "<LINK REL=Import HREF=/lib/c.html>[b]",
        "lib/c.html": "[library's c]",
    }
    assert page(site, mode, app, library) == "<body>[app's c][a][b][page]"


@both_modes
def test_what_the_head_imports_is_not_shown(site, mode):
    files = {
        "index.html": f"<head>{imports('a.html')}</head>",
        "a.html": imports("b.html") + "<template>a</template>",
        "b.html": "<p>b</p>",
    }
    assert (
        page(site, mode, files) == "<head><div hidden><p>b</p></div><template>a</template></head>"
    )


@both_modes
def test_an_imports_urls_are_moved(site, mode):
    part = (
        '<img src="i.png?a&amp;b" srcset="i.png 1x, ../j.png 2x" style="background:url(i.png)">'
        '<a href="#top"></a><a href="/root"></a><a href="mailto:a@b"></a>'
        '<a href="[[bound]]"></a><a href=./></a>'
    )
    files = {"pages/index.html": "<body>" + imports("../my lib/a.html"), "my lib/a.html": part}
    assert page(site, mode, files, name="pages/") == (
        '<body><img src="../my%20lib/i.png?a&amp;b" srcset="../my%20lib/i.png 1x, ../j.png 2x" '
        'style="background:url(&quot;../my%20lib/i.png&quot;)">'
        '<a href="#top"></a><a href="/root"></a><a href="mailto:a@b"></a>'
        '<a href="[[bound]]"></a><a href="../my%20lib/"></a>'
    )


def test_style_sheets_are_inlined_where_they_come_last(site):
    files = {
        "index.html": '<link rel=stylesheet href="css/a.css">'
        '<link rel="stylesheet" href="css/b.css" id="b">',
        "css/a.css": '@charset "utf-8"; /* @import "no.css"; */ @import "base.css"; '
        'a { background: URL( "../img/a b.png#x" ) }',
        "css/b.css": "@import url(//fonts.example/f); @import url(base.css); "
        "@import 'p.css' layer(x) supports(display:grid) print;"
        ' b { content: "url(text) </style>"; '
        'mask: url(#m), url(data:,x), image-set("i.png" 1x) } @import "late.css";',
        "css/base.css": '@import "base.css"; i { color: #ff0000 }',
        "css/p.css": "p { margin: 0px }",
    }
    styles = re.findall(r"<style(.*?)>(.*?)</style>", page(site, "production", files))
    assert [attributes for attributes, _ in styles] == ["", "", "", "", ' id="b"']
    assert re.search(r"a{background:url\(.?img/a(\\? |%20)b.png#x.?\)}", styles[0][1])
    assert "//fonts.example/f" in styles[1][1] and styles[2][1] == "i{color:red}"
    assert re.fullmatch(
        r"@media print{@supports ?\(display: ?grid\){@layer x{p{margin:0}}}}", styles[3][1]
    )
    for kept in ('"url(text) <\\/style>"', "url(#m)", "url(data:,x)", "css/i.png"):
        assert kept in styles[4][1]


def test_scripts_are_inlined_once_and_some_stay(site):
    staying = (
        '<script src="https://cdn.example/a.js"></script><script src="a.js" no-inline></script>'
        '<script src="/elsewhere.js"></script><script src="a.js" onload="go()"></script>'
        '<script type="application/json">{ "a":  1 }</script>'
        '<link rel="stylesheet" href="a.css" no-inline>'
        '<link rel="import" href="//cdn.example/a.html"><script no-inline>let  b</script>'
    )
    files = {
        "index.html": '<link rel=modulepreload href=a.js><SCRIPT SRC="a.js" data-x="1"></SCRIPT>'
        '<script src="/app/a.js"></script>' + staying,
        "a.js": "// why\nfunction shared(argument) { return argument + '</script><!--<script>' }",
    }
    made = page(site, "production", files, path="/app/")
    assert re.fullmatch(
        r'<script data-x="1">function shared\((\w)\){'
        r'return \1\+"<\\/script><!--<script>"}\n//--></script>' + re.escape(staying),
        made,
    )


def test_markup_is_minified_where_that_does_not_show(site):
    kept = (
        "<PRE>\n a  <b>b  <!-- c --></b>\n</PRE><textarea>  t  </textarea>"
        '<i style="white-space:pre">  </i><u no-inline>  </u>'
    )
    text = (
        "<!doctype html>\n<html>\n<head>\n  <title>T</title>\n</head>\n<body>\n"
        f'  <p\n   title="a  b"\n>one  <!-- gone -->\n <b>two</b>\u00a0\u00a0</p>{kept}'
    )
    assert page(site, "production", {"index.html": text}) == (
        "<!doctype html>\n<html>\n<head><title>T</title></head>"
        f'<body>\n  <p title="a  b">one  \n <b>two</b>\u00a0\u00a0</p>{kept}'
    )
    assert page(site, "development", {"index.html": text}) == text


def test_a_fallback_page_has_urls_that_hold_at_any_address(site):
    files = {
        "index.html": '<link rel="stylesheet" href="/app/a.css">',
        "a.css": "a{background:url(a.png)}",
    }
    made = page(
        site,
        "production",
        files,
        name="deep/down",
        path="/app/",
        options=["--fallback", "index.html"],
    )
    assert made == "<style>a{background:url(/app/a.png)}</style>"


def test_the_policy_has_the_hashes_of_what_is_inlined(site):
    text = (
        '<script src="https://cdn.example:8/a;b"></script><script src=a.js></script>'
        '<style>a { top: 0 }</style><a onclick="go()">'
    )
    response = get(site("production", {"index.html": text, "a.js": "go( )"}, options=["--csp"]))
    script, style, handler = (
        f"'sha256-{base64.b64encode(hashlib.sha256(part).digest()).decode()}'"
        for part in (b"go();", b"a{top:0}", b"go()")
    )
    assert response.headers["Content-Security-Policy"] == (
        f"script-src 'self' https://cdn.example:8 'unsafe-hashes' {handler} {script}; "
        f"style-src 'self' {style}; object-src 'none'; base-uri 'self'"
    )
    assert "Content-Security-Policy" not in get(site("production", {})).headers


def test_rows_that_are_imported_into_a_table_are_treated_as_any_element(site):
    files = {
        "index.html": f"<table>{imports('parts/rows.html')}</table>",
        "parts/rows.html": '<style></style><tr style="top:0"><td onclick="go()">'
        '<table><tr style="left:0"></table><th style="background:url(a.png)">',
    }
    response = get(site("production", files, options=["--csp"]))
    attributes = re.findall(rb'(?:style|onclick)="(.*?)"', response.body)
    assert len(attributes) == 4 and b"parts/a.png" in attributes[3]
    for text in attributes:
        digest = hashlib.sha256(html.unescape(text.decode()).encode()).digest()
        assert base64.b64encode(digest).decode() in response.headers["Content-Security-Policy"]


APP = {
    "index.html": "<!doctype html>\n<link rel=stylesheet href=a.css>\n"
    + imports("a.html")
    + "\n<script src=a.js></script>\n<script type=module src=m.js></script>\n",
    "a.html": "<pre>\né😀\n</pre>\n",
    "a.css": "a::after {\n content: 'é😀' }\n",
    "a.js": "let a = `é\n😀`\n",
    "m.js": "console.log(`é\n😀`)\n",
}


@both_modes
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_files_as_windows_saves_them_give_the_same_page(site, mode, encoding):
    def saved(name, text):
        text = "\ufeff" * (encoding == "utf-16-be") + text.replace("\n", "\r\n")
        return text.encode("utf-8-sig" if name == "m.js" else encoding)

    wanted = page(site, mode, APP)
    assert page(site, mode, {name: saved(name, text) for name, text in APP.items()}) == wanted


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.html": "\n\n" + imports("none.html")}, "a.html:3: none.html is not a file"),
        ({"a.html": "\n<script src=none.js></script>"}, "a.html:2: none.js is not a file"),
        ({"a.css": "\n@import 'none.css';"}, "a.css:2: none.css is not a file"),
        ({"a.js": "\n\nlet 1"}, "a.js:3: Expected"),
        ({"a.html": "\n<script\n>\nlet 1</script>"}, "a.html:4: Expected"),
        ({"a.html": "\n<script type=module>\nlet 1</script>"}, "a.html:3: Expected"),
        ({"m.js": "import './a b.js'", "a b.js": "\nlet 1"}, "a b.js:2: Expected"),
        ({"m.js": "\nimport 'none'"}, 'm.js:2: Could not resolve "none"'),
        ({"m.js": "let a".encode("utf-16")}, "m.js:1: a module must be UTF-8, and this is UTF-16"),
        ({"a.html": "\ncafé".encode("cp1252")}, "a.html:2: the byte 0xe9 is not UTF-8"),
        ({"a.css": "\n".encode("utf-16") + b"\0\xd8a\0"}, "a.css:2: the byte 0xed is not UTF-8"),
        ({"a.css": "\n".encode("utf-16") + b"a"}, "a.css:2: the byte 0xff is not UTF-8"),
        ({"a.css": "a{}".encode("utf-16-le")}, "a.css:1: there is a zero byte, as in UTF-16"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named_with_its_file_and_line(site, files, message):
    assert failure(site, "production", APP | files).startswith(message)
    assert message in site.server.log


def test_in_development_a_fault_is_a_page_that_shows_it_as_text(site):
    text = failure(site, "development", {"index.html": "\n" + imports("<img onerror=x>.html")})
    assert "index.html:2: &lt;img onerror=x>.html is not a file" in text and "reload.js" in text


@pytest.mark.parametrize(
    "tag",
    [
        imports("%s"),
        '<script src="%s"></script>',
        '<link rel="stylesheet" href="%s">',
        '<style>@import "%s";</style>',
        '<script type="module" src="%s"></script>',
        '<script type="module">import "./%s"</script>',
        '<script type="module">import("./%s")</script>',
    ],
)
def test_nothing_outside_and_no_dotfile_is_inlined(site, tmp_path, tag):
    write(tmp_path, {"out.js": "SECRET()", "bad.js": "a SECRET"})
    folder = write(tmp_path / "folder0", {".dot.js": "SECRET()", "deep/.dot.js": "SECRET()"})
    for name, target in {
        "link.js": "../out.js",
        "deep/link.js": "../../out.js",
        "deep/bad.js": "../../bad.js",
        "deep/up": "../..",
    }.items():
        (folder / name).symlink_to(target)
    names = [
        "../out.js",
        "%2e%2e/out.js",
        "..%2fout.js",
        "../" * 12 + f"{tmp_path}/out.js"[1:],
        ".dot.js",
        "deep/.dot.js",
    ]
    names += ["link.js", "deep/link.js", "deep/bad.js", "deep/up/out.js"]
    url = site("production", {f"{i}.html": tag % name for i, name in enumerate(names)})
    for i, name in enumerate(names):
        response = get(f"{url}{i}.html")
        assert response.status == 500 and b"SECRET" not in response.body, name
        assert response.body.startswith(f"{i}.html:1: ".encode()), response.body
    assert "SECRET" not in site.server.log


def test_modules_follow_the_resource_path_and_find_packages(site, tmp_path):
    write(tmp_path, {"node_modules/near/index.js": "console.log('package')"})
    text = (
        '<script type="importmap">{"imports": {"mapped/": "./lib/", '
        '"far": "https://cdn.example/far.js"}}</script>'
        '<script type="module" src="lib/main.js"></script>'
    )
    app = {"index.html": text, "lib/part.js": "console.log('app')"}
    library = {
        "lib/main.js": 'import "./part.js"; import "/app/root.js"; import "mapped/m.js"; '
        'import "near"; import "far"',
        "lib/part.js": "console.log('library')",
        "lib/m.js": "console.log('mapped')",
        "root.js": "console.log('root')",
    }
    for mode in ("development", "production"):
        made = page(site, mode, app, library, path="/app/")
        assert re.findall(r'log\("(\w+)"', made) == ["app", "root", "mapped", "package"]
        assert re.search(r'import ?"far"', made)


def test_in_development_modules_that_a_browser_can_load_are_left_to_it(site):
    files = {
        "index.html": '<script type="module" src="a.js"></script>',
        "a.js": 'import "./b.js"',
        "b.js": "",
    }
    assert page(site, "development", files) == files["index.html"]


def test_a_source_map_from_outside_is_not_inlined(site, tmp_path):
    text = '{"version":3,"sources":["a.ts"],"sourcesContent":["%s"],"mappings":"AAAA","names":[]}'
    write(tmp_path, {"out.map": text % "SECRET"})
    folder = write(tmp_path / "folder0", {"a/.dot.map": text % "SECRET", "a/ok.map": text % "OWN"})
    (folder / "a/link.map").symlink_to("../../out.map")
    names = ["ok.map", "link.map", ".dot.map", "../" * 12 + f"{tmp_path}/out.map"[1:]]
    files = {}
    for i, name in enumerate(names):
        files[f"{i}.html"] = f"<script type=module src=a/{i}.js></script>"
        files[f"a/{i}.js"] = f'console.log(1); import "tellask"\n//# sourceMappingURL={name}\n'
    url = site("development", files)
    for i, name in enumerate(names):
        made = get(f"{url}{i}.html").body
        maps = b"".join(map(base64.b64decode, re.findall(rb"json;base64,([\w+/=]+)", made)))
        assert b"console.log(1)" in made and b"SECRET" not in maps, name
        assert (b'"OWN"' in maps) == (name == "ok.map")


def test_a_query_does_not_hide_an_import_from_outside(site, tmp_path):
    write(tmp_path, {"out.js": "SECRET()"})
    folder = write(tmp_path / "folder0", {"a/b.js": ""})
    (folder / "a/b.js?x.js").symlink_to("../../out.js")
    (folder / "a/c.js").symlink_to("../../out.js")
    for name in ("b.js?x.js", "c.js?v=1"):
        files = {"index.html": f'<script type=module>import "./a/{name}"</script>'}
        assert "leads out of the resource path" in failure(site, "production", files)


def with_source_maps(made):
    maps = re.findall(r"json;base64,([\w+/=]+)", made)
    return made + b"".join(map(base64.b64decode, maps)).decode()


@both_modes
@both_esbuilds
@pytest.mark.parametrize("secret", ['"SECRET"', "malformed SECRET"])
def test_a_computed_import_matches_only_what_may_be_served(site, tmp_path, mode, esbuild, secret):
    write(tmp_path, {"out.json": secret, "outside/a.json": secret})
    hidden = ["data/.dot.json", "data/deep/.dot.json", "data/.git/a.json"]
    folder = write(tmp_path / "folder0", dict.fromkeys(hidden, secret))
    (folder / "data/link.json").symlink_to("../../out.json")
    (folder / "data/up").symlink_to("../../outside")
    files = {
        "index.html": "<script type=module src=a.js></script>",
        "a.js": 'import "tellask"; import(`./data/${name}.json`)',
        "data/deep/open.json": '"PUBLIC"',
    }
    made = with_source_maps(page(site, mode, files, env={"TELLASK_ESBUILD": esbuild}))
    assert "SECRET" not in made + site.server.log
    assert ("PUBLIC" in made) == bundles_computed_imports(esbuild)


def test_a_computed_import_searches_every_folder_of_the_resource_path(site, tmp_path):
    (write(tmp_path / "folder0/data", {}) / "again").symlink_to(".")
    app = {
        "index.html": "<script type=module>import(`./data/${name}.json`)</script>",
        "data/a/a.json": '"FIRST"',
    }
    library = {"data/b/c/b.json": '"SECOND"'}
    made = page(site, "production", app, library, env={"TELLASK_ESBUILD": NEWEST_ESBUILD})
    assert "FIRST" in made and "SECOND" in made


@both_esbuilds
@pytest.mark.parametrize("start", ["../" * 12 + "TMP/outside", "../node_modules/near"])
def test_a_computed_import_reaches_nothing_beyond_the_folders(site, tmp_path, esbuild, start):
    write(tmp_path, {"outside/a.json": '"SECRET"', "node_modules/near/.a.json": '"SECRET"'})
    start = start.replace("/TMP", str(tmp_path))
    files = {"index.html": f"<script type=module>import(`{start}/${{name}}.json`)</script>"}
    response = get(site("production", files, env={"TELLASK_ESBUILD": esbuild}))
    assert b"SECRET" not in response.body
    assert response.status == (500 if bundles_computed_imports(esbuild) else 200)


def test_a_file_can_be_imported_with_and_without_attributes(site):
    text = 'import a from "./a.json" with {type: "json"}; import b from "./a.json"; f(a, b)'
    files = {"index.html": f"<script type=module>{text}</script>", "a.json": '"PUBLIC"'}
    assert "PUBLIC" in page(site, "production", files, env={"TELLASK_ESBUILD": NEWEST_ESBUILD})


def test_a_policy_that_no_response_can_carry_is_refused(tmp_path):
    write(tmp_path, {"a.html": "".join(f'<i style="top:{i}px"></i>' for i in range(1500))})
    result = tellask("pack", tmp_path, "--csp", "-o", tmp_path / "site.pack")
    assert result.returncode == 1 and "a.html: its policy would be over 59 KiB" in result.stderr
