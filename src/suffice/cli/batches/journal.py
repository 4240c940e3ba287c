"""The finished rows of a job, in an SQLite file that stays whole whenever the process is killed."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

from suffice.errors import BadInput

_APPLICATION = int.from_bytes(b"sufc")
_TABLES = """
    CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT);
    CREATE TABLE IF NOT EXISTS rows (
        number INTEGER PRIMARY KEY, id TEXT, status TEXT, merit TEXT, audit TEXT, text TEXT,
        record TEXT
    );
    CREATE INDEX IF NOT EXISTS incomplete ON rows (number) WHERE merit IS NOT NULL;
"""
_SECONDS_A_COMMIT = 1.0  # Each waits for the disk.
ERROR = "error"


class Entry(NamedTuple):
    number: int
    id: str | None
    status: str
    merit: str | None  # as JSON; None where more time would not help
    audit: str | None  # as JSON: what an audit's summary needs
    text: str  # the answer in the output's format, or what is wrong with the row
    record: str | None

    @staticmethod
    def of_error(number: int, id: str | None, message: str) -> Entry:
        return Entry(number, id, ERROR, None, None, message, None)


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._due = database, 0.0

    def __getitem__(self, name: str) -> Any:
        """A note, or None."""
        found = self._database.execute("SELECT value FROM notes WHERE name = ?", [name]).fetchone()
        return found and json.loads(found[0])

    def note(self, **notes: Any) -> None:
        with self._database:
            pairs = [(name, json.dumps(value)) for name, value in notes.items()]
            self._database.executemany("REPLACE INTO notes VALUES (?, ?)", pairs)

    def add(self, entries: Iterable[tuple[Any, ...]]) -> None:
        self._database.executemany("REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?, ?)", entries)
        if self._database.in_transaction and monotonic() > self._due:
            self.commit()

    def commit(self) -> None:
        self._database.commit()
        self._due = monotonic() + _SECONDS_A_COMMIT

    def count(self, *, incomplete: bool = False) -> int:
        where = " WHERE merit IS NOT NULL" * incomplete
        return int(self._database.execute(f"SELECT count(*) FROM rows{where}").fetchone()[0])

    def statuses(self) -> dict[str, int]:
        return dict(self._database.execute("SELECT status, count(*) FROM rows GROUP BY status"))

    def numbers(self, first: int, last: int) -> list[int]:
        query = "SELECT number FROM rows WHERE number BETWEEN ? AND ?"
        return [number for (number,) in self._database.execute(query, [first, last])]

    def merits(self, first: int, last: int) -> dict[int, list[float]]:
        """Of the incomplete rows in this range."""
        query = "SELECT number, merit FROM rows WHERE merit IS NOT NULL AND number BETWEEN ? AND ?"
        return {at: json.loads(merit) for at, merit in self._database.execute(query, [first, last])}

    def read(self, *fields: str) -> Iterator[tuple[Any, ...]]:
        """These fields of every `Entry`, in the rows' order."""
        return self._database.execute(f"SELECT {', '.join(fields)} FROM rows ORDER BY number")

    def clear(self, **notes: Any) -> None:
        """Leave just these notes, all at once."""
        with self._database:
            self._database.execute("DELETE FROM rows")
            self._database.execute("DELETE FROM notes")
            self.note(**notes)
        self._database.execute("VACUUM")


@contextmanager
def opened(path: Path) -> Iterator[Journal]:
    """Locked against other runs. One that holds nothing in the end is removed."""
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
            (application,) = database.execute("PRAGMA application_id").fetchone()
            has_tables = database.execute("SELECT 1 FROM sqlite_master").fetchone()
            if application != _APPLICATION and has_tables:
                raise sqlite3.DatabaseError("it is another program's database")
            # Some builds would overwrite what is deleted, and keep a copy of it meanwhile.
            settings = f"PRAGMA application_id = {_APPLICATION}; PRAGMA secure_delete = OFF;"
            database.executescript(settings + _TABLES)
            journal = Journal(database)
            try:
                yield journal
            finally:
                database.commit()
                if not (journal["ending"] or next(journal.read("1"), None)):
                    path.unlink()
    except sqlite3.Error as error:
        raise BadInput(_explained(error, path)) from error


def _explained(error: sqlite3.Error, path: Path) -> str:
    if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
        return f"Another run is at work on {path}. Wait for it to end, or give another --output."
    if isinstance(error, sqlite3.OperationalError):
        return (
            f"{path} cannot be written ({error}). Check its folder and the free space, and run "
            "the same command again."
        )
    return f"{path} is damaged, or is not a job of suffice ({error}). Move it, or remove it."
