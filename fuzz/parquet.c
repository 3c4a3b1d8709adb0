/* Reading rows of Parquet, one or all. The input is read as a file, which may fail. It is then
 * taken as the numbers of some rows, which are written, and must be read back. Pages are stored as
 * they are, so that a changed byte reaches their decoders. */
#include <stdio.h>

#include "dataset/parquet/container.h"
#include "dataset/parquet/group_reader.h"
#include "store/mapping.h"
#include "support/fuzz.h"

enum { NAMES, COUNTS, IDS, TIMES, COLUMNS };

static const evt_schema schema = {.fields = {{"name", EVT_UTF8},
                                             {"count", EVT_INT64},
                                             {"ids", EVT_INT32, EVT_IN_GROUP, .group = 1},
                                             {"times", EVT_TIMESTAMP, EVT_IN_GROUP, .group = 1}},
                                  .count = COLUMNS};

static evtok_status store(void *state, void *out, size_t capacity, size_t *written,
                          const void *data, size_t size, evtok_error *error) {
    (void)state, (void)capacity, (void)error;
    if (size > 0) memcpy(out, data, size);
    *written = size;
    return EVTOK_OK;
}

static evtok_status fetch(void *state, void *out, size_t unpacked_size, const void *frame,
                          size_t size, evtok_error *error) {
    size_t written;
    return size == unpacked_size ? store(state, out, size, &written, frame, size, error)
                                 : EVTOK_INVALID;
}

static const evtok_backend backend = {sizeof backend, .compress = store, .decompress = fetch};

static evt_str cell_of(const evt_rows *rows, size_t column, size_t row) {
    evt_str cell;
    cell.data = evt_rows_cell(rows, column, row, &cell.size);
    cell.size *= evt_value_width(schema.fields[column].type);
    return cell;
}

/* With `wanted`, the row must be read, and be that one's. */
static void read_row(evt_context *ctx, evt_str file, size_t row, const evt_rows *wanted) {
    evt_row_reader reader = {0};
    evt_rows rows = {0};
    bool open = evt_row_reader_open(&reader, file, 0, COLUMNS);
    REQUIRE(open || !wanted);
    REQUIRE_OK(&ctx->error, evt_rows_begin(ctx, &rows, &schema));
    for (size_t column = 0; open && column < COLUMNS; column++) {
        bool read = accepted(&ctx->error, evt_row_reader_read(ctx, &reader, &rows, column, row, 1));
        REQUIRE(read || !wanted);
        if (wanted) REQUIRE_SAME(cell_of(&rows, column, 0), cell_of(wanted, column, row));
    }
    evt_rows_free(&rows);
    evt_row_reader_free(&reader);
}

static void read_group(evt_context *ctx, evt_str file, size_t count, const evt_rows *wanted) {
    evt_row_reader reader = {0};
    evt_rows rows = {0};
    REQUIRE_OK(&ctx->error, evt_rows_begin(ctx, &rows, &schema));
    bool read = evt_row_reader_open(&reader, file, 0, COLUMNS) &&
                accepted(&ctx->error, evt_read_whole_group(ctx, &rows, &reader, count));
    REQUIRE(read || !wanted);
    for (size_t i = 0; wanted && i < count * COLUMNS; i++)
        REQUIRE_SAME(cell_of(&rows, i % COLUMNS, i / COLUMNS),
                     cell_of(wanted, i % COLUMNS, i / COLUMNS));
    evt_rows_free(&rows);
}

static evtok_status add_row(evt_context *ctx, evt_rows *rows, evt_str *input) {
    evt_values *columns = rows->columns;
    int64_t count = (int64_t)take_bits(input, 1), time = 0;
    evt_str name = evt_str_of(&"abcdefg"[count % 8]);
    size_t width = take_bits(input, 1) % 9;
    EVT_TRY(evt_buffer_append(ctx, &columns[NAMES].values, name.data, name.size));
    EVT_TRY(evt_buffer_append(ctx, &columns[COUNTS].values, &count, sizeof count));
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = take_bits(input, width);
        time = (int64_t)((uint64_t)time + bits + (uint64_t)i);
        EVT_TRY(evt_buffer_append(ctx, &columns[IDS].values, &bits, sizeof(int32_t)));
        EVT_TRY(evt_buffer_append(ctx, &columns[TIMES].values, &time, sizeof time));
    }
    return evt_rows_end_row(ctx, rows);
}

static evtok_status write_file(evt_context *ctx, const char *path, const evt_rows *rows) {
    evt_parquet_group group = {0};
    evt_parquet_footer footer = {0};
    evt_output *output = NULL;
    EVT_TRY(evt_parquet_group_pack(ctx, &group, rows));
    EVT_TRY(evt_output_open(ctx, &output, path));
    EVT_TRY(evt_parquet_write_start(ctx, output));
    EVT_TRY(evt_parquet_write_group(ctx, output, &footer, &schema, &group));
    EVT_TRY(evt_parquet_write_end(ctx, output, &footer, &schema));
    EVT_TRY(evt_output_finish(ctx, output));
    evt_output_free(output);
    evt_parquet_footer_free(&footer);
    evt_parquet_group_free(&group);
    return EVTOK_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    evt_context ctx = {.backend = &backend};
    evt_str input = {(const char *)data, size};
    for (size_t row = 0; row < 3; row++)
        read_row(&ctx, input, row, NULL);
    read_group(&ctx, input, 3, NULL);

    /* So few rows that no page is large enough for the frames that evtok codes by itself. */
    evt_rows rows = {0};
    uint64_t place = take_bits(&input, 3), flipped = take_bits(&input, 1);
    REQUIRE_OK(&ctx.error, evt_rows_begin(&ctx, &rows, &schema));
    while (rows.count == 0 || (input.size > 0 && rows.count < 24))
        REQUIRE_OK(&ctx.error, add_row(&ctx, &rows, &input));
    const char *path = put_file("rows.parquet", (evt_str){0});
    evt_mapping file;
    evt_buffer copy = {0};
    REQUIRE(remove(path) == 0);
    REQUIRE_OK(&ctx.error, write_file(&ctx, path, &rows));
    REQUIRE_OK(&ctx.error, evt_map_file(&ctx, &file, path));
    REQUIRE_OK(&ctx.error, evt_buffer_append(&ctx, &copy, file.data, file.size));
    ((uint8_t *)copy.data)[place % copy.size] ^= (uint8_t)flipped;
    for (size_t row = 0; row < rows.count; row++) {
        read_row(&ctx, (evt_str){file.data, file.size}, row, &rows);
        read_row(&ctx, (evt_str){copy.data, copy.size}, row, NULL);
    }
    read_group(&ctx, (evt_str){file.data, file.size}, rows.count, &rows);
    read_group(&ctx, (evt_str){copy.data, copy.size}, rows.count, NULL);
    evt_buffer_free(&copy);
    evt_unmap(&file);
    evt_rows_free(&rows);
    return 0;
}
