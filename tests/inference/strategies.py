"""Records that are awkward to describe, but that an inferred model must take whole."""

from datetime import UTC, timedelta, timezone

from hypothesis import strategies as st

AWKWARD_KEYS = [
    *["class", "None", "self", "l", "date", "list", "str", "dict", "int", "UUID", "Any", "Field", "BaseModel"],
    *["json", "copy", "schema", "mro", "model_config", "model_dump_x", "model_name", "Config", "__root__"],
    *["_id", "id", "ID", "$oid", "a.b", "a_b", "a b", "aB", "a_b_2", "_extra", "_source_file", "_line_no"],
    *["", " ", "1", "2024-01-01", "\ufeffISO", "\ufb01", "fi", "größe", "名前", "имя", '"', "\\", "a\nb", "\0"],
]
_LOOKALIKES = ["007", "1", "1.10", "true", "86400", "2024-02-30", "0001-01-01T00:00:00+01:00", "", "null"]

keys = st.sampled_from(AWKWARD_KEYS) | st.text(max_size=4)

_zones = st.sampled_from([UTC, timezone(timedelta(hours=-5)), timezone(timedelta(minutes=330))])
_scalar_kinds = [
    st.none(),
    st.booleans(),
    st.integers(-100, 100),
    st.sampled_from([2**53 + 1, 2**63 - 1, -(2**63), 2**63, -(10**30)]),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text(max_size=5),
    st.sampled_from(_LOOKALIKES),
    st.dates().map(str),
    st.datetimes().map(lambda moment: moment.isoformat()),
    st.datetimes(timezones=_zones).map(lambda moment: moment.isoformat()),
    st.uuids().map(str),
]


def _objects_of(kinds):
    """A strategy of strategies, each giving objects that agree on their keys' types, as real records do."""
    fields = st.dictionaries(keys, kinds, max_size=3)
    return st.builds(
        lambda required, optional: st.fixed_dictionaries(
            required, optional={key: kind for key, kind in optional.items() if key not in required}
        ),
        fields,
        fields,
    )


_kinds = st.recursive(
    st.sampled_from(_scalar_kinds),
    lambda kinds: st.one_of(
        _objects_of(kinds),
        kinds.map(lambda kind: st.lists(kind, max_size=3)),
        kinds.map(lambda kind: st.dictionaries(st.integers(0, 99).map(str), kind, max_size=3)),
        st.builds(lambda first, second: first | second, kinds, kinds),
    ),
    max_leaves=5,
)

records = _objects_of(_kinds).flatmap(lambda record: st.lists(record, min_size=1, max_size=6))
"""The records of one table: a list of objects, all of them standard JSON."""
