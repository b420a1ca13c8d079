import sqlalchemy as sa
from alembic import command

from app.monitoring.tables import face_changes, faces
from app.platform.migrate import alembic_config


def test_a_stored_survey_is_dated_by_the_change_that_last_set_it():
    with sa.create_engine("sqlite://").begin() as connection:
        command.upgrade(alembic_config(connection), "0012")
        setup = {"factors": {"depth": 500, "firmness": 0.4}}
        row = {"key": 1, "id": "3201", "name": "", "revision": 3, "changed_at": 30, "changed_by": ""}
        connection.execute(faces.insert().values(row | {"setup": setup, "state": {}, "sensors": {}}))
        for revision, paths in enumerate(
            [["factors.depth", "factors.firmness"], ["factors.depth"], ["name"]], 1
        ):
            change = {
                "face_key": 1,
                "revision": revision,
                "time": 10 * revision,
                "changed": dict.fromkeys(paths),
            }
            connection.execute(
                face_changes.insert().values(change | {"caller": "", "action": "changed", "setup": {}})
            )
        command.upgrade(alembic_config(connection), "0013")
        assert connection.scalar(sa.select(faces.c.setup)) == setup | {
            "set_at": {"depth": 20, "firmness": 10}
        }
