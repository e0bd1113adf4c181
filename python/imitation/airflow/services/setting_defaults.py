"""The values that Airflow's settings have where a site has not chosen any. Keys and log formats are left out."""

from __future__ import annotations

import os

AIRFLOW_HOME = os.path.expanduser(os.environ.get("AIRFLOW_HOME", "~/airflow"))

# Each of these has one value in Airflow 2 and another in Airflow 3.
BY_VERSION = {
    ("api", "fallback_page_limit"): {2: "100", 3: "50"},
    ("core", "dag_ignore_file_syntax"): {2: "regexp", 3: "glob"},
    ("core", "xcom_backend"): {2: "airflow.models.xcom.BaseXCom", 3: "airflow.sdk.execution_time.xcom.BaseXCom"},
    ("scheduler", "catchup_by_default"): {2: "True", 3: "False"},
    ("scheduler", "create_cron_data_intervals"): {2: "True", 3: "False"},
}

# In both tables, ~~ stands for AIRFLOW_HOME.
_AIRFLOWS = """
    [api] access_control_allow_headers= access_control_allow_methods= access_control_allow_origins=
        auth_backends=airflow.api.auth.backend.session auto_refresh_interval=3 default_wrap=False
        enable_experimental_api=False enable_swagger_ui=True enable_xcom_deserialize_support=False
        expose_config=False expose_stacktrace=False google_key_path= google_oauth2_audience=
        grid_view_sorting_order=topological hide_paused_dags_by_default=False host=0.0.0.0 log_fetch_timeout_sec=5
        maximum_page_limit=100 page_size=50 port=8080 require_confirmation_dag_change=False ssl_cert= ssl_key=
        worker_timeout=120 workers=1
    [api_auth] jwt_cli_expiration_time=3600 jwt_expiration_time=86400 jwt_leeway=10
    [cli] api_client=airflow.api.client.local_client endpoint_url=http://localhost:8080
    [core] allowed_deserialization_classes=airflow.* allowed_deserialization_classes_regexp= check_slas=True
        compress_serialized_dags=False daemon_umask=0o077 dag_discovery_safe_mode=True dag_file_processor_timeout=50
        dag_run_conf_overrides_params=True dagbag_import_error_traceback_depth=2 dagbag_import_error_tracebacks=True
        dagbag_import_timeout=30.0 dags_are_paused_at_creation=True dags_folder=~~/dags
        database_access_isolation=False default_impersonation= default_pool_task_slot_count=128
        default_task_execution_timeout= default_task_retries=0 default_task_retry_delay=300
        default_task_weight_rule=downstream default_timezone=utc donot_pickle=True enable_xcom_pickling=False
        execute_tasks_new_python_interpreter=False hide_sensitive_var_conn_fields=True
        hostname_callable=airflow.utils.net.getfqdn killed_task_cleanup_time=60 lazy_discover_providers=True
        lazy_load_plugins=True load_examples=True max_active_runs_per_dag=16 max_active_tasks_per_dag=16
        max_consecutive_failed_dag_runs_per_dag=0 max_map_length=1024 max_num_rendered_ti_fields_per_task=30
        max_task_retry_delay=86400 max_templated_field_length=4096
        might_contain_dag_callable=airflow.utils.file.might_contain_dag_via_default_heuristic
        min_serialized_dag_fetch_interval=10 min_serialized_dag_update_interval=30 parallelism=32
        plugins_folder=~~/plugins security= sensitive_var_conn_names= simple_auth_manager_all_admins=False
        strict_dataset_uri_validation=False task_runner=StandardTaskRunner task_success_overtime=20
        test_connection=Disabled unit_test_mode=False
    [dag_processor] bundle_refresh_check_interval=5 dag_file_processor_timeout=50 disable_bundle_versioning=False
        file_parsing_sort_mode=modified_time max_callbacks_per_loop=20 min_file_process_interval=30
        parsing_pre_import_modules=True parsing_processes=2 print_stats_interval=30 refresh_interval=300
        stale_bundle_cleanup_age_threshold=21600 stale_bundle_cleanup_interval=1800
        stale_bundle_cleanup_min_versions=10 stale_dag_threshold=50
    [database] alembic_ini_file_path=alembic.ini check_migrations=True load_default_connections=True
        max_db_retries=3 migration_batch_size=10000 sql_alchemy_max_overflow=10 sql_alchemy_pool_enabled=True
        sql_alchemy_pool_pre_ping=True sql_alchemy_pool_recycle=1800 sql_alchemy_pool_size=5 sql_alchemy_schema=
        sql_engine_encoding=utf-8
    [debug] fail_fast=False
    [email] default_email_on_failure=True default_email_on_retry=True
        email_backend=airflow.utils.email.send_email_smtp email_conn_id=smtp_default ssl_context=default
    [execution_api] jwt_audience=urn:airflow.apache.org:task jwt_expiration_time=600
    [kerberos] ccache=/tmp/airflow_krb5_ccache forwardable=True include_ip=True keytab=airflow.keytab
        kinit_path=kinit principal=airflow reinit_frequency=3600
    [lineage] backend=
    [logging] base_log_folder=~~/logs callsite_parameters=filename,lineno celery_logging_level=
        celery_stdout_stderr_separation=False color_log_error_keywords=error,exception
        color_log_warning_keywords=warn colored_console_log=True
        colored_formatter_class=airflow.utils.log.colored_log.CustomTTYColoredFormatter
        dag_processor_child_process_log_directory=~~/logs/dag_processor dag_processor_log_target=file
        dag_processor_manager_log_location=~~/logs/dag_processor_manager/dag_processor_manager.log
        dag_processor_manager_log_stdout=False delete_local_logs=False enable_task_context_logger=True
        encrypt_s3_logs=False extra_logger_names= fab_logging_level=WARNING
        file_task_handler_new_file_permissions=0o664 file_task_handler_new_folder_permissions=0o775 google_key_path=
        log_formatter_class=airflow.utils.log.timezone_aware.TimezoneAware logging_config_class= logging_level=INFO
        min_length_masked_secret=5 remote_base_log_folder= remote_log_conn_id= remote_logging=False
        remote_task_handler_kwargs= secret_mask_adapter= task_log_prefix_template= task_log_reader=task
        trigger_log_server_port=8794 worker_log_server_port=8793
    [metrics] metrics_allow_list= metrics_block_list= metrics_use_pattern_match=False otel_debugging_on=False
        otel_host=localhost otel_interval_milliseconds=60000 otel_on=False otel_port=8889 otel_prefix=airflow
        otel_service=Airflow otel_ssl_active=False stat_name_handler= statsd_datadog_enabled=False
        statsd_datadog_metrics_tags=True statsd_datadog_tags= statsd_disabled_tags=job_id,run_id
        statsd_host=localhost statsd_influxdb_enabled=False statsd_ipv6=False statsd_on=False statsd_port=8125
        statsd_prefix=airflow
    [operators] allow_illegal_arguments=False default_cpus=1 default_deferrable=false default_disk=512
        default_gpus=0 default_owner=airflow default_queue=default default_ram=512
    [scheduler] allow_trigger_in_future=False allowed_run_id_pattern=^[A-Za-z0-9_.~:+-]+$
        child_process_log_directory=~~/logs/scheduler create_delta_data_intervals=False dag_dir_list_interval=300
        dag_stale_not_seen_duration=600 enable_health_check=False enable_tracemalloc=False
        file_parsing_sort_mode=modified_time ignore_first_depends_on_past_by_default=True job_heartbeat_sec=5
        local_task_job_heartbeat_sec=0 max_callbacks_per_loop=20 max_dagruns_per_loop_to_schedule=20
        max_dagruns_to_create_per_loop=10 max_tis_per_query=16 min_file_process_interval=30 num_runs=-1
        orphaned_tasks_check_interval=300.0 parsing_cleanup_interval=60 parsing_pre_import_modules=True
        parsing_processes=2 pool_metrics_interval=5.0 print_stats_interval=30 running_metrics_interval=30.0
        schedule_after_task_execution=True scheduler_health_check_server_host=0.0.0.0
        scheduler_health_check_server_port=8974 scheduler_health_check_threshold=30 scheduler_heartbeat_sec=5
        scheduler_idle_sleep_time=1 scheduler_zombie_task_threshold=300 stale_dag_threshold=50
        standalone_dag_processor=False task_instance_heartbeat_sec=0 task_instance_heartbeat_timeout=300
        task_instance_heartbeat_timeout_detection_interval=10.0 task_queued_timeout=600.0
        task_queued_timeout_check_interval=120.0 trigger_timeout_check_interval=15 use_job_schedule=True
        use_row_level_locking=True zombie_detection_interval=10.0
    [secrets] backend= backend_kwargs= cache_ttl_seconds=900 use_cache=False
    [sensors] default_timeout=604800
    [sentry] sentry_dsn= sentry_on=false
    [smtp] smtp_host=localhost smtp_mail_from=airflow@example.com smtp_port=25 smtp_retry_limit=5 smtp_ssl=False
        smtp_starttls=True smtp_timeout=30
    [traces] otel_debug_traces_on=False otel_debugging_on=False otel_host=localhost otel_on=False otel_port=8889
        otel_service=Airflow otel_ssl_active=False otel_task_log_event=False
    [triggerer] capacity=1000 default_capacity=1000 job_heartbeat_sec=5 triggerer_health_check_threshold=30
    [usage_data_collection] enabled=True
    [webserver] access_logfile=- access_logformat= allow_raw_html_descriptions=False allowed_payload_size=1.0
        auto_refresh_interval=3 base_url=http://localhost:8080 caching_hash_method=md5
        config_file=~~/webserver_config.py cookie_samesite=Lax cookie_secure=False dag_default_view=grid
        dag_orientation=LR default_dag_run_display_number=25 default_ui_timezone=UTC default_wrap=False
        enable_proxy_fix=False enable_swagger_ui=True error_logfile=- expose_config=False expose_hostname=False
        expose_stacktrace=False grid_view_sorting_order=topological hide_paused_dags_by_default=False
        instance_name_has_markup=False log_animation_speed=1000 log_auto_tailing_offset=30 log_fetch_delay_sec=2
        log_fetch_timeout_sec=5 navbar_color=#fff navbar_hover_color=#eee navbar_logo_text_color=#51504f
        navbar_text_color=#51504f navbar_text_hover_color=#51504f num_recent_configurations_for_trigger=5
        page_size=100 proxy_fix_x_for=1 proxy_fix_x_host=1 proxy_fix_x_port=1 proxy_fix_x_prefix=1
        proxy_fix_x_proto=1 reload_on_plugin_change=False require_confirmation_dag_change=False
        run_internal_api=False session_backend=database session_lifetime_minutes=43200
        show_recent_stats_for_completed_runs=True show_trigger_form_if_no_params=False warn_deployment_exposure=True
        web_server_host=0.0.0.0 web_server_master_timeout=120 web_server_port=8080 web_server_ssl_cert=
        web_server_ssl_key= web_server_worker_timeout=120 worker_class=sync worker_refresh_batch_size=1
        worker_refresh_interval=6000 workers=4 x_frame_enabled=True
    [workers] execution_api_retries=5 execution_api_retry_wait_max=90.0 execution_api_retry_wait_min=1.0
        execution_api_timeout=5.0 max_failed_heartbeats=3 min_heartbeat_interval=5 missing_dag_retries=3
        missing_dag_retry_delay=60 secrets_backend= secrets_backend_kwargs= socket_cleanup_timeout=60.0
"""
# These come from Airflow 1.10 and from providers, or say what is true under Medusa.
_OTHERS = """
    [api] base_url=http://localhost:8080
    [celery] worker_concurrency=16
    [core] base_log_folder=~~/logs dag_concurrency=16 executor=KubernetesExecutor load_examples=False
    [kubernetes] in_cluster=True namespace=default worker_container_repository= worker_container_tag=
    [kubernetes_executor] in_cluster=True namespace=default pod_template_file= worker_container_repository=
        worker_container_tag=
"""


def _parse(table: str) -> dict[tuple[str, str], str]:
    values = {}
    section = ""
    for word in table.split():
        if word.startswith("["):
            section = word.strip("[]")
            continue
        key, _, value = word.partition("=")
        values[section, key] = value.replace("~~", AIRFLOW_HOME)
    return values


defaults = _parse(_AIRFLOWS + _OTHERS)
