scheme: stream
entity: member
timezone: Europe/Prague
sources:
  - {name: members, path: inputs/members.csv, profile: true, categorical: [plan], birth: born}
  - {name: purchases, path: inputs/purchases.csv, time: at, numeric: [{column: amount, by: shop}], text: [note]}
  - {name: visits, path: inputs/visits.csv, time: at, long: {code: code, value: result}}
  - {name: diagnoses, path: inputs/diagnoses.csv, time: day, long: {code: code}}
splits: {by: time, train: 2024-04-15, test: null}
tokenizer:
  n_bins: 4
  level_threshold: 3
  text_mode_overrides: {note: bpe}
  final_vocab_size: 495
  gap_edges: [1h, 6h, 1d, 1w]
  tie_order: {classes: [ADMISSION, "*", DISCHARGE], codes: true}
  max_age: 89
  keep_birth: true
  hash_buckets: 4
  parents: {path: inputs/parents.csv, pieces: [{prefix: DX//, widths: [3]}]}
  state_transitions: {inside: [ADMISSION], outside: [DISCHARGE]}
  initial_state: outside
  milestone_per_state: {inside: 8hr, outside: month}
