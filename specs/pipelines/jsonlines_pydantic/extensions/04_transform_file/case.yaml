title: Simple operations, JSONata and a function reshape records before the model judges them
rules: [R-FASTJSONL-TRANSFORM-FILE]
exit_status: 0
report:
  status: completed
  ingested_files: [readings/readings.jsonl]
tables:
  readings:
    columns:
      probe: string not null (string)
      day: date32[day] not null (date)
      depth_cm: int64 not null (integer)
    rows:
      - [north-1, 2025-03-02, 40]
      - [south-3, 2025-03-04, 15]
rejected:
  - table_name: readings
    source_file: readings/readings.jsonl
    line_no: 3
    raw_record: '{"probeId": 2, "day": "03/03/2025", "depth": "5.9", "site": "south"}'
    error_detail: >-
      [{"type": "int_type", "loc": ["depth_cm"], "msg": "Input should be a valid integer", "input": "5.9",
      "url": "https://errors.pydantic.dev/PYDANTIC_VERSION/v/int_type"}]
