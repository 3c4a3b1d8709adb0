scheme: stream
entity: member
sources:
  - {name: visits, path: inputs/visits.csv, time: at, long: {code: code, number: result}}
  - {name: diagnoses, path: inputs/diagnoses.csv, time: day, long: {code: code}}
until: 2024-04-20
tokenizer:
  num_type: continuous
  num_seq: fused
  level_threshold: 3
  max_age: 2
  time_scales: [86400]
  time_scale_names: [hours, days]
  concept_splitters: [{prefix: DX//, widths: [3]}]
  parents: {path: inputs/parents.csv, public: true}
output: {format: arrow}
