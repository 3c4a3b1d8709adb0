# Online Retail, by Daqing Chen (2015), UCI Machine Learning Repository, doi:10.24432/C5BW33,
# CC BY 4.0, as one gzipped CSV file for each day. Rows without a customer are left out and counted.
entity: CustomerID
entity_type: int64 # The files spell ids as floats: 17850.0.
sources:
  - name: invoice_lines
    path: ../../shared/data/online-retail/by-day/*.csv.gz
    time: InvoiceDate
    categorical: [StockCode, Country]
    text: [Description]
    numeric: [UnitPrice]
    signed: [Quantity] # Returns are negative.
splits: {train: 0.8, validation: 0.1, test: 0.1}
