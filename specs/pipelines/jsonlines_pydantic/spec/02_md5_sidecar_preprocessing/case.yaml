title: A file whose MD5 sidecar disagrees is refused, and the other loads
rules: [R-JSONL-PYDANTIC-PREPROCESS-MD5, R-JSONL-PYDANTIC-REPORT]
exit_status: 3
report:
  status: completed with errors
  ingested_files: [samples/good.jsonl]
  load_errors: ["File pre-processing failed for samples/bad.jsonl: MD5 mismatch for samples/bad.jsonl"]
  pipeline_load_info_errs: null
tables:
  samples:
    columns:
      sample_id: string not null (string)
      ph: double not null (number)
      biome: string not null (string)
      tags: "list<element: string> not null (array)"
    rows:
      - [s-10, 7.1, aquatic, [lake]]
  instruments:
    columns: &instrument
      instrument_id: string not null (string)
      platform: string not null (string)
      active: bool not null (boolean)
    rows: []
  unpopulated:
    columns: *instrument
    rows: []
rejected:
  - table_name: samples
    source_file: samples/bad.jsonl
    line_no: null
    raw_record: null
    error_detail: >-
      MD5 mismatch for samples/bad.jsonl:
      expected 00000000000000000000000000000000, got d8981895f8c957b2edf853991bd4f5c4
