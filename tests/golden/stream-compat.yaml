scheme: stream
entity: member
sources:
  - {name: visits, path: inputs/visits.csv, time: at, long: {class: kind, text: name, number: result}}
tokenizer: {compat: true, num_seq: fused, fuse_class_to_concept: true, n_bins: 4, level_threshold: 3}
