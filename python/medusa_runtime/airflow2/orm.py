"""Connects Airflow's ORM to the view."""

from __future__ import annotations

import contextlib
import importlib
import itertools
from collections.abc import Iterator
from typing import Any

import sqlalchemy
from airflow import models, settings
from airflow.models.base import Base
from sqlalchemy import event, orm, pool

from medusa_runtime.airflow2.view import KNOWN, UndoSteps, View
from medusa_runtime.link.host import refuse


class _Cursor:
    """It holds all its rows, as the next statement replaces those of the tables."""

    def __init__(self, view: View, undo_steps: UndoSteps) -> None:
        self._view = view
        self._undo_steps = undo_steps
        self._rows: Iterator[Any] = iter(())
        self.description, self.rowcount = None, -1
        self.lastrowid: int | None = None

    def execute(self, sql: str, parameters: Any = ()) -> _Cursor:
        self.description, rows, self.rowcount, self.lastrowid = self._view.execute(sql, parameters, self._undo_steps)
        self._rows = iter(rows)
        return self

    def executemany(self, sql: str, batches: Any) -> None:
        self.rowcount = sum(self.execute(sql, parameters).rowcount for parameters in batches)

    def __iter__(self) -> Iterator[Any]:
        return self._rows

    def fetchone(self) -> Any:
        return next(self._rows, None)

    def fetchmany(self, size: int = 1) -> list[Any]:
        return list(itertools.islice(self._rows, size))

    def fetchall(self) -> list[Any]:
        return list(self._rows)

    def close(self) -> None:
        self._rows = iter(())


class _Connection:
    def __init__(self, view: View) -> None:
        self._view = view
        self.undo_steps: UndoSteps = []

    def cursor(self) -> _Cursor:
        return _Cursor(self._view, self.undo_steps)

    def commit(self) -> None:
        self.undo_steps.clear()

    def rollback(self) -> None:
        self._view.roll_back(self.undo_steps)

    def _do_nothing(self, *arguments: Any, **options: Any) -> None:
        pass

    close = create_function = _do_nothing


def refuse_rollback(session: Any, write: str) -> None:
    """Have the attempt fail if a session is rolled back, and not committed, after a write that cannot be undone."""
    connection = session.connection().connection
    connection.undo_steps.append(lambda: refuse(f"rolling back {write}, which is already stored; commit the session"))


def connect() -> View:
    # The relationships between Airflow's models need all of them. The table of jobs has moved.
    models.import_all_models()
    for name in ("airflow.jobs.job", "airflow.jobs.base_job"):
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    orm.configure_mappers()
    view = View(Base.metadata)
    engine = sqlalchemy.create_engine(
        "sqlite://",
        creator=lambda: _Connection(view),
        poolclass=pool.NullPool,
        # The garbage collector would otherwise roll an abandoned session back, perhaps in the middle of another call.
        pool_reset_on_return=None,
        future=isinstance(settings.engine, sqlalchemy.future.Engine),
        _initialize=False,  # It would ask for settings that a view does not have.
    )
    event.listen(engine, "handle_error", _stay_connected)
    event.listen(models.DagModel, "load", _hide_unknown_columns)
    settings.Session.remove()
    settings.Session.configure(bind=engine, autoflush=False, expire_on_commit=False)
    sessions = settings.Session

    def configure_orm(*arguments: Any, **options: Any) -> None:
        settings.engine, settings.Session = engine, sessions

    settings.configure_orm = configure_orm
    configure_orm()
    return view


def _stay_connected(failure: Any) -> None:
    """SQLAlchemy takes a BaseException for a lost connection, and Airflow could then not record the failure."""
    failure.is_disconnect = False


def _hide_unknown_columns(model: Any, context: Any) -> None:
    """Medusa knows few of the columns of a DagModel, and None would pass for an answer."""
    state = sqlalchemy.inspect(model)
    names = [each.key for each in state.mapper.column_attrs if each.columns[0].name not in KNOWN["dag"].split()]
    state.callables = {name: lambda *_, name=name: refuse(f"reading DagModel.{name}") for name in names}
    for name in names:
        vars(model).pop(name, None)
