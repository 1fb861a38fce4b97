"""Text from the data reaches the terminal as text, never as control codes."""

import sys


def inert(text: object, limit: int | None = None) -> str:
    spelled = str(text)
    spelled = spelled if limit is None or len(spelled) <= limit else spelled[: limit - 3] + "..."
    return spelled if spelled.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in spelled)


def say(*lines: str) -> None:
    for line in lines:
        print(inert(line), file=sys.stderr, flush=True)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
