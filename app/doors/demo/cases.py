"""Generated samples for the built-in models: plausible, but from no real mine.

Each case starts from a few hidden conditions (depth, gassiness, tectonic damage) that drive its factors
together. The outcome follows from the factors and from noise that no model can see.
"""

from collections.abc import Callable
from math import log
from random import Random

from app.terms.definition import Factors, Value

Case = tuple[Factors, Value]


def _clip(value: float, low: float, high: float, digits: int = 2) -> float:
    return float(round(min(max(value, low), high), digits))


def _scatter(random: Random, spread: float) -> float:
    return random.lognormvariate(0, spread)


def _with_gaps(random: Random, factors: Factors, *optional: str) -> Factors:
    return {name: value for name, value in factors.items() if name not in optional or random.random() > 0.05}


def _seam(random: Random) -> tuple[float, float, float]:
    """Depth, tectonic damage from 0 to 1, and gas pressure. Two seams in five are gassy and sheared."""
    prone = random.random() < 0.4
    depth = _clip(random.gauss(620 if prone else 470, 110), 220, 1000, 0)
    damage = random.betavariate(4, 2.5) if prone else random.betavariate(2, 5)
    pressure = depth * (0.0026 if prone else 0.00095) * _scatter(random, 0.38 if prone else 0.3)
    return depth, damage, _clip(pressure, 0.1, 5)


def _level(energy: float) -> str:
    return ("none", "small", "medium", "large")[sum(energy > step for step in (0, 1.2, 2.0))]


def _outburst_risk(random: Random) -> Case:
    depth, damage, pressure = _seam(random)
    firmness = _clip((1.05 - 0.95 * damage) * _scatter(random, 0.18), 0.12, 1.6)
    diffusion = _clip((2.5 + 17 * damage) * _scatter(random, 0.25), 1, 35, 1)
    structure = _clip(5 * damage + random.gauss(0, 0.7), 0, 5, 0)
    energy = 1.3 * log(pressure / 0.9) - 0.8 * log(firmness / 0.55) + 0.3 * log(diffusion / 10)
    energy += 0.12 * (structure - 2) + (depth - 550) / 900 + random.gauss(0, 0.3)
    factors: Factors = {
        "gas_pressure": pressure,
        "diffusion_velocity": diffusion,
        "structure": structure,
        "firmness": firmness,
        "depth": depth,
    }
    return factors, _level(energy)


def _outburst_intensity(random: Random) -> Case:
    depth, damage, pressure = _seam(random)
    stress = _clip(depth * (0.026 + 0.014 * damage) * _scatter(random, 0.1), 5, 50, 1)
    # Langmuir's isotherm.
    content = _clip(24 * pressure / (pressure + 2.1) * _scatter(random, 0.1), 0.5, 25)
    thickness = _clip((2.2 + 2.5 * damage) * _scatter(random, 0.25), 0.8, 9, 1)
    distance = _clip(600 * (1.05 - damage) ** 2 * _scatter(random, 0.6), 2, 1500, 0)
    tight_roof = random.random() < 0.3 + 0.5 * damage
    roofs = ("mudstone", "sandy_mudstone", "shale") if tight_roof else ("siltstone", "sandstone", "limestone")
    relative = _clip(1.25 * content * _scatter(random, 0.15), 0.5, 45)
    energy = 1.3 * log(pressure / 0.9) + 0.9 * log(stress / 18) - 0.25 * log(distance / 180)
    energy += 0.3 * log(thickness / 3) + 0.2 * tight_roof + random.gauss(0, 0.3)
    factors: Factors = {
        "principal_stress": stress,
        "gas_pressure": pressure,
        "gas_content": content,
        "roof_lithology": random.choice(roofs),
        "fault_distance": distance,
        "seam_thickness": thickness,
        "depth": depth,
        "absolute_emission": _clip(relative * 900 / 1440 * _scatter(random, 0.2), 0.2, 40),
        "relative_emission": relative,
    }
    return factors, _level(energy)


