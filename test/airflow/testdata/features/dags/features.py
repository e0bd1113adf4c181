# Airflow DAGs that use each thing which Medusa must pass on.
import os
import sys
import time
from datetime import date

from airflow.timetables.base import DagRunInfo, DataInterval, Timetable
from names import *

from medusa import KJobOperator, Upstream

ORDERS = Asset("test://sales/orders")

with manual("data"):

    @task
    def numbers():
        return [1, 2, 3]

    @task(map_index_template="n{{ ti.map_index }}")
    def double(n):
        return 2 * n

    @task
    def total(values):
        return sum(values)

    @task
    def typed():
        return (date(2024, 3, 5), {"a"})

    @task
    def types(value):
        return [type(value).__name__, *(type(part).__name__ for part in value)]

    @task.branch
    def odd_only(n):
        return "each.kept" if n % 2 else None

    @task_group
    def each(n):
        doubled = double.override(task_id="inner")(n)
        kept = task(lambda value: value + 1, task_id="kept")(doubled)
        doubled >> odd_only(n) >> kept
        return doubled

    listed = numbers()
    total(double.expand(n=listed))
    total.override(task_id="group_total")(each.expand(n=listed))
    types(typed())
    BashOperator.partial(task_id="shells").expand(bash_command=listed.map(lambda n: f"echo shell {n}"))
    task.short_circuit(lambda: False, task_id="gate")() >> EmptyOperator(task_id="gated")
    task.branch(lambda: "left", task_id="fork")() >> [EmptyOperator(task_id="left"), EmptyOperator(task_id="right")]


class Console(BaseOperatorLink):
    name = "Console"

    def get_link(self, operator, *, ti_key):
        return f"https://console.example/{operator.job}/{ti_key.task_id}"


class Submit(BaseOperator):
    template_fields = ("job", "options")
    operator_extra_links = (Console(),)

    def __init__(self, job, options, **arguments):
        super().__init__(**arguments)
        self.job, self.options = job, options

    def execute(self, context):
        os.system(f"echo from a child {self.options['login']}")
        print("printed", self.options["login"])


with manual("settings"):
    Submit(task_id="submit", job="job-{{ run_id | length > 0 }}", options={"login": "{{ conn.shop.password }}"})
    task(lambda: BaseHook.get_connection("shop").extra_dejson["region"], task_id="region")()
    task(lambda: Variable.set("left", "by a task"), task_id="set")() >> BashOperator(
        task_id="get", bash_command="echo {{ var.value.left }}"
    )

    def read_elsewhere():
        try:
            from airflow.sdk import Variable
        except ImportError:
            from airflow.models import Variable
        return Variable.get("colour")

    ExternalPythonOperator(task_id="elsewhere", python=sys.executable, python_callable=read_elsewhere)
    BashOperator(task_id="beside", bash_command=f"sh '{os.path.dirname(__file__)}/scripts/say.sh' file")
    BashOperator(task_id="usual", bash_command="sh '/opt/airflow/dags/scripts/say.sh' image")
    task.bash(lambda: "sh '/opt/airflow/dags/scripts/say.sh' python", task_id="decorated")()
    KJobOperator(task_id="job", image="unused", script="echo {{ dag.dag_id }}")


class Later(BaseOperator):
    def execute(self, context):
        self.lost = True
        self.defer(trigger=TimeDeltaTrigger(QUICK), method_name="go_on", kwargs={"word": "resumed"})

    def go_on(self, context, word, event):
        return f"{word} anew={not hasattr(self, 'lost')}"


class Never(BaseOperator):
    def execute(self, context):
        self.defer(trigger=TimeDeltaTrigger(timedelta(hours=1)), method_name="execute", timeout=QUICK)


def third_poke():
    record("pokes", os.getpid())
    with open(os.path.join(os.environ["SCRATCH"], "pokes")) as file:
        return len(set(file)) == 3


