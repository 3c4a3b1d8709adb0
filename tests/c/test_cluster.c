/* Builds in rounds, under a scheduler that runs every task twice on the calling thread. */
#include <stdio.h>
#include <unistd.h>

#include "dataset/manifest.h"
#include "pipeline/cluster/driver.h"
#include "support/check.h"
#include "support/files.h"
#include "support/sample_rows.h"

#define FIELDS "time: at, categorical: shop, numeric: amount, text: memo"

static const char *const specs[] = {
    "{entity: id, output: {shards: 4}, tokenizer: {sample_size: 20, bpe_vocab_size: 270},"
    " sources: [{path: '*.csv', " FIELDS "}]}",
    "{scheme: stream, entity: id, tokenizer: {sample_size: 20, final_vocab_size: 500},"
    " sources: [{path: '*.csv', " FIELDS "}]}",
    "{scheme: features, views: {ids: id}, sources: [{path: '*.csv', run: file, time: at,"
    " type: shop, references: id, attributes: [amount, memo]}]}",
};

typedef struct {
    sandbox *box;
    evtok_spec *spec;
    evtok_options options;
    evtok_cluster cluster;
    char round[1024];
    int64_t count;
    int n_rounds;
    int damaged_round; /* A file of this round's first task is cut short. */
    const char *damaged_file;
} project;

static evtok_status start(void *state, const char *round, int64_t count, evtok_error *error) {
    (void)error;
    project *self = state;
    assert_in_range(snprintf(self->round, sizeof self->round, "%s", round), 1, 1000);
    self->count = count;
    self->n_rounds++;
    return EVTOK_OK;
}

static void cut_file(const project *self, uint64_t attempt_id) {
    char path[1100];
    int folder = (int)(strrchr(self->round, '/') - self->round);
    (void)snprintf(path, sizeof path, "%.*s/%s.%s", folder, self->round, evt_hex(attempt_id).text,
                   self->damaged_file);
    assert_int_equal(truncate(path, 7), 0);
}

static evtok_status run_all(void *state, uint64_t *attempt_ids, evtok_error *error) {
    const project *self = state;
    for (int64_t i = 0; i < 2 * self->count; i++)
        EVT_TRY(evtok_task_run(&attempt_ids[i / 2], self->round, i / 2, &self->options, error));
    if (self->n_rounds == self->damaged_round) cut_file(self, attempt_ids[0]);
    return EVTOK_OK;
}

static void stop(void *state) {
    ((project *)state)->count = 0;
}

static void start_project(project *self, const char *spec) {
    *self = (project){sandbox_new(), .options = EVTOK_OPTIONS_INIT,
                      .cluster = {sizeof(evtok_cluster), self, 3, start, run_all, .stop = stop}};
    self->options.backend = &storing_backend;
    self->options.threads = 2;
    for (int file = 0; file < 3; file++) {
        evt_context ctx = {0};
        evt_text text = {.ctx = &ctx};
        evt_text_printf(&text, "id,at,shop,amount,memo\n");
        for (int i = 0; i < 200; i++) {
            evt_text_printf(&text, "%d,%d,s%d,%d.5,memo %d\n", i % 23, 1700000000 + i * 97 % 50,
                            (i + 5 * file) % 9 + file, i * file, i);
        }
        assert_ok(&ctx, text.status);
        char name[] = {(char)('a' + file), '.', 'c', 's', 'v', '\0'};
        sandbox_write_bytes(self->box, name, text.buffer.data, text.buffer.size);
        evt_text_free(&text);
    }
    assert_int_equal(evtok_spec_parse(&self->spec, spec, sandbox_root(self->box), NULL), EVTOK_OK);
}

static void end_project(project *self) {
    evtok_spec_free(self->spec);
    sandbox_free(self->box);
}

static evtok_status build_in_rounds(evt_context *ctx, project *self) {
    evtok_options options = self->options;
    options.cluster = &self->cluster;
    ctx->backend = &storing_backend;
    self->n_rounds = 0;
    return evt_build_on_cluster(ctx, self->spec, sandbox_path(self->box, "out"), NULL, &options);
}

static void test_rounds_give_the_local_bytes(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof specs / sizeof *specs; i++) {
        project self;
        evt_context ctx = {0};
        start_project(&self, specs[i]);
        assert_ok(&ctx, build_in_rounds(&ctx, &self));
        const char *local = sandbox_path(self.box, "local");
        assert_int_equal(evtok_build(self.spec, local, &self.options, NULL), EVTOK_OK);
        assert_string_equal(sandbox_read(self.box, "out/manifest.json", NULL),
                            sandbox_read(self.box, "local/manifest.json", NULL));

        uint64_t attempt_id;
        evtok_status late = evtok_task_run(&attempt_id, self.round, 0, &self.options, &ctx.error);
        assert_fails(&ctx, late, EVTOK_IO, "cannot see");
        assert_string_equal(sandbox_names(self.box, "."), "a.csv b.csv c.csv local out");
        end_project(&self);
    }
}

static void test_damaged_files_stop_the_build(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof specs / sizeof *specs; i++) {
        project self;
        evt_context ctx = {0};
        start_project(&self, specs[i]);
        self.cluster.n_tasks = 1;
        /* Only `stream` has a round between reading and merging, to observe whole histories. */
        int merge = strstr(specs[i], "scheme: stream") ? 3 : 2;
        const int rounds[] = {1, 1, merge - 1, merge - 1, merge, merge + 1};
        static const char *const files[] = {"chunks", "notes", "values", "seen", "notes", "notes"};
        for (size_t damage = 0; damage < sizeof files / sizeof *files; damage++) {
            /* All dictionaries of `features` are of names, and none is among the values. */
            if (strstr(specs[i], "features") && strcmp(files[damage], "values") == 0) continue;
            self.damaged_round = rounds[damage];
            self.damaged_file = files[damage];
            assert_fails(&ctx, build_in_rounds(&ctx, &self), EVTOK_IO, "is damaged");
            assert_string_equal(sandbox_names(self.box, "."), "a.csv b.csv c.csv");
        }
        end_project(&self);
    }
}

static void rewrite_a_file(void *state) {
    sandbox_write(((project *)state)->box, "c.csv", "id,at,shop,amount,memo\n");
}

static void test_files_that_change_are_refused(void **state) {
    (void)state;
    project self;
    evt_context ctx = {0};
    start_project(&self, specs[0]);
    self.cluster.stop = rewrite_a_file;
    assert_fails(&ctx, build_in_rounds(&ctx, &self), EVTOK_IO, "changed while");
    end_project(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rounds_give_the_local_bytes),
        cmocka_unit_test(test_damaged_files_stop_the_build),
        cmocka_unit_test(test_files_that_change_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
