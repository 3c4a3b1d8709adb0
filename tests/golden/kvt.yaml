entity: member
timezone: Europe/Prague
sources:
  - name: members
    path: inputs/members.csv
    profile: true
    missing: [NA]
    categorical: [plan]
    numeric: [height]
    milestones: [joined]
  - name: purchases
    path: inputs/purchases.csv
    time: at
    lookup: [{name: shops, path: inputs/shops.csv, key: shop, take: trade}]
    columns: {till: {concat: [shop, {const: /}, method]}}
    where: {status: ok}
    categorical: [trade, till]
    numeric: [{column: items, by: shop}]
    signed: [amount]
    text: [method, note]
  - name: visits
    path: inputs/visits.csv
    time: at
    skip_missing: true
    categorical: [kind, name]
splits: {train: 0.7, test: 0.3}
seed: 1
until: 2024-05-05
fit_until: 2024-04-25
tokenizer: {num_buckets: 4, cardinality_threshold: 3, bpe_vocab_size: 280}
output: {shards: 2}
