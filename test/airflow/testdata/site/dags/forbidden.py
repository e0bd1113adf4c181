# An Airflow DAG that the policy refuses.
from names import manual

dag = manual("forbidden", tags=["forbidden"])
