"""What makes a DAG's runs: timetables and assets."""
