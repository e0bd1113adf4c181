SELECT '{{ ds }}'
