"""What a point of the exchange files measures, by its sensor type."""

import re

from app.terms.messages import Message, say

CODED_POINT = re.compile(r"([A-Za-z0-9]{12})[0-9]{2}(?:MN|KG|LJ|DT)([0-9]{4})[A-Za-z0-9_.-]{0,42}")
"""Gives the mine's code and the sensor type."""
OTHER = "other"
"""The factor of every type that has none of its own."""
FACTORS = {
    **dict.fromkeys(("0001", "0011", "0043"), "methane"),
    "0022": "pipe_methane",
    "0002": "air_speed",
    "0019": "air_supply",
    "0003": "temperature",
    "0004": "carbon_monoxide",
    "0005": "air_pressure",
    **dict.fromkeys(("0007", "0502"), "water_level"),
    **dict.fromkeys(("0010", "0507"), "water_temperature"),
    "0503": "water_inflow",
    "0037": "drained_gas",
    "1004": "production",
    "1006": "air_reversed",
}


def factor_of(sensor_type: str) -> str:
    return FACTORS.get(sensor_type, OTHER)


def misfit(measures: str, listed: str) -> Message | None:
    """As another factor, a point would escape its own limits and stand in for a sensor that is not there."""
    return None if measures in (OTHER, listed) else say("exchange.misfit", measures=measures, listed=listed)
