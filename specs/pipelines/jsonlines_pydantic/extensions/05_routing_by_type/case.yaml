title: Each branch of a tagged union fills its own table, and an unknown tag is rejected once
rules: [R-FASTJSONL-ROUTING]
exit_status: 0
report:
  status: completed
  ingested_files: [events/events.jsonl]
tables:
  events_click:
    columns: {kind: string not null (string), page: string not null (string)}
    rows:
      - [click, /]
      - [click, /cart]
  events_purchase:
    columns: {kind: string not null (string), cents: int64 not null (integer), coupon: string (string)}
    rows:
      - [purchase, 1250, null]
rejected:
  - table_name: events
    source_file: events/events.jsonl
    line_no: 3
    raw_record: '{"kind": "scroll"}'
    error_detail: >-
      [{"type": "union_tag_invalid", "loc": [],
      "msg": "Input tag 'scroll' found using 'kind' does not match any of the expected tags: 'click', 'purchase'",
      "input": {"kind": "scroll"},
      "ctx": {"discriminator": "'kind'", "tag": "scroll", "expected_tags": "'click', 'purchase'"},
      "url": "https://errors.pydantic.dev/PYDANTIC_VERSION/v/union_tag_invalid"}]
