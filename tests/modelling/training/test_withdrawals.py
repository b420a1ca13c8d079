"""A model learns from the right samples, and says when it has stopped learning."""

from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from app.modelling.catalog.tables import models
from app.modelling.samples.tables import samples as sample_table
from app.modelling.training.tables import versions as version_table
from tests.modelling.training.test_rebuilds import far, has_scikit_learn, versions
from tests.service import ROW, cases, fitters, ok, wait_for


def flipped(samples):
    return [sample | {"outcome": {"yes": "no", "no": "yes"}[sample["outcome"]]} for sample in samples]


def upload(service, model, samples):
    """Returns the import's path."""
    lines = [",".join(map(str, [*sample["features"].values(), sample["outcome"]])) for sample in samples]
    text = "\n".join(["depth,span,fault,fall", *lines])
    report = ok(service.api.post(f"{model}/samples/import", files={"file": (f"{len(lines)}.csv", text)}))
    return f"{model}/imports/{report['import_id']}"


def serve_newest(service, model):
    service.settled(model)
    ok(service.api.post(f"{model}/versions/{versions(service, model)[-1]['version']}/activate"))


def test_undoing_a_wrong_import_brings_back_the_earlier_answers(service):
    model = service.trained(cases(22))
    before = service.predict(model)
    wrong = upload(service, model, flipped(cases(60, seed=1)))
    serve_newest(service, model)
    assert service.predict(model)["probabilities"] != before["probabilities"]
    ok(service.api.delete(wrong))
    assert service.settled(model)["status_reason"] is None
    assert service.predict(model)["probabilities"] == before["probabilities"]
    assert [entry["name"] for entry in versions(service, model)[-1]["gate"]] == ["withdrawn"]


def test_a_withdrawal_does_not_let_a_wrong_batch_past_the_gate(service):
    model = service.trained(cases(120))
    service.add(model, flipped(cases(120, seed=1)))
    service.settled(model)
    ok(service.api.delete(f"{model}/samples/1"))
    state = service.settled(model)
    assert "is kept but not served" in state["status_reason"]
    learnt = ok(service.api.get(f"{model}/versions/{state['active_version']}"))["samples"]["ids"]
    assert learnt == list(range(2, 121))


def test_undoing_all_but_too_few_leaves_it_untrained(service):
    model = service.define()
    upload(service, model, cases(10))
    second = upload(service, model, cases(20, seed=1))
    assert service.settled(model)["status"] == "ready"
    ok(service.api.delete(second))
    state = service.settled(model)
    assert (state["status"], state["active_version"]) == ("untrained", None)
    assert "has 10" in state["status_reason"]


def test_an_import_undone_during_its_first_fit_is_not_published(own_service):
    service = own_service.start()
    model, other = service.define(), service.define()
    upload(service, model, cases(10))
    undone = upload(service, model, cases(60, seed=1))
    fitter = wait_for(lambda: next(filter(has_scikit_learn, fitters(service.process)), None))
    fitter.suspend()
    ok(service.api.delete(undone))
    wait_for(lambda: not fitter.is_running(), what="the fit to be stopped")
    service.add(other, cases(40))
    assert service.settled(other)["status"] == "ready", "by now the first fit has ended too"
    assert (service.settled(model)["status"], versions(service, model)) == ("untrained", [])


@pytest.mark.parametrize("change", ["undo", "methods"])
def test_a_fit_that_is_of_no_more_use_does_not_hold_up_the_next(own_service, change):
    service = own_service.start()
    model = service.define()
    upload(service, model, cases(60))
    undone = upload(service, model, cases(20, seed=1))
    wait_for(lambda: next(filter(has_scikit_learn, fitters(service.process)), None)).suspend()
    if change == "undo":
        ok(service.api.delete(undone))
    else:
        ok(service.api.patch(model, json={"methods": [{"name": "linear"}]}))
    state = service.settled(model)
    assert (state["status"], state["active_version"]) == ("ready", 1)


def test_automatic_promotion_resumes_after_two_old_versions_were_activated(service):
    model = service.trained()
    for step in (1, 2):
        service.add(model, [far(step)])
        service.settled(model)
    ok(service.api.post(f"{model}/versions/1/activate"))
    assert "version 3 is newer" in ok(service.api.post(f"{model}/versions/2/activate"))["status_reason"]
    ok(service.api.patch(model, json={"promotion": "auto"}))
    state = service.settled(model)
    assert (state["active_version"], state["status_reason"]) == (4, None)


