"""Names and helpers that need no other part of Airflow: exceptions, enums, logs and the like."""
