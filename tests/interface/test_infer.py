import gzip
import tempfile

import pytest
from hypothesis import given, settings

import fastjsonl
from fastjsonl import SetupError
from tests.inference import strategies
from tests.interface.support import numbered
from tests.support import SCALE, Site, lines, public_file


def assert_infer_then_ingest_is_clean(site, source, **options):
    inferred = fastjsonl.infer(source, workers=1, **options)
    site.models.write_text(inferred.module, "utf-8")
    result = site.ingest(input_dir=source, **options)
    assert (site.rejects(), result.notes, result.errors) == ([], [], [])
    assert {name: table.rows for name, table in result.tables.items()} == inferred.records
    return inferred


@pytest.mark.parametrize(
    "name", ["countries.json.gz", "fhir-encounter.ndjson.gz", "gsm8k-test.jsonl.gz", "zeek-dns.json.gz"]
)
def test_a_public_file_loads_cleanly_under_its_inferred_model(site, name):
    assert_infer_then_ingest_is_clean(site, public_file(name))


@settings(max_examples=40 * SCALE)
@given(strategies.records)
def test_generated_records_load_cleanly_under_their_inferred_model(records):
    with tempfile.TemporaryDirectory() as folder:
        site = Site(folder)
        site.write("t/a.jsonl", lines(*records))
        assert_infer_then_ingest_is_clean(site, site.input)


def test_each_folder_is_a_table_and_csv_is_read_too(site):
    site.write("orders/a.jsonl", lines({"id": 1}))
    site.write("zones/a.csv", "zip,since\n007,2024-01-01\n")
    site.write("notes.txt", "none")
    inferred = assert_infer_then_ingest_is_clean(site, site.input, file_glob=["*.jsonl", "*.csv"])
    assert inferred.records == {"orders": 1, "zones": 1}
    assert "notes.txt" in inferred.notices[0]
    assert site.column("zip", "zones") == ["007"]


def test_a_folder_of_files_is_one_table(site):
    site.write("a.jsonl", lines({"id": 1}))
    assert assert_infer_then_ingest_is_clean(site, site.input).records == {"in": 1}


def test_a_folder_that_cannot_name_a_table_gets_a_notice(site):
    site.write("day=1/a.jsonl", lines({"id": 1}))
    assert fastjsonl.infer(site.input).notices == ['to ingest, set folder = "day=1" under [tables."day_1"]']


def test_a_sample_is_each_tables_first_records(site):
    site.write("t/a.jsonl", numbered())
    site.write("u/a.jsonl.gz", gzip.compress(numbered(), compresslevel=0))
    inferred = fastjsonl.infer(site.input, sample=90, shard_size="1KiB")
    assert inferred.records == {"t": 90, "u": 90}
    assert "a sample of 180 records" in inferred.module
    assert "id: int\n" in inferred.module


def test_the_command_reads_a_pipe_as_a_pool_reads_the_file_and_counts_what_it_skips(site):
    data = numbered() + lines("not JSON", [1])
    done = site.run("infer", "-", input=data.decode())
    assert done.stdout == fastjsonl.infer(site.write("records.jsonl", data), shard_size="4KiB", workers=2).module
    assert done.stderr == "records: read 600 records; skipped 2 lines without a JSON object\n"


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [("a.json", {}, "--file-glob"), ("a.jsonl", {}, "no JSON object"), ("a.jsonl", {"sample": 0}, "at least 1")],
)
def test_nothing_to_learn_from_is_a_mistake(site, name, options, words):
    site.write(name, "1\n")
    with pytest.raises(SetupError, match=words):
        fastjsonl.infer(site.input, **options)
