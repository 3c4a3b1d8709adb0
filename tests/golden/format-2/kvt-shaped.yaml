entity: refs.customer
sources:
  - name: events
    path: inputs/worlds.jsonl
    time: t
    time_format: s
    date_at: start
    explode: refs.parts
    columns: {part: {concat: [world, {const: /}, refs.parts]}}
    skip_missing: true
    on_invalid: skip
    categorical: [part, {column: refs.order, list: true}]
    numeric: [attrs.qty]
tokenizer: {num_buckets: 2, min_freq: 1}
