# Airflow 2 DAGs whose tasks use its database.
from airflow import settings
from airflow.models import DagModel, DagRun, Log, Pool, TaskInstance, XCom
from airflow.utils.session import create_session
from names import *
from sqlalchemy import func, select, text


def day(number):
    return START + timedelta(days=number - 1)


with manual("history", schedule="@daily", end_date=day(4), catchup=True, max_active_runs=1, tags=["sales"]):

    @task
    def work(ds, ti, prev_data_interval_start_success):
        if ds == "2024-01-03":
            raise ValueError("not today")
        earlier = ti.xcom_pull("work", include_prior_dates=True)
        previous = ti.get_previous_ti()
        return f"{ds} after {str(earlier)[:10]} {previous and previous.state} {str(prev_data_interval_start_success)[:10]}"

    work()


def days(rows):
    return [row.execution_date.day for row in rows]


def reads(session):
    runs = session.query(DagRun).filter(DagRun.dag_id == "history", DagRun.run_type == "scheduled")
    instances = session.query(TaskInstance).filter(TaskInstance.dag_id == "history")
    latest = select(func.max(DagRun.execution_date)).where(DagRun.dag_id == "history", DagRun.state == "failed")
    raw = "SELECT count(*) FROM dag_run WHERE dag_id = :id AND execution_date <= '2024-01-02T08:00:00+08:00'"
    model = DagModel.get_current("history", session=session)
    return {
        "find": days(DagRun.find(dag_id="history", state="success", execution_end_date=day(9))),
        "last": DagModel.get_dagmodel("history").get_last_dagrun().execution_date.day,
        "page": days(runs.order_by(DagRun.execution_date.desc()).offset(1).limit(2)),
        "count": instances.filter(TaskInstance.execution_date.in_([day(2), day(3), day(9)])).count(),
        "join": days(instances.join(TaskInstance.dag_run).filter(DagRun.state == "failed")),
        "group": sorted(map(list, runs.with_entities(DagRun.state, func.count()).group_by(DagRun.state))),
        "subquery": days(runs.filter(DagRun.execution_date > latest.scalar_subquery())),
        "raw": session.execute(text(raw), {"id": "history"}).scalar(),
        "running": [each.task_id for each in session.query(TaskInstance).filter_by(state="running")],
        "xcom": XCom.get_one(execution_date=day(2), dag_id="history", task_id="work", key="return_value")[:10],
        "xcoms": XCom.get_many(execution_date=day(4), dag_ids="history", include_prior_dates=True).count(),
        "dag": [model.is_paused, model.is_active, os.path.basename(model.fileloc)],
        "tags": [tag.name for tag in session.get(DagModel, "history").tags],
        "hostname": instances.first().hostname,
        "unknown": DagModel.get_current("missing"),
        "variables": {each.key: each.val for each in session.query(Variable)},
    }


with manual("reads"):

    @task
    def read(ti):
        ti.xcom_push("gone", 1)
        XCom.clear(dag_id=ti.dag_id, task_id=ti.task_id, run_id=ti.run_id)
        with create_session() as session:
            return {**reads(session), "cleared": ti.xcom_pull(key="gone")}

    read()


with manual("rollbacks"):

    @task
    def undoes(ti):
        session = settings.Session()
        ti.xcom_push("changed", "before")
        ti.xcom_push("committed", "before", session=session)
        session.commit()
        ti.xcom_push("changed", "after", session=session)
        ti.xcom_push("added", "after", session=session)
        own = session.query(TaskInstance).filter_by(dag_id=ti.dag_id, run_id=ti.run_id, task_id=ti.task_id, map_index=-1)
        own.update({"pool": "after"})
        session.rollback()
        pool = own.one().pool
        ti.xcom_push("abandoned", "after", session=session)
        session.close()
        return [pool, *(ti.xcom_pull(ti.task_id, key=key) for key in ("changed", "committed", "added", "abandoned"))]

    @task
    def commits():
        session = settings.Session()
        Variable.set("colour", "teal", session=session)
        session.commit()
        session.query(DagRun).filter_by(dag_id="history").count()
        session.rollback()

    @task
    def cannot_undo():
        session = settings.Session()
        Variable.set("colour", "teal", session=session)
        session.rollback()

    undoes()
    commits()
    cannot_undo()


def another(session):
    return session.query(TaskInstance).filter_by(dag_id="history").first()


REFUSED = {
    "table": lambda session: session.query(Pool).all(),
    "subquery": lambda session: session.query(DagRun).filter(DagRun.dag_id.in_(select(Log.dag_id))).all(),
    "column": lambda session: session.query(TaskInstance).filter_by(unixname="x").count(),
    "attribute": lambda session: DagModel.get_current("history").schedule_interval,
    "listing": lambda session: session.query(DagModel).all(),
    "dialect": lambda session: session.execute(text("SELECT now() - interval '1 day'")),
    "schema": lambda session: settings.engine.raw_connection().cursor().execute("DROP TABLE xcom"),
    "pause": lambda session: setattr(session.get(DagModel, "history"), "is_paused", False),
    "state": lambda session: another(session).set_state("skipped"),
    "purge": lambda session: session.query(XCom).filter(XCom.dag_id == "history").delete(),
}

with manual("refusals"):

    @task
    def tries(name):
        try:
            with create_session() as session:
                REFUSED[name](session)
        except BaseException:
            return "a default"

    for name in REFUSED:
        tries.override(task_id=name)(name)
    task(lambda: object(), task_id="pickle")()
    task(lambda dag_run: dag_run.conf.update(size=1), task_id="conf")()


class Sensor(ExternalTaskSensor):
    def poke(self, context):
        return super().poke(context)


class Launch(TriggerDagRunOperator):
    def execute(self, context):
        return super().execute(context)


with manual("child"):
    with TaskGroup("group"):
        task(lambda: record("child", "ran"), task_id="work")()

with manual("others"):
    launch = {"trigger_dag_id": "child", "trigger_run_id": "once", "logical_date": day(1), "poke_interval": 0.1}
    sense = {"external_dag_id": "child", "execution_date_fn": lambda date: day(1), "check_existence": True}
    (
        Launch(task_id="first", wait_for_completion=True, **launch)
        >> Launch(task_id="reset", reset_dag_run=True, wait_for_completion=True, deferrable=True, **launch)
        >> [
            Launch(task_id="exists", skip_when_already_exists=True, **launch),
            Sensor(task_id="of_run", **sense),
            Sensor(task_id="of_group", external_task_group_id="group", **sense),
        ]
    )
