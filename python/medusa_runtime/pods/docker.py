"""Turns the container of a DockerOperator into a pod."""

from __future__ import annotations

import ast
import collections
import re
import shlex
from collections.abc import Mapping
from typing import Any

from medusa_runtime.pods import models, shell


def command(task: Any) -> dict[str, Any]:
    own = collections.defaultdict(lambda: None, vars(task))
    env = {**_variables_in(own["env_file"] or ""), **shell.text_environment(task.environment)}
    if task.mount_tmp_dir:
        env["AIRFLOW_TMP_DIR"] = task.tmp_dir
    volumes = _volumes(task)
    container = {
        "name": "base",
        "image": task.image,
        "imagePullPolicy": "Always" if own["force_pull"] else None,
        "command": _words(own["entrypoint"], "entrypoint"),
        "args": _words(own["command"], "command"),
        "workingDir": own["working_dir"],
        "tty": bool(own["tty"]),
        "securityContext": _security(task),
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
        "secret_env": shell.text_environment(task._private_environment),
        "skip_exit_codes": shell.skip_codes(task),
        "push_output": bool(task.do_xcom_push),
    }


def _security(task: Any) -> dict[str, Any]:
    own = collections.defaultdict(lambda: None, vars(task))
    user, _, group = str("" if own["user"] is None else own["user"]).replace("root", "0").partition(":")
    if not re.fullmatch(r"\d*", user + group):
        raise ValueError(f"Kubernetes takes a user as a number, such as '1000:1000', and not {own['user']!r}")
    return {
        "runAsUser": int(user) if user else None,
        "runAsGroup": int(group) if group else None,
        "privileged": own["privileged"] or None,
        "capabilities": {"add": list(own["cap_add"])} if own["cap_add"] else None,
    }


def _volumes(task: Any) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """Give each mount with its volume."""
    own = collections.defaultdict(lambda: None, vars(task))
    mounts = [*task.mounts, *map(_old_mount, own["volumes"] or ())]
    if task.mount_tmp_dir:
        mounts.append({"Target": task.tmp_dir})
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
    return [word.replace("$", "$$") for word in shell.words(value or [], name)]


def _bytes(amount: Any, name: str) -> str | None:
    if not amount:
        return None
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmg]?)b?", str(amount).lower())):
        raise ValueError(f"{name} must be a number of bytes, or look like '512m' or '2g', not {amount!r}")
    return str(int(float(match[1]) * 1024 ** " kmg".index(match[2] or " ")))


def _variables_in(text: str) -> dict[str, str]:
    lines = re.findall(r"^\s*(?:export\s+)?([^#\s=]+)[ \t]*=[ \t]*(.*?)\s*?$", text, re.MULTILINE)
    return {name: value[1:-1] if re.fullmatch(r"""(["']).*\1""", value) else value for name, value in lines}
