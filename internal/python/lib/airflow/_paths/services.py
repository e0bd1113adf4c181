"""What a file uses beside DAGs and tasks: settings, hooks, dates, logs."""

PATHS = {
    "core.variable": "models models.variable sdk sdk.definitions.variable",
    "core.connection": "models models.connection sdk sdk.definitions.connection",
    "core.hook": "hooks hooks.base hooks.base_hook sdk sdk.bases.hook",
    "core.exceptions": ". exceptions sdk.exceptions",
    "core.enums": "utils.state utils.trigger_rule utils.weight_rule utils.types task.trigger_rule task.weight_rule sdk",
    "core.timezone": "utils.timezone sdk.timezone",
    "core.dates": "utils.dates",
    "core.macros": "macros sdk.execution_time.macros",
    "core.configuration": "configuration settings",
    "core.logs": "utils.log.logging_mixin",
    "core.masking": "utils.log.secrets_masker sdk.log sdk.execution_time.secrets_masker",
    "core.inert": """models models.baseoperator models.baseoperatorlink notifications.basenotifier plugins_manager
        utils.decorators sdk sdk.bases.notifier sdk.bases.operatorlink""",
    "core.unsupported": """datasets.metadata models models.dagbag models.mappedoperator models.xcom
        operators.email operators.email_operator operators.dagrun_operator operators.trigger_dagrun operators.subdag
        operators.subdag_operator operators.python operators.python_operator operators.sensors sensors.external_task
        sensors.external_task_sensor settings timetables.assets timetables.datasets utils.db utils.email utils.session
        providers.standard.operators.python providers.standard.operators.trigger_dagrun
        providers.standard.sensors.external_task sdk sdk.definitions.asset""",
    "": "version",
}
