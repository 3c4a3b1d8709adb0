# Shops that generate.py invented. Each file is one world, and whole worlds go to a split.
scheme: features
sources:
  - name: events
    path: worlds/*.jsonl
    run: file
    time: timestamp
    type: type
    seq: seq
    cause: causation_seq
    references: refs
    attributes: attrs
views:
  orders: refs.order_id
  customers: refs.customer_id
  global: {chunk: 4096}
splits: {train: 0.6, validation: 0.2, test: 0.2}
seed: 1
