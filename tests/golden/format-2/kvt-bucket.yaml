entity: member
sources:
  - {name: members, path: inputs/members.csv, profile: true, categorical: [plan]}
  - {name: purchases, path: inputs/purchases.csv, time: at, categorical: [shop], numeric: [amount]}
splits: {train: 0.7, test: 0.3}
tokenizer: {num_buckets: 4}