def _gas_emission(random: Random) -> Case:
    depth = _clip(random.triangular(350, 720, 470), 350, 720, 0)
    thick_seam = random.random() < (depth - 400) / 450
    thickness = _clip((5.2 if thick_seam else 2.4) * _scatter(random, 0.15), 1.2, 7.5, 1)
    content = _clip((0.0095 * depth - 1.7) * _scatter(random, 0.12), 1, 8)
    advance = _clip(5.2 - 0.42 * thickness + random.gauss(0, 0.4), 1.5, 6)
    output = _clip(1.4 * 150 * advance * thickness * _scatter(random, 0.06), 800, 6000, 0)
    spacing = _clip(random.gauss(17, 4), 7, 30, 0)
    # Gas from the coal that is cut, and from the next seam through the goaf.
    emission = 0.5 * content * output / 1440 + 5.5 * content / spacing + 0.3
    factors: Factors = {
        "depth": depth,
        "seam_thickness": thickness,
        "gas_pressure": _clip(2.1 * content / (20 - content) * _scatter(random, 0.1), 0.1, 2),
        "gas_content": content,
        "daily_advance": advance,
        "daily_output": output,
        "seam_spacing": spacing,
    }
    measured = _clip(emission * _scatter(random, 0.06), 0.5, 30)
    return _with_gaps(random, factors, "gas_pressure", "seam_spacing"), measured


def _water_inrush(random: Random) -> Case:
    depth = _clip(random.gauss(480, 130), 180, 900, 0)
    pressure = _clip(0.0038 * depth * _scatter(random, 0.3), 0.3, 6.5)
    aquiclude = _clip(46 * _scatter(random, 0.35), 12, 120, 1)
    aquifer_yield = _clip(0.6 * _scatter(random, 0.9), 0.01, 12)
    fault, column, fractures = (random.random() < share for share in (0.4, 0.1, 0.25))
    wet_fault, wet_column, wet_fractures = (
        present and random.random() < 0.25 + 0.3 * min(aquifer_yield, 1.5)
        for present in (fault, column, fractures)
    )
    throw = _clip(4 * _scatter(random, 0.8), 0.3, 40, 1) if fault else 0.0
    face_length = _clip(random.gauss(150, 35), 60, 280, 0)
    sandstone = _clip(random.betavariate(5, 6), 0.1, 0.8)
    mudstone = _clip((1 - sandstone) * random.betavariate(7, 3), 0.02, 1 - sandstone)
    load = 2.2 * log(pressure / aquiclude / 0.095) + 0.25 * log(aquifer_yield / 0.6) + 0.04 * throw
    load += 0.4 * (fault + column + fractures) + 0.8 * wet_fault + 1.2 * wet_column + 0.5 * wet_fractures
    load += (face_length - 150) / 200 - 0.8 * (mudstone - 0.4) + random.gauss(0, 0.45)
    inrush = load > 0
    factors: Factors = {
        "structure_present": fault or column or fractures,
        "collapse_column": column,
        "collapse_column_water": wet_column,
        "fault": fault,
        "fault_water": wet_fault,
        "fault_throw": throw,
        "fracture_zone": fractures,
        "fracture_zone_water": wet_fractures,
        "aquifer_yield": aquifer_yield,
        "aquiclude_thickness": aquiclude,
        "aquifer_thickness": _clip(24 * aquifer_yield**0.25 * _scatter(random, 0.4), 3, 150, 1),
        "aquifer_pressure": pressure,
        "seam_dip": _clip(11 * _scatter(random, 0.45), 2, 40, 0),
        "mining_height": _clip(2.5 * _scatter(random, 0.3), 1, 6, 1),
        "strike_length": _clip(6 * face_length * _scatter(random, 0.3), 250, 2800, 0),
        "face_length": face_length,
        "daily_advance": _clip(random.gauss(3.6, 0.9), 1, 7, 1),
        "depth": depth,
        "sandstone_share": sandstone,
        "mudstone_share": mudstone,
        "limestone_share": _clip(1 - sandstone - mudstone, 0, 1),
        "inrush_signs": random.random() < (0.4 if inrush else 0.02),
    }
    factors = _with_gaps(random, factors, "aquifer_yield", "aquifer_thickness", "seam_dip", "strike_length")
    return factors, "yes" if inrush else "no"


_GENERATORS: dict[str, tuple[Callable[[Random], Case], int]] = {
    "outburst-risk": (_outburst_risk, 160),
    "outburst-intensity": (_outburst_intensity, 160),
    "gas-emission": (_gas_emission, 180),
    "water-inrush": (_water_inrush, 240),
}


def generate(model_id: str, seed: int) -> list[Case]:
    """The same seed gives the same samples."""
    case, count = _GENERATORS[model_id]
    random = Random(f"{model_id} {seed}")
    return [case(random) for _ in range(count)]
