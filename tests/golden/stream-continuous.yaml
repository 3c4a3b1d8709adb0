scheme: stream
entity: number
entity_type: int64
sources:
  - {name: purchases, path: inputs/purchases.csv, time: at, numeric: [items, {column: amount, by: method}]}
tokenizer: {num_type: continuous, level_threshold: 3, namespace_concepts_by_class: true}
