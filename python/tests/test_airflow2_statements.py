"""The rows that the view of Airflow 2 fetches for a statement must give the answer that all rows would."""

import itertools
import random
import sqlite3

import pytest

from medusa_runtime.airflow2 import fetching, statements
from medusa_runtime.airflow2.bounds import Bounds

RUNS = [
    {"id": number, "dag_id": dag_id, "run_id": run_id, "state": ("success", "failed")[number % 2]}
    for number, (dag_id, run_id) in enumerate(itertools.product("abc", "xyz"))
]
INSTANCES = [
    {"dag_id": run["dag_id"], "run_id": run["run_id"], "task_id": task_id, "state": state, "map_index": index}
    for run in RUNS[1:]
    for task_id, state, index in (("t", run["state"], -1), ("u", None, run["id"] % 3))
]
TABLES = {"dag_run": RUNS, "task_instance": INSTANCES}
JOINED = "r.dag_id = i.dag_id AND r.run_id = i.run_id"

COMPARISONS = f"""r.dag_id = 'a'; r.run_id IN ('x', 'z'); r.state = 'failed'; r.id = 4; i.task_id = 'u'; i.dag_id = 'b';
    i.state IS NULL; i.state = r.state; i.map_index = r.id; 'y' = i.run_id; r.id BETWEEN 2 AND 6; {JOINED}"""


def database(tables):
    connection = sqlite3.connect(":memory:")
    for name, whole in TABLES.items():
        columns = [f"{column} {'INTEGER' if isinstance(value, int) else 'TEXT'}" for column, value in whole[0].items()]
        connection.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
        rows = [list(row.values()) for row in whole if row in tables.get(name, ())]
        connection.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})", rows)
    return connection


def fetched(sql, parameters):
    uses, _ = statements.read(sql, [name for name in TABLES if name in sql])
    bounds = {use: Bounds(use, parameters) for use in uses}
    found = fetching.gather(bounds, lambda table, within: [row for row in TABLES[table] if within.admits(row)])
    answers = [sorted(map(repr, database(tables).execute(sql, parameters))) for tables in (found, TABLES)]
    assert answers[0] == answers[1], sql
    return {name: len({repr(row) for row in rows}) for name, rows in found.items()}


@pytest.mark.parametrize(
    ("sql", "parameters", "counts"),
    [
        ("SELECT * FROM dag_run WHERE dag_id = 'a' -- AND run_id = 'x'", (), {"dag_run": 3}),
        ("select '?' from dag_run r where ? = r.dag_id and (run_id in (?, 'y'));", ("a", "x"), {"dag_run": 2}),
        ("SELECT * FROM dag_run WHERE id IN (SELECT 1 FROM (SELECT 1) WHERE 1!=1)", (), {"dag_run": 0}),
        ("SELECT * FROM dag_run WHERE id = '1'", (), {"dag_run": 9}),
        ("SELECT * FROM dag_run WHERE id NOT BETWEEN 1 AND id = 1", (), {"dag_run": 9}),
        ("SELECT * FROM dag_run WHERE CASE WHEN 1 AND id = 1 AND 1 THEN 0 ELSE 1 END", (), {"dag_run": 9}),
        ("SELECT id FROM dag_run WHERE id = 1 UNION SELECT id FROM dag_run WHERE id = 2", (), {"dag_run": 2}),
        ("SELECT (SELECT count(*) FROM dag_run) FROM dag_run WHERE id = 1", (), {"dag_run": 9}),
        ("WITH r AS (SELECT * FROM dag_run) SELECT count(*) FROM r, dag_run d WHERE d.id = 1", (), {"dag_run": 9}),
        ("SELECT * FROM dag_run a, main.dag_run b WHERE a.id = :one", {"one": 1}, {"dag_run": 9}),
        (
            f"SELECT * FROM task_instance i JOIN dag_run AS r ON {JOINED} WHERE i.map_index = 2 AND i.dag_id = 'b'",
            (),
            {"task_instance": 1, "dag_run": 1},
        ),
        (
            f"SELECT count(*) FROM task_instance i WHERE EXISTS (SELECT 1 FROM dag_run r WHERE {JOINED} AND r.id = 4)",
            (),
            {"task_instance": 2, "dag_run": 1},
        ),
    ],
)
def test_only_conditions_that_every_row_must_meet_narrow_a_table(sql, parameters, counts):
    assert fetched(sql, parameters) == counts


def condition(chance, depth):
    if depth == 0 or chance.random() < 0.3:
        return chance.choice(COMPARISONS.split(";"))
    forms = ["{} AND {}"] * 4 + ["{} OR {}", "({}) AND ({})", "NOT ({}) AND {}", "({} AND {}) IS NOT 1"]
    return chance.choice(forms).format(condition(chance, depth - 1), condition(chance, depth - 1))


def test_generated_statements_get_true_answers():
    chance = random.Random(1)
    forms = [
        "SELECT * FROM dag_run r, task_instance i WHERE ({}) AND {}",
        "SELECT * FROM dag_run r JOIN task_instance i ON {} WHERE {}",
        "SELECT * FROM dag_run r LEFT OUTER JOIN task_instance i ON {} WHERE {}",
        "SELECT * FROM task_instance i LEFT JOIN dag_run r ON {} WHERE {}",
        "SELECT * FROM dag_run r WHERE EXISTS (SELECT 1 FROM task_instance i WHERE ({}) AND {})",
        "SELECT * FROM dag_run r WHERE EXISTS (SELECT count(*) FROM task_instance i WHERE ({}) AND {})",
        "SELECT * FROM task_instance i WHERE NOT EXISTS (SELECT 1 FROM dag_run r WHERE ({}) AND {})",
        "SELECT id, (SELECT count(*) FROM task_instance i WHERE ({}) AND {}) FROM dag_run r",
    ]
    counts = [fetched(form.format(condition(chance, 2), condition(chance, 2)), ()) for form in forms * 100]
    assert sum(each["dag_run"] < len(RUNS) for each in counts) > len(counts) / 4
