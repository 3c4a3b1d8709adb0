entity: number
entity_type: int64
sources:
  - {name: members, path: inputs/members.csv, profile: true, categorical: [plan], milestones: [joined]}
  - {name: purchases, path: inputs/purchases.csv, time: at, row_order: reversed, categorical: [shop], numeric: [amount]}
splits: {by: last, test: 1}
max_events: 4
tokenizer: {num_buckets: 4, min_entities: 3}
output: {format: arrow}
