"""The result for each distinct text, on disk: a repeat costs nothing, and a killed run loses one batch."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from hf_detox.apps.bulk.task import Result


class Store:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        database.executescript(
            """
            PRAGMA locking_mode = EXCLUSIVE;
            CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, result TEXT);
            CREATE TABLE IF NOT EXISTS batches (rows INTEGER);
            """
        )

    def rows_done(self) -> int:
        return int(self.database.execute("SELECT total(rows) FROM batches").fetchone()[0])

    def get(self, text: str) -> Result | None:
        found = self.database.execute("SELECT result FROM results WHERE key = ?", [_key(text)]).fetchone()
        return json.loads(found[0]) if found else None

    def add(self, results: Mapping[str, Result], rows: int) -> None:
        """Record all of a batch of `rows`, or nothing."""
        with self.database:
            records = [(_key(text), json.dumps(result)) for text, result in results.items()]
            self.database.executemany("INSERT INTO results VALUES (?, ?)", records)
            self.database.execute("INSERT INTO batches VALUES (?)", [rows])


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    try:
        with closing(sqlite3.connect(path)) as database:
            yield Store(database)
    except sqlite3.Error as error:
        raise OSError(f"Cannot keep the progress in {path.parent} ({error}). Check the space on that disk.") from error


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
