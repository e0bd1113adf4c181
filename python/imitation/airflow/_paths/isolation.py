"""Tasks with an environment of their own: a pod, a container or another interpreter."""

PATHS = {
    "builtin.containers": """contrib.operators.kubernetes_pod_operator
        providers.cncf.kubernetes.operators.kubernetes_pod providers.cncf.kubernetes.operators.pod
        contrib.kubernetes.pod contrib.kubernetes.pod_runtime_info_env
        contrib.kubernetes.secret contrib.kubernetes.volume contrib.kubernetes.volume_mount kubernetes.pod
        kubernetes.pod_generator kubernetes.pod_runtime_info_env kubernetes.secret kubernetes.volume
        kubernetes.volume_mount providers.cncf.kubernetes.backcompat.pod
        providers.cncf.kubernetes.backcompat.pod_runtime_info_env providers.cncf.kubernetes.backcompat.volume
        providers.cncf.kubernetes.backcompat.volume_mount providers.cncf.kubernetes.pod_generator
        providers.cncf.kubernetes.secret providers.cncf.kubernetes.utils.pod_manager operators.docker_operator
        providers.docker.operators.docker""",
    "builtin.virtualenv": "operators.python operators.python_operator providers.standard.operators.python",
}
