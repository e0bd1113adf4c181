SELECT '{{ ds }}' -- MARK
