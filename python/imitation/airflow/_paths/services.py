"""What a file or a provider uses beside DAGs and tasks: settings, hooks, dates, logs."""

PATHS = {
    "services.variable": "models models.variable sdk sdk.definitions.variable",
    "services.connection": "models models.connection sdk sdk.definitions.connection",
    "services.hook": """hooks hooks.base hooks.base_hook hooks.filesystem contrib.hooks.fs_hook
        providers.standard.hooks.filesystem sdk sdk.bases.hook""",
    "services.processes": "hooks.subprocess providers.standard.hooks.subprocess",
    "basics.exceptions": ". exceptions sdk.exceptions",
    "basics.enums": """utils.state utils.trigger_rule utils.weight_rule utils.types task.trigger_rule task.weight_rule
        sdk.definitions._internal.types""",
    "basics.sdk_enums": "sdk",
    "services.timezone": "utils.timezone sdk.timezone",
    "services.dates": "utils.dates",
    "rendering.macros": "macros sdk.execution_time.macros",
    "services.configuration": "configuration settings sdk.configuration",
    "services.settings": "settings",
    "basics.logs": ". utils.log.logging_mixin",
    "basics.masking": """utils.log.secrets_masker sdk.log sdk.execution_time.secrets_masker sdk._shared.secrets_masker
        _shared.secrets_masker""",
    "basics.helpers": """utils.file utils.hashlib_wrapper utils.helpers utils.module_loading utils.net utils.platform
        utils.process_utils utils.strings sdk.module_loading""",
    "execution.context_names": "utils.operator_helpers sdk.execution_time.context",
    "basics.formats": "utils.json utils.yaml",
    "basics.timeouts": "utils.timeout sdk.execution_time.timeout",
    "basics.backports": "compat.functools typing_compat",
    "basics.telemetry": "lineage.hook stats",
    "basics.renderers": "www.utils",
    "services.plugins": "plugins_manager",
    "services.provider_info": "providers_manager",
    "basics.inert": """models models.baseoperator models.baseoperatorlink models.taskinstance models.taskinstancekey
        models.xcom utils.decorators sdk sdk.bases.operatorlink sdk.types""",
    "basics.unsupported": "utils.db utils.session",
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
