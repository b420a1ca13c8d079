"""How often signs alert, what they catch, and what they cost: python -m benchmarks.signs [PART ...]

`real` needs SEAMWATCH_DATASETS. No labelled series of outbursts or inrushes exists, so there is no hit rate.
"""

import argparse
import os
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from app.monitoring.days.sampling import DAYS_AT_ONCE, DaySampler
from app.monitoring.history import store
from app.monitoring.signs.advising import advise
from app.rules.blasts import find_blasts
from app.rules.evidence import Reading
from app.terms.times import HOUR
from benchmarks.history import in_process
from tests.monitoring.signs.past import SITE, START, PastFace
from tests.rules import made_curves as made
from tests.rules.made_curves import DAY, STEP, ramp, sign_hours, times_of

POLLS = DAY // STEP
LONGWALL = {
    "mm116": ({"factor": "methane", "position": "corner"}, "mm116_ch4_pct"),
    "mm31": ({"factor": "methane", "position": "return"}, "mm31_ch4_pct"),
    "as038": ({"factor": "air_speed"}, "as038_air_velocity_m_s"),
}
PERCENTS = np.arange(5, 305, 5)
ANNOUNCED = ("raised", "returned", "widened")


def arranged(values, day, forward):
    """Ten days of baseline, made by repeating the others, and then the day itself. A last part day counts."""
    days = [values[at : at + POLLS] for at in range(0, len(values), POLLS)]
    others = days[:day] if forward else days[day + 1 :] + days[:day]
    whole = [one for one in others if len(one) == POLLS]
    return np.concatenate([*(whole * 10)[-10:], days[day]])


def alerts_on(bench, table, day, forward):
    """Through the store, the advice and the alerts, hour by hour. Also the hours that were judged."""
    sensors = {name: setup for name, (setup, _) in LONGWALL.items()}
    face = PastFace(bench, kind="coal_face", section_m2=12.0, sensors=sensors)
    for name, (setup, column) in LONGWALL.items():
        values = arranged(table[column], day, forward)
        face.store(setup["factor"], name, STEP * np.arange(len(values)), values)
    hours = len(values) * STEP // HOUR - 240
    for hour in range(1, hours + 1):
        bench.now = START + 10 * DAY + hour * HOUR + 180
        advise(face.watch, face.id, SITE)
    told = [one for one in face.sign_alerts() for step in one["steps"] if step["event"] in ANNOUNCED]
    return [f"day {day + 1} {one['cause']} {one['reasons'][0]['sensor']}" for one in told], hours


def smallest(sizes, caught):
    return next((size for size in sizes if caught(size)), np.inf)


def spread(found, unit):
    return f"{np.median(found):g}{unit} ({min(found):g} to {max(found):g}, of {len(found)})"


def rise_needed(values):
    """It begins at 06:00, takes six hours, and must give an hour's sign that the day did not have."""
    times = STEP * np.arange(len(values), dtype=float)
    own, shape = set(sign_hours("rising", times, values, [10])), ramp(times, 10 * DAY + 6 * HOUR, 6 * HOUR)
    return smallest(
        PERCENTS, lambda n: set(sign_hours("rising", times, values * (1 + shape * n / 100), [10])) - own
    )


