"""What Airflow 1.10 and 2 had in their core, and providers have now."""


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


# For each old package, its modules and theirs under airflow.providers.
_PACKAGES = {
    "contrib.hooks": """
        aws_athena_hook=amazon.aws.hooks.athena aws_datasync_hook=amazon.aws.hooks.datasync
        aws_dynamodb_hook=amazon.aws.hooks.dynamodb aws_firehose_hook=amazon.aws.hooks.kinesis
        aws_glue_catalog_hook=amazon.aws.hooks.glue_catalog aws_hook=amazon.aws.hooks.base_aws
        aws_lambda_hook=amazon.aws.hooks.lambda_function aws_logs_hook=amazon.aws.hooks.logs
        aws_sns_hook=amazon.aws.hooks.sns aws_sqs_hook=amazon.aws.hooks.sqs
        azure_container_instance_hook=microsoft.azure.hooks.container_instance
        azure_container_registry_hook=microsoft.azure.hooks.container_registry
        azure_container_volume_hook=microsoft.azure.hooks.container_volume
        azure_cosmos_hook=microsoft.azure.hooks.cosmos azure_data_lake_hook=microsoft.azure.hooks.data_lake
        azure_fileshare_hook=microsoft.azure.hooks.fileshare bigquery_hook=google.cloud.hooks.bigquery
        cassandra_hook=apache.cassandra.hooks.cassandra cloudant_hook=cloudant.hooks.cloudant
        databricks_hook=databricks.hooks.databricks datadog_hook=datadog.hooks.datadog
        datastore_hook=google.cloud.hooks.datastore dingding_hook=dingding.hooks.dingding
        discord_webhook_hook=discord.hooks.discord_webhook emr_hook=amazon.aws.hooks.emr ftp_hook=ftp.hooks.ftp
        gcp_api_base_hook=google.common.hooks.base_google gcp_bigtable_hook=google.cloud.hooks.bigtable
        gcp_cloud_build_hook=google.cloud.hooks.cloud_build gcp_compute_hook=google.cloud.hooks.compute
        gcp_container_hook=google.cloud.hooks.kubernetes_engine gcp_dataflow_hook=google.cloud.hooks.dataflow
        gcp_dataproc_hook=google.cloud.hooks.dataproc gcp_dlp_hook=google.cloud.hooks.dlp
        gcp_function_hook=google.cloud.hooks.functions gcp_kms_hook=google.cloud.hooks.kms
        gcp_mlengine_hook=google.cloud.hooks.mlengine gcp_natural_language_hook=google.cloud.hooks.natural_language
        gcp_pubsub_hook=google.cloud.hooks.pubsub gcp_spanner_hook=google.cloud.hooks.spanner
        gcp_speech_to_text_hook=google.cloud.hooks.speech_to_text gcp_sql_hook=google.cloud.hooks.cloud_sql
        gcp_tasks_hook=google.cloud.hooks.tasks gcp_text_to_speech_hook=google.cloud.hooks.text_to_speech
        gcp_transfer_hook=google.cloud.hooks.cloud_storage_transfer_service
        gcp_translate_hook=google.cloud.hooks.translate
        gcp_video_intelligence_hook=google.cloud.hooks.video_intelligence gcp_vision_hook=google.cloud.hooks.vision
        gcs_hook=google.cloud.hooks.gcs gdrive_hook=google.suite.hooks.drive grpc_hook=grpc.hooks.grpc
        imap_hook=imap.hooks.imap jenkins_hook=jenkins.hooks.jenkins jira_hook=atlassian.jira.hooks.jira
        mongo_hook=mongo.hooks.mongo openfaas_hook=openfaas.hooks.openfaas opsgenie_alert_hook=opsgenie.hooks.opsgenie
        pagerduty_hook=pagerduty.hooks.pagerduty pinot_hook=apache.pinot.hooks.pinot redis_hook=redis.hooks.redis
        redshift_hook=amazon.aws.hooks.redshift_cluster sagemaker_hook=amazon.aws.hooks.sagemaker
        salesforce_hook=salesforce.hooks.salesforce segment_hook=segment.hooks.segment sftp_hook=sftp.hooks.sftp
        slack_webhook_hook=slack.hooks.slack_webhook snowflake_hook=snowflake.hooks.snowflake
        spark_jdbc_hook=apache.spark.hooks.spark_jdbc spark_sql_hook=apache.spark.hooks.spark_sql
        spark_submit_hook=apache.spark.hooks.spark_submit ssh_hook=ssh.hooks.ssh vertica_hook=vertica.hooks.vertica
        wasb_hook=microsoft.azure.hooks.wasb winrm_hook=microsoft.winrm.hooks.winrm""",
    "contrib.operators": """
        adls_list_operator=microsoft.azure.operators.adls adls_to_gcs=google.cloud.transfers.adls_to_gcs
        aws_athena_operator=amazon.aws.operators.athena aws_sqs_publish_operator=amazon.aws.operators.sqs
        awsbatch_operator=amazon.aws.hooks.batch_client,amazon.aws.operators.batch
        azure_container_instances_operator=microsoft.azure.operators.container_instances
        azure_cosmos_operator=microsoft.azure.operators.cosmos bigquery_check_operator=google.cloud.operators.bigquery
        bigquery_get_data=google.cloud.operators.bigquery bigquery_operator=google.cloud.operators.bigquery
        bigquery_table_delete_operator=google.cloud.operators.bigquery
        bigquery_to_bigquery=google.cloud.transfers.bigquery_to_bigquery
        bigquery_to_gcs=google.cloud.transfers.bigquery_to_gcs
        bigquery_to_mysql_operator=google.cloud.transfers.bigquery_to_mysql
        cassandra_to_gcs=google.cloud.transfers.cassandra_to_gcs databricks_operator=databricks.operators.databricks
        dataflow_operator=google.cloud.operators.dataflow datapipeline_operator=google.cloud.operators.datapipeline
        dataproc_operator=google.cloud.operators.dataproc datastore_export_operator=google.cloud.operators.datastore
        datastore_import_operator=google.cloud.operators.datastore dingding_operator=dingding.operators.dingding
        discord_webhook_operator=discord.operators.discord_webhook docker_swarm_operator=docker.operators.docker_swarm
        druid_operator=apache.druid.operators.druid dynamodb_to_s3=amazon.aws.transfers.dynamodb_to_s3
        ecs_operator=amazon.aws.hooks.ecs,amazon.aws.operators.ecs file_to_gcs=google.cloud.transfers.local_to_gcs
        file_to_wasb=microsoft.azure.transfers.local_to_wasb
        gcp_bigtable_operator=google.cloud.operators.bigtable,google.cloud.sensors.bigtable
        gcp_cloud_build_operator=google.cloud.operators.cloud_build gcp_compute_operator=google.cloud.operators.compute
        gcp_container_operator=google.cloud.operators.kubernetes_engine gcp_dlp_operator=google.cloud.operators.dlp
        gcp_function_operator=google.cloud.operators.functions
        gcp_natural_language_operator=google.cloud.operators.natural_language
        gcp_spanner_operator=google.cloud.operators.spanner
        gcp_speech_to_text_operator=google.cloud.operators.speech_to_text
        gcp_sql_operator=google.cloud.operators.cloud_sql gcp_tasks_operator=google.cloud.operators.tasks
        gcp_text_to_speech_operator=google.cloud.operators.text_to_speech
        gcp_transfer_operator=google.cloud.operators.cloud_storage_transfer_service
        gcp_translate_operator=google.cloud.operators.translate
        gcp_translate_speech_operator=google.cloud.operators.translate_speech
        gcp_video_intelligence_operator=google.cloud.operators.video_intelligence
        gcp_vision_operator=google.cloud.operators.vision gcs_acl_operator=google.cloud.operators.gcs
        gcs_delete_operator=google.cloud.operators.gcs gcs_download_operator=google.cloud.transfers.gcs_to_local
        gcs_list_operator=google.cloud.operators.gcs gcs_operator=google.cloud.operators.gcs
        gcs_to_bq=google.cloud.transfers.gcs_to_bigquery gcs_to_gcs=google.cloud.transfers.gcs_to_gcs
        gcs_to_gdrive_operator=google.suite.transfers.gcs_to_gdrive gcs_to_s3=amazon.aws.transfers.gcs_to_s3
        grpc_operator=grpc.operators.grpc hive_to_dynamodb=amazon.aws.transfers.hive_to_dynamodb
        imap_attachment_to_s3_operator=amazon.aws.transfers.imap_attachment_to_s3
        jenkins_job_trigger_operator=jenkins.operators.jenkins_job_trigger jira_operator=atlassian.jira.operators.jira
        mlengine_operator=google.cloud.operators.mlengine mongo_to_s3=amazon.aws.transfers.mongo_to_s3
        mssql_to_gcs=google.cloud.transfers.mssql_to_gcs mysql_to_gcs=google.cloud.transfers.mysql_to_gcs
        opsgenie_alert_operator=opsgenie.operators.opsgenie
        oracle_to_azure_data_lake_transfer=microsoft.azure.transfers.oracle_to_azure_data_lake
        oracle_to_oracle_transfer=oracle.transfers.oracle_to_oracle
        postgres_to_gcs_operator=google.cloud.transfers.postgres_to_gcs pubsub_operator=google.cloud.operators.pubsub
        redis_publish_operator=redis.operators.redis_publish s3_to_gcs_operator=google.cloud.transfers.s3_to_gcs
        s3_to_gcs_transfer_operator=google.cloud.operators.cloud_storage_transfer_service
        s3_to_sftp_operator=amazon.aws.transfers.s3_to_sftp
        segment_track_event_operator=segment.operators.segment_track_event sftp_operator=sftp.operators.sftp
        sftp_to_s3_operator=amazon.aws.transfers.sftp_to_s3 slack_webhook_operator=slack.operators.slack_webhook
        snowflake_operator=snowflake.operators.snowflake sns_publish_operator=amazon.aws.operators.sns
        spark_jdbc_operator=apache.spark.operators.spark_jdbc spark_sql_operator=apache.spark.operators.spark_sql
        spark_submit_operator=apache.spark.operators.spark_submit sql_to_gcs=google.cloud.transfers.sql_to_gcs
        sqoop_operator=apache.sqoop.operators.sqoop ssh_operator=ssh.operators.ssh
        vertica_operator=vertica.operators.vertica vertica_to_hive=apache.hive.transfers.vertica_to_hive
        vertica_to_mysql=mysql.transfers.vertica_to_mysql
        wasb_delete_blob_operator=microsoft.azure.operators.wasb_delete_blob
        winrm_operator=microsoft.winrm.operators.winrm""",
    "contrib.sensors": """
        aws_athena_sensor=amazon.aws.sensors.athena
        aws_glue_catalog_partition_sensor=amazon.aws.sensors.glue_catalog_partition
        aws_redshift_cluster_sensor=amazon.aws.sensors.redshift_cluster aws_sqs_sensor=amazon.aws.sensors.sqs
        azure_cosmos_sensor=microsoft.azure.sensors.cosmos bigquery_sensor=google.cloud.sensors.bigquery
        cassandra_record_sensor=apache.cassandra.sensors.record cassandra_table_sensor=apache.cassandra.sensors.table
        celery_queue_sensor=celery.sensors.celery_queue datadog_sensor=datadog.sensors.datadog
        ftp_sensor=ftp.sensors.ftp gcp_transfer_sensor=google.cloud.sensors.cloud_storage_transfer_service
        gcs_sensor=google.cloud.sensors.gcs imap_attachment_sensor=imap.sensors.imap_attachment
        jira_sensor=atlassian.jira.sensors.jira mongo_sensor=mongo.sensors.mongo
        pubsub_sensor=google.cloud.sensors.pubsub redis_key_sensor=redis.sensors.redis_key
        redis_pub_sub_sensor=redis.sensors.redis_pub_sub sagemaker_training_sensor=amazon.aws.sensors.sagemaker
        sftp_sensor=sftp.sensors.sftp wasb_sensor=microsoft.azure.sensors.wasb""",
    "hooks": """
        S3_hook=amazon.aws.hooks.s3 dbapi=common.sql.hooks.sql dbapi_hook=common.sql.hooks.sql
        docker_hook=docker.hooks.docker druid_hook=apache.druid.hooks.druid hive_hooks=apache.hive.hooks.hive
        http_hook=http.hooks.http jdbc_hook=jdbc.hooks.jdbc mssql_hook=microsoft.mssql.hooks.mssql
        mysql_hook=mysql.hooks.mysql oracle_hook=oracle.hooks.oracle package_index=standard.hooks.package_index
        pig_hook=apache.pig.hooks.pig postgres_hook=postgres.hooks.postgres presto_hook=presto.hooks.presto
        samba_hook=samba.hooks.samba slack_hook=slack.hooks.slack sqlite_hook=sqlite.hooks.sqlite
        webhdfs_hook=apache.hdfs.hooks.webhdfs zendesk_hook=zendesk.hooks.zendesk""",
    "operators": """
        check_operator=common.sql.operators.sql druid_check_operator=apache.druid.operators.druid_check
        gcs_to_s3=amazon.aws.transfers.gcs_to_s3 generic_transfer=common.sql.operators.generic_transfer
        google_api_to_s3_transfer=amazon.aws.transfers.google_api_to_s3 hive_operator=apache.hive.operators.hive
        hive_stats_operator=apache.hive.operators.hive_stats hive_to_druid=apache.druid.transfers.hive_to_druid
        hive_to_mysql=apache.hive.transfers.hive_to_mysql hive_to_samba_operator=apache.hive.transfers.hive_to_samba
        http_operator=http.operators.http jdbc_operator=jdbc.operators.jdbc
        mssql_operator=microsoft.mssql.operators.mssql mssql_to_hive=apache.hive.transfers.mssql_to_hive
        mysql_operator=mysql.operators.mysql mysql_to_hive=apache.hive.transfers.mysql_to_hive
        oracle_operator=oracle.operators.oracle papermill_operator=papermill.operators.papermill
        pig_operator=apache.pig.operators.pig postgres_operator=postgres.operators.postgres
        presto_check_operator=common.sql.operators.sql presto_to_mysql=mysql.transfers.presto_to_mysql
        redshift_to_s3_operator=amazon.aws.transfers.redshift_to_s3
        s3_file_transform_operator=amazon.aws.operators.s3_file_transform
        s3_to_hive_operator=apache.hive.transfers.s3_to_hive s3_to_redshift_operator=amazon.aws.transfers.s3_to_redshift
        slack_operator=slack.operators.slack smooth=standard.operators.smooth sql=common.sql.operators.sql
        sql_branch_operator=common.sql.operators.sql sqlite_operator=sqlite.operators.sqlite""",
    "sensors": """
        hive_partition_sensor=apache.hive.sensors.hive_partition http_sensor=http.sensors.http
        metastore_partition_sensor=apache.hive.sensors.metastore_partition
        named_hive_partition_sensor=apache.hive.sensors.named_hive_partition s3_key_sensor=amazon.aws.sensors.s3
        sql=common.sql.sensors.sql sql_sensor=common.sql.sensors.sql web_hdfs_sensor=apache.hdfs.sensors.web_hdfs""",
}

