#include "toy_dataset.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "arrow_view.h"
#include "check.h"

static const char *const PATHS[TOY_SHARDS] = {
    "out/data/train/part-00000.parquet",
    "out/data/train/part-00001.parquet",
    "out/data/test/part-00000.parquet",
};

/* ---- The backend ---- */

typedef struct {
    toy_dataset *toy;
    const evt_rows *rows; /* A table's groups, or a stream's group. */
    arrow_view view;
    int64_t served;
} mock_handle;

static bool should_fail(toy_dataset *toy) {
    return ++toy->calls == toy->fail_at;
}

static evtok_status refuse(evtok_error *error) {
    snprintf(error->message, sizeof error->message, "the mock failed");
    return EVTOK_IO;
}

/* cmocka's checks are for the main thread only. */
static mock_handle *new_handle(toy_dataset *toy, const evt_rows *rows, size_t n_columns) {
    mock_handle *handle = calloc(1, sizeof *handle);
    if (!handle) abort();
    handle->toy = toy;
    handle->rows = rows;
    arrow_view_of(&handle->view, rows, n_columns);
    toy->open_handles++;
    return handle;
}

static void close_handle(void *state, void *handle) {
    toy_dataset *toy = state;
    toy->open_handles--;
    free(handle);
}

static evtok_status open_table(void *state, evtok_table *table, const char *path,
                               evtok_table_format format, evtok_error *error) {
    toy_dataset *toy = state;
    if (should_fail(toy) || format != EVTOK_PARQUET) return refuse(error);
    for (size_t i = 0; i < TOY_SHARDS; i++) {
        if (!strstr(path, PATHS[i])) continue;
        mock_handle *handle = new_handle(toy, toy->rows[i], toy->rows[i]->schema->count);
        *table = (evtok_table){handle, &handle->view.layout, TOY_GROUPS, NULL, NULL};
        return EVTOK_OK;
    }
    return refuse(error);
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    mock_handle *handle = stream->private_data;
    if (should_fail(handle->toy)) return EIO;
    *out = handle->view.layout;
    return 0;
}

/* A group comes in slices, as it may from a real reader. */
static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    mock_handle *handle = stream->private_data;
    if (should_fail(handle->toy)) return EIO;
    int64_t left = handle->view.batch.length - handle->served;
    *out = handle->view.batch;
    out->offset = handle->served;
    out->length = left < 4 ? left : 4;
    if (left == 0) out->release = NULL;
    handle->served += out->length;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return "the mock failed";
}

static void release_stream(struct ArrowArrayStream *stream) {
    mock_handle *handle = stream->private_data;
    close_handle(handle->toy, handle);
    stream->release = NULL;
}

static evtok_status read_table(void *state, struct ArrowArrayStream *stream, void *handle,
                               const evtok_table_request *request, evtok_error *error) {
    toy_dataset *toy = state;
    const mock_handle *table = handle;
    if (should_fail(toy) || request->n_groups != 1) return refuse(error);
    toy->reads++;
    if (request->n_columns > 1) toy->wide_reads++;
    mock_handle *reader =
        new_handle(toy, &table->rows[request->first_group], (size_t)request->n_columns);
    *stream =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, reader};
    return EVTOK_OK;
}

/* ---- The rows ---- */

evt_entity toy_entity(const toy_dataset *toy, int number, evt_short_text *room) {
    bool string = toy->dataset.manifest.id_type == EVT_ID_STRING;
    snprintf(room->text, sizeof room->text, "%s%d", string ? "user-" : "", number);
    return evt_entity_of_text(evt_str_of(room->text));
}

static void put(evt_rows *rows, size_t column, const void *data, size_t size) {
    evt_context ctx = {0};
    assert_ok(&ctx, evt_buffer_append(&ctx, &rows->columns[column].values, data, size));
}

static void put_int(evt_rows *rows, size_t column, int64_t value) {
    int32_t narrow = (int32_t)value;
    if (rows->schema->fields[column].type == EVT_INT32) {
        put(rows, column, &narrow, sizeof narrow);
    } else {
        put(rows, column, &value, sizeof value);
    }
}

