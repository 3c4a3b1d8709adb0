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

static size_t largest_group(const evt_file *file) {
    size_t rows = 1;
    for (int64_t i = 0; file->group_rows && i < file->n_groups; i++)
        rows = evt_max(rows, (size_t)file->group_rows[i]);
    return rows;
}

void evt_estimate_footprint(evt_file *file, const evtok_table *table) {
    const evt_layout *layout = file->layout;
    size_t rows = largest_group(file);
    file->row_size = 0;
    for (size_t use = 0; use < layout->n_uses; use++)
        file->row_size += layout->uses[use].purpose == EVT_AS_TEXT ? TEXT_CELL_SIZE : 0;
    file->reader_size = table || file->codec != EVTOK_CODEC_NONE ? DECODER_SIZE : 0;
    for (size_t i = 0; i < layout->n_inputs; i++) {
        bool measured = table && table->column_sizes && file->inputs[i].column != EVT_IN_PATH;
        size_t size = measured ? (size_t)table->column_sizes[file->inputs[i].column] : 0;
        size_t page = evt_max(PAGE_SIZE_GUESS, size / rows * PAGE_VALUES);
        /* A page is held both compressed and decompressed. */
        file->reader_size += measured ? 2 * evt_min(size, page) + COLUMN_BUFFER_SIZE : 0;
        file->row_size += evt_max(CELL_SIZE, size / rows);
    }
    if (!file->batched || file->n_groups == 0) return;
    size_t batch = (size_t)(file->size / file->n_groups);
    file->reader_size += batch / file->n_columns * evt_min(layout->n_inputs, file->n_columns);
}

size_t evt_converting_size(const evt_file *file) {
    const evt_layout *layout = file->layout;
    size_t cells =
        (size_t)(evt_file_is_text(file) + 2 * file->nested) * layout->n_inputs * sizeof(evt_str);
    size_t size = EVT_VECTOR * (cells + 2 * layout->shape->row_size);
    for (size_t i = 0; !evt_file_is_text(file) && i < layout->n_slots; i++)
        size += layout->slots[i].purpose == EVT_AS_CATEGORY ? CACHE_SIZE : 0;
    return size;
}
