"""Tasks that choose which of the following tasks run."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from airflow.basics.enums import DagRunType
from airflow.basics.exceptions import AirflowException
from airflow.basics.logs import LoggingMixin
from airflow.basics.protocols import TaskLike
from airflow.execution.context import get_current_context
from airflow.graph.operator import BaseOperator
from airflow.schedules.timetable_base import DataInterval, TimeRestriction, Timetable
from airflow.services import timezone

from medusa_runtime.describe import schedules
from medusa_runtime.files import edition
from medusa_runtime.link import host
from medusa_runtime.link.moments import enriched, instant


class SkipMixin(LoggingMixin):
    def skip(self, *arguments: Any, tasks: Iterable[TaskLike] | None = None, **options: Any) -> None:
        """Skip tasks. They come after (dag_run, execution_date) in Airflow 2, and after (ti) in Airflow 3."""
        task_ids = {task.task_id for task in (arguments[:3][-1] if tasks is None else tasks)}
        if task_ids:
            self.log.info("Skipping %s", ", ".join(sorted(task_ids)))
        get_current_context()["ti"].skipped_task_ids.update(task_ids)

    def skip_all_except(self, ti: Any, branch_task_ids: str | Iterable[str] | None) -> None:
        """Skip the task's children, but for those that are chosen or that follow a chosen task."""
        dag = ti.task.dag
        kept: set[str] = set()
        for choice in _choices(branch_task_ids):
            if choice in dag.task_group_dict:
                kept.update(task.task_id for task in dag.task_group_dict[choice].roots)
            elif choice in dag.task_dict:
                kept.add(choice)
            else:
                children = ", ".join(sorted(ti.task.downstream_task_ids))
                raise AirflowException(f"the branch chose {choice!r}, which is not a task; it leads to {children}")
        kept.update(*(dag.task_dict[task_id].get_flat_relative_ids() for task_id in kept))
        self.skip(tasks=[task for task in ti.task.downstream_list if task.task_id not in kept])


def _choices(chosen: Any) -> list[str]:
    choices = (
        []
        if chosen is None
        else list(chosen)
        if isinstance(chosen, Iterable) and not isinstance(chosen, str)
        else [chosen]
    )
    if not all(isinstance(choice, str) for choice in choices):
        raise AirflowException(f"a branch must give a task id, several of them or None, not {chosen!r}")
    return choices


class BranchMixIn(SkipMixin):
    def do_branch(self, context: Any, branches_to_execute: Any) -> Any:
        if not isinstance(branches_to_execute, (str, list, tuple, set, type(None))):
            branches_to_execute = _choices(branches_to_execute)
        self.skip_all_except(context["ti"], branches_to_execute)
        return branches_to_execute


class BaseBranchOperator(BaseOperator, BranchMixIn):
    def choose_branch(self, context: Any) -> Any:
        raise NotImplementedError(f"{self.task_type} has no choose_branch method")

    def execute(self, context: Any) -> Any:
        return self.do_branch(context, self.choose_branch(context))


def _next_due(table: Timetable, last: DataInterval) -> datetime | None:
    spec = schedules.spec(table)
    if spec["kind"] != "custom":
        interval = {"start": last.start.isoformat(), "end": last.end.isoformat()}
        return instant(host.call("next_run_after", schedule=spec, interval=interval))
    info = table.next_dagrun_info(last_automated_data_interval=last, restriction=TimeRestriction(None, None, True))
    return info.run_after if info else None


class LatestOnlyOperator(BaseBranchOperator):
    """Skips its children in every scheduled run but the latest."""

    def choose_branch(self, context: Any) -> list[str]:
        run = context["dag_run"]
        by_hand = run.external_trigger if edition.major() == 2 else run.run_type == DagRunType.MANUAL
        if not by_hand and run.data_interval_start and run.data_interval_end:
            interval = DataInterval(enriched(run.data_interval_start), enriched(run.data_interval_end))
            next_due = _next_due(self.dag.timetable, interval)
            if next_due and next_due < timezone.utcnow():
                return []
        return sorted(self.downstream_task_ids)
