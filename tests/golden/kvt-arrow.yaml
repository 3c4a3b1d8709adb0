entity: number
entity_type: int64
sources:
  - {name: members, path: inputs/members.csv, profile: true, categorical: [plan], milestones: [joined]}
  - {name: purchases, path: inputs/purchases.csv, time: at, categorical: [shop], numeric: [amount]}
splits: {train: 0.7, test: 0.3}
min_events: 0
max_events: 5
tokenizer: {num_buckets: 4}
output: {format: arrow}
