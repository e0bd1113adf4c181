import pytest
from airflow.execution.sequences import InstanceXComs
from airflow.operators.bash import BashOperator
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.sdk import task, task_group
from test_structure import describe, edges

from medusa_runtime.link import host


@task
def give(value=None, other=None):
    return value


def test_lengths_and_edges(dag):
    a, b = (give.override(task_id=name)() for name in "ab")
    give.expand(value=a.zip(b, fillvalue=0).map(str), other={"x": 1, "y": 2})
    BashOperator.partial(task_id="shell", retries=2, env={"A": a}).expand_kwargs(b.concat(b))
    task_group("g")(lambda value: give()).expand(value=a)
    described = describe(dag)
    tasks = {each["task_id"]: each for each in described["tasks"]}
    of_a, of_b = ({"op": "xcom", "task_id": name} for name in "ab")
    assert tasks["give"]["mapping"] == {
        "op": "product",
        "of": [{"op": "max", "of": [of_a, of_b]}, {"op": "literal", "count": 2}],
    }
    assert tasks["shell"]["mapping"] == {"op": "sum", "of": [of_b, of_b]}
    assert (tasks["shell"]["kind"], tasks["shell"]["operator"], tasks["shell"]["retries"]) == (
        "shell",
        "BashOperator",
        2,
    )
    assert described["groups"][0]["mapping"] == of_a and "mapping" not in tasks["g.give"]
    assert edges(dag) == {"a>give", "b>give", "a>shell", "b>shell", "a>g.give"}


def test_a_pod_operator_can_be_mapped(dag):
    KubernetesPodOperator.partial(task_id="pod", image="etl", get_logs=True).expand(arguments=[["a"], ["b"]])
    assert describe(dag)["tasks"][0]["kind"] == "container"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: give.expand(), "no arguments"),
        (lambda: give.expand(value="ab"), "unexpected type 'str'"),
        (lambda: give.expand(nope=[1]), "nope"),
        (lambda: give.expand(ds=[1]), "context"),
        (lambda: give.expand(value=give()["key"]), "custom XCom key"),
        (lambda: give.expand(value=range(1000), other=range(1000)), "limit is 100000"),
        (lambda: give.expand_kwargs([1]), "list of dicts"),
        (lambda: give.partial(value=1).expand(value=[1]), "already specified"),
        (lambda: give.override(trigger_rule="always").expand(value=give()), "always"),
        (lambda: give().map(give), "plain function"),
        (lambda: BashOperator.partial(task_id="t", nope=1), "nope"),
        (lambda: task_group("g")(lambda x: give.expand(value=[1])).expand(x=[1]), "nested"),
    ],
)
def test_mistakes_are_refused_while_loading(dag, mistake, message):
    with pytest.raises((TypeError, ValueError, NotImplementedError), match=message):
        mistake()


@pytest.mark.parametrize("count", [0, 1, 2, 3, 256, 1000])
def test_an_instance_reads_only_the_xcoms_that_it_needs(monkeypatch, count):
    stored = [{"map_index": 3 * n, "value": n} for n in range(count)]  # Two of three pushed nothing.
    read = []

    def call(method, task_ids, key, nth=None, map_indexes=None):
        found = stored[nth : nth + 1] if nth is not None else [x for x in stored[::-1] if x["map_index"] in map_indexes]
        read.extend(found)
        return found

    monkeypatch.setattr(host, "call", call)
    values = InstanceXComs("t", "return_value")
    assert len(values) == count
    assert not count or (values[0], values[-1]) == (0, count - 1)
    assert len(read) < 25
    assert list(InstanceXComs("t", "return_value")) == list(range(count))
