scheme: stream
entity: member
sources:
  - {name: purchases, path: inputs/purchases.csv, time: at, long: {class: status, text: shop, number: items}}
tokenizer: {compat: true, num_seq: fused, fuse_class_to_concept: true, n_bins: 4, level_threshold: 3}
