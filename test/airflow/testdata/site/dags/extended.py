# Airflow DAGs for a site with backends, policies and a plug-in.
import time

from airflow.configuration import conf
from names import *

from medusa import KJobOperator

with manual("extended"):
    task(lambda: Variable.get("schema", "dev"), task_id="schema")()
    task(lambda: BaseHook.get_connection("shop").host, task_id="host")()
    BashOperator(task_id="template", bash_command="echo {{ var.value.schema }} {{ conn.shop.password }}")
    BashOperator(task_id="macro", bash_command="echo {{ macros.audit.shout('quiet') }}")
    BashOperator(task_id="plain", bash_command="echo plain")
    TimeDeltaSensor(task_id="delta", delta=QUICK)
    task(lambda: conf.get("team", "name"), task_id="setting")()

with manual("stored"):
    listed = task(lambda: ["a", "b"], task_id="listed")()
    upper = task(lambda letter: letter.upper(), task_id="upper").expand(letter=listed)
    shell = BashOperator(task_id="shell", bash_command="echo c")
    job = KJobOperator(task_id="job", image="unused", script="echo d")

    @task
    def join(letters, *others):
        record("joined", "".join([*letters, *others]))

    join(upper, shell.output, job.output)

with manual("sleeper"):
    task(lambda: time.sleep(60), task_id="sleep")()

with manual("draft", tags=["draft"]):
    EmptyOperator(task_id="work")
