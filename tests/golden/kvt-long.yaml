entity: member
timezone: Europe/Prague
sources:
  - {name: members, path: inputs/members.csv, profile: true, categorical: [plan], milestones: [joined]}
  - {name: purchases, path: inputs/purchases.csv, time: at, signed: [amount], text: [note]}
splits: {train: 0.7, test: 0.3}
tokenizer: {compat: true, num_buckets: 4, cardinality_threshold: 3, bpe_vocab_size: 280}
output: {layout: long, eval_time: 2024-06-01}
