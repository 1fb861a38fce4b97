"""Whatever the bytes and wherever the shards end, every record is accounted for."""

import csv
import io
import json
import tempfile

from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.input.support import CODECS, rejected_lines
from tests.support import SCALE, Site

RECORD = st.integers(0, 99).map(lambda n: b'{"n":%d}' % n)
MARKS = st.sampled_from([b"\n", b"\r\n", b"\r", b" ", b"\xef\xbb\xbf", b"\xff", b"\0", b'"', b"{", b"[", b" " * 60])
SCRAPS = st.lists(RECORD.map(lambda line: line + b"\n") | RECORD | MARKS | st.binary(max_size=6), max_size=25)
CSV_MARKS = st.sampled_from([b'"', b'""', b",", b"\n", b"\r\n", b"\r", b"x", b"\xff", b"y" * 20])
CSV_SCRAPS = st.lists(CSV_MARKS | st.sampled_from([b"p,q\n", b'"r\ns",t\n', b'u","v\n', b'w,"\n']), max_size=25)
SHARD_SIZES = st.integers(5, 80)
examples = settings(max_examples=25 * SCALE)


def load(folder, model, name, data, **options):
    site = Site(folder).model(model)
    site.write(name, data)
    site.ingest(file_glob=name, source_columns=True, **options)
    return site


def counts(site):
    (file,) = site.report()["files"]
    assert file["records"] == file["accepted"] + file["rejected"] + file["dropped"] + file["blank"]
    assert (file["accepted"], file["rejected"]) == (len(site.rows()), len(site.rejects()))
    return file


def plain_reading(data, limit):
    accepted, rejected, blank = [], [], 0
    for number, line in enumerate(io.BytesIO(data), 1):
        try:
            if len(line.removesuffix(b"\n").removesuffix(b"\r")) > limit:
                raise ValueError
            if (text := line.decode("utf-8-sig")).strip():
                accepted.append((json.loads(text)["n"], number))
            else:
                blank += 1
        except (ValueError, TypeError, KeyError):
            rejected.append(number)
    return accepted, rejected, blank


@examples
@given(SCRAPS, SHARD_SIZES, st.booleans(), st.sampled_from([9, 64, 10_000]))
def test_any_bytes_give_what_a_plain_reading_gives(scraps, shard_size, packed, limit):
    data = b'{"n":0}\n' + b"".join(scraps)
    name, stored = ("a.jsonl.gz", CODECS["gz"](data)) if packed else ("a.jsonl", data)
    with tempfile.TemporaryDirectory() as folder:
        site = load(folder, "n: int", name, stored, shard_size=shard_size, max_line_size=limit)
        accepted = [(row["n"], row["_line_no"]) for row in site.rows()]
        assert (accepted, rejected_lines(site), counts(site)["blank"]) == plain_reading(data, limit)


@examples
@example([b'x,"\n', b'"y","z\n', b'q"\n'], 1, 10_000)
@given(CSV_SCRAPS, st.integers(1, 30), st.sampled_from([12, 30, 10_000]))
def test_any_csv_gives_the_same_for_every_shard_size(scraps, shard_size, limit):
    def published(size):
        with tempfile.TemporaryDirectory() as folder:
            data = b"a,b\n" + b"".join(scraps)
            site = load(folder, "a: str; b: str = ''", "a.csv", data, shard_size=size, max_line_size=limit)
            return site.rows(), site.rejects(), counts(site)

    assert published(shard_size) == published("8MiB")


@examples
@given(st.lists(st.tuples(*[st.text('é,;"\r\n x', max_size=5)] * 2), max_size=8), SHARD_SIZES)
def test_written_csv_reads_back_with_its_line_numbers(rows, shard_size):
    text, expected = io.StringIO(), []
    csv.writer(text).writerow(["a", "b"])
    for a, b in rows:
        expected += [(a, b, text.getvalue().count("\n") + 1)] if (a + b).strip() else []
        csv.writer(text).writerow([a, b])
    with tempfile.TemporaryDirectory() as folder:
        site = load(folder, "a: str = ''; b: str = ''", "a.csv", text.getvalue(), shard_size=shard_size)
        assert [(row["a"], row["b"], row["_line_no"]) for row in site.rows()] == expected
        assert counts(site)["records"] == len(rows)


@examples
@given(st.lists(st.text('é[]{},"\\\n ') | st.integers(), max_size=8), st.sampled_from([None, 0, 2]), SHARD_SIZES)
def test_a_written_array_reads_back_with_its_positions(values, indent, shard_size):
    text = json.dumps([{"s": value} for value in values], indent=indent, ensure_ascii=False)
    with tempfile.TemporaryDirectory() as folder:
        site = load(folder, "s: str", "a.json", text, shard_size=shard_size)
        texts = {number: value for number, value in enumerate(values, 1) if isinstance(value, str)}
        assert {row["_line_no"]: row["s"] for row in site.rows()} == texts
        assert counts(site)["records"] == len(values)
