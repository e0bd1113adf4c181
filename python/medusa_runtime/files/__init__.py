"""The DAG folder: how its files are imported, and what an import reads and changes."""
