"""Random models, and lines for them that are mostly right and otherwise wrong in every way we know."""

import json
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum, IntEnum
from ipaddress import IPv4Address
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import (
    AfterValidator,
    AliasChoices,
    AwareDatetime,
    ConfigDict,
    Field,
    HttpUrl,
    NaiveDatetime,
    StrictInt,
    create_model,
)


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


class Level(IntEnum):
    LOW = 1
    HIGH = 2


def _not_three(number):
    if number == 3:
        raise ValueError("three")
    return number + 1


TEXTS = ['"a"', '""', '" Pad "', '"é😀"', r'"\u00e9\ud83d\ude00"', r'"q\"\\\n"', '"}{"', r'"\"a\":null"', '"null"']
MOMENTS = ['"2024-03-01T10:00:00+09:00"', '"2024-03-01T10:00:00.123456Z"', '"1969-12-31 23:59:59-0130"']
UUIDS = ['"123e4567-e89b-12d3-a456-426614174000"', '"123E4567E89B12D3A456426614174000"']
# A type, a default for it, and spellings of its values. Some are on the column lane's allow-list and some are not.
LEAVES = [
    (str, "x", TEXTS),
    (int, 5, ["0", "7", "-12", "9223372036854775807"]),
    (int, 5, ['"7"', '" 8 "', '"1_000"']),
    (StrictInt, 5, ["0", "7"]),
    (float, 1, ["0.5", "3", "-1e-7", "1.7976931348623157e308", "9007199254740993", "0.1234567890123456789"]),
    (bool, True, ["true", "false"]),
    (Annotated[int, Field(ge=0, lt=100)], 1, ["0", "42", "99"]),
    (Annotated[int, Field(multiple_of=2)], 2, ["0", "2", "8", "4", "3"]),
    (Annotated[float, Field(gt=0, allow_inf_nan=False)], 1.5, ["0.25", "10"]),
    (Annotated[float, Field(le=10)], 1.5, ["0.25", "10"]),
    (Annotated[str, Field(pattern="^[a-z]*$", max_length=3)], "abc", ['"ab"', '""', '"xyz"']),
    (Annotated[str, Field(min_length=1, max_length=2)], "ab", ['"ab"', '"é😀"', '"a"']),
    (Literal["a", "b"], "a", ['"a"', '"b"']),
    (Literal[1, 2], 2, ["1", "2"]),
    (Colour, Colour.RED, ['"red"', '"blue"']),
    (Level, Level.LOW, ["1", "2"]),
    (date, date(2020, 2, 29), ['"2024-01-31"', '"0001-01-01"', '"9999-12-31"']),
    (datetime, datetime(2020, 1, 1), [*MOMENTS, '"2024-03-01T02:00:00"']),
    (datetime, datetime(2020, 1, 1), ["1700000000", "1700000000123"]),
    (AwareDatetime, None, MOMENTS),
    (NaiveDatetime, None, ['"2024-03-01T02:00:00"', '"2024-03-01"', '"2024-03-01 02:03"']),
    (time, time(1), ['"05:00:00"', '"23:59:59.5"']),
    (UUID, UUID(int=1), UUIDS),
    (HttpUrl, None, ['"https://example.com"', '"HTTP://EXAMPLE.com/a b"']),
    (IPv4Address, None, ['"10.0.0.1"']),
    (Decimal, Decimal("1.5"), ['"19.99"', '"1e3"']),
    (Annotated[Decimal, Field(max_digits=5, decimal_places=2)], Decimal(1), ["1.5", "999.99", "0", "12"]),
    (Annotated[Decimal, Field(max_digits=2, decimal_places=2)], None, ["0.5", "0.0", "0"]),
    (int | str, "x", ["1", '"1"', "123456789012345678901234567890"]),
    (int | float, 1, ["1", "1.5"]),
    (Any, None, ["1", '"a"', "2"]),
    (Any, None, ['{"a":[1,null]}', "[]", "1.5"]),
    (dict[str, int], {}, ["{}", '{"a":1,"b":2}']),
    (set[int], set(), ["[3,1,3]", "[]"]),
    (Annotated[int, AfterValidator(_not_three)], 1, ["1", "2", "3"]),
]
ODD_VALUES = [
    *("null", "null", "null", "true", "-0", "-0.0", "1.0", "1e2", "8.5", "-1", "100", "01", "1.", "+1", ".5", "tru"),
    *("NaN", "Infinity", "-Infinity", "Inf", "-NaN", "1e999", "9223372036854775808", "-9223372036854775809", "9" * 400),
    *('"7"', '"x"', '"2024-03-01T02"', '"2024-03-01T10:00:00.1234567Z"', '"0001-01-01T00:00:00+01:00"', '"20240301"'),
    *('"2024-02-30"', '"2024-03-01T23:59:60Z"', '"05:00:00+02:00"', '"2024-03-01T00:00:00"', '"0000-01-01"'),
    *(
        r'"\ud83d"',
        r'"\udc00"',
        r'"\u0000"',
        r'"\x"',
        r'"\u12"',
        '"a\tb"',
        "[]",
        "{}",
        "[null]",
        "[1,]",
        "[[1]]",
        "'a'",
    ),
]
CONFIGS = [
    *({}, {}, {}, {}, {"extra": "forbid"}, {"extra": "allow"}, {"strict": True}, {"str_strip_whitespace": True}),
    *({"validate_by_name": True}, {"use_enum_values": True}, {"validate_default": True}, {"str_max_length": 4}),
    *({"allow_inf_nan": False}, {"loc_by_alias": False}, {"frozen": True}),
]


