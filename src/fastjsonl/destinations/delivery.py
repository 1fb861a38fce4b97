"""The outcome of a delivery."""

from dataclasses import dataclass
from typing import Literal

from fastjsonl.errors import FastJsonlError

Action = Literal["unchanged", "appended", "replaced"]


class DeliveryError(FastJsonlError):
    """The dataset is published, but the destination is behind it. The next run catches up."""

    exit_status = 3


@dataclass(frozen=True)
class TableDelivery:
    """What was done to one table, and how many rows this delivery wrote to it."""

    action: Action
    rows: int


@dataclass(frozen=True)
class Delivery:
    """A delivery that was committed. `problems` says where this one could not mirror the dataset exactly."""

    tables: dict[str, TableDelivery]
    problems: list[str]
