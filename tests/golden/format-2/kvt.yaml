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
    seq: line
    unique: receipt
    lookup: [{name: shops, path: inputs/shops.csv, key: shop, take: trade}]
    where: {status: {not: [void]}}
    categorical: [trade, shop, {column: tags, split: ";"}]
    numeric: [{column: items, by: shop}]
    signed: [amount]
    text: [method, note]
  - {name: diagnoses, path: inputs/diagnoses.csv, time: day, categorical: [code]}
splits: {train: 0.7, test: 0.3}
seed: 1
until: 2024-04-27
fit_until: 2024-04-20
tokenizer: {num_buckets: 4, cardinality_threshold: 3, bpe_vocab_size: 275, hash_buckets: 4}
output: {shards: 2}