static void put_history(const toy_dataset *toy, evt_rows *rows, int number) {
    evt_short_text room;
    evt_str text = toy_entity(toy, number, &room).text;
    int length = number % 5;
    if (text.size > 0) {
        put(rows, EVT_ENTITY_ID, text.data, text.size);
    } else {
        put_int(rows, EVT_ENTITY_ID, number);
    }
    put_int(rows, EVT_LENGTH, length);
    put_int(rows, EVT_N_TOKENS, 2 * length + 1);
    put_int(rows, TOY_OFFSETS, 0);
    for (int event = 0; event < length; event++) {
        const float weights[] = {0.5F, (float)event};
        put_int(rows, TOY_TIMES, 1000 * number + event / 2);
        put_int(rows, TOY_OFFSETS, 2 * event + 2);
        put_int(rows, TOY_KEYS, event);
        put_int(rows, TOY_KEYS, 9);
        put(rows, TOY_WEIGHTS, weights, sizeof weights);
    }
    put_int(rows, TOY_PROFILE, number);
}

void toy_fill(toy_dataset *toy) {
    evt_context ctx = {0};
    for (size_t shard = 0; shard < TOY_SHARDS; shard++) {
        for (size_t group = 0; group < TOY_GROUPS; group++) {
            evt_rows *rows = &toy->rows[shard][group];
            assert_ok(&ctx, evt_rows_begin(&ctx, rows, &toy->dataset.schema));
            for (size_t row = 0; row < TOY_ROWS; row++) {
                put_history(toy, rows, toy->numbers[shard][group][row]);
                assert_ok(&ctx, evt_rows_end_row(&ctx, rows));
            }
        }
    }
}

/* In order of their hashes, every third entity goes to `test`. */
static void deal_entities(toy_dataset *toy) {
    evt_short_text room;
    for (int number = 0; number < TOY_ENTITIES; number++) {
        uint64_t hash = toy_entity(toy, number, &room).hash;
        int rank = 0;
        for (int other = 0; other < TOY_ENTITIES; other++) {
            rank += toy_entity(toy, other, &room).hash < hash;
        }
        int at = rank % 3 == 2 ? 2 * TOY_GROUPS * TOY_ROWS + rank / 3 : rank - rank / 3;
        int group = at / TOY_ROWS;
        toy->numbers[group / TOY_GROUPS][group % TOY_GROUPS][at % TOY_ROWS] = number;
    }
}

/* ---- The dataset ---- */

void toy_seal(toy_dataset *toy) {
    static const char *const names[] = {"train", "spare", "test"};
    for (size_t i = 0; i < 3; i++) {
        toy->splits[i] = (evt_split_entry){.name = names[i], .field_counts = toy->field_counts[i]};
    }
    for (size_t i = 0; i < TOY_SHARDS; i++) {
        size_t size = strlen(PATHS[i]);
        sandbox_write(toy->box, PATHS[i], PATHS[i]);
        toy->shards[i] = (evt_shard_entry){
            .path = PATHS[i] + strlen("out/"),
            .view = EVT_DEFAULT_VIEW,
            .split = i < 2 ? 0 : 2,
            .size = (int64_t)size,
            .checksum = evt_hash(PATHS[i], size, 0),
            .groups = toy->groups[i],
            .n_groups = TOY_GROUPS,
        };
        for (size_t group = 0; group < TOY_GROUPS; group++) {
            evt_group_entry_of(&toy->groups[i][group], &toy->rows[i][group]);
            toy->groups[i][group].checksum = evt_rows_checksum(&toy->rows[i][group]);
            evt_split_entry_add(&toy->splits[toy->shards[i].split], &toy->rows[i][group]);
        }
    }
    evt_context ctx = {0};
    evt_text text = {.ctx = &ctx};
    evt_manifest_write(&text, &toy->dataset.manifest);
    assert_ok(&ctx, text.status);
    sandbox_write_bytes(toy->box, "out/manifest.json", text.buffer.data, text.buffer.size);
    evt_buffer_free(&toy->dataset.stored);
    toy->dataset.stored = text.buffer;
}

