"""A database in memory with Airflow's tables, which answers each statement with the rows that Medusa has now.

SQLite says which tables a statement reads. They are emptied and filled with at least the rows that can bear on the
result, and then the statement runs. A write is passed on to Medusa if it is the task's own. All else is refused.
Others see a write at once, and a rollback undoes it with further writes. A fork has a copy of the database, so nothing is
written to disk or shared between tasks.
"""

from __future__ import annotations

import collections
import functools
import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy.dialects import sqlite

from medusa_runtime.airflow2 import fetching, statements, xcoms
from medusa_runtime.airflow2.bounds import Bounds, Row, moment
from medusa_runtime.airflow2.datasets import Datasets
from medusa_runtime.airflow2.tables import INSTANCE_KEY, Tables
from medusa_runtime.link import host
from medusa_runtime.link.host import refuse
from medusa_runtime.link.xcom import XCOM_RETURN_KEY

# The columns that Medusa has values for, in each table that can be read. The others are NULL in a whole row.
KNOWN = {
    "dag": """dag_id root_dag_id is_paused is_active is_subdag last_expired fileloc processor_subdir owners
        next_dagrun_create_after""",
    "dag_run": """id dag_id run_id state external_trigger queued_at start_date end_date data_interval_start
        data_interval_end execution_date run_type conf clear_number""",
    "dag_tag": "dag_id name",
    "dagrun_dataset_event": "dag_run_id event_id",
    "dataset": "id uri extra",
    "dataset_alias": "id name",
    "dataset_alias_dataset": "alias_id dataset_id",
    "dataset_alias_dataset_event": "alias_id event_id",
    "dataset_event": "id dataset_id extra source_dag_id source_task_id source_run_id source_map_index timestamp",
    "task_instance": """dag_id run_id task_id map_index try_number max_tries operator pool queue state start_date
        end_date duration hostname""",
    "task_map": "dag_id run_id task_id map_index length",
    "task_reschedule": "id dag_id run_id task_id map_index try_number start_date",
    "variable": "key val is_encrypted",
    "xcom": "dag_run_id dag_id run_id task_id map_index key value timestamp",
}
# A task may write its own rows in these. Medusa needs the columns that are listed.
_WRITABLE = {"log": (), "task_fail": (), "task_instance": (), "task_map": ("length",), "xcom": ("key", "value")}
_WRITES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)
_SQLITE_FUNCTION, _SQLITE_RECURSIVE = 31, 33
_HARMLESS = (sqlite3.SQLITE_SELECT, _SQLITE_FUNCTION, _SQLITE_RECURSIVE)
_PAGE_GROWTH = 8

# Each step undoes one write of a transaction. They are in the order of the writes.
UndoSteps = list[Callable[[], None]]


class Result(NamedTuple):
    description: Any
    rows: list[Any]
    rowcount: int
    lastrowid: int | None


class _Plan(NamedTuple):
    uses: list[statements.Use]
    page: statements.Page | None
    # Those that the statement reads for their own sake, as (table, column).
    unknown_columns: list[tuple[str, str]]
    changed_tables: set[str]


