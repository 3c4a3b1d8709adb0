scheme: stream
entity: member
sources:
  - {name: later, path: inputs/later-purchases.csv, time: at, categorical: [shop]}