def real(bench):
    table = np.genfromtxt(
        Path(os.environ["SEAMWATCH_DATASETS"]) / "longwall_methane.csv", delimiter=",", names=True
    )
    days = -(-len(table) // POLLS)
    print(f"The longwall series: {len(table) / POLLS:.1f} days, which is less than one baseline.")
    ways = {
        "each day against the others": (range(days), False),
        "from day 4, against earlier days": (range(3, days), True),
    }
    for name, (judged, forward) in ways.items():
        told, hours = zip(*(alerts_on(bench, table, day, forward) for day in judged), strict=True)
        told = [one for own in told for one in own]
        print(
            f"  {name}: {len(told)} in {sum(hours)} hours, {len(told) * 168 / sum(hours):.1f} a week {told}"
        )
    for name, (setup, column) in LONGWALL.items():
        if setup["factor"] == "methane":
            needed = [rise_needed(arranged(table[column], day, False)) for day in range(len(table) // POLLS)]
            times = STEP * np.arange(len(table), dtype=float)
            blasts = len(find_blasts(times, table[column], 0, times[-1], 300).times)
            print(f"  {name}: a generated rise over 6 hours is caught that day from {spread(needed, '%')}")
            print(f"  {name}: were it a heading, {blasts} peaks would be taken for blasts")


def _heading(rng, times, growth=1.0):
    return made.heading(rng, times, growth)[0]


def _changed(kind, seed, times, change):
    """`change` is a share of the level, or for a water level metres."""
    rng = np.random.default_rng(seed)
    if kind == "blast_peaks":
        return _heading(rng, times, 1 + change)
    if kind == "water_level":
        return made.water_level(rng, times) - change
    if kind == "swinging":
        return made.methane(rng, times) * (1 + change * np.sin(times / 200))
    values = (made.methane if kind == "rising" else made.inflow)(rng, times)
    return values * (1 - change if kind == "inflow_falling" else 1 + change)


def _size_needed(kind, seed, hours):
    """After four ordinary weeks. It must be caught within a day of reaching its size."""
    days = range(28, 30 + hours // 24)
    times = times_of(days.stop)
    shape, by = ramp(times, 28 * DAY + 6 * HOUR, hours * HOUR), 28 * DAY + (30 + hours) * HOUR

    def caught(size):
        return any(
            at <= by for at in sign_hours(kind, times, _changed(kind, seed, times, shape * size / 100), days)
        )

    return smallest(PERCENTS, caught)


def generated(_):
    print("Generated sensors: the smallest change that is caught, as a median of seeds and their range.")
    for kind in [*made.FIGURES, "blast_peaks"]:
        unit, year = " cm" if kind == "water_level" else "%", times_of(28 + 364)
        hours = sign_hours(kind, year, _changed(kind, 0, year, 0), range(28, 28 + 364))
        sizes = (f"over {h} h {spread([_size_needed(kind, n, h) for n in range(5)], unit)}" for h in (6, 168))
        ordinary = len({at // DAY for at in hours})
        print(f"  {kind}: {'; '.join(sizes)}; days with a sign in an ordinary year: {ordinary}")


def cpu_ms(work, repeats=20):
    started = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - started) / repeats * 1000


def cost(bench):
    """Six points with 32 days behind them, and half an hour not yet sealed."""
    rng, times, runtime = np.random.default_rng(0), times_of(32), bench.runtime
    methane = {"T0": "corner", "T1": "face", "T2": "return"}
    sensors = {name: {"factor": "methane", "position": position} for name, position in methane.items()}
    sensors |= {"V": {"factor": "air_speed"}, "L": {"factor": "water_level"}, "Q": {"factor": "water_inflow"}}
    factors = {"depth": 520, "seam_thickness": 2.8, "gas_content": 4.2, "daily_advance": 3.6}
    print("CPU in this process for a face of six points, all of which are read:")
    for kind, gas in {"coal_face": made.methane, "heading": _heading}.items():
        bench.now = START + 32 * DAY + 1800
        face = PastFace(
            bench, kind=kind, sensors=sensors, section_m2=12.0, models=["gas-emission"], factors=factors
        )
        values = {name: gas(rng, times) for name in methane}
        values |= {"V": times * 0 + 2, "L": made.water_level(rng, times), "Q": made.inflow(rng, times)}
        for name, own in values.items():
            face.store(sensors[name]["factor"], name, times, own)
        face.store("daily_output", "belt", np.arange(32) * DAY + 80_000, rng.uniform(1000, 3000, 32))
        with runtime.database.write() as connection:
            for at in np.arange(bench.now - 1800, bench.now, STEP).tolist():
                batch = [
                    Reading(at, one["factor"], name, values[name][-1], "ok") for name, one in sensors.items()
                ]
                store.add(connection, {face.key: batch})
        sampler = DaySampler(runtime.watch, runtime.stores, runtime.line, SITE)
        judging = cpu_ms(partial(advise, face.watch, face.id, SITE))
        sampling = cpu_ms(partial(sampler.catch_up, face.id), 1) / DAYS_AT_ONCE
        sampler.catch_up(face.id)
        looking = cpu_ms(partial(sampler.catch_up, face.id))
        share = 10_000 * (judging + (sampling + looking) / 24) / 1000 / HOUR
        print(f"  {kind}: signs {judging:.1f} ms; a sample {sampling:.1f} ms; nothing owed {looking:.1f} ms")
        print(f"    60,000 points on such faces: {share:.1%} of a core")


PARTS = {"real": real, "generated": generated, "cost": cost}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    arguments = parser.parse_args()
    with in_process(arguments.database) as runtime:
        bench = SimpleNamespace(runtime=runtime, now=START)
        with patch("time.time", lambda: bench.now):
            for part in arguments.parts or PARTS:
                PARTS[part](bench)