with manual("waits"):
    Later(task_id="later")
    Never(task_id="never")
    PythonSensor(task_id="poke", python_callable=third_poke, mode="reschedule", poke_interval=0.1)
    PythonSensor(task_id="soft", python_callable=lambda: False, poke_interval=0.01, timeout=0.05, soft_fail=True)
    TimeDeltaSensor(task_id="delta", delta=QUICK)


class NoRows(Exception):
    pass


def hear(event):
    return lambda context: record("heard", f"{event} {context['ti'].task_id} {type(context.get('exception')).__name__}")


def raise_no_rows():
    raise NoRows("none today")


def count_rows(context):
    time.sleep(0.5)
    context["ti"].xcom_push("rows", 12)


class Stubborn(BaseOperator):
    def execute(self, context):
        print("working", flush=True)
        time.sleep(600)

    def on_kill(self):
        record("killed", self.task_id)


CALLBACKS = {"on_retry_callback": hear("retry"), "on_failure_callback": hear("failure"), "retry_delay": QUICK}

with manual("endings", on_failure_callback=lambda context: record("heard", f"dag {context['reason']}")):
    task(raise_no_rows, task_id="raises", retries=1, **CALLBACKS)()
    task(lambda: os._exit(7), task_id="dies", **CALLBACKS)()
    BashOperator(task_id="shell", bash_command="false", **CALLBACKS)
    Stubborn(task_id="slow", execution_timeout=timedelta(seconds=0.2))
    task(lambda: None, task_id="counts", on_success_callback=count_rows)() >> BashOperator(
        task_id="reads", bash_command="echo rows={{ ti.xcom_pull(task_ids='counts', key='rows') }}"
    )

    @task
    def swallows(ti):
        try:
            ti.xcom_push("large", "x" * (5 << 20))
        except BaseException:
            return "a default"

    swallows()

with manual("stopped"):
    Stubborn(task_id="work", **CALLBACKS)

with manual("producer"):

    @task(outlets=[ORDERS])
    def export(outlet_events):
        outlet_events[ORDERS].extra = {"rows": 12}

    export() >> TriggerDagRunOperator(
        task_id="launch", trigger_dag_id="child", conf={"day": "{{ dag.dag_id }}"}, wait_for_completion=True, poke_interval=1
    )

with manual("consumer", schedule=[ORDERS]):

    @task
    def rows(**context):
        events = context["triggering_asset_events" if IS_3 else "triggering_dataset_events"]
        return [event.extra for listed in events.values() for event in listed]

    rows()

with manual("child"):
    task(lambda dag_run: dag_run.conf.get("day", "no day"), task_id="day")()


class InPython(TriggerDagRunOperator):
    def pre_execute(self, context):
        print("so that Python runs it")


with manual("reader"):

    @task
    def states(ti):
        if IS_3:
            return ti.get_task_states(dag_id="child", run_ids=["by_python"])["by_python"]
        from airflow.models import DagRun

        run = DagRun.find(dag_id="child", run_id="by_python")[0]
        return {each.task_id: each.state for each in run.get_task_instances()}

    launch = InPython(
        task_id="launch", trigger_dag_id="child", trigger_run_id="by_python", wait_for_completion=True, poke_interval=1
    )
    launch >> states()

with manual("linked", schedule="@daily", catchup=False, is_paused_upon_creation=True):
    first = EmptyOperator(task_id="first")
    with TaskGroup("group") as group:
        EmptyOperator(task_id="inner")
    Upstream("fridays", "work") >> first
    group << Upstream("fridays")


class Fridays(Timetable):
    def infer_manual_data_interval(self, *, run_after):
        return DataInterval(run_after - timedelta(days=7), run_after)

    def next_dagrun_info(self, *, last_automated_data_interval, restriction):
        last = last_automated_data_interval
        start = last.end if last else restriction.earliest + timedelta(days=4)
        return DagRunInfo.interval(start, start + timedelta(days=7))


with manual("fridays", schedule=Fridays(), is_paused_upon_creation=True):
    EmptyOperator(task_id="work")
