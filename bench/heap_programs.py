"""Real work for Python, git, sqlite3 and gcc, made from a seed."""

import random
import subprocess
import sys
from pathlib import Path

from harness import ROOT

PYTHON = """
import ast, collections, hashlib, json, pathlib, re, sysconfig
digest, words = hashlib.sha256(), collections.Counter()
for path in sorted(pathlib.Path(sysconfig.get_path("stdlib")).glob("*.py"))[:110]:
    text = path.read_text()
    digest.update(ast.unparse(ast.parse(text)).encode())
    words.update(re.findall(r"\\w+", text))
    digest.update(json.dumps(json.loads(json.dumps(text.splitlines()))).encode())
print(digest.hexdigest(), words.most_common(5))
"""

SQL = """
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INT, item TEXT, price REAL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400000)
INSERT INTO orders SELECT i, i * 7919 % 5003, printf('item-%d-%s', i * 31 % 9973, hex(i)),
                          i * 13 % 1000 / 10.0 FROM n;
CREATE INDEX by_customer ON orders(customer);
CREATE INDEX by_item ON orders(item);
SELECT customer, count(*), round(sum(price)), length(group_concat(upper(item)))
  FROM orders GROUP BY customer ORDER BY 3 DESC, 1 LIMIT 20;
SELECT count(*) FROM orders a JOIN orders b ON a.item = b.item WHERE a.price > 50;
UPDATE orders SET item = replace(item, 'item', 'article') WHERE id % 3 = 0;
SELECT count(DISTINCT substr(item, 1, 12)) FROM orders;
"""


def make_repository(folder: Path) -> None:
    """3,000 commits, each of which changes a few lines in three of 200 files."""
    rng = random.Random(1)

    def line() -> str:
        return " ".join(f"word{rng.randrange(500)}" for _ in range(8)) + "\n"

    files = [[line() for _ in range(300)] for _ in range(200)]
    stream = []
    for number in range(3000):
        stream.append(f"commit refs/heads/main\ncommitter bench <> {number + 1} +0000\ndata 0\n")
        for index in rng.sample(range(len(files)), 3):
            for _ in range(5):
                files[index][rng.randrange(300)] = line()
            text = "".join(files[index])
            stream.append(f"M 644 inline d{index % 10}/f{index}\ndata {len(text)}\n{text}\n")
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", folder], check=True)
    importing = ["git", "-C", str(folder), "fast-import", "--quiet"]
    subprocess.run(importing, input="".join(stream), text=True, check=True)


def programs(folder: Path) -> dict[str, list[str]]:
    make_repository(folder / "repository")
    source = str(ROOT / "src" / "codec" / "msgpack" / "read.c")
    includes = [f"-I{ROOT}/include", f"-I{ROOT}/src", "-D_GNU_SOURCE"]
    return {
        "Python": [sys.executable, "-c", PYTHON],
        "git": ["git", "-C", str(folder / "repository"), "log", "--patch", "--stat"],
        "sqlite3": ["sqlite3", ":memory:", SQL],
        "gcc": ["gcc", "-O2", "-S", "-o-", *includes, source],
    }
