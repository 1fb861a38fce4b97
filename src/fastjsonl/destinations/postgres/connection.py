"""Connects, and keeps the URL's passwords out of every error."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import psycopg
import pyarrow as pa
from psycopg.conninfo import conninfo_to_dict

from fastjsonl.destinations.delivery import DeliveryError
from fastjsonl.errors import SetupError

Connection = psycopg.Connection[tuple[Any, ...]]
T = TypeVar("T")

# libpq reads the text around a stray "@" as a host, port or user, and would then print that piece of the password.
_ONE_AT_SIGN_AT_MOST = re.compile(r"\w+://([^@/?]*@)?[^@]*")


class Server:
    """The server that a URL names."""

    def __init__(self, url: str) -> None:
        options = _parse(url)
        if options is None:
            raise SetupError(
                "--to is not a valid PostgreSQL URL. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
                'and percent-encode any of "@/?&%" within those parts.'
            )
        self._options = options

    def transact(self, work: Callable[[Connection], T], *, connect_timeout: int) -> T:
        """Run `work` in one transaction on a connection of its own."""
        options: dict[str, Any] = {"connect_timeout": connect_timeout, **self._options, "client_encoding": "UTF8"}
        try:
            with psycopg.connect(**options) as connection:
                # What is read after waiting for a lock must include the work of its last holder.
                connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
                return work(connection)
        except (psycopg.Error, pa.ArrowException, OSError, UnicodeError) as error:
            reason = str(error).strip()
        for name, value in self._options.items():
            if value and name.endswith(("password", "secret")):
                reason = reason.replace(value, "***")
        # Raised out here so that the driver's exception, which holds the password, is not its context.
        raise DeliveryError(f"delivery to PostgreSQL failed, and the next run will try again: {reason}")


def _parse(url: str) -> dict[str, Any] | None:
    try:
        options = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        return None
    ports_are_numbers = re.fullmatch(r"[\d,]*", str(options.get("port", "")))
    return options if ports_are_numbers and _ONE_AT_SIGN_AT_MOST.fullmatch(url) else None
