"""What templates ask of their context. Each gives the same value whenever it is rendered."""

# Every version has these, so a task's own template may use them.
EVERYWHERE = """
ds
ts_nodash
logical_date
data_interval_start
data_interval_end | ds
macros.ds_add(ds, -3)
params
params.get('mode')
task.params.get('size')
dag_run.conf
task.task_id ~ ti.try_number
twice(ds_nodash) | quoted
var.value.get('absent', 'fallback')
var.json.shape.sizes
conn.db.port
""".strip().splitlines()

_OF_CONTEXT = """
ds_nodash ts ts_nodash_with_tz run_id task_instance_key_str inlets outlets map_index_template test_mode execution_date
next_ds prev_ds next_execution_date prev_execution_date tomorrow_ds yesterday_ds_nodash prev_start_date_success
prev_data_interval_end_success expanded_ti_count task_reschedule_count
"""
_MEMBERS = {
    "ti": """dag_id task_id run_id map_index try_number max_tries state key prev_attempted_tries next_try_number operator
        operator_name pool pool_slots queue priority_weight execution_date previous_start_date_success end_date duration
        task_display_name executor_config run_as_user test_mode is_eligible_to_retry() xcom_pull(key='absent')""",
    "dag_run": """dag_id run_id run_type state logical_date execution_date data_interval_start data_interval_end end_date
        external_trigger clear_number consumed_asset_events consumed_dataset_events is_backfill get_state()
        get_task_instance('group.probe').state""",
    "dag": """dag_id safe_dag_id dag_display_name description owner start_date end_date timezone.name catchup
        schedule_interval timetable.summary timetable.can_be_scheduled timetable.periodic task_ids task_count tags|list
        max_active_runs max_active_tasks concurrency dagrun_timeout default_args params.dump() is_subdag fail_stop
        relative_fileloc has_task('t1') has_task_group('group') roots|length leaves|length template_searchpath
        following_schedule(logical_date) previous_schedule(logical_date) is_paused_upon_creation
        timetable.infer_manual_data_interval(run_after=logical_date)|list""",
    "task": """task_id label task_type operator_name owner email retries retry_delay max_retry_delay start_date end_date
        trigger_rule queue pool pool_slots priority_weight depends_on_past wait_for_downstream do_xcom_push sla
        execution_timeout executor_config is_setup is_teardown params task_display_name upstream_task_ids|list
        task_group.group_id task_group.label task_group.tooltip template_fields doc_md on_failure_callback
        email_on_retry ignore_first_depends_on_past wait_for_past_depends_before_skipping allow_nested_operators
        multiple_outputs run_as_user retry_exponential_backoff output|string node_id dag_id""",
    "conn.db": "conn_id conn_type host login schema port extra_dejson get_uri() get_extra_dejson(nested=True) description",
    "macros": """ds_format(ds,'%Y-%m-%d','%d.%m.%y') ds_add(ds,0) timedelta(days=2) datetime(2020,1,2) json.dumps(params)
        dateutil.relativedelta.relativedelta(months=1)+logical_date uuid.UUID(int=1) time.gmtime(0).tm_year""",
    "logical_date": "add(days=1) in_timezone('Asia/Tokyo') start_of('month') timestamp() tzinfo.name isoformat() date()",
    "data_interval_start": "subtract(hours=1)|ts tzinfo.name strftime('%F') format('YYYY')",
    "var": "value.shape value.get('absent',1) json.get('shape') json.get('absent',{}) value.absent",
    "conf": "get('core','default_timezone') getboolean('scheduler','catchup_by_default') getint('core','parallelism')",
}
_OTHERS = """
prev_start_date_success or 'never'
ti.state == 'running'
dag_run.run_type == 'manual'
task.trigger_rule.value
absent | default(1)
dag.schedule == '@daily'
logical_date - macros.timedelta(hours=7)
params | tojson
ti.get_dagrun().run_id
task.get_direct_relative_ids() | list
dag.get_task('t1').downstream_task_ids | sort
dag.topological_sort() | length
triggering_dataset_events | length
triggering_asset_events | length
""".strip().splitlines()

ALL = [
    *EVERYWHERE,
    *_OF_CONTEXT.split(),
    *(f"{owner}.{member}" for owner, members in _MEMBERS.items() for member in members.split()),
    *_OTHERS,
]
