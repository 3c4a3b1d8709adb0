# The PKDD'99 Discovery Challenge financial data, by Petr Berka and Marta Sochorova, in an edition
# with English labels and the transactions of 354 accounts. It may not be redistributed.
entity: account_id
entity_type: int64
sources:
  - name: accounts
    path: ../../shared/data/berka/account.csv
    profile: true
    time_format: "%y%m%d"
    categorical: [district_id, frequency]
    milestones: [date] # The day the account was opened.
  - name: transactions
    path: ../../shared/data/berka/trans_test.csv.gz
    time: date
    time_format: "%y%m%d"
    categorical: [type, operation, k_symbol, bank]
    numeric: [amount]
    signed: [balance]
splits: {train: 0.8, validation: 0.1, test: 0.1}
