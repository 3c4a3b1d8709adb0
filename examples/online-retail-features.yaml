# Online Retail, by Daqing Chen (2015), UCI Machine Learning Repository, doi:10.24432/C5BW33,
# CC BY 4.0. It is one shop, and so one run. A line without a customer is in the other two views.
scheme: features
sources:
  - name: invoice_line
    path: ../../shared/data/online-retail/by-day/*.csv.gz
    time: InvoiceDate
    references: {invoice: InvoiceNo, customer: CustomerID, product: StockCode}
    attributes: [Quantity, UnitPrice, Country, Description]
views: {invoices: invoice, customers: customer, products: product}
