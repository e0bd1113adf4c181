import pytest
from airflow.kubernetes.secret import Secret
from airflow.kubernetes.volume import Volume
from airflow.kubernetes.volume_mount import VolumeMount
from airflow.operators.bash import BashOperator
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.providers.docker.operators.docker import DockerOperator

from medusa_runtime.describe import commands, kinds
from medusa_runtime.files import source
from medusa_runtime.files.folder import Folder

FOLDER = Folder("/dags", {})


def command_of(task):
    return commands.rendered(task, "container", {}, FOLDER)


def spec_of(task):
    task.render_template_fields({"ds": "2024-03-01"})
    return command_of(task)["pod"]["layers"][-1]["spec"]


def test_models_work_without_their_library():
    import kubernetes
    from kubernetes import config
    from kubernetes.client import V1EnvVar
    from kubernetes.client import models as k8s
    from kubernetes.client.models.v1_pod import V1Pod
    from kubernetes.client.rest import ApiException

    assert kubernetes.client.V1Pod is V1Pod is k8s.V1Pod
    assert V1EnvVar("A", "1").to_dict() == {"name": "A", "value": "1", "value_from": None}
    assert k8s.V1PodSpec(host_pid=True).host_pid and issubclass(ApiException, Exception)
    with pytest.raises(TypeError, match="V1Container has no field 'imgae'"):
        k8s.V1Container(imgae="x")
    with pytest.raises(ModuleNotFoundError, match="load_incluster_config needs the kubernetes library"):
        config.load_incluster_config()


def test_every_spelling_gives_the_same_pod(dag):
    from kubernetes.client import models as k8s

    claim = k8s.V1PersistentVolumeClaimVolumeSource(claim_name="c-{{ ds }}")
    spellings = [
        dict(
            volumes=[k8s.V1Volume(name="v", persistent_volume_claim=claim)],
            volume_mounts=[k8s.V1VolumeMount(name="v", mount_path="/v", read_only=True)],
            container_resources=k8s.V1ResourceRequirements(limits={"cpu": "1"}, requests={}),
            env_vars=[k8s.V1EnvVar(name="my_day", value="{{ ds }}")],
            image_pull_secrets=[k8s.V1LocalObjectReference("pull")],
            node_selector={"node_type": "big"},
        ),
        dict(
            volumes=[Volume("v", {"persistentVolumeClaim": {"claimName": "c-{{ ds }}"}})],
            volume_mounts=[VolumeMount("v", "/v", None, True)],
            resources={"limit_cpu": "1"},
            env_vars={"my_day": "{{ ds }}"},
            image_pull_secrets="pull",
            node_selectors={"node_type": "big"},
        ),
        dict(
            volumes=[{"name": "v", "persistent_volume_claim": {"claim_name": "c-{{ ds }}"}}],
            volume_mounts=[{"name": "v", "mountPath": "/v", "readOnly": True}],
            container_resources={"limits": {"cpu": "1"}, "requests": {}},
            env_vars=[{"name": "my_day", "value": "{{ ds }}"}],
            image_pull_secrets=[{"name": "pull"}],
            default_args={"node_selector": {"node_type": "big"}},
        ),
    ]
    specs = [spec_of(KubernetesPodOperator(task_id=f"t{i}", image="i", **s)) for i, s in enumerate(spellings)]
    assert specs[0] == specs[1] == specs[2]
    assert specs[0]["volumes"] == [{"name": "v", "persistentVolumeClaim": {"claimName": "c-2024-03-01"}}]
    assert specs[0]["containers"][0]["env"] == [{"name": "my_day", "value": "2024-03-01"}]
    assert specs[0]["nodeSelector"] == {"node_type": "big"}
    assert source.warnings == {}


def test_secrets_become_references(dag):
    secrets = [Secret("env", "db_url", "s", "url"), Secret("env", None, "all"), Secret("volume", "/keys", "k")]
    spec = spec_of(KubernetesPodOperator(task_id="t", image="i", secrets=secrets))
    main = spec["containers"][0]
    assert main["env"] == [{"name": "DB_URL", "valueFrom": {"secretKeyRef": {"name": "s", "key": "url"}}}]
    assert main["envFrom"] == [{"secretRef": {"name": "all"}}]
    assert (main["volumeMounts"][0]["mountPath"], spec["volumes"][0]["secret"]) == ("/keys", {"secretName": "k"})


