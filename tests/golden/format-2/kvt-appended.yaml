entity: member
sources:
  - {name: members, path: inputs/later-members.csv, profile: true, categorical: [plan]}
  - name: purchases
    path: [inputs/purchases.csv, inputs/later-purchases.csv]
    time: at
    categorical: [shop]
    numeric: [amount]
  - {name: diagnoses, path: inputs/diagnoses.csv, time: day, categorical: [code]}
splits: {train: 0.7, test: 0.3}
tokenizer: {num_buckets: 4}
