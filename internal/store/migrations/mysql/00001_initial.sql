-- MySQL commits each CREATE by itself, so every statement here can be repeated after an interruption.
-- +goose NO TRANSACTION
-- +goose Up

-- Values that the whole installation shares, such as its id.
CREATE TABLE IF NOT EXISTS settings (
    name VARCHAR(250) NOT NULL PRIMARY KEY,
    value TEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- One row. Every scheduling transaction checks the term.
CREATE TABLE IF NOT EXISTS leadership (
    id INT NOT NULL PRIMARY KEY,
    term BIGINT NOT NULL,
    holder VARCHAR(250) NOT NULL,
    heartbeat_at DATETIME(6) NULL,
    last_attempt_id BIGINT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

INSERT IGNORE INTO leadership VALUES (1, 0, '', NULL, 0);

-- Files and manifests, compressed, by the SHA-256 of their content.
CREATE TABLE IF NOT EXISTS blobs (
    hash CHAR(64) NOT NULL PRIMARY KEY,
    content LONGBLOB NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- Each content that the DAG folder has had. The latest row is live.
CREATE TABLE IF NOT EXISTS deploys (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    manifest_hash CHAR(64) NOT NULL,
    commit_hash VARCHAR(64) NOT NULL,
    subject TEXT NOT NULL,
    author TEXT NOT NULL,
    folder_sequence BIGINT NOT NULL,
    is_rollback BOOLEAN NOT NULL,
    created_at DATETIME(6) NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- One row while a person keeps an earlier deploy live, and none otherwise.
CREATE TABLE IF NOT EXISTS rollbacks (
    id INT NOT NULL PRIMARY KEY,
    deploy_id BIGINT NOT NULL,
    asked_by VARCHAR(250) NOT NULL,
    asked_at DATETIME(6) NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- held_deploy_id keeps a DAG on its last good code; 0 follows the live deploy.
CREATE TABLE IF NOT EXISTS dags (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    name VARCHAR(250) NOT NULL,
    display_name TEXT NOT NULL,
    file TEXT NOT NULL,
    version_id BIGINT NOT NULL,
    held_deploy_id BIGINT NOT NULL,
    paused BOOLEAN NOT NULL,
    stale BOOLEAN NOT NULL,
    airflow_version INT NOT NULL,
    description LONGTEXT NULL,
    owners LONGTEXT NOT NULL,
    schedule TEXT NOT NULL,
    timezone VARCHAR(250) NOT NULL,
    max_active_runs BIGINT NOT NULL,
    max_active_tasks BIGINT NOT NULL,
    loaded_at DATETIME(6) NOT NULL,
    last_interval_start DATETIME(6) NULL,
    last_interval_end DATETIME(6) NULL,
    next_interval_start DATETIME(6) NULL,
    next_interval_end DATETIME(6) NULL,
    next_run_after DATETIME(6) NULL,
    next_version_id BIGINT NOT NULL,
    wait_code VARCHAR(32) NOT NULL,
    wait_text TEXT NOT NULL,
    UNIQUE (name),
    INDEX dags_by_file (file(250))
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS dag_tags (
    dag_id BIGINT NOT NULL,
    name VARCHAR(100) NOT NULL,
    PRIMARY KEY (dag_id, name),
    INDEX dag_tags_by_name (name)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- The owners of each DAG's live version, as teams are spelt.
CREATE TABLE IF NOT EXISTS dag_teams (
    team VARCHAR(250) NOT NULL,
    dag_id BIGINT NOT NULL,
    PRIMARY KEY (team, dag_id),
    INDEX dag_teams_by_dag (dag_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- content is the definition and the Variables that it read, compressed and encrypted.
CREATE TABLE IF NOT EXISTS dag_versions (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    dag_id BIGINT NOT NULL,
    number INT NOT NULL,
    deploy_id BIGINT NOT NULL,
    content LONGBLOB NOT NULL,
    created_at DATETIME(6) NOT NULL,
    UNIQUE (dag_id, number)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- What a list can be filtered by, of each version's tasks.
CREATE TABLE IF NOT EXISTS version_tasks (
    version_id BIGINT NOT NULL,
    task_id VARCHAR(250) NOT NULL,
    title TEXT NOT NULL,
    operator TEXT NOT NULL,
    pool VARCHAR(250) NOT NULL,
    queue VARCHAR(250) NOT NULL,
    in_groups TEXT NOT NULL,
    PRIMARY KEY (version_id, task_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS favorites (
    user_name VARCHAR(250) NOT NULL,
    dag_id BIGINT NOT NULL,
    PRIMARY KEY (user_name, dag_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- The current errors and warnings of the DAG folder's files.
CREATE TABLE IF NOT EXISTS problems (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    file TEXT NOT NULL,
    line INT NOT NULL,
    is_error BOOLEAN NOT NULL,
    message LONGTEXT NOT NULL,
    traceback LONGTEXT NOT NULL,
    deploy_id BIGINT NOT NULL,
    created_at DATETIME(6) NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS runs (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    dag_id BIGINT NOT NULL,
    name VARCHAR(250) NOT NULL,
    scope BIGINT NOT NULL,
    backfill_id BIGINT NOT NULL,
    ad_hoc_task VARCHAR(250) NOT NULL,
    type VARCHAR(32) NOT NULL,
    state VARCHAR(32) NOT NULL,
    version_id BIGINT NOT NULL,
    deploy_id BIGINT NOT NULL,
    logical_date DATETIME(6) NULL,
    interval_start DATETIME(6) NULL,
    interval_end DATETIME(6) NULL,
    run_after DATETIME(6) NOT NULL,
    conf LONGTEXT NOT NULL,
    note TEXT NOT NULL,
    triggered_by VARCHAR(250) NOT NULL,
    queued_at DATETIME(6) NOT NULL,
    started_at DATETIME(6) NULL,
    ended_at DATETIME(6) NULL,
    wait_code VARCHAR(32) NOT NULL,
    wait_text TEXT NOT NULL,
    revision BIGINT NOT NULL,
    UNIQUE (dag_id, name),
    UNIQUE (dag_id, scope, logical_date),
    INDEX runs_by_state (state),
    INDEX runs_by_backfill (backfill_id),
    INDEX runs_by_version (version_id),
    INDEX runs_by_deploy (deploy_id),
    INDEX runs_by_time (dag_id, run_after, id, scope, state, started_at),
    INDEX runs_tally (dag_id, state, scope),
    INDEX runs_by_due (run_after),
    INDEX runs_by_date (logical_date),
    INDEX runs_by_start (started_at),
    INDEX runs_by_end (ended_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS instances (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    run_id BIGINT NOT NULL,
    task_id VARCHAR(250) NOT NULL,
    map_index INT NOT NULL,
    state VARCHAR(32) NOT NULL,
    try_number INT NOT NULL,
    max_tries INT NOT NULL,
    attempt_id BIGINT NOT NULL,
    interruptions INT NOT NULL,
    unstarted_since DATETIME(6) NULL,
    retry_at DATETIME(6) NULL,
    ended_at DATETIME(6) NULL,
    skips LONGTEXT NULL,
    sensing_since DATETIME(6) NULL,
    pokes INT NOT NULL,
    sla_closed BOOLEAN NOT NULL,
    unselected BOOLEAN NOT NULL,
    stale BOOLEAN NOT NULL,
    map_label TEXT NOT NULL,
    wait_code VARCHAR(32) NOT NULL,
    wait_text TEXT NOT NULL,
    UNIQUE (run_id, task_id, map_index),
    INDEX instances_by_state (state, id, run_id, map_index, attempt_id, ended_at),
    INDEX instances_by_end (ended_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS instance_notes (
    instance_id BIGINT NOT NULL PRIMARY KEY,
    note TEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- The leader numbers attempts from leadership.last_attempt_id. spec is encrypted.
CREATE TABLE IF NOT EXISTS attempts (
    id BIGINT NOT NULL PRIMARY KEY,
    instance_id BIGINT NOT NULL,
    run_id BIGINT NOT NULL,
    deploy_id BIGINT NOT NULL,
    try_number INT NOT NULL,
    state VARCHAR(32) NOT NULL,
    queue VARCHAR(250) NOT NULL,
    pool VARCHAR(250) NOT NULL,
    pool_slots INT NOT NULL,
    callback VARCHAR(32) NOT NULL,
    waits_for LONGTEXT NULL,
    worker_id BIGINT NOT NULL,
    lease INT NOT NULL,
    handle TEXT NOT NULL,
    log_url TEXT NOT NULL,
    log_bytes BIGINT NOT NULL,
    stop_reason TEXT NOT NULL,
    wait_code VARCHAR(32) NOT NULL,
    wait_text TEXT NOT NULL,
    queued_at DATETIME(6) NOT NULL,
    started_at DATETIME(6) NULL,
    ended_at DATETIME(6) NULL,
    outcome VARCHAR(32) NOT NULL,
    cause VARCHAR(32) NOT NULL,
    blame VARCHAR(32) NOT NULL,
    message TEXT NOT NULL,
    exit_code INT NULL,
    last_lines TEXT NOT NULL,
    image_digest TEXT NOT NULL,
    skips LONGTEXT NULL,
    poke_again_in DOUBLE NOT NULL,
    map_label TEXT NOT NULL,
    assets LONGTEXT NULL,
    report LONGTEXT NULL,
    spec LONGBLOB NULL,
    INDEX attempts_by_state (state),
    INDEX attempts_by_instance (instance_id, run_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- length is set for a list or a dict, over which a task can be mapped.
CREATE TABLE IF NOT EXISTS xcoms (
    attempt_id BIGINT NOT NULL,
    name VARCHAR(250) NOT NULL,
    value LONGTEXT NOT NULL,
    length INT NULL,
    pushed_at DATETIME(6) NOT NULL,
    PRIMARY KEY (attempt_id, name)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- An archived log, in compressed pieces. Only those under the attempt's final lease count.
-- A piece that is in a bucket names it, and has no content here.
CREATE TABLE IF NOT EXISTS log_chunks (
    attempt_id BIGINT NOT NULL,
    lease INT NOT NULL,
    number INT NOT NULL,
    bucket VARCHAR(250) NOT NULL DEFAULT '',
    content LONGBLOB NOT NULL,
    PRIMARY KEY (attempt_id, lease, number)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- The pieces of removed logs that have yet to be deleted from their bucket.
CREATE TABLE IF NOT EXISTS log_trash (
    bucket VARCHAR(250) NOT NULL,
    attempt_id BIGINT NOT NULL,
    lease INT NOT NULL,
    number INT NOT NULL,
    PRIMARY KEY (bucket, attempt_id, lease, number)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- The XComs of a DAG that a task has pulled with include_prior_dates. task_id is empty for any task.
CREATE TABLE IF NOT EXISTS xcom_lookbacks (
    dag_id BIGINT NOT NULL,
    task_id VARCHAR(250) NOT NULL,
    name VARCHAR(250) NOT NULL,
    pulled_at DATETIME(6) NOT NULL,
    PRIMARY KEY (dag_id, task_id, name)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS workers (
    id BIGINT NOT NULL PRIMARY KEY,
    address VARCHAR(250) NOT NULL,
    queues TEXT NULL,
    slots INT NOT NULL,
    runner VARCHAR(32) NOT NULL,
    beats BIGINT NOT NULL,
    heartbeat_at DATETIME(6) NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- The instances that lack only a worker's slot, as the leader last counted them. A queue with none has no row.
CREATE TABLE IF NOT EXISTS backlogs (
    queue VARCHAR(250) NOT NULL PRIMARY KEY,
    instances INT NOT NULL,
    since DATETIME(6) NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- Which receiver has been told of which cause, both as hashes. A row with no expires_at stays while its cause does.
CREATE TABLE IF NOT EXISTS alerts (
    name VARCHAR(100) NOT NULL PRIMARY KEY,
    expires_at DATETIME(6) NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- What others have changed, for the scheduler to read again.
CREATE TABLE IF NOT EXISTS inbox (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    kind VARCHAR(32) NOT NULL,
    subject_id BIGINT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- Side effects, written with the change that calls for them and removed once they have happened.
-- content is encrypted. attempt_id is that of a callback that is under way, or 0.
CREATE TABLE IF NOT EXISTS outbox (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    kind VARCHAR(32) NOT NULL,
    subject_id BIGINT NOT NULL,
    queue VARCHAR(250) NOT NULL DEFAULT '',
    content LONGBLOB NULL,
    attempt_id BIGINT NOT NULL DEFAULT 0,
    tries INT NOT NULL DEFAULT 0,
    due_at DATETIME(6) NOT NULL,
    created_at DATETIME(6) NOT NULL,
    INDEX outbox_by_kind (kind, queue, attempt_id),
    INDEX outbox_by_attempt (attempt_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- Numbers each URI that a definition or an event has named. The keys are hashes, as in asset_event_keys.
CREATE TABLE IF NOT EXISTS assets (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    asset_key CHAR(32) NOT NULL,
    name_key CHAR(32) NOT NULL,
    name TEXT NOT NULL,
    uri TEXT NOT NULL,
    created_at DATETIME(6) NOT NULL,
    UNIQUE (asset_key),
    INDEX assets_by_name (name_key)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS asset_aliases (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    asset_key CHAR(32) NOT NULL,
    name TEXT NOT NULL,
    UNIQUE (asset_key)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- The aliases that events have added each asset to.
CREATE TABLE IF NOT EXISTS asset_alias_links (
    asset_key CHAR(32) NOT NULL,
    alias_key CHAR(32) NOT NULL,
    PRIMARY KEY (asset_key, alias_key)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- What each DAG's live version updates.
CREATE TABLE IF NOT EXISTS asset_outlets (
    asset_key CHAR(32) NOT NULL,
    dag_id BIGINT NOT NULL,
    task_id VARCHAR(250) NOT NULL,
    PRIMARY KEY (asset_key, dag_id, task_id),
    INDEX asset_outlets_by_dag (dag_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- run_id and instance_id are 0 for an event that a person made.
CREATE TABLE IF NOT EXISTS asset_events (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    asset_key CHAR(32) NOT NULL,
    name TEXT NOT NULL,
    uri TEXT NOT NULL,
    extra LONGTEXT NOT NULL,
    aliases LONGTEXT NULL,
    run_id BIGINT NOT NULL,
    instance_id BIGINT NOT NULL,
    created_at DATETIME(6) NOT NULL,
    INDEX asset_events_by_asset (asset_key)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- The URI, name and aliases of each event, hashed.
CREATE TABLE IF NOT EXISTS asset_event_keys (
    asset_key CHAR(32) NOT NULL,
    event_id BIGINT NOT NULL,
    PRIMARY KEY (asset_key, event_id),
    INDEX asset_event_keys_by_event (event_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- What each DAG's live version is scheduled on.
CREATE TABLE IF NOT EXISTS asset_needs (
    asset_key CHAR(32) NOT NULL,
    dag_id BIGINT NOT NULL,
    PRIMARY KEY (asset_key, dag_id),
    INDEX asset_needs_by_dag (dag_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- The events that a DAG has been given. run_id is 0 until a run takes them.
CREATE TABLE IF NOT EXISTS asset_deliveries (
    dag_id BIGINT NOT NULL,
    run_id BIGINT NOT NULL,
    event_id BIGINT NOT NULL,
    asset_key CHAR(32) NOT NULL,
    PRIMARY KEY (dag_id, run_id, event_id, asset_key),
    INDEX asset_deliveries_by_event (event_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- What a task of a run depends on in other runs of its scope, which need not exist yet.
CREATE TABLE IF NOT EXISTS edges (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    run_id BIGINT NOT NULL,
    task_id VARCHAR(250) NOT NULL,
    parent_dag VARCHAR(250) NOT NULL,
    parent_task VARCHAR(250) NOT NULL,
    rule VARCHAR(32) NOT NULL,
    parent_date DATETIME(6) NOT NULL,
    INDEX edges_by_child (run_id, task_id),
    INDEX edges_by_parent (parent_dag, parent_date)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- What a sensor with an execution_date_fn or templates will wait for in a run that is still to come.
CREATE TABLE IF NOT EXISTS forecasts (
    dag_id BIGINT NOT NULL,
    logical_date DATETIME(6) NOT NULL,
    task_id VARCHAR(250) NOT NULL,
    version_id BIGINT NOT NULL,
    `external` LONGTEXT NULL,
    PRIMARY KEY (dag_id, logical_date, task_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- How long each task of a DAG usually takes, as a JSON object.
CREATE TABLE IF NOT EXISTS durations (
    dag_id BIGINT NOT NULL PRIMARY KEY,
    seconds LONGTEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS holds (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    dag_id BIGINT NOT NULL,
    task_id VARCHAR(250) NOT NULL,
    logical_date DATETIME(6) NULL,
    skip BOOLEAN NOT NULL,
    asked_by VARCHAR(250) NOT NULL,
    note TEXT NOT NULL,
    created_at DATETIME(6) NOT NULL,
    INDEX holds_by_dag (dag_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS backfills (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    dag_id BIGINT NOT NULL,
    from_date VARCHAR(64) NOT NULL,
    `to_date` VARCHAR(64) NOT NULL,
    tasks LONGTEXT NULL,
    isolated BOOLEAN NOT NULL,
    downstream BOOLEAN NOT NULL,
    reprocess VARCHAR(32) NOT NULL,
    conf LONGTEXT NOT NULL,
    max_active_runs INT NOT NULL,
    backwards BOOLEAN NOT NULL,
    paused BOOLEAN NOT NULL,
    cancelled BOOLEAN NOT NULL,
    created_by VARCHAR(250) NOT NULL,
    created_at DATETIME(6) NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS pools (
    name VARCHAR(250) NOT NULL PRIMARY KEY,
    slots INT NOT NULL,
    description TEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

INSERT IGNORE INTO pools VALUES ('default_pool', 128, 'The pool of tasks that name no other');

-- value is encrypted, here and in connections.
CREATE TABLE IF NOT EXISTS variables (
    name VARCHAR(250) NOT NULL PRIMARY KEY,
    value LONGBLOB NOT NULL,
    description TEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS connections (
    name VARCHAR(250) NOT NULL PRIMARY KEY,
    value LONGBLOB NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- A user has a password, or else the subject by which an OIDC provider knows them. grants is a JSON list.
CREATE TABLE IF NOT EXISTS users (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    name VARCHAR(250) NOT NULL,
    password_hash TEXT NOT NULL,
    subject TEXT NOT NULL,
    grants TEXT NOT NULL,
    created_at DATETIME(6) NOT NULL,
    UNIQUE (name)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- API tokens, by the SHA-256 of their secret. role is the most that one may do.
CREATE TABLE IF NOT EXISTS tokens (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    user_id BIGINT NOT NULL,
    name VARCHAR(250) NOT NULL,
    hash CHAR(64) NOT NULL,
    role VARCHAR(32) NOT NULL,
    created_at DATETIME(6) NOT NULL,
    expires_at DATETIME(6) NULL,
    UNIQUE (hash),
    UNIQUE (user_id, name)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
-- Logins that were ended before they expired.
CREATE TABLE IF NOT EXISTS logouts (
    login_id VARCHAR(64) NOT NULL PRIMARY KEY,
    expires_at DATETIME(6) NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
-- What people have changed, with a row for each DAG that a change reached. dag_id is 0 for none.
CREATE TABLE IF NOT EXISTS audit (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    created_at DATETIME(6) NOT NULL,
    user_name VARCHAR(250) NOT NULL,
    action VARCHAR(64) NOT NULL,
    dag_id BIGINT NOT NULL,
    dag_name VARCHAR(250) NOT NULL,
    run_name TEXT NOT NULL,
    task_id TEXT NOT NULL,
    request TEXT NOT NULL,
    detail TEXT NOT NULL,
    note TEXT NOT NULL,
    INDEX audit_by_dag (dag_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
