"""Team growth: a DAG with branches, params, docs and an asset, for the pages that the warehouse leaves empty."""
import pendulum
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, Asset, Param

SPEND = Asset(name="campaign_spend", uri="oss://marts/campaign_spend")

with DAG(
    "ads_campaigns",
    description="Spend and conversions for each campaign",
    schedule="0 4 * * *",
    start_date=pendulum.datetime(2026, 12, 12, tz="Asia/Shanghai"),
    catchup=True,
    default_args={"owner": "growth", "queue": "spark"},
    tags=["ads"],
    params={
        "region": Param("east", enum=["east", "north", "south"], title="Region"),
        "limit": Param(100, type="integer", minimum=1, description="Rows for each campaign"),
        "dry": Param(False, type="boolean", title="Write nothing"),
        "label": Param(None, type=["null", "string"]),
        "channels": ["search", "video"],
    },
    doc_md="""
    # Campaign spend

    Joins **clicks** with **costs**, and publishes `campaign_spend`.

    | If | Then |
    |---|--:|
    | A source is late | Rerun its `fetch` task |
    """,
):

    def step(name: str, seconds: float, **arguments: object) -> BashOperator:
        return BashOperator(task_id=name, bash_command=f"sleep {seconds}; echo {name} {{{{ params.region }}}}", **arguments)

    clicks, costs, rates = step("fetch_clicks", 0.1), step("fetch_costs", 0.5), step("fetch_rates", 0.05)
    spend, sessions, publish = step("convert_spend", 0.2), step("sessionise", 0.15), step("publish", 0.1, outlets=[SPEND])
    [costs, rates] >> spend >> publish
    clicks >> sessions >> publish
    rates >> publish

with DAG("ads_budget_alerts", schedule=[SPEND], default_args={"owner": "growth"}, tags=["ads"]):
    BashOperator(task_id="compare", bash_command="echo within budget")
