"""Python tasks that pass data, use a helper module and choose a branch. It catches up on the last week."""

from datetime import timedelta
from typing import Any

import pendulum
from airflow.decorators import dag, task
from airflow.operators.empty import EmptyOperator
from helpers.shop import orders_of


@dag(
    description="Python tasks with XCom and a branch, caught up on the last week",
    schedule="@daily",
    start_date=pendulum.today("UTC") - timedelta(days=7),
    catchup=True,
    default_args={"owner": "shop", "retries": 1},
    tags=["example", "python"],
    is_paused_upon_creation=False,
)
def orders() -> None:
    @task
    def extract(ds: str = "") -> list[int]:
        amounts = orders_of(ds)
        print(f"{len(amounts)} orders on {ds}")
        return amounts

    @task
    def summarise(amounts: list[int]) -> dict[str, Any]:
        return {"count": len(amounts), "total": sum(amounts)}

    @task.branch
    def busy_day(count: int) -> str:
        return "celebrate" if count > 10 else "carry_on"

    @task(trigger_rule="none_failed_min_one_success")
    def report(total: int) -> None:
        print(f"The day's orders came to {total}")

    summary = summarise(extract())
    branches = [EmptyOperator(task_id="celebrate"), EmptyOperator(task_id="carry_on")]
    busy_day(summary["count"]) >> branches >> report(summary["total"])


orders()
