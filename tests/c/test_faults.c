/* Each allocation and each backend call fails in turn, under every scheme: while a dataset is
 * replaced, appended to or erased from, on a disk or in a bucket, and while it is opened, verified
 * and loaded. */
#include <stdio.h>

#include "loader/loader.h"
#include "pipeline/build.h"
#include "spec/keys.h"
#include "store/path.h"
#include "support/check.h"
#include "support/faults.h"
#include "support/files.h"

#define ROWS 12
#define TEXT_SIZE 1024

#define SHAPING                                                                          \
    "time: at, where: {kind: [k0, k1]}, columns: {code: {concat: [kind, {const: /}]}}, " \
    "lookup: [{path: in/kinds.csv.gz, key: kind, take: label}]"

/* Between them they read a glob of packed files, JSON, a table, a lookup and the user's splits. */
static const char *const specs[] = {
    "entity: id, splits: {path: in/splits.csv}, tokenizer: {cardinality_threshold: 1,"
    " bpe_vocab_size: 265, num_buckets: 3}, sources: [{path: in/table.parquet, time: at,"
    " numeric: size}, {name: log, path: 'in/log*.gz', categorical: code,"
    " text: label, " SHAPING "}]",

    "scheme: stream, entity: id, splits: {path: in/splits.csv}, tokenizer: {n_bins: 2}, sources:"
    " [{path: in/table.parquet, time: at, numeric: size}, {name: log, path: 'in/log*.gz',"
    " categorical: [code, label], " SHAPING "}]",

    "scheme: features, metadata: in/notes, views: {people: id, all: {chunk: 5}}, sources: [{path:"
    " in/table.parquet, time: at, references: id, attributes: size}, {name: log, path:"
    " 'in/log*.gz', references: id, attributes: [code, label], " SHAPING "}]",
};

static const evt_schema table_schema = {
    {{.name = "id", .type = EVT_INT64},
     {.name = "at", .type = EVT_TIMESTAMP},
     {.name = "size", .type = EVT_INT64}},
    .count = 3,
};

typedef struct {
    sandbox *box;
    flaky_backend flaky;
    evt_rows table;
    evtok_options options;
    bool in_bucket;
    char out[TEXT_SIZE];
    evtok_spec *earlier, *later;
    evtok_dataset *dataset; /* The earlier one, as it was. */
    uint64_t found,
        changed; /* The checksums of the last that was checked, and of an updated one. */
} scene;

static void write_inputs(scene *self) {
    evt_context ctx = {0};
    assert_ok(&ctx, evt_rows_begin(&ctx, &self->table, &table_schema));
    for (int64_t i = 0; i < ROWS; i++) {
        const int64_t cells[] = {i % 4, (1700000000 + 100 * i) * 1000000, i};
        for (size_t j = 0; j < EVT_COUNT_OF(cells); j++)
            assert_ok(&ctx, evt_buffer_append(&ctx, &self->table.columns[j].values, &cells[j], 8));
        assert_ok(&ctx, evt_rows_end_row(&ctx, &self->table));
    }
    sandbox *box = self->box;
    sandbox_write(box, "in/table.parquet", "PAR1, and the backend has the rest");
    sandbox_write(box, "in/log1.csv.gz",
                  FLAKY_GZIP_MARK
                  "id,at,kind\n1,2023-11-15,k0\n2,2023-11-16,k1\n2,2023-11-17,k2\n");
    sandbox_write(box, "in/log2.jsonl.gz",
                  FLAKY_GZIP_MARK "{\"id\": 3, \"at\": \"2023-11-18\", \"kind\": \"k1\"}\n");
    sandbox_write(box, "in/kinds.csv.gz",
                  FLAKY_GZIP_MARK "kind,label\nk0,tea tea\nk1,caf\xc3\xa9\n");
    sandbox_write(box, "in/splits.csv", "id,split\n0,test\n1,train\n2,train\n3,train\n");
    sandbox_write(box, "in/notes/about.txt", "copied");
}

static evtok_spec *parse(const char *root, const char *keys, const char *more) {
    char text[TEXT_SIZE];
    assert_in_range(snprintf(text, sizeof text, "{%s, %s}", keys, more), 1, sizeof text - 1);
    evt_context ctx = {0};
    evtok_spec *spec;
    assert_ok(&ctx, evtok_spec_parse(&spec, text, root, &ctx.error));
    return spec;
}

static void build_earlier(scene *self) {
    evt_context ctx = {0};
    assert_ok(&ctx, evtok_build(self->earlier, self->out, &self->options, &ctx.error));
}

