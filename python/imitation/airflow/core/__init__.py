"""DAGs, operators and the services that they use."""