static void describe_columns(evtok_dataset *dataset, evt_id_type id_type) {
    dataset->schema = (evt_schema){
        .fields =
            {
                {.name = "entity_id", .type = id_type == EVT_ID_STRING ? EVT_UTF8 : EVT_INT64},
                {.name = "length", .type = EVT_INT64},
                {.name = "n_tokens", .type = EVT_INT64},
                {"times", EVT_TIMESTAMP, EVT_PER_EVENT, .rising = true, .doc = "When."},
                {"offsets", EVT_INT32, EVT_OFFSETS, .group = 1},
                {"keys", EVT_INT32, EVT_IN_GROUP, .group = 1, .tokens = true, .limit = 10},
                {"weights", EVT_FLOAT32, EVT_IN_GROUP, .group = 1},
                {"profile", EVT_INT32, EVT_IN_GROUP, .group = 2, .tokens = true},
            },
        .count = TOY_PROFILE + 1,
    };
    dataset->stored_schema = dataset->schema;
    dataset->id_schema = (evt_schema){.fields = {dataset->schema.fields[0]}, .count = 1};
}

static void describe_input(toy_dataset *toy) {
    static const evt_field_counts field_counts[3][TOY_FIELDS] = {
        {{80, 0, 0, 0}, {80, 20, 0, 0}, {80, 0, 0, 0}, {40, 40, 0, 0}},
        {{0}},
        {{40, 0, 1, 0}, {40, 1, 10, 0}, {40, 0, 4, 0}, {20, 0, 20, 0}},
    };
    memcpy(toy->field_counts, field_counts, sizeof field_counts);
    toy->cells[0] = (evt_cell_count){"age", EVT_CELL_BAD_NUMBER, 2};
    toy->cells[1] = (evt_cell_count){"opened", EVT_CELL_UNTIL, 3};
    toy->cells[2] = (evt_cell_count){"age", EVT_CELL_UNTIL, 1};
    toy->sources[0] = (evt_row_counts){"people", 60, 60, .cells = toy->cells, .n_cells = 3};
    toy->sources[1] = (evt_row_counts){
        "payments", 1327, 120, .left_out = {[EVT_LEFT_NO_ENTITY] = 1200, [EVT_LEFT_UNTIL] = 7}};
}

toy_dataset *toy_new(evt_id_type id_type) {
    static const char *const fields[TOY_FIELDS] = {"shop", "amount", "memo", "plan"};
    toy_dataset *toy = calloc(1, sizeof *toy);
    if (!toy) abort();
    toy->box = sandbox_new();
    toy->backend = (evtok_backend){
        .struct_size = sizeof toy->backend,
        .state = toy,
        .open_table = open_table,
        .read_table = read_table,
        .close_table = close_handle,
    };
    toy->tokenizer = (evtok_tokenizer){.spec = &toy->spec, .headline = "toy, with 10 keys"};
    toy->dataset.path = sandbox_folder(toy->box, "out");
    toy->dataset.backend = &toy->backend;
    toy->dataset.tokenizer = &toy->tokenizer;
    toy->dataset.manifest = (evt_manifest){
        .scheme = "toy",
        .id_type = id_type,
        .seed = UINT64_MAX,
        .until = 365 * EVT_DAY,
        .fit_until = INT64_MAX,
        .tokenizer_checksum = 0x0123456789abcdefU,
        .fields = fields,
        .n_fields = TOY_FIELDS,
        .splits = toy->splits,
        .n_splits = 3,
        .sources = toy->sources,
        .n_sources = 2,
        .shards = toy->shards,
        .n_shards = TOY_SHARDS,
    };
    describe_columns(&toy->dataset, id_type);
    describe_input(toy);
    deal_entities(toy);
    toy_fill(toy);
    toy_seal(toy);
    return toy;
}

void toy_free(toy_dataset *toy) {
    int open_handles = toy->open_handles;
    for (size_t shard = 0; shard < TOY_SHARDS; shard++) {
        for (size_t group = 0; group < TOY_GROUPS; group++)
            evt_rows_free(&toy->rows[shard][group]);
    }
    evt_buffer_free(&toy->dataset.stored);
    sandbox_free(toy->box);
    free(toy);
    assert_int_equal(open_handles, 0);
}

int toy_setup(void **state) {
    *state = toy_new(EVT_ID_INT64);
    return 0;
}

int toy_teardown(void **state) {
    toy_free(*state);
    return 0;
}
