"""DockerOperator, whose container becomes a pod."""

from __future__ import annotations

import ast
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from airflow.builtin.bash import exit_codes, text_environment
from airflow.core import source
from medusa.containers import base, models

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

    def container_command(self, context: Any) -> dict[str, Any]:
        own = vars(self)
        env = {**_variables_in(own["env_file"] or ""), **text_environment(self.environment)}
        if self.mount_tmp_dir:
            env["AIRFLOW_TMP_DIR"] = self.tmp_dir
        volumes = self._volumes()
        container = {
            "name": "base",
            "image": self.image,
            "imagePullPolicy": "Always" if own["force_pull"] else None,
            "command": _words(own["entrypoint"], "entrypoint"),
            "args": _words(own["command"], "command"),
            "workingDir": own["working_dir"],
            "tty": bool(own["tty"]),
            "securityContext": self._security(),
            "resources": {
                "requests": {"cpu": own["cpus"] and str(own["cpus"])},
                "limits": {"memory": _bytes(own["mem_limit"], "mem_limit")},
            },
            "volumeMounts": [{"name": f"mount-{i}", **mount} for i, (mount, _) in enumerate(volumes)],
        }
        hosts, servers = own["extra_hosts"] or {}, own["dns"]
        spec = {
            "containers": [container],
            "volumes": [{"name": f"mount-{i}", **volume} for i, (_, volume) in enumerate(volumes)],
            "hostname": own["hostname"],
            "hostNetwork": own["network_mode"] == "host",
            "hostIPC": own["ipc_mode"] == "host",
            "hostAliases": [{"ip": address, "hostnames": [name]} for name, address in hosts.items()],
            "dnsPolicy": "None" if servers else None,
            "dnsConfig": {"nameservers": servers, "searches": own["dns_search"]},
        }
        labels = own["labels"] if isinstance(own["labels"], Mapping) else dict.fromkeys(own["labels"] or (), "")
        pod = {"metadata": {"name": own["container_name"], "annotations": labels}, "spec": spec}
        return {
            "pod": {"layers": [models.to_json(pod, "V1Pod")]},
            "env": env,
            "secret_env": text_environment(self._private_environment),
            "skip_exit_codes": exit_codes(own["skip_on_exit_code"]),
            "push_output": bool(self.do_xcom_push),
        }

    def _security(self) -> dict[str, Any]:
        own = vars(self)
        user, _, group = str("" if own["user"] is None else own["user"]).replace("root", "0").partition(":")
        if not re.fullmatch(r"\d*", user + group):
            raise ValueError(f"Kubernetes takes a user as a number, such as '1000:1000', and not {own['user']!r}")
        return {
            "runAsUser": int(user) if user else None,
            "runAsGroup": int(group) if group else None,
            "privileged": own["privileged"] or None,
            "capabilities": {"add": list(own["cap_add"])} if own["cap_add"] else None,
        }

    def _volumes(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """Give each mount with its volume."""
        own = vars(self)
        mounts = [*self.mounts, *map(_old_mount, own["volumes"] or ())]
        if self.mount_tmp_dir:
            mounts.append({"Target": self.tmp_dir})
        if own["shm_size"]:
            mounts.append({"Target": "/dev/shm", "Type": "tmpfs", "TmpfsOptions": {"SizeBytes": own["shm_size"]}})
        return [_volume({key.replace("_", "").lower(): value for key, value in mount.items()}) for mount in mounts]


def _old_mount(text: str) -> dict[str, Any]:
    origin, target, mode = [*text.split(":"), "", ""][:3]
    if not target:
        return {"Target": origin}
    return {"Source": origin, "Target": target, "Type": "bind" if "/" in origin else "volume", "ReadOnly": mode == "ro"}


def _volume(mount: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    kind, origin = mount.get("type", "volume"), mount.get("source")
    volume: dict[str, Any]
    if kind == "bind":
        volume = {"hostPath": {"path": origin}}
    elif kind == "tmpfs":
        size = _bytes(mount.get("tmpfsoptions", {}).get("SizeBytes"), "a tmpfs's size")
        volume = {"emptyDir": {"medium": "Memory", "sizeLimit": size}}
    elif kind == "volume":
        volume = {"persistentVolumeClaim": {"claimName": origin}} if origin else {"emptyDir": {}}
    else:
        raise ValueError(f"a Mount's type must be bind, volume or tmpfs, not {kind!r}")
    return {"mountPath": mount["target"], "readOnly": bool(mount.get("readonly"))}, volume


def _words(value: Any, name: str) -> list[str]:
    if isinstance(value, str):
        value = ast.literal_eval(value.strip()) if value.strip().startswith("[") else shlex.split(value)
    # Kubernetes would expand $(NAME) and halve $$, and Docker does neither.
    return [word.replace("$", "$$") for word in base.words(value or [], name)]


def _bytes(amount: Any, name: str) -> str | None:
    if not amount:
        return None
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmg]?)b?", str(amount).lower())):
        raise ValueError(f"{name} must be a number of bytes, or look like '512m' or '2g', not {amount!r}")
    return str(int(float(match[1]) * 1024 ** " kmg".index(match[2] or " ")))


def _variables_in(text: str) -> dict[str, str]:
    lines = re.findall(r"^\s*(?:export\s+)?([^#\s=]+)[ \t]*=[ \t]*(.*?)\s*?$", text, re.MULTILINE)
    return {name: value[1:-1] if re.fullmatch(r"""(["']).*\1""", value) else value for name, value in lines}
