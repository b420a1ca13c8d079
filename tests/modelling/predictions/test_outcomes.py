"""What an answer admits to, and what is learnt from its outcome."""

from random import Random

from tests.service import ROW, cases, ok

SHALLOW = {"depth": 260.0, "span": 5.0, "fault": False}
SPELT = {
    "name": "fall",
    "type": "levels",
    "levels": ["no", "yes"],
    "safe": "no",
    "value_aliases": {"no": ["无"]},
}


def report(service, answer, **body):
    return service.api.post(f"/predictions/{answer['id']}/outcome", json=body)


def test_a_version_without_skill_never_reads_as_safe_and_earns_no_catch(service):
    random = Random(1)
    model = service.trained(
        [one | {"outcome": "yes" if random.random() < 0.2 else "no"} for one in cases(80)]
    )
    assert ok(service.api.get(model))["flags"] == ["no_skill"]
    rows = [sample["features"] for sample in cases(40, seed=2)]
    answers = ok(service.api.post(f"{model}/predict/batch", json={"rows": rows}))["predictions"]
    assert all("no_skill" in one["flags"] and one["alarm"] for one in answers)
    assert {one["model_warning"] for one in answers} == {"unassessed"}
    ok(report(service, answers[0], outcome="yes"))
    record = ok(service.api.get(model))["track_record"]
    assert (record["hazards"], record["unassessed"], record["miss_rate"]) == (1, 1, None)
    assert (record["missed"], record["caught"], record["quiet"]) == (0, 0, 0)


def test_an_answer_says_when_it_is_an_upper_bound_or_as_published(service, trained_model):
    usual, beyond = (service.predict(trained_model, ROW | {"depth": depth}) for depth in (520.0, 50.0))
    assert ("upper_bound" in usual["flags"], "upper_bound" in beyond["flags"]) == (False, True)
    published = service.predict(trained_model, ROW | {"depth": 50.0}, method="weighted_bayes")
    assert ("as_published" in beyond, published["as_published"]) == (False, True)
    assert "upper_bound" not in published["flags"]


def test_an_answer_says_what_was_filled_in(service):
    features = [{"name": "depth"}, {"name": "span"}, {"name": "fault", "type": "flag", "optional": True}]
    model = service.trained(features=features)
    assert service.predict(model, {"depth": 500.0, "span": 5.0})["filled"] == {"fault": False}
    assert "filled" not in service.predict(model)


def test_treated_faces_that_stayed_quiet_are_kept_apart_and_the_next_miss_is_learnt(service):
    model = service.trained(target=SPELT)
    rows = [{"depth": 700.0 + 6 * step, "span": 3.5 + step % 5, "fault": True} for step in range(30)]
    warned = ok(service.api.post(f"{model}/predict/batch", json={"rows": rows}))["predictions"]
    for answer in warned:
        assert ok(report(service, answer, outcome="无", treated=True))["status"] == "treated"
    assert ok(report(service, warned[0], outcome="no", treated=True))["repeated"]
    assert report(service, warned[0], outcome="no").status_code == 409
    kept = ok(service.api.get(f"{model}/treated"))
    assert (kept["total"], kept["items"][0]["features"], kept["items"][0]["outcome"]) == (30, rows[0], "no")
    assert ok(service.as_role("viewer").get(f"{model}/treated"))["items"][0]["features"] is None

    missed = service.predict(model, SHALLOW)
    assert missed["warning"] == "none"
    sample = ok(report(service, missed, outcome="yes", observed_at="2026-03-01T08:00:00Z"))["id"]
    assert ok(service.api.get(f"{model}/samples/{sample}"))["observed_at"].startswith("2026-03-01")
    assert report(service, missed, outcome="no", treated=True).status_code == 409
    state = service.settled(model)
    record = state["track_record"]
    assert (state["active_version"], sum(state["samples"].values())) == (2, 81)
    assert (record["outcomes"], record["treated"], record["false_alarms"], record["missed"]) == (1, 30, 0, 1)
    assert service.predict(model, SHALLOW)["hazard"] > missed["hazard"]

    assert ok(report(service, warned[1], outcome="yes", treated=True))["id"], "it fell after all"
    assert ok(service.api.get(model))["track_record"]["treated"] == 29


def test_samples_take_a_ledgers_spelling_but_no_other_word(service):
    model = service.define(target=SPELT)
    sample = service.add(model, [{"features": ROW, "outcome": " 无 "}])["results"][0]["id"]
    assert ok(service.api.get(f"{model}/samples/{sample}"))["outcome"] == "no"
    for word in ("maybe", "", 1):
        ok(service.api.post(f"{model}/samples", json={"samples": [{"features": ROW, "outcome": word}]}), 422)


def test_a_retired_sample_is_marked_among_similar_cases(service):
    model = service.trained()

    def nearest():
        explained = service.api.post(f"{model}/explain", json={"features": ROW}, params={"version": 1})
        return ok(explained)["similar_cases"][0]

    before = nearest()
    assert not before["retired"]
    ok(service.api.delete(f"{model}/samples/{before['id']}"))
    assert (nearest()["id"], nearest()["retired"]) == (before["id"], True)
