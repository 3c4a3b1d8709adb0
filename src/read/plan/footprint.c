#include "read/plan/footprint.h"

#include "arrow/vector.h"

#define CELL_SIZE 8
#define TEXT_CELL_SIZE 128
#define DECODER_SIZE (8 * EVT_MIB)
#define CACHE_SIZE (192 * EVT_KIB)

/* Parquet writers close a page at about this size, but check only every PAGE_VALUES values. */
#define PAGE_SIZE_GUESS EVT_MIB
#define PAGE_VALUES 1024
#define COLUMN_BUFFER_SIZE (96 * EVT_KIB)

#define FEW_COLUMNS 16
#define FOOTER_ENTRY_SIZE EVT_KIB /* For each column of each row group. */

static size_t largest_group(const evt_file *file) {
    size_t rows = 1;
    for (int64_t i = 0; file->group_rows && i < file->n_groups; i++)
        rows = evt_max(rows, (size_t)file->group_rows[i]);
    return rows;
}

/* A page is held both compressed and decompressed. */
static size_t size_of_pages(size_t column_size, size_t rows) {
    size_t page = evt_max(PAGE_SIZE_GUESS, column_size / rows * PAGE_VALUES);
    return 2 * evt_min(column_size, page) + COLUMN_BUFFER_SIZE;
}

size_t evt_column_reader_size(const evt_file *file, const evtok_table *table, int32_t column) {
    size_t size = table->column_sizes ? (size_t)table->column_sizes[column] : 0;
    /* Among so many columns, their decoded dictionaries count too. */
    return size_of_pages(size, largest_group(file)) + evt_min(size, PAGE_SIZE_GUESS);
}

bool evt_needs_bands(const evt_context *ctx, const evt_file *file) {
    return file->format == EVT_FORMAT_PARQUET && !file->given &&
           file->layout->n_inputs > FEW_COLUMNS && file->reader_size > evt_memory_cap(ctx) / 4;
}

size_t evt_band_size(const evt_context *ctx) {
    return evt_memory_cap(ctx) / 16;
}

size_t evt_backend_size(const evt_context *ctx, const evt_file *file) {
    if (!evt_needs_bands(ctx, file)) return file->reader_size;
    size_t footer = file->n_columns * (size_t)(file->n_groups + 1) * FOOTER_ENTRY_SIZE;
    return DECODER_SIZE + evt_band_size(ctx) + evt_min(footer, evt_memory_cap(ctx) / 4);
}

void evt_estimate_footprint(evt_file *file, const evtok_table *table) {
    const evt_layout *layout = file->layout;
    size_t rows = largest_group(file);
    file->row_size = 0;
    for (size_t use = 0; use < layout->n_uses; use++)
        file->row_size += evt_purpose_is_text(layout->uses[use].purpose) ? TEXT_CELL_SIZE : 0;
    file->reader_size = table || file->codec != EVTOK_CODEC_NONE ? DECODER_SIZE : 0;
    for (size_t i = 0; i < layout->n_inputs; i++) {
        bool measured = table && table->column_sizes && file->inputs[i].column != EVT_IN_PATH;
        size_t size = measured ? (size_t)table->column_sizes[file->inputs[i].column] : 0;
        file->reader_size += measured ? size_of_pages(size, rows) : 0;
        file->row_size += evt_max(CELL_SIZE, size / rows);
    }
    if (!file->batched || file->n_groups == 0) return;
    size_t batch = (size_t)(file->size / file->n_groups);
    file->reader_size += batch / file->n_columns * evt_min(layout->n_inputs, file->n_columns);
}

size_t evt_converting_size(const evt_context *ctx, const evt_file *file, size_t piece_size) {
    const evt_layout *layout = file->layout;
    size_t cells =
        (size_t)(evt_file_is_text(file) + 2 * file->nested) * layout->n_inputs * sizeof(evt_str);
    size_t each_row = cells + 2 * layout->shape->row_size, size = EVT_VECTOR * each_row;
    if (evt_file_is_text(file)) return size;
    /* Short pieces get no cache of codes, and nor do bands, beyond a small share of the cap. */
    size_t rows = piece_size / evt_max(file->row_size, 1) + 1;
    if (rows < EVT_VECTOR && !file->nested) size = rows * each_row;
    if (rows < EVT_VECTOR || evt_needs_bands(ctx, file)) return size + 2 * piece_size;
    for (size_t i = 0; i < layout->n_slots; i++)
        size += layout->slots[i].purpose == EVT_AS_CATEGORY ? CACHE_SIZE : 0;
    return size;
}

evtok_status evt_check_room_to_read(evt_context *ctx, const evt_file *file, size_t size) {
    if (size <= evt_memory_left(ctx)) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_NO_MEMORY,
                    "reading '%s' takes about %s, more than the memory cap leaves; raise --memory, "
                    "or write the file with smaller %s",
                    file->path, evt_size(size).text,
                    file->batched ? "record batches" : "row groups, or declare fewer columns");
}
