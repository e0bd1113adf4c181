"""Does what a team's own tests do, with no Medusa running, and writes what it saw to seen.json."""

import datetime
import json

import airflow
from airflow.models import DagBag
from airflow.serialization.serialized_objects import SerializedDAG

from medusa_runtime.describe import marks

DATE = datetime.datetime(2024, 3, 1, tzinfo=datetime.timezone.utc)

bag = DagBag("dags", include_examples=False)
assert bag.import_errors == {}, bag.import_errors
for dag in bag.dags.values():
    stored = json.dumps(SerializedDAG.to_dict(dag))
    assert set(SerializedDAG.from_dict(json.loads(stored)).task_dict) == set(dag.task_dict)

links = [f"{link['task_id']}>{task.task_id}" for task in bag.dags["edges"].tasks for link in marks.links(task)]
date = {"logical_date" if airflow.__version__.startswith("3.") else "execution_date": DATE}
states = [bag.dags[name].test(**date).state for name in ("team", "failing")]
with open("seen.json", "w") as file:
    json.dump({"links": " ".join(sorted(links)), "states": " ".join(states)}, file)
