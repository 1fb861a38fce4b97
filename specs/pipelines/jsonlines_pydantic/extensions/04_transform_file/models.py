from datetime import date
from typing import Any

from pydantic import BaseModel, StrictInt


class Reading(BaseModel):
    probe: str
    day: date
    depth_cm: StrictInt


def unless_retired(record: dict[str, Any], retired: list[str]) -> dict[str, Any] | None:
    return None if record["probe"] in retired else record


ENTITY_MODELS = {"readings": Reading}