/* The later dataset has other files than the earlier one, so that a mixture would show. */
static void set_scene(scene *self, const char *keys, const char *output, bool in_bucket) {
    *self = (scene){sandbox_new(), .options = EVTOK_OPTIONS_INIT, .in_bucket = in_bucket};
    flaky_backend_init(&self->flaky);
    self->flaky.table = &self->table;
    self->options.backend = &self->flaky.backend;
    self->options.threads = self->options.overwrite = 1;
    write_inputs(self);

    char root[TEXT_SIZE / 2];
    (void)snprintf(root, sizeof root, "%s%s", in_bucket ? FLAKY_BUCKET : "",
                   sandbox_root(self->box));
    (void)snprintf(self->out, sizeof self->out, "%s/out", root);
    self->earlier = parse(root, keys, output);
    self->later = parse(root, keys, "output: {format: parquet}");
    build_earlier(self);
    assert_int_equal(evtok_dataset_open(&self->dataset, self->out, &self->options, NULL), EVTOK_OK);
    self->flaky.shard_schema = &self->dataset->stored_schema;
}

static void end_scene(scene *self) {
    evtok_dataset_free(self->dataset);
    evtok_spec_free(self->earlier);
    evtok_spec_free(self->later);
    evt_rows_free(&self->table);
    sandbox_free(self->box);
}

/* ---- Building ---- */

/* Gives its format, or -1 if there is no dataset. Every file must be the manifest's. */
static int check_whole(scene *self) {
    evt_context ctx = {.backend = &self->flaky.backend};
    evtok_dataset *dataset;
    evtok_status status = evt_dataset_open(&ctx, &dataset, self->out);
    if (status == EVTOK_NOT_FOUND && self->in_bucket) return -1;
    assert_ok(&ctx, status);
    const evt_manifest *manifest = &dataset->manifest;
    if (manifest->foreign) fail_msg("a dataset with no manifest opens as another tool's");
    for (size_t i = 0; i < manifest->n_shards; i++) {
        evt_shard shard = {.entry = &manifest->shards[i]};
        shard.path = evt_path_join(&ctx, &shard.arena, self->out, shard.entry->path);
        assert_ok(&ctx, evt_check_file_size(&ctx, "shard", shard.path, shard.entry->size));
        assert_ok(&ctx, evt_shard_check_footer(&ctx, &shard));
        for (size_t group = 0; group < shard.entry->n_groups; group++)
            assert_ok(&ctx, evt_shard_check_bytes(&ctx, &shard, group));
        evt_shard_close(&ctx, &shard);
    }
    assert_ok(&ctx, evt_dataset_check_foreign(&ctx, self->out, manifest, NULL));
    int format = (int)manifest->format;
    self->found = evt_manifest_checksum(manifest);
    evtok_dataset_free(dataset);
    return format;
}

/* Only a bucket's switch may fail with the earlier dataset gone. The next build must get by. */
static void check_and_restore(scene *self, evtok_status status) {
    int format = check_whole(self);
    if (status == EVTOK_OK) assert_int_equal(format, EVTOK_PARQUET);
    if (status != EVTOK_OK && !self->in_bucket) assert_int_equal(format, EVTOK_ARROW);
    assert_string_equal(sandbox_names(self->box, "."), "in out");
    if (format != EVTOK_ARROW) build_earlier(self);
}

static evtok_status replace(evt_context *ctx, scene *self) {
    return evt_build_dataset(ctx, self->later, self->out, &self->options);
}

static evtok_status replace_with_saved_tokenizer(evt_context *ctx, scene *self) {
    evtok_options options = self->options;
    options.tokenizer = self->dataset->tokenizer;
    return evt_build_dataset(ctx, self->later, self->out, &options);
}

/* ---- Updating ---- */

#define NEW_LOG "in/log3.csv.gz"

static evtok_status update(evt_context *ctx, scene *self, const evtok_erasure *erasure) {
    evt_update change = {self->out, erasure, .style = EVTOK_JSON};
    evtok_status status =
        evt_write_dataset(ctx, erasure ? NULL : self->earlier, self->out, &change, &self->options);
    evtok_text_free(change.summary);
    return status;
}

static evtok_status append(evt_context *ctx, scene *self) {
    sandbox_write(self->box, NEW_LOG,
                  FLAKY_GZIP_MARK "id,at,kind\n1,2023-11-01,k1\n2,2023-11-19,k0\n");
    return update(ctx, self, NULL);
}

static evtok_status erase(evt_context *ctx, scene *self) {
    static const char *const ids[] = {"2", "0", "nobody"};
    const evtok_erasure erasure = {sizeof erasure, ids, .n_ids = EVT_COUNT_OF(ids)};
    return update(ctx, self, &erasure);
}

