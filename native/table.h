// An open Parquet or Arrow IPC file, and its export through the Arrow C interfaces.
#ifndef EVT_NATIVE_TABLE_H
#define EVT_NATIVE_TABLE_H

#include <cstdint>
#include <memory>
#include <vector>

#include <arrow/record_batch.h>

#include "evtok.h"
#include "storage.h"

namespace evt {

// An evtok_table_request that has been checked against its table.
struct Request {
    int first_group = 0;
    int end_group = 0;
    std::vector<int> columns;
    int64_t batch_rows = 0;
    bool dictionaries = false;
};

// The answer to one request. It belongs to one thread at a time.
class Batches {
  public:
    virtual ~Batches() = default;

    virtual std::shared_ptr<arrow::Schema> schema() const = 0;

    // Null at the end. Every offset of a batch is within bounds.
    virtual std::shared_ptr<arrow::RecordBatch> next() = 0;
};

class Table {
  public:
    Table() = default;
    Table(const Table &) = delete;
    Table &operator=(const Table &) = delete;
    virtual ~Table();

    // The view that the library gets. It lasts as long as the table.
    evtok_table describe();

    // Any number of threads may call this.
    void export_stream(ArrowArrayStream *stream, const evtok_table_request &request) const;

  protected:
    // A constructor calls this once. The vectors are empty where only reading tells.
    void set_layout(const arrow::Schema &schema, int n_groups, std::vector<int64_t> group_rows,
                    std::vector<int64_t> column_sizes = {});

  private:
    virtual std::unique_ptr<Batches> read(Request request) const = 0;
    Request checked(const evtok_table_request &request) const;

    ArrowSchema schema_ = {};
    int n_groups_ = 0;
    std::vector<int64_t> group_rows_;
    std::vector<int64_t> column_sizes_;
};

// A remote file is read in fewer and larger pieces.
std::unique_ptr<Table> open_parquet(File file, bool remote);

// An IPC file, which Feather version 2 is too, or an IPC stream.
std::unique_ptr<Table> open_ipc(File file);

} // namespace evt
#endif
