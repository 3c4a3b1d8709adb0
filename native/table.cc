#include "table.h"

#include <cerrno>
#include <utility>

#include <arrow/c/bridge.h>

#include "failure.h"

namespace evt {
namespace {

constexpr int64_t default_batch_rows = 65536;

// Arrow's own ExportRecordBatchReader lets exceptions through, and calls damage an I/O error.
struct Stream {
    std::unique_ptr<Batches> batches;
    evtok_error error = {};
};

Stream *state_of(ArrowArrayStream *stream) {
    return static_cast<Stream *>(stream->private_data);
}

int to_errno(evtok_status status) {
    switch (status) {
    case EVTOK_OK:
        return 0;
    case EVTOK_INVALID:
        return EINVAL;
    case EVTOK_NO_MEMORY:
        return ENOMEM;
    default:
        return EIO;
    }
}

int get_schema(ArrowArrayStream *stream, ArrowSchema *out) noexcept {
    Stream *state = state_of(stream);
    return to_errno(
        guard(&state->error, [&] { check(arrow::ExportSchema(*state->batches->schema(), out)); }));
}

int get_next(ArrowArrayStream *stream, ArrowArray *out) noexcept {
    Stream *state = state_of(stream);
    *out = {};
    return to_errno(guard(&state->error, [&] {
        const auto batch = state->batches->next();
        if (batch) check(arrow::ExportRecordBatch(*batch, out));
    }));
}

const char *get_last_error(ArrowArrayStream *stream) noexcept {
    return state_of(stream)->error.message;
}

void release(ArrowArrayStream *stream) noexcept {
    delete state_of(stream);
    *stream = {};
}

} // namespace

Table::~Table() {
    if (schema_.release) schema_.release(&schema_);
}

void Table::set_layout(const arrow::Schema &schema, int n_groups, std::vector<int64_t> group_rows,
                       std::vector<int64_t> column_sizes) {
    check(arrow::ExportSchema(schema, &schema_));
    n_groups_ = n_groups;
    group_rows_ = std::move(group_rows);
    column_sizes_ = std::move(column_sizes);
}

evtok_table Table::describe() {
    return {.handle = this,
            .schema = &schema_,
            .n_groups = n_groups_,
            .group_rows = group_rows_.empty() ? nullptr : group_rows_.data(),
            .column_sizes = column_sizes_.empty() ? nullptr : column_sizes_.data()};
}

Request Table::checked(const evtok_table_request &request) const {
    if (request.first_group < 0 || request.n_groups < 0 ||
        request.n_groups > n_groups_ - request.first_group) {
        throw Failure(EVTOK_USAGE, "the request names groups that the table lacks");
    }
    std::vector<int> columns;
    for (int64_t i = 0; i < request.n_columns; i++) {
        const int column = request.columns[i];
        const int lowest = columns.empty() ? 0 : columns.back() + 1;
        if (column < lowest || column >= schema_.n_children) {
            throw Failure(EVTOK_USAGE, "the request's columns must exist, and rise");
        }
        columns.push_back(column);
    }
    return {.first_group = static_cast<int>(request.first_group),
            .end_group = static_cast<int>(request.first_group + request.n_groups),
            .columns = std::move(columns),
            .batch_rows = request.batch_rows > 0 ? request.batch_rows : default_batch_rows,
            .dictionaries = request.dictionaries != 0};
}

void Table::export_stream(ArrowArrayStream *stream, const evtok_table_request &request) const {
    auto state = std::make_unique<Stream>();
    state->batches = read(checked(request));
    *stream = {.get_schema = get_schema,
               .get_next = get_next,
               .get_last_error = get_last_error,
               .release = release,
               .private_data = state.release()};
}

} // namespace evt
