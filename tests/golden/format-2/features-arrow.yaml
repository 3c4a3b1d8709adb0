scheme: features
sources:
  - {name: events, path: inputs/worlds.jsonl, time: t, type: type, references: refs, attributes: attrs}
  - {name: later, path: inputs/later-worlds.jsonl, time: t, references: refs}
views: {orders: refs.order}
splits: {train: 0.5, test: 0.5}
output: {format: arrow}
