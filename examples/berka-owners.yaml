# The PKDD'99 Discovery Challenge financial data, by Petr Berka and Marta Sochorova, in an edition
# with English labels and the transactions of 354 accounts. It may not be redistributed.
entity: account_id
entity_type: int64
sources:
  - name: accounts
    path: ../../shared/data/berka/account.csv
    profile: true
    lookup: # From the account to its owner, and from the owner to the district.
      - {path: ../../shared/data/berka/disp.csv, where: {type: OWNER}, key: account_id, take: client_id}
      - {path: ../../shared/data/berka/client.csv, key: client_id, take: {owner_district: district_id}}
      - path: ../../shared/data/berka/district.csv
        key: {owner_district: code}
        take: {owner_region: region, district_salary: average salary, unemployment: unemploymant rate '95}
    columns: {branch_district: district_id, opened: date}
    missing: ["?"]
    time_format: "%y%m%d"
    categorical: [branch_district, owner_district, owner_region, frequency]
    numeric: [district_salary, unemployment]
    milestones: [opened]
  - name: transactions
    path: ../../shared/data/berka/trans_test.csv.gz
    time: date
    time_format: "%y%m%d"
    date_at: end # The balance is not known before the day is over. It is the default for dates.
    missing: [" "]
    skip_missing: true
    categorical: [type, operation, k_symbol]
    numeric: [{column: amount, by: type}]
    signed: [balance]
splits: {train: 0.8, validation: 0.1, test: 0.1}
tokenizer: {min_freq: 1}
