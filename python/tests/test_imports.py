import importlib

import airflow
import pytest
from airflow._aliases import SOURCES
from airflow.exceptions import UnsupportedFeature


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("DAG", ["", ".models", ".models.dag", ".sdk"]),
        ("BashOperator", [".operators.bash", ".operators.bash_operator", ".providers.standard.operators.bash"]),
        ("chain", [".models.baseoperator", ".utils.helpers", ".sdk"]),
        ("get_current_context", [".operators.python", ".sdk"]),
        ("TriggerRule", [".utils.trigger_rule", ".task.trigger_rule"]),
        ("BaseHook", [".hooks.base", ".hooks.base_hook", ".sdk.bases.hook"]),
    ],
)
def test_every_path_gives_the_same_object(name, paths):
    assert len({getattr(importlib.import_module(f"airflow{path}"), name) for path in paths}) == 1


def test_every_alias_with_sources_holds_something():
    assert all(importlib.import_module(alias).__all__ for alias in SOURCES if SOURCES[alias] and alias != "airflow")


def test_attributes_lead_to_submodules():
    assert airflow.utils.dates.days_ago(0).hour == 0
    assert airflow.__version__.startswith("2.")


def test_a_submodule_does_not_replace_the_function_of_its_name():
    importlib.import_module("airflow.decorators.task_group")
    assert callable(airflow.decorators.task_group)


def test_what_is_lacking_can_be_imported_but_not_used():
    from airflow.models import DagModel

    class Mine(DagModel):
        pass

    with pytest.raises(UnsupportedFeature, match="DagModel.*REST API"):
        Mine()
    with pytest.raises(UnsupportedFeature, match="XCom"):
        airflow.models.XCom.get_one()
