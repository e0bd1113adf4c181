"""KubernetesPodOperator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from airflow.containers import base
from airflow.services import configuration

from medusa_runtime.describe import containers
from medusa_runtime.files import source
from medusa_runtime.pods import models
from medusa_runtime.pods.arguments import read_template, required_template, requirements, variables
from medusa_runtime.pods.shell import words

# Arguments that set one field of the pod's spec, or of its main container.
_POD_FIELDS = {
    **{
        name: name
        for name in """active_deadline_seconds affinity automount_service_account_token dns_config host_aliases hostname
        image_pull_secrets init_containers node_selector priority_class_name runtime_class_name security_context
        service_account_name subdomain tolerations volumes""".split()
    },
    "dnspolicy": "dns_policy",
    "hostnetwork": "host_network",
    "schedulername": "scheduler_name",
    "termination_grace_period": "termination_grace_period_seconds",
}
_CONTAINER_FIELDS = {
    **{
        name: name for name in "env_from image image_pull_policy ports termination_message_policy volume_mounts".split()
    },
    "container_security_context": "security_context",
}
_OTHER_ARGUMENTS = """annotations arguments base_container_name cmds configmaps container_resources env_vars
    full_pod_spec labels name namespace pod_runtime_info_envs pod_template_dict pod_template_file
    schedule_timeout_seconds secrets skip_on_exit_code startup_timeout_seconds""".split()
_OLD_NAMES = {"node_selectors": "node_selector", "skip_exit_code": "skip_on_exit_code", "xcom_push": "do_xcom_push"}
# Subclasses add to these.
_LISTS = {
    "arguments": "",
    "cmds": "",
    "env_from": "V1EnvFromSource",
    "init_containers": "V1Container",
    "pod_runtime_info_envs": "V1EnvVar",
    "ports": "V1ContainerPort",
    "secrets": "",
    "tolerations": "V1Toleration",
    "volume_mounts": "V1VolumeMount",
    "volumes": "V1Volume",
}
# Arguments that are not honoured, with the values that ask for nothing else. `...` is any: they only tune polling.
_IGNORED: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys("callbacks cluster_context config_file log_formatter progress_callback trigger_kwargs".split(), ()),
    **dict.fromkeys(
        """base_container_status_polling_interval deferrable logging_interval poll_interval
        startup_check_interval_seconds""".split(),
        (...,),
    ),
    **dict.fromkeys(
        "get_logs in_cluster is_delete_operator_pod random_name_suffix reattach_on_restart".split(), (True,)
    ),
    **dict.fromkeys(
        "container_name_log_prefix_enabled init_container_logs log_events_on_failure log_pod_spec_on_failure".split(),
        (False,),
    ),
    "container_logs": ("base", ["base"]),
    "kubernetes_conn_id": ("kubernetes_default",),
    "on_finish_action": ("delete_pod",),
}


class KubernetesPodOperator(base.ContainerOperator):
    BASE_CONTAINER_NAME = "base"
    template_fields: Sequence[str] = tuple(
        """image name hostname cmds annotations arguments env_vars labels config_file pod_template_file pod_template_dict
        namespace container_resources volumes volume_mounts cluster_context env_from node_selector kubernetes_conn_id
        base_container_name""".split()
    )

    def __init__(self, *, do_xcom_push: bool = False, resources: Any = None, **arguments: Any) -> None:
        for old, new in _OLD_NAMES.items():
            if old in arguments:
                arguments[new] = arguments.pop(old)
        for name in (*_POD_FIELDS, *_CONTAINER_FIELDS, *_OTHER_ARGUMENTS):
            setattr(self, name, arguments.pop(name, self._defaults.get(name)))
        base.take_ignored(self, arguments, _IGNORED)
        # default_args' resources are this operator's, and not BaseOperator's.
        super().__init__(**{"do_xcom_push": do_xcom_push, "resources": None, **arguments})

        own = vars(self)
        for name, held in _LISTS.items():
            own[name] = models.build(held, own[name] or [])
        for name in ("annotations", "labels", "node_selector"):
            own[name] = models.build("", own[name] or {})
        own["env_vars"] = variables(own["env_vars"])
        own["container_resources"] = requirements(own["container_resources"] or resources)
        own["base_container_name"] = own["base_container_name"] or self.BASE_CONTAINER_NAME
        models.expose_templates()
        for method in containers.following_methods(type(self), KubernetesPodOperator):
            source.warn(f"{self.task_type}.{method} is never called in Medusa, where a worker follows the pod")

    def build_pod_request_obj(self, context: Any = None) -> Any:
        """Give the pod that the arguments describe. A worker lays it over the template and full_pod_spec."""
        own = vars(self)
        container = {field: own[name] for name, field in _CONTAINER_FIELDS.items()}
        container.update(
            name=own["base_container_name"],
            command=words(own["cmds"], "cmds"),
            args=words(own["arguments"], "arguments"),
            env=[*variables(own["env_vars"]), *own["pod_runtime_info_envs"]],
            env_from=[*own["env_from"], *({"configMapRef": {"name": name}} for name in own["configmaps"] or ())],
            volume_mounts=list(own["volume_mounts"]),
            resources=requirements(own["container_resources"]),
        )
        spec = {field: own[name] for name, field in _POD_FIELDS.items()}
        spec.update(containers=[container], volumes=list(own["volumes"]))
        names = own["image_pull_secrets"]
        if isinstance(names, str):
            names = names.split(",")
        spec["image_pull_secrets"] = [{"name": name.strip()} if isinstance(name, str) else name for name in names or ()]
        for secret in own["secrets"]:
            if secret.deploy_type == "volume":
                volume, mount = secret.to_volume_secret()
                spec["volumes"].append(volume)
                container["volume_mounts"].append(mount)
            elif secret.key is None:
                container["env_from"].append(secret.to_env_from_secret())
            else:
                container["env"].append(secret.to_env_secret())
        labels = {**own["labels"], **models.task_labels(self)}
        metadata = {"name": own["name"], "namespace": own["namespace"], "annotations": own["annotations"]}
        return models.build("V1Pod", {"metadata": {**metadata, "labels": labels}, "spec": spec})

    def pod_layers(self, context: Any) -> dict[str, Any]:
        """Give the flow.Pod."""
        own = vars(self)
        template, layers = "", [own["full_pod_spec"], self.build_pod_request_obj(context)]
        if own["pod_template_file"]:
            template = read_template(required_template(self, configuration.defaults.get(("core", "dags_folder"), "")))
        else:
            layers.insert(0, own["pod_template_dict"])
        return {"template": template, "layers": [models.to_json(layer, "V1Pod") for layer in layers if layer]}
