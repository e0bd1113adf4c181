"""The DAG class, and the decorators that make DAGs, groups and tasks from functions."""
