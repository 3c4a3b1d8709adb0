entity: member
sources:
  - {name: members, path: inputs/members.csv, profile: true, categorical: [plan], milestones: [joined]}
  - {name: diagnoses, path: inputs/diagnoses.csv, time: day, categorical: [code]}
tokenizer: {compat: true, num_buckets: 4}
output: {layout: long, format: arrow, eval_time: 2024-06-01}
