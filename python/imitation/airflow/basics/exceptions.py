"""The exceptions that DAG files raise and catch."""

from medusa_runtime.link import host


class AirflowException(Exception):
    """The base of Airflow's errors."""


class AirflowSkipException(AirflowException):
    """Ends the task as skipped."""


class AirflowFailException(AirflowException):
    """Fails the task, whatever retries it has left."""


class AirflowSensorTimeout(AirflowException):
    """A sensor waited too long. It is not retried."""


class AirflowTaskTimeout(BaseException):
    """The task ran too long."""


class AirflowTaskTerminated(BaseException):
    """The task was told to stop."""


class AirflowRuntimeError(Exception):
    """Airflow 3's error for a request that was refused."""


class AirflowConfigException(AirflowException):
    """A setting is missing or malformed."""


class AirflowBadRequest(AirflowException):
    """A request was malformed."""


class AirflowNotFoundException(AirflowException):
    """Something that was asked for does not exist."""


class AirflowOptionalProviderFeatureException(AirflowException):
    """A feature needs a package that is not installed."""


class AirflowDagCycleException(AirflowException):
    """A task depends on itself."""


class AirflowDagInconsistent(AirflowException):
    """A DAG's attributes contradict one another."""


class AirflowDagDuplicatedIdException(AirflowException):
    """Two DAGs have one id."""


class AirflowTimetableInvalid(AirflowException):
    """A schedule cannot be used."""


class DuplicateTaskIdFound(AirflowException):
    """Two tasks or groups have one id."""


class DagNotFound(AirflowNotFoundException):
    """No DAG has the id."""


class DagRunNotFound(AirflowNotFoundException):
    """No run has the id."""


class TaskNotFound(AirflowNotFoundException):
    """No task has the id."""


class VariableNotFound(KeyError, AirflowRuntimeError):
    """No Variable has the key. Airflow 2 raises the first base, and Airflow 3 the second."""


class XComNotFound(AirflowException):
    """No XCom has the key."""


class ParamValidationError(AirflowException, ValueError):
    """A parameter's value does not fit its schema."""


class AirflowClusterPolicyViolation(AirflowException):
    """A site's policy refuses a DAG."""


class AirflowClusterPolicySkipDag(AirflowException):
    """A site's policy passes over a DAG."""


class DagRunAlreadyExists(AirflowBadRequest):
    """A run has the id or the logical date already."""


class PoolNotFound(AirflowNotFoundException):
    """No pool has the name."""


class SerializationError(AirflowException):
    """A value cannot be stored."""


class TaskInstanceNotFound(AirflowNotFoundException):
    """The run has no such task instance."""


class UnsupportedFeature(AirflowException):
    """The file uses a part of Airflow that Medusa lacks. The load or the attempt fails even if this is caught."""

    def __init__(self, feature: str, advice: str = "") -> None:
        super().__init__(f"Medusa does not support {feature}" + (f"; {advice}" if advice else ""))
        host.remember(self)


class AirflowClusterPolicyError(AirflowException):
    """A site's policy has failed."""


class AirflowPluginException(Exception):
    """A plug-in is malformed."""


class AirflowContextDeprecationWarning(DeprecationWarning):
    """A name of the context is going away."""


class AirflowProviderDeprecationWarning(DeprecationWarning):
    """A provider's feature is going away."""


class RemovedInAirflow3Warning(DeprecationWarning):
    """A feature is not in Airflow 3."""


class RemovedInAirflow4Warning(DeprecationWarning):
    """A feature will not be in Airflow 4."""
