scheme: features
sources:
  - name: events
    path: [inputs/worlds.jsonl, inputs/later-worlds.jsonl]
    run: world
    time: t
    type: type
    seq: seq
    cause: cause
    references: refs
    attributes: attrs
views: {orders: refs.order, global: {chunk: 5}}
splits: {train: 0.7, test: 0.3}
seed: 1
metadata: inputs/notes