def test_only_what_is_not_honoured_is_warned_of(dag):
    KubernetesPodOperator(task_id="a", in_cluster=True, get_logs=True, deferrable=True, on_finish_action="delete_pod")
    assert source.warnings == {}
    KubernetesPodOperator(task_id="b", config_file="/k", is_delete_operator_pod=False)
    DockerOperator(task_id="c", image="i", docker_url="unix://x", auto_remove="force")
    assert [text.split()[0] for text in source.warnings] == ["config_file", "is_delete_operator_pod", "docker_url"]
    with pytest.raises(TypeError, match="imgae"):
        KubernetesPodOperator(task_id="d", imgae="i")


def test_a_subclass_is_one_job_if_nothing_follows_its_container(dag):
    class Before(KubernetesPodOperator):
        def execute(self, context):
            self.arguments.append("added")
            result = super().execute(context)
            return result

    class After(KubernetesPodOperator):
        def execute(self, context):
            return super().execute(context) + 1

    class Guarded(Before):
        def execute(self, context):
            try:
                return super().execute(context)
            finally:
                print("over")

    made = [each(task_id=each.__name__, image="i") for each in (Before, After, Guarded)]
    assert [kinds.kind(task) for task in made] == ["container", "python", "python"]
    assert spec_of(Before(task_id="a", image="i"))["containers"][0]["args"] == ["added"]
    after = After(task_id="b", image="i")
    assert kinds.kind(after) == "python" and "as in After" in "".join(source.warnings)
    with pytest.raises(Exception, match="as in After; end execute with"):
        after.execute({})


def test_dockers_arguments_become_a_pod(dag):
    from docker.types import Mount

    mounts = [Mount("/data", "/srv/{{ ds }}", type="bind", read_only=True), Mount("/cache", "cache")]
    task = DockerOperator(
        task_id="t",
        image="i",
        command="sh -c 'echo $$ {{ ds }}'",
        mounts=mounts,
        mount_tmp_dir=False,
        mem_limit="1.5g",
        user="5:6",
        env_file="# note\nA=1\nexport B='x y'\nC=\n",
        environment={"A": 2},
    )
    spec = spec_of(task)
    main = spec["containers"][0]
    assert main["args"] == ["sh", "-c", "echo $$$$ 2024-03-01"]
    assert main["resources"]["limits"] == {"memory": "1610612736"}
    assert main["securityContext"] == {"runAsUser": 5, "runAsGroup": 6}
    assert spec["volumes"] == [
        {"name": "mount-0", "hostPath": {"path": "/srv/2024-03-01"}},
        {"name": "mount-1", "persistentVolumeClaim": {"claimName": "cache"}},
    ]
    assert command_of(task)["env"] == {"A": "2", "B": "x y", "C": ""}


def test_executor_config_in_airflow_1s_form(dag):
    settings = {"image": "i", "request_memory": "1Gi", "node_selectors": {"a": "b"}, "gcp_service_account_key": "k"}
    task = BashOperator(task_id="t", bash_command="true", executor_config={"KubernetesExecutor": settings})
    spec = commands.pod(task, "shell", FOLDER)["layers"][0]["spec"]
    assert (commands.image(task), spec["nodeSelector"]) == ("i", {"a": "b"})
    assert spec["containers"][0]["resources"]["requests"] == {"memory": "1Gi"}
    assert list(source.warnings) == [
        "executor_config's gcp_service_account_key is accepted, but has no effect in Medusa"
    ]


def test_resources_that_kubernetes_would_drop_get_a_warning(dag):
    resources = {"memory": {"request": "8Gi"}, "limits": {"cpu": "1"}}
    task = KubernetesPodOperator(task_id="t", image="i", container_resources=resources)
    assert spec_of(task)["containers"][0]["resources"] == {"limits": {"cpu": "1"}}
    assert any("container_resources has memory, which Kubernetes ignores" in text for text in source.warnings)
