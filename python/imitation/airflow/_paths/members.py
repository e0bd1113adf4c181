"""The public members of Airflow's classes that Medusa's lack. /2 or /3 marks those that only one version has."""

from airflow._paths.table import parse

_TABLE = """
    BaseOperator: BLUE HIDE_ATTRS_FROM_UI dry_run expand_start_trigger_args get_closest_mapped_task_group
        get_needs_expansion get_parse_time_mapped_ti_count get_serialized_fields get_upstreams_follow_setups
        get_upstreams_only_setups get_upstreams_only_setups_and_teardowns inherits_from_empty_operator
        iter_mapped_dependants iter_mapped_dependencies iter_mapped_task_groups operator_class prepare_for_execution
        serialize_for_task_group unmap
    BaseOperator/2: clear deps deps_for expand_mapped_task expand_start_from_trigger extra_links get_extra_links
        get_inlet_defs get_mapped_ti_count get_outlet_defs get_task_instances global_operator_extra_link_dict
        operator_extra_link_dict priority_weight_total refresh_bash_command run supports_lineage
    BaseOperator/3: aexecute default_args has_on_execute_callback has_on_failure_callback has_on_retry_callback
        has_on_skipped_callback has_on_success_callback inherits_from_skipmixin is_async task_concurrency
    Connection: EXTRA_KEY id is_encrypted is_extra_encrypted metadata on_db_load registry rotate_fernet_key
        test_connection to_dict
    Connection/2: debug_info log_info parse_from_uri
    Connection/3: get_team_name
    DAG: get_edge_info get_serialized_fields has_on_failure_callback has_on_success_callback last_loaded partial_subset
        resolve_template_files set_edge_info tasks_upstream_of_teardowns validate_setup_teardown
    DAG/2: allow_future_exec_dates bulk_sync_to_db bulk_write_to_db clear_dags concurrency_reached date_range
        deactivate_stale_dags deactivate_unknown_dags execute_callback fetch_callback fetch_dagrun
        get_concurrency_reached get_default_view get_doc_md get_next_data_interval get_num_task_instances
        get_run_data_interval get_run_dates get_task_instances_before get_tree_view handle_callback has_dag_runs
        infer_automated_data_interval is_fixed_time_schedule is_paused iter_dagrun_infos_between
        iter_invalid_owner_links latest_execution_date next_dagrun_after_date next_dagrun_info normalize_schedule
        normalized_schedule_interval pickle pickle_id pickle_info run set_dag_runs_state set_task_group_state sub_dag
        subdags tree_view validate_executor_field validate_schedule_and_params
    DAG/3: check_cycle
    DagRun/2: DEFAULT_DAGRUNS_TO_EXAMINE active_runs_of_dags creating_job creating_job_id dag_hash dag_model
        dag_run_note fetch_task_instance fetch_task_instances find_duplicate generate_run_id get_latest_runs
        get_log_filename_template get_log_template get_previous_scheduled_dagrun get_run id last_scheduling_decision
        log_template_id metadata next_dagruns_to_examine note notify_dagrun_state_changed queued_at refresh_from_db
        registry schedule_tis serialized_dag stats_tags task_instance_scheduling_decisions task_instances update_state
        updated_at validate_run_id verify_integrity
    DagRun/3: construct copy dict from_orm json model_computed_fields model_config model_construct model_copy model_dump
        model_dump_json model_extra model_fields model_fields_set model_json_schema model_parametrized_name
        model_post_init model_rebuild model_validate model_validate_json model_validate_strings parse_file parse_obj
        parse_raw schema schema_json update_forward_refs validate
    ParamsDict: deserialize serialize
    State: adoptable_states color color_fg state_color
    State/2: SHUTDOWN terminating_states
    TaskGroup: as_setup as_teardown create_root downstream_group_ids downstream_join_id downstream_list
        downstream_task_ids get_direct_relative_ids get_direct_relatives get_task_group_dict has_dag
        hierarchical_alphabetical_sort iter_mapped_task_groups log serialize_for_task_group topological_sort
        upstream_group_ids upstream_join_id upstream_list upstream_task_ids used_group_ids
    TaskGroup/3: add_suffix_on_collision get_dag get_flat_relative_ids get_flat_relatives get_upstreams_follow_setups
        get_upstreams_only_setups get_upstreams_only_setups_and_teardowns group_display_name
    TaskInstance: get_relevant_upstream_map_indexes rendered_map_index
    TaskInstance/2: are_dependencies_met are_dependents_done check_and_change_state_before_execution clear_db_references
        clear_next_method_args clear_xcom_data command_as_list custom_operator_name dag_model defer_task dry_run
        email_alert emit_state_change_metric ensure_dag error executor external_executor_id fetch_handle_failure_context
        filter_for_tis generate_command get_email_subject_content get_failed_dep_statuses get_num_running_task_instances
        get_previous_execution_date get_previous_start_date get_rendered_k8s_spec get_rendered_template_fields
        get_task_instance get_truncated_error_traceback handle_failure init_on_load init_run_context insert_mapping
        is_premature is_trigger_log_context job_id metadata next_kwargs next_method next_retry_datetime note
        overwrite_params_with_dag_run_conf previous_ti previous_ti_success priority_weight queued_by_job
        queued_by_job_id queued_dttm raw ready_for_retry refresh_from_db refresh_from_task registry render_k8s_pod_yaml
        rendered_task_instance_fields run save_to_db schedule_downstream_tasks set_duration stats_tags
        task_instance_note ti_selector_condition trigger trigger_id trigger_timeout triggerer_job unixname updated_at
    TaskInstance/3: bundle_instance construct context_carrier copy dag_version_id dict from_orm get_dr_count
        get_ti_count id is_mapped json model_computed_fields model_config model_construct model_copy model_dump
        model_dump_json model_extra model_fields model_fields_set model_json_schema model_parametrized_name
        model_post_init model_rebuild model_validate model_validate_json model_validate_strings parse_file parse_obj
        parse_raw schema schema_json update_forward_refs validate
    Timetable: generate_run_id run_ordering
    Timetable/2: dataset_condition
    Variable: check_for_write_conflict description get_val get_variable_from_secrets id is_encrypted key log logger
        metadata on_db_load registry rotate_fernet_key set_val val
    Variable/3: get_team_name team_id value
    XComArg: apply_upstream_relationship iter_xcom_references
    XComArg/2: get_task_map_length
    conf: BOOLEAN_STATES NONSPACECRE OPTCRE OPTCRE_NV SECTCRE add_section as_dict clear configuration_description
        converters default_section defaults deprecated_options deprecated_sections deprecated_values enums_options
        expand_all_configuration_values get_default_value get_mandatory_list_value get_options_including_defaults
        get_sections_including_defaults gettimedelta inversed_deprecated_options inversed_deprecated_sections
        is_template is_validated items keys load_providers_configuration load_test_config make_sure_configuration_loaded
        options optionxform pop popitem providers_configuration_loaded read read_dict read_file read_string
        remove_all_read_configurations remove_option remove_section restore_core_default_configuration sections
        sensitive_config_values set setdefault suppress_future_warnings update upgraded_values validate values write
    conf/2: get_default_pre_2_7_value many_to_one_deprecated_options
    conf/3: get_provider_config_fallback_defaults mask_secrets write_custom_config
"""
MEMBERS = parse(_TABLE)
