"""Tasks that are a container: pod and Docker operators, and the classes that their arguments use."""
