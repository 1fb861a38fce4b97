title: A transform drops a row, derives a column and fills a second table
rules:
  - R-JSONL-PYDANTIC-SCHEMA-SKIP
  - R-JSONL-PYDANTIC-VALIDATE-COERCE
  - R-JSONL-PYDANTIC-TRANSFORMS
  - R-JSONL-PYDANTIC-REPORT
exit_status: 0
report:
  status: completed
  ingested_files: [assays/assays.jsonl]
  load_errors: []
  pipeline_load_info_errs: null
tables:
  assays:
    columns: {assay_id: string not null, ph: double not null, ph_bucket: string not null}
    rows:
      - [A-1, 5.4, acidic]
      - [A-2, 7.4, neutral_or_basic]
  assay_metrics:
    columns: {assay_id: string not null, metric: string not null}
    rows:
      - [A-1, od600]
      - [A-1, temp]
      - [A-2, dissolved_o2]
rejected: []
