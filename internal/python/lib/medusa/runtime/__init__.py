"""The private half of Medusa's Python side: it loads DAG files, renders templates and runs tasks."""
