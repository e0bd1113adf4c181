"""The names under which hooks pass a task's context on to other programs."""

from airflow.execution.context import context_to_airflow_vars

__all__ = ["AIRFLOW_VAR_NAME_FORMAT_MAPPING", "DEFAULT_FORMAT_PREFIX", "context_to_airflow_vars"]

DEFAULT_FORMAT_PREFIX = "airflow.ctx."
AIRFLOW_VAR_NAME_FORMAT_MAPPING = {
    f"AIRFLOW_CONTEXT_{name.upper()}": {
        "default": DEFAULT_FORMAT_PREFIX + name,
        "env_var_format": f"AIRFLOW_CTX_{name.upper()}",
    }
    for name in "dag_email dag_id dag_owner dag_run_id execution_date logical_date task_id try_number".split()
}