def test_two_refusals_are_shown_wherever_it_is_listed_with_each_mines_own_suspects(service):
    ok(service.api.put("/mines/stalled", json={}))
    mine, model = service.as_role("engineer", "stalled"), service.trained(cases(120))
    wrong = {one["id"] for one in service.add(model, flipped(cases(120, seed=1)))["results"]}
    assert service.settled(model)["flags"] == []
    service.add(model, [far(1)])
    state = service.settled(model)
    listed = ok(service.api.get("/models", params={"limit": 1000}))["items"]
    for one in (state, next(one for one in listed if one["id"] == state["id"])):
        assert (one["flags"], one["refusals"]) == (["learning_stalled"], 2)
        assert len(one["suspect_samples"]) > 30
        assert set(one["suspect_samples"]) <= wrong
        assert f"samples {one['suspect_samples'][0]}, " in one["status_reason"]
    seen = ok(mine.get(model))
    assert (seen["flags"], seen["suspect_samples"]) == (["learning_stalled"], [])
    assert "Check the samples" not in seen["status_reason"]
    entry = next(entry for entry in versions(service, model)[-1]["gate"] if entry["name"] == "error")
    assert entry["statistic"] > entry["threshold"] > entry["before"]
    assert ok(service.api.post(f"{model}/versions/3/activate"))["flags"] == ["no_skill"]


def test_a_version_stops_serving_when_what_is_left_after_an_undo_cannot_be_learnt(service):
    model = service.define()
    upload(service, model, [one for one in cases(60) if one["outcome"] == "no"])
    hazards = upload(service, model, [one for one in cases(40, seed=1) if one["outcome"] == "yes"])
    assert service.settled(model)["status"] == "ready"
    ok(service.api.delete(hazards))
    state = service.settled(model)
    assert (state["status"], state["active_version"]) == ("failed", None)
    ok(service.api.post(f"{model}/predict", json={"features": ROW}), 409)


def test_a_version_kept_by_hand_says_that_its_samples_were_withdrawn(service):
    model = service.trained()
    ok(service.api.patch(model, json={"promotion": "manual"}))
    ok(service.api.delete(f"{model}/samples/1"))
    state = service.settled(model)
    assert (state["active_version"], state["flags"]) == (1, ["withdrawn_samples"])
    assert "1 of its samples have been withdrawn" in state["status_reason"]
    assert ok(service.api.post(f"{model}/versions/2/activate"))["flags"] == []


def test_a_refit_after_an_upgrade_leaves_out_withdrawn_samples(own_service):
    service = own_service.start()
    mended, emptied = service.trained(cases(22)), service.define()
    before = service.predict(mended)["probabilities"]
    upload(service, mended, flipped(cases(60, seed=1)))
    serve_newest(service, mended)
    service.add(emptied, cases(22))
    service.add(emptied, cases(20, seed=1))
    service.settled(emptied)
    service.stop()
    # As the first release left them: the samples are retired, and their versions are still active.
    engine = sa.create_engine(service.database_url or f"sqlite:///{service.data_dir / 'seamwatch.db'}")
    with engine.begin() as connection:
        for model, kept in ((mended, 22), (emptied, 10)):
            row = models.c.id == model.removeprefix("/models/")
            own = sample_table.c.model_key == connection.scalar(sa.select(models.c.key).where(row))
            retired = sample_table.update().where(own, sample_table.c.id > kept)
            connection.execute(retired.values(status="retired", retired_at=1.0))
            connection.execute(models.update().where(row).values(accepted=kept, redundant=0))
        connection.execute(version_table.update().values(libraries={}))
    engine.dispose()
    service.start()
    assert service.settled(mended)["flags"] == []
    assert service.predict(mended)["probabilities"] == before
    state = service.settled(emptied)
    assert (state["status"], state["active_version"]) == ("untrained", None)


def test_a_wrong_batch_is_refused_though_it_is_dated_before_the_newest_sample(service):
    def dated(batch, first):
        start = datetime(2020, 1, 1, tzinfo=UTC)
        days = (start + timedelta(days=first + at) for at in range(len(batch)))
        return [one | {"observed_at": day.isoformat()} for one, day in zip(batch, days, strict=True)]

    model = service.trained(dated(cases(200), 0) + dated(cases(1, seed=2), 400))
    service.add(model, dated(flipped(cases(30, seed=1)), 200))
    assert service.settled(model)["active_version"] == 1
    assert "later_samples" in [
        one["name"] for one in versions(service, model)[-1]["gate"] if not one["passed"]
    ]