@dataclass
class Shape:
    """A type, and a function that spells a value of it. `noise` is the chance of a fault at each step."""

    annotation: Any
    default: Any
    spell: Any


def random_shape(random, depth):
    roll = random.random()
    if depth and roll < 0.2:
        shape = random_model(random, depth - 1)
    elif depth and roll < 0.4:
        item, bounds = random_shape(random, depth - 1), random.choice([{}, {}, {"min_length": 1}, {"max_length": 2}])
        shape = Shape(
            Annotated[list[item.annotation], Field(**bounds)],
            [],
            lambda noise: "[" + ",".join(_spell(random, item, noise) for _ in range(random.randrange(4))) + "]",
        )
    else:
        annotation, default, spellings = random.choice(LEAVES[:6] if random.random() < 0.4 else LEAVES)
        shape = Shape(annotation, default, lambda noise: random.choice(spellings))
    if random.random() < 0.3:
        return Shape(
            shape.annotation | None, shape.default, lambda n: "null" if random.random() < 0.3 else shape.spell(n)
        )
    return shape


def random_model(random, depth):
    fields, members = {}, []
    for name in random.sample("abcdef", random.randint(1, 4)):
        shape, optional = random_shape(random, depth), random.random() < 0.5
        alias = random.choice([None, None, None, f"{name}.x", f'é"{name}', AliasChoices(name.upper(), f"{name}2")])
        default = random.choice([shape.default, None]) if optional else ...
        fields[name] = (shape.annotation, Field(default, validation_alias=alias))
        members.append((alias.choices[0] if isinstance(alias, AliasChoices) else alias or name, name, shape, optional))
    config = random.choice(CONFIGS)
    model = create_model(f"M{random.getrandbits(32)}", __config__=ConfigDict(**config), **fields)
    ignored = random.choice([None, None, ["1", "2"], ['{"k":[1.5]}', "null"]]) if "extra" not in config else None
    colon, comma = random.choice([(":", ","), (": ", ", ")])

    def spell(noise):
        pairs = []
        for key, name, shape, optional in members:
            if random.random() < noise / 2:
                key = random.choice([name, f"{name}2", "other"])
            if random.random() > (0.3 if optional else noise):
                spelled = json.dumps(key, ensure_ascii=False)
                spelled = f'"\\u{ord(key[0]):04x}{spelled[2:]}' if random.random() < noise else spelled
                repeats = 2 if random.random() < noise / 2 else 1
                pairs += [spelled + colon + _spell(random, shape, noise * repeats**3) for _ in range(repeats)]
        if ignored:
            pairs.append(f'"zz"{colon}{random.choice(ODD_VALUES if random.random() < noise else ignored)}')
        random.shuffle(pairs)
        return "{" + comma.join(pairs) + "}"

    return Shape(model, None, spell)


def _spell(random, shape, noise):
    return random.choice(ODD_VALUES) if random.random() < noise else shape.spell(noise)


def random_lines(random, shape, count):
    """In some inputs a single line is wrong, so that the decoder meets it without the sieve before it."""
    share = random.choice([0, 0.02, 0.02, 0.3])
    odd = {random.randrange(count) for _ in range(max(1, int(share * count)))}
    lines = [_odd_line(random, shape) if at in odd else shape.spell(0).encode() for at in range(count)]
    end = random.choice([b"\n", b"\n", b"\r\n"])
    return shape.spell(0).encode() + end + end.join(lines) + random.choice([end, b""])


def _odd_line(random, shape):
    if random.random() < 0.6:
        return shape.spell(0.2).encode()
    line, other = shape.spell(0).encode(), shape.spell(0).encode()
    at, some = (
        random.randrange(len(line)),
        random.choice([b"\xff", b"\0", b"\n", b"\r", b",", b'"', b"}", b" ", b"\xc3"]),
    )
    return random.choice(
        [
            *(line[:at] + some + line[at:], line[:at] + some + line[at + 1 :], line[:at] + line[at + 1 :], line[:at]),
            *(line + other, line + b"," + other, line + b" null " + other, line + b"\0" + other, line[:-1] + b",}"),
            *(
                b" " + line + b"\t",
                b"\xef\xbb\xbf" + line,
                b"",
                b"null",
                b"[" + line + b"]",
                line.replace(b",", b" ", 1),
            ),
            line + other + b"\n" + line[:at] + b"}\n{" + line[at:],
        ]
    )
