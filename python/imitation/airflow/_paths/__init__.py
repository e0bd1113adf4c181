"""The import paths of Airflow 1.10, 2 and 3.

A key names modules of ours, and its value the paths under `airflow` that hold their names. "." is `airflow` itself.
"""

from airflow._paths import authoring, isolation, services

PATHS = {**services.PATHS, **authoring.PATHS, **isolation.PATHS}
