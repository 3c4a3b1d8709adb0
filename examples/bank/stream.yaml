# The invented bank as one flat sequence for each account. generate.py wrote the three files.
scheme: stream
entity: account_id
sources:
  # Wide: each cell is a fact, whose class is its column's name.
  - name: accounts
    path: accounts.csv
    profile: true
    categorical: [plan]
    numeric: [age]
  - name: payments
    path: payments.csv
    time: booked_at
    numeric: [{column: amount, by: merchant}] # The merchant, then a bin among its own amounts.
    text: [memo]
  # Long: each row is one fact. With no `class` column, the class is the source's name.
  - name: login
    path: logins.csv
    time: at
    long: {text: outcome}
splits: {train: 0.8, validation: 0.1, test: 0.1}
tokenizer:
  text_mode_overrides: {memo: bpe}
  final_vocab_size: 700
  time_scales: [86400]
  time_scale_names: [hours, days]
  milestone_per_state: {default: month}
