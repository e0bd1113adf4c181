"""scripts/lint-python-layers, on small trees and on the real one."""

import subprocess
import sys
from pathlib import Path

import pytest

SOURCES = Path(__file__).parents[1]


def lint(folder):
    script = SOURCES.parent / "scripts" / "lint-python-layers"
    return subprocess.run([sys.executable, script, folder], capture_output=True, text=True)


def test_our_own_imports_point_one_way():
    ended = lint(SOURCES)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("path", "code", "message"),
    [
        ("medusa_runtime/link/a.py", "from medusa_runtime.files import b", "medusa_runtime.files is not below"),
        ("medusa_runtime/link/a.py", "from ..files.b import name", "medusa_runtime.files is not below"),
        ("medusa_runtime/link/a.py", "import_module('medusa_runtime.files.b')", "medusa_runtime.files is not below"),
        ("medusa_runtime/airflow3/a.py", "import medusa_runtime.builtin.b", "medusa_runtime.builtin is not below"),
        ("imitation/airflow/basics/a.py", "from airflow.sdk import DAG", "the layer airflow is not below"),
        ("medusa_runtime/files/a.py", "def later(): from medusa_runtime.files import b", "part of a cycle"),
        ("medusa_runtime/files/a.py", "if TYPE_CHECKING: from medusa_runtime.files.b import B", "part of a cycle"),
        ("medusa_runtime/serve/a.py", "import airflow.sdk", "must work on every runtime"),
        ("medusa/a.py", "from airflow.graph import b", "only the imitation has"),
    ],
)
def test_a_wrong_import_is_refused_with_its_line(tmp_path, path, code, message):
    files = {
        "medusa_runtime/files/a.py": "",
        "medusa_runtime/files/b.py": "import medusa_runtime.files.a",
        "medusa_runtime/builtin/b.py": "from airflow.graph import b",
        "imitation/airflow/graph/b.py": "import medusa_runtime.files.b",
        path: f"import os\n{code}",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    ended = lint(tmp_path)
    assert ended.returncode == 1
    assert any(line.startswith(f"{tmp_path / path}:2: ") and message in line for line in ended.stdout.splitlines())


def test_a_new_package_needs_a_layer(tmp_path):
    (tmp_path / "medusa_runtime").mkdir()
    (tmp_path / "medusa_runtime" / "new.py").touch()
    ended = lint(tmp_path)
    assert ended.returncode == 1 and "medusa_runtime.new is in no layer" in ended.stdout