MODULES = {
    f"airflow.{package}.{old}": [f"airflow.providers.{name}" for name in new.split(",")]
    for package, text in _PACKAGES.items()
    for old, new in _pairs(text).items()
}

CLASSES = _pairs("""
    AWSAthenaHook=AthenaHook AWSAthenaOperator=AthenaOperator AWSBatchOperator=BatchOperator
    AWSDataSyncHook=DataSyncHook AdlsToGoogleCloudStorageOperator=ADLSToGCSOperator AwsDynamoDBHook=DynamoDBHook
    AwsGlueCatalogHook=GlueCatalogHook AwsGlueCatalogPartitionSensor=GlueCatalogPartitionSensor AwsHook=AwsBaseHook
    AwsLambdaHook=LambdaHook AwsRedshiftClusterSensor=RedshiftClusterSensor AwsSnsHook=SnsHook
    AzureDataLakeStorageListOperator=ADLSListOperator BaseSQLToGoogleCloudStorageOperator=BaseSQLToGCSOperator
    BigQueryOperator=BigQueryExecuteQueryOperator BigQueryTableDeleteOperator=BigQueryDeleteTableOperator
    BigQueryTableSensor=BigQueryTableExistenceSensor BigQueryToCloudStorageOperator=BigQueryToGCSOperator
    BigtableClusterUpdateOperator=BigtableUpdateClusterOperator
    BigtableInstanceCreateOperator=BigtableCreateInstanceOperator
    BigtableInstanceDeleteOperator=BigtableDeleteInstanceOperator
    BigtableTableCreateOperator=BigtableCreateTableOperator BigtableTableDeleteOperator=BigtableDeleteTableOperator
    BigtableTableWaitForReplicationSensor=BigtableTableReplicationCompletedSensor
    BranchSqlOperator=BranchSQLOperator CassandraToGoogleCloudStorageOperator=CassandraToGCSOperator
    CheckOperator=SQLCheckOperator CloudDLPDeleteDlpJobOperator=CloudDLPDeleteDLPJobOperator
    CloudDLPGetDlpJobOperator=CloudDLPGetDLPJobOperator
    CloudDLPGetJobTripperOperator=CloudDLPGetDLPJobTriggerOperator
    CloudDLPListDlpJobsOperator=CloudDLPListDLPJobsOperator
    CloudLanguageAnalyzeEntitiesOperator=CloudNaturalLanguageAnalyzeEntitiesOperator
    CloudLanguageAnalyzeEntitySentimentOperator=CloudNaturalLanguageAnalyzeEntitySentimentOperator
    CloudLanguageAnalyzeSentimentOperator=CloudNaturalLanguageAnalyzeSentimentOperator
    CloudLanguageClassifyTextOperator=CloudNaturalLanguageClassifyTextOperator
    CloudSecretsManagerBackend=CloudSecretManagerBackend CloudSpannerHook=SpannerHook
    CloudSpannerInstanceDatabaseDeleteOperator=SpannerDeleteDatabaseInstanceOperator
    CloudSpannerInstanceDatabaseDeployOperator=SpannerDeployDatabaseInstanceOperator
    CloudSpannerInstanceDatabaseQueryOperator=SpannerQueryDatabaseInstanceOperator
    CloudSpannerInstanceDatabaseUpdateOperator=SpannerUpdateDatabaseInstanceOperator
    CloudSpannerInstanceDeleteOperator=SpannerDeleteInstanceOperator
    CloudSpannerInstanceDeployOperator=SpannerDeployInstanceOperator CloudSqlBaseOperator=CloudSQLBaseOperator
    CloudSqlDatabaseHook=CloudSQLDatabaseHook CloudSqlHook=CloudSQLHook
    CloudSqlInstanceCreateOperator=CloudSQLCreateInstanceOperator
    CloudSqlInstanceDatabaseCreateOperator=CloudSQLCreateInstanceDatabaseOperator
    CloudSqlInstanceDatabaseDeleteOperator=CloudSQLDeleteInstanceDatabaseOperator
    CloudSqlInstanceDatabasePatchOperator=CloudSQLPatchInstanceDatabaseOperator
    CloudSqlInstanceDeleteOperator=CloudSQLDeleteInstanceOperator
    CloudSqlInstanceExportOperator=CloudSQLExportInstanceOperator
    CloudSqlInstanceImportOperator=CloudSQLImportInstanceOperator
    CloudSqlInstancePatchOperator=CloudSQLInstancePatchOperator CloudSqlQueryOperator=CloudSQLExecuteQueryOperator
    CloudVisionAnnotateImageOperator=CloudVisionImageAnnotateOperator
    CloudVisionDetectDocumentTextOperator=CloudVisionTextDetectOperator
    CloudVisionProductCreateOperator=CloudVisionCreateProductOperator
    CloudVisionProductDeleteOperator=CloudVisionDeleteProductOperator
    CloudVisionProductGetOperator=CloudVisionGetProductOperator
    CloudVisionProductSetCreateOperator=CloudVisionCreateProductSetOperator
    CloudVisionProductSetDeleteOperator=CloudVisionDeleteProductSetOperator
    CloudVisionProductSetGetOperator=CloudVisionGetProductSetOperator
    CloudVisionProductSetUpdateOperator=CloudVisionUpdateProductSetOperator
    CloudVisionProductUpdateOperator=CloudVisionUpdateProductOperator
    CloudVisionReferenceImageCreateOperator=CloudVisionCreateReferenceImageOperator DataFlowHook=DataflowHook
    DataFlowJavaOperator=DataflowCreateJavaJobOperator DataFlowPythonOperator=DataflowCreatePythonJobOperator
    DataProcHadoopOperator=DataprocSubmitHadoopJobOperator DataProcHiveOperator=DataprocSubmitHiveJobOperator
    DataProcHook=DataprocHook DataProcJobBaseOperator=DataprocJobBaseOperator
    DataProcPigOperator=DataprocSubmitPigJobOperator DataProcPySparkOperator=DataprocSubmitPySparkJobOperator
    DataProcSparkOperator=DataprocSubmitSparkJobOperator DataProcSparkSqlOperator=DataprocSubmitSparkSqlJobOperator
    DataflowTemplateOperator=DataflowTemplatedJobStartOperator
    DataprocClusterCreateOperator=DataprocCreateClusterOperator
    DataprocClusterDeleteOperator=DataprocDeleteClusterOperator
    DataprocClusterScaleOperator=DataprocScaleClusterOperator
    DataprocWorkflowTemplateInstantiateInlineOperator=DataprocInstantiateInlineWorkflowTemplateOperator
    DataprocWorkflowTemplateInstantiateOperator=DataprocInstantiateWorkflowTemplateOperator
    DatastoreExportOperator=CloudDatastoreExportEntitiesOperator
    DatastoreImportOperator=CloudDatastoreImportEntitiesOperator EcsOperator=EcsRunTaskOperator
    FileToGoogleCloudStorageOperator=LocalFilesystemToGCSOperator FileToWasbOperator=LocalFilesystemToWasbOperator
    GCPSpeechToTextHook=CloudSpeechToTextHook GCPTextToSpeechHook=CloudTextToSpeechHook
    GCPTransferServiceHook=CloudDataTransferServiceHook
    GCPTransferServiceWaitForJobStatusSensor=CloudDataTransferServiceJobStatusSensor
    GKEClusterCreateOperator=GKECreateClusterOperator GKEClusterDeleteOperator=GKEDeleteClusterOperator
    GKEClusterHook=GKEHook GKEPodOperator=GKEStartPodOperator GceBaseOperator=ComputeEngineBaseOperator
    GceHook=ComputeEngineHook
    GceInstanceGroupManagerUpdateTemplateOperator=ComputeEngineInstanceGroupUpdateManagerTemplateOperator
    GceInstanceStartOperator=ComputeEngineStartInstanceOperator
    GceInstanceStopOperator=ComputeEngineStopInstanceOperator
    GceInstanceTemplateCopyOperator=ComputeEngineCopyInstanceTemplateOperator
    GceSetMachineTypeOperator=ComputeEngineSetMachineTypeOperator
    GcfFunctionDeleteOperator=CloudFunctionDeleteFunctionOperator
    GcfFunctionDeployOperator=CloudFunctionDeployFunctionOperator GcfHook=CloudFunctionsHook
    GcpSpeechToTextRecognizeSpeechOperator=CloudSpeechToTextRecognizeSpeechOperator
    GcpTextToSpeechSynthesizeOperator=CloudTextToSpeechSynthesizeOperator
    GcpTransferServiceJobCreateOperator=CloudDataTransferServiceCreateJobOperator
    GcpTransferServiceJobDeleteOperator=CloudDataTransferServiceDeleteJobOperator
    GcpTransferServiceJobUpdateOperator=CloudDataTransferServiceUpdateJobOperator
    GcpTransferServiceOperationCancelOperator=CloudDataTransferServiceCancelOperationOperator
    GcpTransferServiceOperationGetOperator=CloudDataTransferServiceGetOperationOperator
    GcpTransferServiceOperationPauseOperator=CloudDataTransferServicePauseOperationOperator
    GcpTransferServiceOperationResumeOperator=CloudDataTransferServiceResumeOperationOperator
    GcpTransferServiceOperationsListOperator=CloudDataTransferServiceListOperationsOperator
    GcpTranslateSpeechOperator=CloudTranslateSpeechOperator GoogleApiToS3Transfer=GoogleApiToS3Operator
    GoogleCloudBaseHook=GoogleBaseHook GoogleCloudKMSHook=CloudKMSHook
    GoogleCloudStorageBucketCreateAclEntryOperator=GCSBucketCreateAclEntryOperator
    GoogleCloudStorageCreateBucketOperator=GCSCreateBucketOperator
    GoogleCloudStorageDeleteOperator=GCSDeleteObjectsOperator
    GoogleCloudStorageDownloadOperator=GCSToLocalFilesystemOperator GoogleCloudStorageHook=GCSHook
    GoogleCloudStorageListOperator=GCSListObjectsOperator
    GoogleCloudStorageObjectCreateAclEntryOperator=GCSObjectCreateAclEntryOperator
    GoogleCloudStorageObjectSensor=GCSObjectExistenceSensor
    GoogleCloudStorageObjectUpdatedSensor=GCSObjectUpdateSensor
    GoogleCloudStoragePrefixSensor=GCSObjectsWithPrefixExistenceSensor
    GoogleCloudStorageToBigQueryOperator=GCSToBigQueryOperator
    GoogleCloudStorageToGoogleCloudStorageOperator=GCSToGCSOperator
    GoogleCloudStorageToGoogleCloudStorageTransferOperator=CloudDataTransferServiceGCSToGCSOperator
    GoogleCloudStorageToS3Operator=GCSToS3Operator
    GoogleCloudStorageUploadSessionCompleteSensor=GCSUploadSessionCompleteSensor
    HiveToDruidTransfer=HiveToDruidOperator HiveToMySqlTransfer=HiveToMySqlOperator
    IntervalCheckOperator=SQLIntervalCheckOperator
    MLEngineBatchPredictionOperator=MLEngineStartBatchPredictionJobOperator
    MLEngineModelOperator=MLEngineManageModelOperator MLEngineTrainingOperator=MLEngineStartTrainingJobOperator
    MLEngineVersionOperator=MLEngineManageVersionOperator MsSqlToGoogleCloudStorageOperator=MSSQLToGCSOperator
    MsSqlToHiveTransfer=MsSqlToHiveOperator MySqlToGoogleCloudStorageOperator=MySQLToGCSOperator
    MySqlToHiveTransfer=MySqlToHiveOperator OpsgenieAlertOperator=OpsgenieCreateAlertOperator
    OracleToOracleTransfer=OracleToOracleOperator PostgresToGoogleCloudStorageOperator=PostgresToGCSOperator
    PrestoCheckOperator=SQLCheckOperator PrestoIntervalCheckOperator=SQLIntervalCheckOperator
    PrestoToMySqlTransfer=PrestoToMySqlOperator PrestoValueCheckOperator=SQLValueCheckOperator
    PubSubPublishOperator=PubSubPublishMessageOperator
    PubSubSubscriptionCreateOperator=PubSubCreateSubscriptionOperator
    PubSubSubscriptionDeleteOperator=PubSubDeleteSubscriptionOperator
    PubSubTopicCreateOperator=PubSubCreateTopicOperator PubSubTopicDeleteOperator=PubSubDeleteTopicOperator
    RedshiftToS3Transfer=RedshiftToS3Operator
    S3ToGoogleCloudStorageTransferOperator=CloudDataTransferServiceS3ToGCSOperator S3ToHiveTransfer=S3ToHiveOperator
    S3ToRedshiftTransfer=S3ToRedshiftOperator SQSHook=SqsHook SQSPublishOperator=SqsPublishOperator
    SQSSensor=SqsSensor SimpleHttpOperator=HttpOperator ThresholdCheckOperator=SQLThresholdCheckOperator
    ValueCheckOperator=SQLValueCheckOperator VerticaToHiveTransfer=VerticaToHiveOperator
    VerticaToMySqlTransfer=VerticaToMySqlOperator
""")

