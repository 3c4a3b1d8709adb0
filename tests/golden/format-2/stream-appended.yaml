scheme: stream
entity: member
sources:
  - {name: purchases, path: inputs/purchases.csv, time: at, categorical: [shop], numeric: [{column: amount, by: method}]}
  - {name: later, path: inputs/later-purchases.csv, time: at, categorical: [shop], text: [note]}
splits: {train: 0.7, test: 0.3}
tokenizer: {num_seq: fused, min_entities: 3, n_bins: 4, level_threshold: 3, max_age: 2, text_mode_threshold: 3, final_vocab_size: 375}
