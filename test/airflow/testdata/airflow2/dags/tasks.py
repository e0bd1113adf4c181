# Airflow 2 DAGs that use what its adapter does in its own way.
import sys

from airflow.datasets import DatasetAlias
from airflow.models import TaskReschedule
from airflow.operators.latest_only import LatestOnlyOperator
from airflow.triggers.base import StartTriggerArgs
from airflow.triggers.temporal import DateTimeTrigger
from names import *

from medusa_runtime.link import host

pulled = []
call = host.call


def counting(method, **params):
    answer = call(method, **params)
    pulled.extend(answer if method == "pull_xcoms" else ())
    return answer


host.call = counting

with manual("mapping"):

    @task
    def letter(text):
        return text

    @task
    def used(item):
        return f"{item} of {sum(each['task_id'] == 'letter' for each in pulled)}"

    @task
    def joined(values):
        return "; ".join(values)

    letters, numbers = letter.expand(text=["a", "b", "c"]), task(lambda: [1, 2], task_id="numbers")()
    sources = {"plain": letters, "zipped": letters.zip(numbers), "chained": numbers.concat(letters.map(str.upper))}
    for name, source in sources.items():
        joined.override(task_id=name)(used.override(task_id=f"{name}_item").expand(item=source))


class Starts(BaseOperator):
    start_from_trigger = True
    start_trigger_args = StartTriggerArgs(
        trigger_cls="airflow.triggers.temporal.DateTimeTrigger", trigger_kwargs={"moment": START}, next_method="go_on"
    )

    def go_on(self, context, event):
        return event.year


class Ends(BaseOperator):
    def execute(self, context):
        self.defer(trigger=DateTimeTrigger(START, end_from_trigger=True), method_name="absent")


def third_poke(ti):
    earlier = TaskReschedule.find_for_task_instance(ti)
    return len(earlier) == 2 and earlier[0].start_date == ti.start_date


def in_another_python():
    from airflow.hooks.base import BaseHook
    from airflow.models import DagRun, Variable

    try:
        runs = DagRun.find()
    except RuntimeError as error:
        runs = str(error).partition(";")[0]
    return f"{Variable.get('colour')} {Variable.get('own')} {BaseHook.get_connection('shop').host} {runs}"


PRINT_COLOUR = 'from airflow.models import Variable; print("it is", Variable.get("colour"))'


def summarize(context):
    run = context["dag_run"]
    failed = [each.task_id for each in run.get_task_instances(state="failed")]
    record("summary", f"{run.state} {sorted(failed)}")


with manual("tasks", on_failure_callback=summarize):
    Starts(task_id="starts")
    Ends(task_id="ends")
    PythonSensor(task_id="pokes", python_callable=third_poke, mode="reschedule", poke_interval=0.1)
    rarely = {"mode": "reschedule", "poke_interval": 0.1, "timeout": 0.01, "retries": 3}
    PythonSensor(task_id="expires", python_callable=lambda: False, **rarely)
    ExternalPythonOperator(
        task_id="elsewhere",
        python=sys.executable,
        python_callable=in_another_python,
        expect_airflow=False,
        inherit_env=False,
        env_vars={"AIRFLOW_VAR_OWN": "own", **{name: os.environ[name] for name in ("AIRFLOW_CONFIG", "AIRFLOW_HOME")}},
    )
    task(lambda ti: ti.log_url, task_id="page")()
    hear = {"on_failure_callback": lambda context: record("exits", "heard")}
    task(lambda: sys.exit(3), task_id="exits", email="not an address", **hear)()
    task(lambda: 1 / 0, task_id="mails", email="team@example.com")()
    task(lambda: os.system(f"'{sys.executable}' -c '{PRINT_COLOUR}'"), task_id="shells_out")()
    task(lambda: float("inf"), task_id="infinite")() >> BashOperator(
        task_id="reads", bash_command="echo {{ ti.xcom_pull('infinite') }}"
    )

with manual("latest", schedule="@daily", end_date=START, catchup=True):
    LatestOnlyOperator(task_id="only") >> EmptyOperator(task_id="after")


def missed(dag, task_list, blocking_task_list, slas, blocking_tis):
    record("missed", f"{dag.dag_id} {slas[0].task_id} {blocking_tis[0].current_state()}")


with manual("late", schedule="@daily", end_date=START, catchup=True, sla_miss_callback=missed):
    task(lambda: None, task_id="work", sla=QUICK, pool="missing")()

ORDERS, DAILY = Asset("test://sales/orders"), DatasetAlias("daily")

with manual("producer"):

    # The callback is refused, and that must not cost the task its event.
    @task(outlets=[DAILY], on_success_callback=lambda context: context["dag_run"].get_log_template())
    def export(outlet_events, dag_run):
        outlet_events[DAILY].add(ORDERS, extra=dag_run.conf)

    export()

with manual("consumer", schedule=[DAILY]):

    @task(inlets=[ORDERS, DAILY])
    def rows(inlet_events, triggering_dataset_events):
        cause = triggering_dataset_events[ORDERS.uri][-1]
        return {
            "all": [event.extra["rows"] for event in inlet_events[ORDERS]],
            "alias": inlet_events[DAILY][-1].extra["rows"],
            "cause": [cause.source_dag_run.dag_id, cause.source_task_instance.state, cause.source_aliases[0].name],
        }

    rows()
