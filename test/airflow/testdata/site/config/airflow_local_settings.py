from airflow.exceptions import AirflowClusterPolicySkipDag, AirflowClusterPolicyViolation


def dag_policy(dag):
    if "draft" in (dag.tags or ()):
        raise AirflowClusterPolicySkipDag("drafts do not run")
    if "forbidden" in (dag.tags or ()):
        raise AirflowClusterPolicyViolation("that tag is not allowed here")


def task_policy(task):
    if not hasattr(task, "partial_kwargs"):  # Airflow 2 cannot change the owner of a mapped task.
        task.owner = "policy"


def task_instance_mutation_hook(task_instance):
    task_instance.queue = "elsewhere"
