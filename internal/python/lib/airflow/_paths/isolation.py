"""Tasks with an environment of their own: a pod, a container or another interpreter."""

PATHS: dict[str, str] = {}
