"""What Upstream and streaming put in a definition."""

import pytest
from airflow.exceptions import AirflowException
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.sdk import DAG, Label, TaskGroup, chain, task
from airflow.sensors.external_task import ExternalTaskSensor
from airflow.sensors.python import PythonSensor
from test_definitions import described
from test_structure import edges, tasks

from medusa import Upstream, streaming
from medusa_runtime.describe import marks
from medusa_runtime.files import source


def linked(dag):
    return {name for name, each in described(dag).items() if "links" in each}


def bash(**arguments):
    return BashOperator(task_id="s", bash_command="true", **arguments)


def test_links_are_sorted_and_given_once(dag):
    (a,) = tasks("a")
    [Upstream("y", "t", "window"), Upstream("x"), Upstream("y", "t"), Upstream("x")] >> a
    assert described(dag)["a"]["links"] == [
        {"dag_id": "x", "match": "latest"},
        {"dag_id": "y", "task_id": "t", "match": "latest"},
        {"dag_id": "y", "task_id": "t", "match": "window"},
    ]


def test_every_way_to_draw_an_edge_links(dag):
    up = Upstream("x", "free")
    a, b, c, d, e, f, g, free = tasks("a b c d e f g free")
    a << up
    b.set_upstream(up)
    up.set_downstream([c])
    chain([up, free], [d, e])
    [up, free] >> f
    up >> TaskGroup("empty") >> g
    up >> task(task_id="output")(lambda: 1)()
    up >> BashOperator.partial(task_id="mapped").expand(bash_command=["true"])
    with TaskGroup("group") as group:
        chain(*tasks("first second"))
    up >> Label("why") >> group
    assert linked(dag) == {*"abcdfg", "output", "mapped", "group.first"}
    assert edges(dag) == {"free>e", "free>f", "group.first>group.second"}
    assert not dag.edge_info
    assert "a Label after an Upstream" in " ".join(source.warnings)
    with DAG("other", schedule=None) as other:
        up >> tasks("z")
    assert linked(other) == {"z"}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Upstream("x", match="all"), "one of 'latest', 'window', 'previous', not 'all'"),
        (lambda: Upstream("{{ x }}"), "the dag_id .* must be 1 to 250 alphanumeric"),
        (lambda: Upstream("x", ""), "the task_id '' must be 1 to 250 alphanumeric"),
        (lambda: Upstream("x", ["a"]), "task_id must be a string"),
        (lambda: tasks("a") >> Upstream("x"), r"nothing can come before Upstream\('x'\)"),
        (lambda: Upstream("y") >> Upstream("x"), "nothing can come before"),
        (lambda: TaskGroup("empty") >> Label("l") >> Upstream("x"), "nothing can come before"),
        (lambda: Upstream("x") >> DAG("whole", schedule=None), "not to a DAG"),
        (lambda: streaming(task(lambda: 1)), "call it to make one"),
        (lambda: streaming(tasks("a")), "takes one task"),
    ],
)
def test_mistakes_are_refused_where_they_are_made(dag, mistake, message):
    with pytest.raises((AirflowException, TypeError, ValueError), match=message):
        mistake()


def test_an_upstream_that_leads_nowhere_is_warned_of(dag, monkeypatch):
    monkeypatch.setattr(source, "path", __file__)
    monkeypatch.setattr(marks, "unlinked", {})
    Upstream("used") >> tasks("a")
    _, line = Upstream("idle", "t"), source.current_line()
    described(dag)
    assert [(text.split(" leads")[0], at) for text, at in source.warnings.items()] == [("Upstream('idle', 't')", line)]


def test_a_sensor_that_needs_the_run_names_what_it_watches(dag):
    ExternalTaskSensor(task_id="static", external_dag_id="x")
    ExternalTaskSensor(task_id="function", external_dag_id="x", execution_date_fn=lambda date: date)
    ExternalTaskSensor(task_id="template", external_dag_id="{{ params.x }}")
    watches = {name: each.get("watches") for name, each in described(dag).items()}
    assert watches == {"static": None, "function": "x", "template": "{{ params.x }}"}


def test_streams(dag):
    operator, output = bash(retries=3), task(task_id="python")(lambda: 1)()
    tasks("plain")
    assert streaming(operator) is operator and streaming(output) is output
    assert {name for name, each in described(dag).items() if each.get("streaming")} == {"s", "python"}
    assert [text.split(",")[0] for text in source.warnings] == ["retries has no effect on s"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: streaming(bash()) >> tasks("a"), "cannot be joined to a"),
        (lambda: tasks("a") >> streaming(bash()), "cannot be joined to a"),
        (lambda: Upstream("x") >> streaming(bash()), "cannot follow an Upstream"),
        (lambda: streaming(BashOperator.partial(task_id="s").expand(bash_command=["true"])), "cannot be mapped"),
        (lambda: streaming(EmptyOperator(task_id="s")), "must run something"),
        (lambda: streaming(PythonSensor(task_id="s", python_callable=bool)), "must run something"),
        (lambda: streaming(ExternalTaskSensor(task_id="s", external_dag_id="x")), "must run something"),
    ],
)
def test_what_cannot_be_a_stream(dag, make, message):
    make()
    with pytest.raises(ValueError, match=message):
        described(dag)
