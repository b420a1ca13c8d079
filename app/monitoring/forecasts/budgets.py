"""How many false alerts a day a mine will bear from each of its faces."""

import sqlalchemy as sa

from app.access import audit, mines
from app.access.callers import Caller
from app.access.scope import Scope
from app.access.tables import mines as mine_rows
from app.monitoring.forecasts.schemas import ForecastBudget
from app.monitoring.forecasts.tables import forecast_budgets as budgets
from app.monitoring.tables import faces
from app.platform.database import Database, upsert

OF_FACE = sa.func.coalesce(
    sa.select(budgets.c.false_alerts_per_day)
    .join(mine_rows)
    .where(mine_rows.c.id == faces.c.mine)
    .scalar_subquery(),
    ForecastBudget().false_alerts_per_day,
).label("budget")


def get(database: Database, scope: Scope, mine_id: str) -> ForecastBudget:
    with database.read() as connection:
        key = mines.find(connection, scope, mine_id).key
        own = connection.scalar(sa.select(budgets.c.false_alerts_per_day).where(budgets.c.mine_key == key))
    return ForecastBudget() if own is None else ForecastBudget(false_alerts_per_day=own)


def put(database: Database, caller: Caller, mine_id: str, budget: ForecastBudget) -> None:
    with database.write() as connection:
        key, values = mines.find(connection, caller.scope, mine_id).key, budget.model_dump()
        insert = upsert(connection, budgets).values(mine_key=key, **values)
        connection.execute(insert.on_conflict_do_update(index_elements=["mine_key"], set_=values))
        audit.record(
            connection, caller.name, "forecast.budget_set", f"mines/{mine_id}", mine=mine_id, **values
        )
