"""These tests use the airflow package in this process. The Go tests cover it in a real child."""

import os
import sys
from pathlib import Path

import pytest

sys.dont_write_bytecode = True
SOURCES = Path(__file__).parents[1]
sys.path[:0] = [str(SOURCES), str(SOURCES / "imitation")]

from medusa_runtime import interface  # noqa: E402
from medusa_runtime.builtin.runtime import Builtin  # noqa: E402
from medusa_runtime.files import edition, source  # noqa: E402
from medusa_runtime.link import host  # noqa: E402

interface.use(Builtin())


@pytest.fixture(autouse=True)
def fresh_file(monkeypatch):
    monkeypatch.setattr(edition, "evidence", edition.Evidence(pinned=2))
    monkeypatch.setattr(source, "warnings", {})
    monkeypatch.setattr(host, "outage", None)
    monkeypatch.setattr(host, "failure", None)
    for name in [name for name in os.environ if name.startswith("AIRFLOW")]:
        monkeypatch.delenv(name)


@pytest.fixture
def airflow_3():
    edition.evidence.pinned = 3


@pytest.fixture
def dag():
    from airflow import DAG

    with DAG("d", schedule=None) as opened:
        yield opened
