"""Asks a DAG's custom timetable for the scheduler."""

from __future__ import annotations

from typing import Any

from medusa_runtime.files import dag_file, source
from medusa_runtime.files.folder import Folder
from medusa_runtime.interface import runtime
from medusa_runtime.link import host
from medusa_runtime.link.moments import instant, stamp
from medusa_runtime.serve.choice import Policy


def ask(request: dict[str, Any], folder: Folder, policy: Policy) -> dict[str, Any]:
    """Answer a timetable.Question."""
    dag, question = dag_file.load_dag(folder, request["context"]), request["timetable"]
    with source.blame(source.line_of(dag), f"the timetable of the DAG {dag.dag_id}"):
        table = runtime().timetable(dag)
        manual: list[Any] = [instant(at) for at in question["manual"] or ()]
        answer = {
            "periods": _periods(table, question),
            "manual": [_spelled(table.infer_manual_data_interval(run_after=at)) for at in manual],
        }
        host.raise_failure()
        return answer


def _periods(table: Any, question: dict[str, Any]) -> list[dict[str, str]]:
    base = runtime().timetable_base
    bounds, last = question["bounds"], question["last"]
    restriction = base.TimeRestriction(instant(bounds["start"]), instant(bounds["end"]), bounds["catchup"])
    periods: list[dict[str, str]] = []
    while len(periods) < question["count"]:
        interval: Any = last and base.DataInterval._make(instant(last[edge]) for edge in ("start", "end"))
        info = table.next_dagrun_info(last_automated_data_interval=interval, restriction=restriction)
        if info is None:
            break
        if not isinstance(info, base.DagRunInfo):
            raise TypeError(f"next_dagrun_info must return a DagRunInfo or None, not {info!r:.100}")
        last = _spelled(info.data_interval)
        periods.append({**last, "run_after": stamp(info.run_after, "run_after")})
        restriction = restriction._replace(catchup=True)
    return periods


def _spelled(interval: Any) -> dict[str, str]:
    if not isinstance(interval, runtime().timetable_base.DataInterval):
        raise TypeError(f"a timetable must give a DataInterval, not {interval!r:.100}")
    spelled = {edge: stamp(getattr(interval, edge), f"a data interval's {edge}") for edge in ("start", "end")}
    if spelled["end"] < spelled["start"]:
        raise ValueError(f"the data interval from {spelled['start']} to {spelled['end']} ends before it starts")
    return spelled