class View:
    def __init__(self, metadata: Any) -> None:
        self._schema = {table.name: table for table in metadata.tables.values()}
        self._dialect = sqlite.dialect()
        self._plans: dict[str, _Plan] = {}
        self._actions: list[tuple[int, str, str]] | None = None
        self._changes: list[tuple[Any, ...]] = []
        self._renew_lock()
        os.register_at_fork(after_in_child=self._renew_lock)
        self._database = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        self._database.create_collation("moment", _compare_moments)
        self._database.create_function("changed", -1, lambda *change: self._changes.append(change))
        self._database.execute("PRAGMA case_sensitive_like = ON")
        for table in self._schema.values():
            self._create(table)
        self._database.set_authorizer(self._authorize)
        self.reset()

    def _renew_lock(self) -> None:
        self._lock = threading.RLock()

    def reset(self) -> None:
        """Forget the attempt."""
        self.tables = Tables()
        self._datasets = Datasets(self.tables)
        self._returned: bytes | None = None
        for name in _WRITABLE:
            self._database.execute(f"DELETE FROM {name}")

    def _create(self, table: Any) -> None:
        """Leave out the constraints, as a table holds only some of its rows."""
        kinds = {column.name: column.type.compile(self._dialect) for column in table.columns}
        columns = [
            f'"{name}" {"TEXT COLLATE moment" if kind in ("DATETIME", "TIMESTAMP") else kind}'
            for name, kind in kinds.items()
        ]
        if table.primary_key.columns:
            columns.append(f"PRIMARY KEY ({_quoted(table.primary_key.columns.keys())})")
        self._database.execute(f'CREATE TABLE "{table.name}" ({", ".join(columns)})')
        if table.name not in _WRITABLE:
            return
        for event, rows in (("INSERT", ["NEW"]), ("UPDATE", ["OLD", "NEW"]), ("DELETE", ["OLD"])):
            names = [*INSTANCE_KEY, *_WRITABLE[table.name]]
            values = {row: ", ".join(f'{row}."{name}"' if name in kinds else "NULL" for name in names) for row in rows}
            body = "".join(f"SELECT changed('{table.name}', '{row}', {values[row]});" for row in rows)
            self._database.execute(
                f"CREATE TRIGGER {table.name}_{event} AFTER {event} ON {table.name} BEGIN {body} END"
            )

    def execute(self, sql: str, parameters: Any, undo_steps: UndoSteps) -> Result:
        with self._lock:
            try:
                if sql not in self._plans:
                    self._plans[sql] = self._plan(sql, parameters)
                return self._carry_out(self._plans[sql], sql, parameters, undo_steps)
            except (sqlite3.Error, sqlite3.Warning) as error:
                refuse(f"this SQL, which it gives to SQLite ({error}): {_excerpt(sql)}")

    def roll_back(self, undo_steps: UndoSteps) -> None:
        with self._lock:
            while undo_steps:
                undo = undo_steps.pop()
                undo()

    def _authorize(self, action: int, table: Any, column: Any, database: Any, trigger: Any) -> int:
        if self._actions is None or action in _HARMLESS or (trigger or "").rpartition("_")[0] in _WRITABLE:
            return sqlite3.SQLITE_OK
        self._actions.append((action, table, column))
        return sqlite3.SQLITE_OK if action == sqlite3.SQLITE_READ or action in _WRITES else sqlite3.SQLITE_DENY

    def _plan(self, sql: str, parameters: Any) -> _Plan:
        actions = self._actions = []
        try:
            # SQLite asks the authorizer only for a statement that it has not prepared before.
            self._database.set_authorizer(self._authorize)
            self._database.execute(f"EXPLAIN {sql}", parameters).close()
        finally:
            self._actions = None
        for action, table, column in actions:
            if action in _WRITES and table not in _WRITABLE:
                refuse(f"changing {table}{f'.{column}' if column else ''} in Airflow's database")
        reads = collections.Counter(
            (table, column) for action, table, column in actions if action == sqlite3.SQLITE_READ
        )
        changed = {table for action, table, _ in actions if action in (sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)}
        tables = sorted(changed | {table for table, _ in reads})
        for table in tables:
            if table not in KNOWN:
                refuse(f"reading the table {table} of Airflow's database")
        unknown = [
            (table, column)
            for (table, column), count in reads.items()
            if column and column not in KNOWN[table].split()
            # Each whole row that a statement selects reads every column once.
            if count > min(reads[table, each] for each in self._schema[table].columns.keys())
        ]
        return _Plan(*statements.read(sql, tables), unknown, changed)

    def _carry_out(self, plan: _Plan, sql: str, parameters: Any, undo_steps: UndoSteps) -> Result:
        page = (
            plan.page if plan.page and (plan.uses[0].table, plan.page.column) == ("dag_run", "execution_date") else None
        )
        limit, offset = (page.limit.given(parameters), page.offset.given(parameters)) if page else (0, 0)
        most = limit + offset if all(type(each) is int for each in (limit, offset)) and limit > 0 <= offset else None
        while True:
            bounds = {use: Bounds(use, parameters) for use in plan.uses}
            if page and most:
                bounds[plan.uses[0]].most, bounds[plan.uses[0]].is_newest_first = most, page.is_descending
            self._check_columns(plan, bounds)
            found = fetching.gather(bounds, self._rows)
            for table, rows in found.items():
                self._fill(table, rows)
            if "task_instance" in plan.changed_tables:
                undo_steps.append(functools.partial(self._restore_instances, self._instances()))
            result = self._run(sql, parameters, undo_steps)
            # Conditions that Medusa has not applied may leave too few of the first runs.
            if not most or len(result.rows) == limit or len(found["dag_run"]) < most:
                return result
            most *= _PAGE_GROWTH

    def _check_columns(self, plan: _Plan, bounds: dict[statements.Use, Bounds]) -> None:
        for table, column in plan.unknown_columns:
            is_own = all(each.is_only(self.tables.own_key) for use, each in bounds.items() if use.table == table)
            if not (table == "task_instance" and is_own):
                refuse(f"reading {table}.{column} of Airflow's database")

    def _rows(self, table: str, bounds: Bounds) -> list[Row]:
        return list(getattr(self._datasets if "dataset" in table else self.tables, table)(bounds))

    def _fill(self, name: str, rows: list[Row]) -> None:
        if name == "task_instance" and self.tables.keeps_own_row:
            own = self.tables.own_key
            self._database.execute(f"DELETE FROM {name} WHERE ({_quoted(own)}) != (?, ?, ?, ?)", [*own.values()])
            rows = [row for row in rows if not own.items() <= row.items()]
        else:
            self._database.execute(f"DELETE FROM {name}")
        if name == "variable":
            rows = [{**row, "id": number} for number, row in enumerate({row["key"]: row for row in rows}.values())]
        columns = [column for column in self._schema[name].columns if rows and column.name in rows[0]]
        writers = {column.name: column.type._cached_bind_processor(self._dialect) or _as_it_is for column in columns}
        values = [[write(row[column]) for column, write in writers.items()] for row in rows]
        if rows:
            marks = ", ".join("?" * len(writers))
            self._database.executemany(f"INSERT OR IGNORE INTO {name} ({_quoted(writers)}) VALUES ({marks})", values)

    def _instances(self) -> list[Any]:
        return self._database.execute("SELECT * FROM task_instance").fetchall()

    def _restore_instances(self, rows: list[Any]) -> None:
        """The task's own row is kept only here, so Medusa need not be told."""
        marks = ", ".join("?" * len(self._schema["task_instance"].columns))
        self._database.executemany(f"REPLACE INTO task_instance VALUES ({marks})", rows)

    def _run(self, sql: str, parameters: Any, undo_steps: UndoSteps) -> Result:
        changes = self._changes = []
        cursor = self._database.execute(sql, parameters)
        result = Result(cursor.description, cursor.fetchall(), cursor.rowcount, cursor.lastrowid)
        self._changes = []
        for table, _, *values in changes:
            self._require_own(table, values[: len(INSTANCE_KEY)])
        for table, row, *values in changes:
            is_new = row == "NEW"
            needed = values[len(INSTANCE_KEY) :]
            self._pass_on(table, is_new, *needed)
            # The opposite change undoes this one: an added row is removed, and a removed row is added again.
            undo_steps.append(functools.partial(self._pass_on, table, not is_new, *needed))
        return result

    def _require_own(self, table: str, key: Sequence[Any]) -> None:
        own = dict(self.tables.own_key)
        # In early releases the XCom that lists a mapped task's skips has no map index.
        indexes = (own.pop("map_index", None), None, -1 if table == "xcom" else None)
        is_own = bool(own) and all(given in (None, value) for given, value in zip(key, own.values()))
        is_kept = table != "task_instance" or self.tables.keeps_own_row
        if not (is_own and key[-1] in indexes and is_kept):
            refuse(
                f"changing the row of {key[0]}.{key[2]} in the table {table}; a running task may change only its own"
            )

    def _pass_on(self, table: str, is_new: bool, *values: Any) -> None:
        if table == "xcom" and is_new:
            xcoms.push(*values)
            self._returned = values[1] if values[0] == XCOM_RETURN_KEY else self._returned
        elif table == "xcom":
            host.call("delete_xcom", key=values[0])
        elif table == "task_map" and is_new:
            xcoms.push(XCOM_RETURN_KEY, self._returned, length=values[0])


def _compare_moments(first: str, second: str) -> int:
    """SQLite keeps times as text, and raw SQL spells them in many ways."""
    one, other = moment(first), moment(second)
    if one and other:
        return (one > other) - (one < other)
    return (first > second) - (first < second)


def _as_it_is(value: Any) -> Any:
    return value


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _excerpt(sql: str) -> str:
    return " ".join(sql.split())[:200]
