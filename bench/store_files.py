"""Stores that are full from the start. They are written with SQL, as docs/formats.md specifies."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from harness import BIN, read_figures, running

DAY_MS = 24 * 60 * 60 * 1000
NUMBERS = "WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT :count)"
KEY = "printf('account-%08d', n)"


@contextmanager
def new_store(file: Path) -> Iterator[sqlite3.Connection]:
    """The server makes the tables. The file is on disk when the block ends."""
    with running([BIN / "store-bank", f"sqlite:{file}"], None) as server:
        read_figures(server)
    with closing(sqlite3.connect(file)) as store:
        store.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        yield store
        store.commit()
        store.execute("PRAGMA journal_mode = WAL")
    with file.open() as written:
        os.fsync(written)


def with_accounts(file: Path, count: int, note_bytes: int = 0) -> Path:
    """Each account has no cents, and notes of the given size."""
    notes = b"\xdb" + note_bytes.to_bytes(4) + b"." * note_bytes if note_bytes else b"\xa0"
    with new_store(file) as store:
        store.execute(
            f"INSERT INTO actors (kind, key, state) {NUMBERS}"
            f" SELECT 'accounts', {KEY}, :state FROM numbers",
            {"count": count, "state": b"\x82\xa5cents\x00\xa5notes" + notes},
        )
    return file


def with_timers(file: Path, count: int) -> Path:
    """Each account has a timer that credits a cent. The first is due, and the rest are tomorrow."""
    with new_store(file) as store:
        store.execute(
            "INSERT INTO timers (id, kind, key, timer, due_ms, method, attempts, arguments)"
            f" {NUMBERS} SELECT n + 1, 'accounts', {KEY}, 'interest',"
            " :now + iif(n = 0, 0, :day + n), 'credit', 0,"
            f" CAST(:before || {KEY} || :after AS BLOB) FROM numbers",
            {
                "count": count,
                "now": int(time.time() * 1000),
                "day": DAY_MS,
                "before": b"\x82\xa2id\xb0",
                "after": b"\xa5cents\x01",
            },
        )
        store.execute("UPDATE ids SET last_id = ?", [count])
    return file