static void check_update_and_restore(scene *self, evtok_status status) {
    assert_int_equal(check_whole(self), EVTOK_ARROW);
    bool is_earlier = self->found == evt_manifest_checksum(&self->dataset->manifest);
    if (!is_earlier && !self->changed) self->changed = self->found;
    if (!is_earlier) assert_int_equal(self->found, self->changed);
    if (status == EVTOK_OK || !self->in_bucket) assert_int_equal(is_earlier, status != EVTOK_OK);
    assert_string_equal(sandbox_names(self->box, "."), "in out");
    (void)remove(sandbox_path(self->box, NEW_LOG));
    if (!is_earlier) build_earlier(self);
}

/* ---- Reading ---- */

static evtok_status load(evt_context *ctx, const evtok_dataset *dataset,
                         const evtok_options *options) {
    const evtok_batching batching = {sizeof batching, .batch_size = 2};
    const evtok_share share = EVTOK_SHARE_INIT;
    evtok_sampler *sampler;
    evtok_loader *loader = NULL;
    evtok_status status = evt_sampler_new(ctx, &sampler, dataset, &batching, options);
    if (status == EVTOK_OK) status = evt_loader_start(ctx, &loader, sampler, &share, options);
    int64_t samples = 0;
    for (evtok_batch *batch; status == EVTOK_OK; evtok_batch_free(batch)) {
        status = evtok_loader_next(&batch, loader, &ctx->error);
        if (!batch) break;
        samples += evtok_batch_tensor(batch, "entity_ids")->shape[0];
    }
    const evt_manifest *manifest = &dataset->manifest;
    const evt_split_entry *train = manifest->views ? manifest->views->splits : manifest->splits;
    if (status == EVTOK_OK) assert_int_equal(samples, train->counts.entities);
    evtok_loader_free(loader);
    evtok_sampler_free(sampler);
    return status;
}

static evtok_status open_verify_and_load(evt_context *ctx, scene *self) {
    evtok_dataset *dataset;
    evtok_status status = evt_dataset_open(ctx, &dataset, self->out);
    if (status == EVTOK_OK) status = evt_dataset_verify(ctx, dataset, &self->options);
    if (status == EVTOK_OK) status = load(ctx, dataset, &self->options);
    evtok_dataset_free(dataset);
    return status;
}

/* ---- The sweeps ---- */

typedef evtok_status (*action)(evt_context *ctx, scene *self);

typedef struct {
    scene scene;
    action act;
} trial;

static evtok_status attempt(evt_context *ctx, void *state) {
    trial *self = state;
    return self->act(ctx, &self->scene);
}

static void check(void *state, evtok_status status) {
    trial *self = state;
    if (self->act == append || self->act == erase) {
        check_update_and_restore(&self->scene, status);
    } else if (self->act != open_verify_and_load) {
        check_and_restore(&self->scene, status);
    }
}

static void sweep(const char *keys, const char *output, bool in_bucket, action act) {
    trial self = {.act = act};
    set_scene(&self.scene, keys, output, in_bucket);
    const fault_sweep faults = {&self.scene.flaky, attempt, check, &self, 7, 3};
    assert_true(fail_each_call(&faults) > 0);
    fail_each_allocation(&faults);
    end_scene(&self.scene);
}

static void sweep_schemes(bool in_bucket, action act) {
    for (size_t i = 0; i < EVT_COUNT_OF(specs); i++)
        sweep(specs[i], "output: {format: arrow}", in_bucket, act);
}

static void test_replacing_a_dataset_on_a_disk(void **state) {
    (void)state;
    sweep_schemes(false, replace);
}

static void test_replacing_a_dataset_in_a_bucket(void **state) {
    (void)state;
    sweep_schemes(true, replace_with_saved_tokenizer);
}

static void test_appending(void **state) {
    (void)state;
    sweep(specs[0], "output: {format: arrow}", false, append);
    sweep(specs[1], "output: {format: arrow}", true, append);
}

static void test_erasing(void **state) {
    (void)state;
    sweep(specs[0], "output: {format: arrow}", true, erase);
    sweep(specs[2], "output: {format: arrow}", false, erase);
}

static void test_reading_a_dataset_on_a_disk(void **state) {
    (void)state;
    sweep_schemes(false, open_verify_and_load);
    sweep(specs[0], "output: {format: arrow, layout: long}", false, open_verify_and_load);
}

static void test_reading_a_dataset_in_a_bucket(void **state) {
    (void)state;
    sweep_schemes(true, open_verify_and_load);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_replacing_a_dataset_on_a_disk),
        cmocka_unit_test(test_replacing_a_dataset_in_a_bucket),
        cmocka_unit_test(test_appending),
        cmocka_unit_test(test_erasing),
        cmocka_unit_test(test_reading_a_dataset_on_a_disk),
        cmocka_unit_test(test_reading_a_dataset_in_a_bucket),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
