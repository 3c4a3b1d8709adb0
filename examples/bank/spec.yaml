# An invented bank: one history for each account. generate.py wrote the three files.
entity: account_id
sources:
  - name: accounts
    path: accounts.csv
    profile: true # One row for each account, and no time.
    categorical: [plan]
    numeric: [age]
    milestones: [opened]
  - name: payments
    path: payments.csv
    time: booked_at
    categorical: [merchant]
    numeric: [balance]
    signed: [amount] # Two tokens: the magnitude and the sign.
    text: [memo]
  - name: logins
    path: logins.csv
    time: at
    categorical: [device, outcome]
splits: {train: 0.8, validation: 0.1, test: 0.1}
tokenizer: {num_buckets: 10}
