"""What a file or a provider uses beside DAGs and tasks: settings, hooks, dates, logs."""

PATHS = {
    "core.variable": "models models.variable sdk sdk.definitions.variable",
    "core.connection": "models models.connection sdk sdk.definitions.connection",
    "core.hook": """hooks hooks.base hooks.base_hook hooks.filesystem contrib.hooks.fs_hook
        providers.standard.hooks.filesystem sdk sdk.bases.hook""",
    "core.exceptions": ". exceptions sdk.exceptions",
    "core.enums": """utils.state utils.trigger_rule utils.weight_rule utils.types task.trigger_rule task.weight_rule
        sdk.definitions._internal.types""",
    "core.sdk_enums": "sdk",
    "core.timezone": "utils.timezone sdk.timezone",
    "core.dates": "utils.dates",
    "core.macros": "macros sdk.execution_time.macros",
    "core.configuration": "configuration settings sdk.configuration",
    "core.settings": "settings",
    "core.logs": ". utils.log.logging_mixin",
    "core.masking": """utils.log.secrets_masker sdk.log sdk.execution_time.secrets_masker sdk._shared.secrets_masker
        _shared.secrets_masker""",
    "core.helpers": """utils.file utils.hashlib_wrapper utils.helpers utils.module_loading utils.net utils.platform
        utils.process_utils utils.strings sdk.module_loading""",
    "core.context_names": "utils.operator_helpers sdk.execution_time.context",
    "core.formats": "utils.json utils.yaml",
    "core.timeouts": "utils.timeout sdk.execution_time.timeout",
    "core.backports": "compat.functools typing_compat",
    "core.telemetry": "lineage.hook stats",
    "core.renderers": "www.utils",
    "core.plugins": "plugins_manager",
    "core.provider_info": "providers_manager",
    "core.inert": """models models.baseoperator models.baseoperatorlink models.taskinstance models.taskinstancekey
        models.xcom utils.decorators sdk sdk.bases.operatorlink sdk.types""",
    "core.unsupported": "utils.db utils.session",
    "": "version",
}

# What the provider common.compat passes on. Where it is not installed, the names come from these paths.
SHIMS = {
    "airflow.providers.common.compat.assets": "sdk",
    "airflow.providers.common.compat.notifier": "sdk",
    "airflow.providers.common.compat.sdk": """sdk exceptions configuration models decorators.base operators.branch
        sensors.base utils.operator_helpers utils.timeout sdk.log stats plugins_manager""",
    "airflow.providers.common.compat.standard.operators": "operators.python",
    "airflow.providers.common.compat.standard.triggers": "triggers.temporal",
}
