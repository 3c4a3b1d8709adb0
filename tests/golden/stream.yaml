scheme: stream
entity: member
timezone: Europe/Prague
sources:
  - {name: members, path: inputs/members.csv, profile: true, categorical: [plan], birth: born}
  - name: purchases
    path: inputs/purchases.csv
    time: at
    numeric: [{column: amount, by: shop}]
    text: [note]
  - {name: visits, path: inputs/visits.csv, time: at, long: {class: kind, text: name, value: result}}
splits: {train: 0.7, test: 0.3}
seed: 1
tokenizer:
  n_bins: 4
  level_threshold: 3
  text_mode_overrides: {note: bpe}
  concept_splitters: {admission: /}
  final_vocab_size: 520
  time_scales: [86400]
  time_scale_names: [hours, days]
  state_transitions: {inside: [admission], outside: [discharge]}
  initial_state: outside
  milestone_per_state: {inside: 8hr, outside: month}
