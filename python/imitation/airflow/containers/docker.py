"""DockerOperator."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from airflow.containers import base

from medusa_runtime.files import source

_ARGUMENTS = """cap_add command container_name cpus dns dns_search entrypoint env_file extra_hosts force_pull hostname
    ipc_mode labels mem_limit network_mode privileged shm_size skip_on_exit_code tty user volumes working_dir""".split()
# Arguments that are not honoured, with the values that ask for nothing else.
_IGNORED: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(
        """device_requests docker_conn_id docker_url host_tmp_dir log_opts_max_file log_opts_max_size port_bindings
        retrieve_output_path timeout tls_ca_cert tls_client_cert tls_client_key tls_hostname tls_ssl_version tls_verify
        ulimits""".split(),
        (),
    ),
    "api_version": ("auto",),
    "auto_remove": (True, "force", "success"),
    "retrieve_output": (False,),
    "xcom_all": (False,),
}
_MOUNT_FIELDS = {"Target", "Source", "Type", "ReadOnly", "TmpfsOptions"}


class DockerOperator(base.ContainerOperator):
    template_fields: Sequence[str] = ("image", "command", "environment", "env_file", "container_name", "mounts")
    template_ext: Sequence[str] = (".sh", ".bash", ".env")

    def __init__(
        self,
        *,
        image: str,
        environment: Any = None,
        private_environment: Any = None,
        mounts: Any = None,
        mount_tmp_dir: bool = True,
        tmp_dir: str = "/tmp/airflow",
        **arguments: Any,
    ) -> None:
        for old, new in (("xcom_push", "do_xcom_push"), ("skip_exit_code", "skip_on_exit_code")):
            if old in arguments:
                arguments[new] = arguments.pop(old)
        own = vars(self)
        own.update({name: arguments.pop(name, self._defaults.get(name)) for name in _ARGUMENTS})
        base.take_ignored(self, arguments, _IGNORED)
        super().__init__(**arguments)
        self.image = image
        self.environment = environment or {}
        self._private_environment = private_environment or {}
        self.mounts = mounts or []
        self.mount_tmp_dir = mount_tmp_dir
        self.tmp_dir = tmp_dir
        if own["network_mode"] not in (None, "bridge", "default", "host"):
            source.warn(
                f"network_mode={own['network_mode']!r} has no effect in Medusa: a pod is on its cluster's network"
            )
        if own["ipc_mode"] not in (None, "private", "host"):
            source.warn_ignored(f"ipc_mode={own['ipc_mode']!r}")
        if isinstance(self.mounts, list):
            for option in {key for mount in self.mounts if isinstance(mount, Mapping) for key in mount} - _MOUNT_FIELDS:
                source.warn_ignored(f"a Mount's {option}")