# The classes that 1.10 offered without their module's name.
FLAT = {
    name: f"airflow.{module}"
    for name, module in _pairs("""
    DbApiHook=hooks.dbapi_hook DruidHook=hooks.druid_hook HiveCliHook=hooks.hive_hooks
    HiveMetastoreHook=hooks.hive_hooks HiveOperator=operators.hive_operator
    HivePartitionSensor=sensors.hive_partition_sensor HiveServer2Hook=hooks.hive_hooks HttpHook=hooks.http_hook
    HttpSensor=sensors.http_sensor JdbcHook=hooks.jdbc_hook JdbcOperator=operators.jdbc_operator
    MsSqlHook=hooks.mssql_hook MsSqlOperator=operators.mssql_operator MySqlHook=hooks.mysql_hook
    MySqlOperator=operators.mysql_operator NamedHivePartitionSensor=sensors.named_hive_partition_sensor
    OracleHook=hooks.oracle_hook OracleOperator=operators.oracle_operator PostgresHook=hooks.postgres_hook
    PostgresOperator=operators.postgres_operator PrestoHook=hooks.presto_hook S3Hook=hooks.S3_hook
    S3KeySensor=sensors.s3_key_sensor SimpleHttpOperator=operators.http_operator
    SlackAPIPostOperator=operators.slack_operator SqlSensor=sensors.sql_sensor SqliteHook=hooks.sqlite_hook
    SqliteOperator=operators.sqlite_operator WebHdfsSensor=sensors.web_hdfs_sensor
    """).items()
}
