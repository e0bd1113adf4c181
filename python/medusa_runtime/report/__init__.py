"""The migration report of `medusa dags check`."""
