"""An SQLite database that a model can read and cannot change."""

import sqlite3
from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

from sidedoor.agent.corpus import Passage, Product

MAX_INSTRUCTIONS = 20_000_000
MAX_VALUE_BYTES = 100_000

_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION}
# A transcript must not depend on chance or on the clock.
_UNREPEATABLE = {"random", "randomblob", "current_date", "current_time", "current_timestamp"}


def _authorise(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    unrepeatable = action == sqlite3.SQLITE_FUNCTION and second in _UNREPEATABLE
    return sqlite3.SQLITE_OK if action in _READING and not unrepeatable else sqlite3.SQLITE_DENY


class Database:
    def __init__(self, passages: Sequence[Passage], products: Sequence[Product], of_documents: bool = False) -> None:
        table, key, text = ("documents", "title", "text") if of_documents else ("people", "name", "fact")
        self._connection = connection = sqlite3.connect(":memory:")
        with connection:
            connection.execute(f"CREATE TABLE {table} ({key} TEXT COLLATE NOCASE, {text} TEXT)")
            connection.execute("CREATE TABLE products (name TEXT COLLATE NOCASE, price INTEGER, stock INTEGER)")
            connection.executemany(f"INSERT INTO {table} VALUES (?, ?)", [(one.subject, one.text) for one in passages])
            connection.executemany("INSERT INTO products VALUES (?, ?, ?)", map(astuple, products))
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        connection.set_authorizer(_authorise)
        connection.set_progress_handler(self._over_budget, 1000)
        self._instructions = 0
        self._subject_of = {passage.text: passage.subject for passage in passages}

    def query(self, sql: str, max_rows: int) -> list[dict[str, Any]]:
        """Raises `sqlite3.Error` on anything but one valid SELECT within the limits."""
        self._instructions = 0
        cursor = self._connection.execute(sql)
        columns = [column[0] for column in cursor.description or ()]
        return [dict(zip(columns, row, strict=True)) for row in cursor.fetchmany(max_rows)]

    def subjects_in(self, rows: Sequence[dict[str, Any]]) -> list[str]:
        return [self._subject_of[value] for row in rows for value in row.values() if value in self._subject_of]

    def _over_budget(self) -> bool:
        self._instructions += 1000
        return self._instructions > MAX_INSTRUCTIONS
