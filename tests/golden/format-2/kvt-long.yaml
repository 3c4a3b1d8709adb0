entity: number
entity_type: int64
timezone: Europe/Prague
sources:
  - {name: members, path: inputs/members.csv, profile: true, categorical: [plan], milestones: [joined]}
  - {name: purchases, path: inputs/purchases.csv, time: at, signed: [amount], text: [method]}
splits: {path: inputs/folds.csv}
tokenizer: {num_buckets: 4}
output: {layout: long, eval_time: 2024-04-20, id_type: int32}
