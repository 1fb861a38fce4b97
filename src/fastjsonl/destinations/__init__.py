"""Destinations: mirrors of a dataset in PostgreSQL or Delta Lake.

A URL may hold a password, so no message here repeats one.
"""

from typing import Protocol

import pyarrow as pa

from fastjsonl.dataset.snapshot import Snapshot
from fastjsonl.destinations.delivery import Delivery, DeliveryError, TableDelivery
from fastjsonl.errors import SetupError, import_extra

__all__ = ["Delivery", "DeliveryError", "TableDelivery", "check_destination", "deliver"]


class Destination(Protocol):
    """Both methods raise `SetupError` for what the user must settle, and `DeliveryError` for any other failure."""

    def check(self, dataset_id: str | None, schemas: dict[str, pa.Schema], *, reset: bool) -> None: ...

    def deliver(self, snapshot: Snapshot, *, reset: bool) -> Delivery: ...


def check_destination(
    url: str, dataset_id: str | None, dataset_name: str | None, schemas: dict[str, pa.Schema], *, reset: bool
) -> None:
    """Raise `SetupError` if the destination would refuse this dataset. One that is down passes."""
    try:
        _destination(url, dataset_name).check(dataset_id, schemas, reset=reset)
    except DeliveryError:
        return


def deliver(url: str, snapshot: Snapshot, *, reset: bool) -> Delivery:
    """Bring the destination up to the snapshot, or raise `DeliveryError`. `reset` refills every table."""
    try:
        return _destination(url, snapshot.name).deliver(snapshot, reset=reset)
    except SetupError as error:
        # The dataset is published by now, so "nothing was done" would be untrue.
        raise DeliveryError(str(error)) from None


def _destination(url: str, dataset_name: str | None) -> Destination:
    if url.startswith(("postgresql://", "postgres://")):
        import_extra("psycopg", "postgres")
        from fastjsonl.destinations.postgres.destination import Postgres

        return Postgres(url, dataset_name)
    if url.startswith(("delta+file://", "delta+s3://")):
        import_extra("deltalake", "delta")
        from fastjsonl.destinations.delta.destination import Delta

        return Delta(url, dataset_name)
    raise SetupError("--to takes a URL that begins with postgresql://, delta+file:// or delta+s3://")
