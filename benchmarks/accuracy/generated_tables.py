"""Generated tables, whose directions are true by their formulas. Real rows may go against a known direction.

The borehole, wing, piston and circuit are the usual test functions of computer experiments (Surjanovic and
Bingham's collection). Two more are Friedman's.
"""

import numpy as np

from app.terms.definition import Definition, Feature, Target

ROWS = 400
NOISE = 0.1
"""As a share of the outcome's standard deviation."""


def _borehole(well, reach, upper, upper_head, lower, lower_head, length, conductivity):
    spread = np.log(reach / well)
    resistance = spread * (1 + upper / lower) + 2 * length * upper / (well**2 * conductivity)
    return 2 * np.pi * upper * (upper_head - lower_head) / resistance


def _wing(area, aspect, sweep, thickness, load, gross, paint):
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * (100 * thickness / cosine) ** -0.3
    return 0.036 * area**0.758 * shape * (load * gross) ** 0.49 + area * paint


def _emission(pressure, a, b, moisture, ash, thickness, advance):
    content = a * b * pressure / (1 + b * pressure) * (1 - (ash + moisture) / 100) / (1 + 0.31 * moisture)
    return content * thickness * advance


def _piston(mass, area, volume, spring, pressure, ambient, filling):
    force, gas = (
        pressure * area + 19.62 * mass - spring * volume / area,
        pressure * volume * ambient / filling,
    )
    swept = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * gas) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * gas / swept**2))


def _circuit(first, second, feedback, collector, emitter, gain):
    base, load = 12 * second / (first + second), gain * (emitter + 9)
    return ((base + 0.74) * load + 11.35 * feedback + 0.74 * feedback * load / collector) / (load + feedback)


# A formula, and for each of its factors the range, and 1 if the outcome rises with it, or −1 if it falls.
DEVELOPED_ON = {
    "borehole": (
        _borehole,
        [
            *[(0.05, 0.15, 1), (100, 50_000, -1), (63_070, 115_600, 1), (990, 1110, 1)],
            *[(63.1, 116, 1), (700, 820, -1), (1120, 1680, -1), (9855, 12_045, 1)],
        ],
    ),
    "wing": (
        _wing,
        [
            (150, 200, 1),
            (6, 10, 1),
            (-10, 10, 0),
            (0.08, 0.18, -1),
            (2.5, 6, 1),
            (1700, 2500, 1),
            (0.025, 0.08, 1),
        ],
    ),
    "friedman1": (
        lambda a, b, c, d, e, _: 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e,
        [(0, 1, side) for side in (0, 0, 0, 1, 1, 0)],
    ),
    "friedman3": (
        lambda a, b, c, d: np.arctan((b * c - 1 / (b * d)) / a),
        [(1, 100, -1), (126, 1759, 1), (0.02, 1, 1), (1, 11, 1)],
    ),
    "emission": (
        _emission,
        [(0.2, 4, 1), (15, 45, 1), (0.5, 2, 1), (0.5, 5, -1), (5, 30, -1), (1, 6, 1), (1, 8, 1)],
    ),
    "jump": (
        lambda a, b, c, d, e: 3 * (a > 0.5) * (1 + b) + 4 * np.maximum(c, d) + np.sin(6 * e),
        [(0, 1, side) for side in (1, 1, 1, 1, 0)],
    ),
}
HELD_BACK = {
    "piston": (
        _piston,
        [
            *[(30, 60, 0), (0.005, 0.02, -1), (0.002, 0.01, 1), (1000, 5000, 0)],
            *[(90_000, 110_000, 0), (290, 296, 0), (340, 360, 0)],
        ],
    ),
    "circuit": (
        _circuit,
        [(50, 150, -1), (25, 70, 1), (0.5, 3, 1), (1.2, 2.5, -1), (0.25, 1.2, 0), (50, 300, 0)],
    ),
    "inflow": (  # Dupuit's, to a working that drains a share of the head
        lambda k, head, share, reach, radius: (
            np.pi * k * head**2 * share * (2 - share) / np.log(reach / radius)
        ),
        [(0.1, 5, 1), (20, 200, 1), (0.2, 1, 1), (500, 3000, -1), (30, 200, 1)],
    ),
    "dilution": (
        lambda intake, emission, speed, section: intake + 100 * emission / (60 * speed * section),
        [(0, 0.3, 1), (0.5, 10, 1), (0.5, 4, -1), (8, 20, -1)],
    ),
    "floor": (  # by how much the water pressure on each metre of unbroken floor exceeds 0.06 MPa
        lambda pressure, floor, depth, length: (
            pressure / (floor - 0.0085 * depth - 0.1 * length) - 0.06
        ).clip(0),
        [(0.5, 6, 1), (45, 90, -1), (200, 900, 1), (80, 220, 1)],
    ),
}
GENERATED = DEVELOPED_ON | HELD_BACK


def load_generated(name, rows=ROWS, seed=0):
    formula, factors = GENERATED[name]
    (low, high, sides), rng = np.transpose(factors), np.random.default_rng(seed)
    X = rng.uniform(low, high, (rows, len(factors)))
    y = formula(*X.T)
    dangers = [{1: "high", -1: "low"}.get(side) for side in sides]
    features = [Feature(name=f"x{j}", danger=danger) for j, danger in enumerate(dangers)]
    definition = Definition(id=name, features=features, target=Target(name="y", type="number"))
    return definition, X, y + rng.normal(0, NOISE * y.std(), rows)
