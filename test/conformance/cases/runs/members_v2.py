from datetime import datetime

from airflow import DAG
from airflow.hooks.base import BaseHook
from airflow.models import BaseOperator
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator


def manual(dag_id, **arguments):
    return DAG(dag_id, schedule=None, start_date=datetime(2024, 1, 1), **arguments)


class Load(BaseOperator):
    def execute(self, context):
        return dict(self.params)


with manual("v2_own_params", params={"mode": "overwrite"}):
    Load(task_id="self_params")
    Load(task_id="defaults_win", params={"size": 1}, default_args={"params": {"size": 2}})
    BashOperator(task_id="task_params", bash_command="echo {{ task.params.mode }}")


class Target:
    def __init__(self, path):
        self.path = path


class Export(BaseOperator):
    template_fields = ("target",)
    template_ext = (".sql",)

    def __init__(self, target, **arguments):
        super().__init__(**arguments)
        self.target = target

    def prepare_template(self):
        if isinstance(self.target, str):
            self.target = self.target.replace("TABLE", "orders")

    def _render_nested_template_fields(self, content, context, jinja_env, seen_oids):
        if isinstance(content, Target):
            self._do_render_template_fields(content, ("path",), context, jinja_env, seen_oids)
        else:
            super()._render_nested_template_fields(content, context, jinja_env, seen_oids)

    def execute(self, context):
        return getattr(self.target, "path", self.target)


class Doubling(Export):
    def render_template(self, content, context, jinja_env=None, seen_oids=None):
        return 2 * content if isinstance(content, int) else super().render_template(content, context, jinja_env, seen_oids)


with manual("v2_rendering_hooks"):
    Export(task_id="nested", target=Target("out/{{ ds }}"))
    Export(task_id="prepared", target="table.sql")
    Doubling(task_id="each_item", target=[1, {"day": "{{ ds }}", "count": 2}])
    BashOperator(task_id="callable", bash_command=lambda context, jinja_env: "echo day " + context["ds"])


class Greet(BashOperator):
    def execute(self, context):
        return list(self.subprocess_hook.run_command(["sh", "-c", "echo hello; exit 3"]))


def render_again(text, ti):
    ti.render_templates()
    return ti.task.op_args[0]


with manual("v2_members", params={"p": "{{ ds }}"}):
    Greet(task_id="hook", bash_command="unused")
    PythonOperator(task_id="no_context", python_callable=lambda: BashOperator(task_id="x", bash_command="echo inner").execute({}))
    PythonOperator(task_id="twice", op_args=["{{ params.p }}"], python_callable=render_again)
    BashOperator(task_id="of_run", bash_command="echo {{ dag_run.clear_number }}")
    BashOperator(task_id="not_utf8", bash_command=r"printf 'caf\351'")
    BashOperator(task_id="tries", bash_command="echo {{ ti.prev_attempted_tries }} {{ ti.key.task_id }} {{ dag.safe_dag_id }}")
    BashOperator(task_id="previous", bash_command="echo {{ ti.previous_start_date_success }}")
    PythonOperator(task_id="extras", python_callable=lambda: BaseHook.get_connection("db").get_extra_dejson(nested=True))


with manual("v2_stored_values"):
    given = PythonOperator(task_id="give", python_callable=lambda: [(1, 2)])
    PythonOperator(task_id="tuple", python_callable=lambda value: repr(value), op_args=[given.output])
    given >> PythonOperator(task_id="absent", python_callable=lambda ti: repr(ti.xcom_pull("give", key="absent", default=7)))
