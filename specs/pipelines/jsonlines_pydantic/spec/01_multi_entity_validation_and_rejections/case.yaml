title: Several tables, coercion and defaults, gzip, and two kinds of reject
rules:
  - R-JSONL-PYDANTIC-ENTITY-REGISTRY
  - R-JSONL-PYDANTIC-SCHEMA-CONVERT
  - R-JSONL-PYDANTIC-VALIDATE-COERCE
  - R-JSONL-PYDANTIC-BLANK-AND-REJECT
  - R-JSONL-PYDANTIC-MULTI-ENTITY-GLOB
  - R-JSONL-PYDANTIC-REPORT
exit_status: 0
report:
  status: completed
  ingested_files: [instruments/instruments.jsonl.gz, samples/samples.jsonl]
  load_errors: []
  pipeline_load_info_errs: null
tables:
  samples:
    columns:
      sample_id: string not null (string)
      ph: double not null (number)
      biome: string not null (string)
      tags: "list<element: string> not null (array)"
    rows:
      - [s-1, 6.5, terrestrial, [soil, core]]
      - [s-2, 7.8, marine, [water]]
  instruments:
    columns: &instrument
      instrument_id: string not null (string)
      platform: string not null (string)
      active: bool not null (boolean)
    rows:
      - [inst-1, Illumina, true]
  unpopulated:
    columns: *instrument
    rows: []
rejected:
  - table_name: samples
    source_file: samples/samples.jsonl
    line_no: 3
    raw_record: '{"sample_id": "s-bad-json", "ph": }'
    error_detail: "Expecting value: line 1 column 35 (char 34)"
  - table_name: samples
    source_file: samples/samples.jsonl
    line_no: 4
    raw_record: '{"sample_id": "s-bad-model", "ph": "not-a-float"}'
    error_detail: >-
      [{"type": "float_parsing", "loc": ["ph"],
      "msg": "Input should be a valid number, unable to parse string as a number", "input": "not-a-float",
      "url": "https://errors.pydantic.dev/PYDANTIC_VERSION/v/float_parsing"}]
