/* What waits in scratch space under a small cap comes back whole, whichever allocation fails. */
#include <stdio.h>

#include "arrow/stream.h"
#include "read/cells/bands.h"
#include "read/shape/split_index.h"
#include "store/backend.h"
#include "support/faults.h"
#include "support/shop_scene.h"

#define N_ENTITIES 600
#define N_BANDS 3

typedef struct {
    shop_scene scene;
    evt_scratch *scratch;
    evt_split_index *index;
    evtok_table table;
    evt_bands *bands;
} trial;

/* Every other one has a long text for its id. */
static evt_entity entity_of(int number, char *room, size_t size) {
    if (number % 2 == 0) return evt_entity_of_int(number);
    assert_true(snprintf(room, size, "e%0500d", number) > 0);
    return evt_entity_of_text(evt_str_of(room));
}

static evtok_status index_splits(evt_context *ctx, trial *self) {
    char room[512];
    ctx->memory->cap = EVT_MIB;
    EVT_TRY(evt_split_index_new(ctx, &self->index, self->scratch));
    for (int i = 0; i < N_ENTITIES + 5; i++) {
        EVT_TRY(evt_split_index_add(ctx, self->index, entity_of(i % N_ENTITIES, room, sizeof room),
                                    (uint8_t)(i % N_ENTITIES % 7), (uint64_t)i));
    }
    evt_split_conflict conflict;
    EVT_TRY(evt_split_index_seal(ctx, self->index, &conflict));
    assert_true(conflict.origin == UINT64_MAX);
    assert_true(evt_scratch_claim(self->scratch, 0) > 0);
    assert_int_equal(evt_split_index_count(self->index), N_ENTITIES);
    evt_split_cursor cursor;
    evt_split_cursor_begin(&cursor);
    for (int i = 0; i < N_ENTITIES + 20; i++) {
        uint8_t split = evt_split_index_find(self->index, &cursor, entity_of(i, room, sizeof room));
        assert_int_equal(split, i < N_ENTITIES ? i % 7 : EVT_NOT_INDEXED);
    }
    return evt_split_index_check(ctx, self->index);
}

/* Under this cap each column is a band. */
static evtok_status read_bands(evt_context *ctx, trial *self) {
    static const int32_t columns[N_BANDS] = {0, 1, 2};
    const evt_rows *rows = &self->scene.table;
    ctx->memory->cap = EVT_MIB;
    self->scene.flaky.table = rows;
    evt_file file = {.path = sandbox_path(self->scene.box, "in/a.csv"), .n_groups = 1};
    EVT_TRY(evt_backend_open_table(ctx, &self->table, file.path, EVTOK_PARQUET));
    evtok_table_request request = {.n_groups = 1, .columns = columns, .n_columns = N_BANDS};
    EVT_TRY(evt_bands_read(ctx, &self->bands, &file, &self->table, &request, self->scratch));
    struct ArrowArray batch;
    EVT_TRY(evt_bands_next(ctx, self->bands, &batch));
    assert_int_equal(batch.length, rows->count);
    assert_int_equal(batch.n_children, N_BANDS);
    for (size_t i = 0; i < N_BANDS; i++)
        assert_memory_equal(batch.children[i]->buffers[1], rows->columns[i].values.data,
                            rows->columns[i].values.size);
    evt_array_release(&batch);
    EVT_TRY(evt_bands_next(ctx, self->bands, &batch));
    assert_null(batch.release);
    return EVTOK_OK;
}

static evtok_status attempt(evt_context *ctx, void *state) {
    trial *self = state;
    evtok_status status = evt_scratch_new(ctx, &self->scratch, sandbox_root(self->scene.box));
    if (status == EVTOK_OK) status = index_splits(ctx, self);
    evt_split_index_free(self->index);
    if (status == EVTOK_OK) status = read_bands(ctx, self);
    evt_bands_free(self->bands);
    evt_backend_close_table(ctx, &self->table);
    evt_scratch_free(self->scratch);
    self->index = NULL;
    self->bands = NULL;
    return status;
}

static void test_a_split_index_and_bands_in_scratch_space(void **state) {
    (void)state;
    trial self = {0};
    shop_scene_begin(&self.scene, SHOP_KVT, "seed: 0", 8);
    const fault_sweep faults = {&self.scene.flaky, attempt, NULL, &self, 1, 1};
    assert_true(fail_each_call(&faults) > 0);
    assert_true(fail_each_allocation(&faults) > 0);
    shop_scene_end(&self.scene);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_split_index_and_bands_in_scratch_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
