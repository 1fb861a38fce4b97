import json
import tarfile

import pytest

from tests.input.support import CODECS, WHOLE_AND_CUT, numbered, refusal, rejected_lines
from tests.support import lines, public_file

THREE = numbered(7, 8, 9)


@pytest.mark.parametrize("shard_size", WHOLE_AND_CUT)
@pytest.mark.parametrize(
    ("data", "kept", "rejected"),
    [
        pytest.param(b"\xef\xbb\xbf" + THREE + b"\xef\xbb\xbf" + THREE, [7, 8, 9] * 2, [], id="joined files with BOMs"),
        pytest.param(b'\r\n{"n":7}\r\n \t\r\nnope\r\n{"n":8}', [7, 8], [4], id="CRLF, and no last line end"),
        pytest.param('{"n":7,"s":"\u2028\u2029\x85"}\n?\n'.encode(), [7], [2], id="Unicode line separators"),
        pytest.param(b'{"n":7} ok\n{"n":8}{"n":8}\n{"n":8},\n{"n":9}\n', [9], [1, 2, 3], id="text after an object"),
        pytest.param(b'{\n"n":7}\n  {"n":8}\n', [8], [1, 2], id="one object over two lines"),
        pytest.param(b'[{"n":7}]\n8\n"9"\nnull\n{"n":7}\n', [7], [1, 2, 3, 4], id="no object"),
        pytest.param(lines({"n": 7, "s": "z" * 300}, "?", {"n": 8}), [7, 8], [2], id="longer than a shard"),
        pytest.param(b"\0" * 40 + THREE, [8, 9], [1], id="a log truncated in place"),
    ],
)
def test_each_line_stands_or_falls_alone(site, data, kept, rejected, shard_size):
    site.write("a.jsonl", data)
    site.ingest(shard_size=shard_size)
    assert (site.column("n"), rejected_lines(site)) == (kept, rejected)


def test_a_stray_byte_is_escaped_and_its_reject_says_so(site):
    site.write("a.jsonl", b'{"n":1,"s":"\xfcber"}\n{"n":2}\n')
    site.ingest()
    (reject,) = site.rejects()
    assert reject["raw_record"] == '{"n":1,"s":"\\xfcber"}'
    assert "UTF-8" in reject["error_detail"]
    assert "not the exact line" in reject["error_detail"]
    assert site.column("n") == [2]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_wide_text_is_refused_with_the_setting_that_reads_it(site, encoding):
    site.write("a.jsonl", THREE.decode().encode(encoding))
    site.ingest()
    assert f'set encoding = "{encoding}"' in refusal(site)
    site.ingest(encoding=encoding, shard_size=10)
    assert (site.column("n"), site.rejects()) == ([7, 8, 9], [])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (THREE.replace(b"\n", b"\r"), "bare CR"),
        (json.dumps({"n": 1, "in": [{}]}, indent=2) * 2, "pretty-printed"),
        (json.dumps([{"n": 1}, {"n": 2}], indent=2), "JSON array"),
        ('[\n{"n":1},\n{"n":2}\n]\n', "JSON array"),
        ("// export\n" + json.dumps([{"n": 1}], indent=2), "text stands before"),
        (b"PAR1\x15\x04", "Parquet"),
    ],
)
def test_another_layout_is_named_once(site, data, cause):
    site.write("a.jsonl", data)
    site.ingest()
    assert cause in refusal(site)


@pytest.mark.parametrize(("name", "shard_size"), [("a.jsonl", "8MiB"), ("a.jsonl", 64), ("a.jsonl.gz", 64)])
def test_a_line_past_max_line_size_is_rejected_and_cut_short(site, name, shard_size):
    fits, over = (b'{"n":1}'.rjust(size) for size in (100, 101))
    data = fits + b"\r\n" + over + b"\n" + lines({"n": 2, "s": "z" * 900}, {"n": 3})
    site.write(name, CODECS["gz"](data) if name.endswith("gz") else data)
    site.ingest(max_line_size=100, shard_size=shard_size)
    assert (site.column("n"), rejected_lines(site)) == ([1, 3], [2, 3])
    for reject in site.rejects():
        assert len(reject["raw_record"]) <= 100
        assert "max_line_size" in reject["error_detail"]
        assert "cut short" in reject["error_detail"]


def test_nesting_stops_at_200_levels(site):
    site.write("a.jsonl", lines(*(f'{{"n":{n},"x":{"[" * (n - 1)}{"]" * (n - 1)}}}' for n in (200, 201, 30_000))))
    site.ingest()
    assert (site.column("n"), rejected_lines(site)) == ([200], [2, 3])
    assert all("nested" in reject["error_detail"] for reject in site.rejects())


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_every_legal_json_spelling_keeps_its_value(site, name):
    with tarfile.open(public_file("jsontestsuite-y.tar.gz")) as suite:
        texts = [suite.extractfile(member).read().strip() for member in suite if member.isfile()]
    records = [b'{"v":%s}' % text for text in texts if name == "a.json" or b"\n" not in text]
    site.write(name, b"[%s]" % b",".join(records) if name == "a.json" else lines(*records))
    site.model("v: Any").ingest(file_glob=name)
    assert len(records) > 90
    assert site.rejects() == []
    assert [repr(json.loads(text or "null")) for text in site.column("v")] == [
        repr(json.loads(r)["v"]) for r in records
    ]
