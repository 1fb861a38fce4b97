"""The column lane, the row lane and the plain reading agree. PROPERTY_SCALE=100 runs a hundred times as many."""

import gzip
import json
import random
import shutil
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks.models import Country, Encounter, MathProblem, ZeekDns
from tests.lanes.generate import random_lines, random_model
from tests.lanes.plain import as_read, comparable, read_plainly
from tests.support import SCALE, public_file

MODELS_PER_SEED = 30


def assert_lanes_agree(site, model, data):
    """Returns how many lines the column lane took."""
    site.write("t/a.jsonl", data)
    published = []
    for column_lane in (False, True):
        shutil.rmtree(site.output, ignore_errors=True)
        result = site.ingest(models={"t": model}, column_lane=column_lane)
        published.append(site.published())
    assert published[0] == published[1]
    table = pq.read_table(site.output / "t")
    rows, rejects = read_plainly(model, table.schema, data)
    found = {row["line_no"]: row["error_detail"] for row in site.rejects()}
    assert {number: detail if rejects.get(number) else None for number, detail in found.items()} == rejects
    assert comparable(as_read(table)) == comparable(rows)
    own = result.tables["t"]
    return round(own.column_lane * (own.records - own.blank))


@pytest.mark.parametrize("seed", range(4 * SCALE))
def test_lanes_agree_on_generated_models_and_mutated_lines(site, seed):
    taken = 0
    for number in range(MODELS_PER_SEED):
        source = random.Random(seed * MODELS_PER_SEED + number)
        shape = random_model(source, depth=2)
        taken += assert_lanes_agree(site, shape.annotation, random_lines(source, shape, 60))
    assert taken > MODELS_PER_SEED * 60 // 20


@pytest.mark.parametrize("column_lane", [True, False])
@pytest.mark.parametrize(
    ("name", "model"),
    [("fhir-encounter.ndjson.gz", Encounter), ("zeek-dns.json.gz", ZeekDns), ("gsm8k-test.jsonl.gz", MathProblem)],
)
def test_public_files_equal_the_plain_reading(site, name, model, column_lane):
    result = site.ingest(input_dir=public_file(name), models={"t": model}, column_lane=column_lane)
    table = pq.read_table(site.output / "t")
    with gzip.open(public_file(name)) as lines:
        dumps = [model.model_validate(json.loads(line)).model_dump() for line in lines]
    for dump in dumps:
        dump |= {key: str(value) for key, value in dump.items() if isinstance(value, UUID)}
    assert table.equals(pa.Table.from_pylist(dumps, table.schema))
    assert (result.tables["t"].column_lane > 0) == column_lane


def test_a_public_file_with_mixed_types_equals_the_plain_reading(site):
    assert assert_lanes_agree(site, Country, gzip.decompress(public_file("countries.json.gz").read_bytes())) > 0
    assert site.rejects() == []


def test_a_third_party_model_with_cycles_and_its_own_dump_loses_nothing(site):
    from fhir.resources.R4B.encounter import Encounter as ThirdParty

    with gzip.open(public_file("fhir-encounter.ndjson.gz")) as lines:
        given = [json.loads(line) for line in lines]
    result = site.ingest(input_dir=public_file("fhir-encounter.ndjson.gz"), models={"t": ThirdParty})
    table = pq.read_table(site.output / "t")
    assert (len(table), result.rejected) == (len(given), 0)
    assert pq.ParquetFile(site.output / "t/part-00000.parquet").metadata.num_columns < 60
    columns = {field.alias: name for name, field in ThirdParty.model_fields.items()}
    for key, name in columns.items():
        assert table[name].is_valid().to_pylist() == [key in record for record in given], name
    assert [json.loads(text) for text in table["class_fhir"].to_pylist()] == [record["class"] for record in given]
    assert set(table["_extra"].to_pylist()) == {'{"resourceType":"Encounter"}'}
