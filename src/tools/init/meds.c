/* Recognizing the Medical Event Data Standard, which lays down the folders and the columns. */
#include "store/backend.h"
#include "store/path.h"
#include "tools/init/draft.h"

/* The first three are required. */
static const char *const COLUMNS[] = {"subject_id", "time", "code", "numeric_value", "text_value"};
#define N_REQUIRED 3

static bool is_data_file(const char *path, evt_str root) {
    static const char folder[] = "/data/", suffix[] = ".parquet";
    size_t size = strlen(path);
    if (evt_str_is(root, ".") && strncmp(path, "data/", strlen("data/")) == 0) root.size = 0;
    bool below = root.size == 0 || (strncmp(path, root.data, root.size) == 0 &&
                                    strncmp(path + root.size, folder, strlen(folder)) == 0);
    return below && size > strlen(suffix) && strcmp(path + size - strlen(suffix), suffix) == 0;
}

static evtok_status has_required_columns(evt_context *ctx, bool *out, const char *path) {
    evtok_table table;
    size_t found = 0;
    evtok_status status = evt_backend_open_table(ctx, &table, path, EVTOK_PARQUET);
    *out = false;
    if (status == EVTOK_INVALID) return EVTOK_OK; /* Reading it as any other file reports this. */
    EVT_TRY(status);
    for (int64_t i = 0; i < table.schema->n_children; i++) {
        const char *name = table.schema->children[i]->name;
        for (size_t c = 0; name && c < N_REQUIRED; c++)
            found += strcmp(name, COLUMNS[c]) == 0;
    }
    evt_backend_close_table(ctx, &table);
    *out = found == N_REQUIRED;
    return EVTOK_OK;
}

evtok_status evt_draft_take_meds(evt_context *ctx, evt_draft *draft, size_t argument,
                                 const evt_file_info *infos, size_t count, bool *taken) {
    evt_str root = evt_path_trim(evt_str_of(draft->arguments[argument]));
    size_t first = 0;
    while (first < count && !is_data_file(infos[first].path, root))
        first++;
    *taken = false;
    if (first < count) EVT_TRY(has_required_columns(ctx, taken, infos[first].path));
    if (!*taken) return EVTOK_OK;

    evt_draft_table *table = EVT_EXTEND(ctx, draft->table_list, 1);
    if (!table) return EVTOK_NO_MEMORY;
    *table = (evt_draft_table){.meds_root = draft->arguments[argument]};
    for (size_t c = 0; c < EVT_COUNT_OF(COLUMNS); c++) {
        if (!evt_table_add_column(ctx, &draft->arena, table, evt_str_of(COLUMNS[c])))
            return EVTOK_NO_MEMORY;
    }
    for (size_t i = first; i < count; i++) {
        evt_draft_file file = {infos[i], .argument = argument};
        table->has_splits |= strcmp(evt_path_name(infos[i].path), "subject_splits.parquet") == 0;
        if (!is_data_file(infos[i].path, root)) continue;
        EVT_TRY(EVT_APPEND(ctx, table->files, file));
        draft->argument_files[argument]++;
    }
    return EVTOK_OK;
}

static evt_draft_column *take_part(const evt_draft_table *table, const char *name, evt_role role) {
    evt_draft_column *column = evt_table_column(table, name);
    if (!column || column->filled == 0) return NULL;
    column->has_role = true;
    column->role = role;
    return column;
}

void evt_draft_recognize_facts(evt_draft_table *table) {
    for (size_t c = 0; c <= N_REQUIRED; c++) {
        if (!evt_table_column(table, COLUMNS[c])) return;
    }
    evt_draft_column *time = evt_table_column(table, COLUMNS[1]);
    if (time->times.likeness == EVT_NOT_TIMES) return;
    table->code = take_part(table, COLUMNS[2], EVT_CATEGORICAL);
    if (!table->code) return;
    table->entity = evt_table_column(table, COLUMNS[0]);
    table->time = time;
    table->number = take_part(table, COLUMNS[3], EVT_NUMERIC);
    table->word = take_part(table, COLUMNS[4], EVT_TEXTUAL);
    EVT_EACH_COLUMN (column, table) {
        if (evt_column_is_open(table, column) && column->filled > 0)
            column->note = "it is no part of a MEDS fact";
    }
}
