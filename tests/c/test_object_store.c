/* Files, globs and commits behind URIs, on a backend in memory. */
#include "store/listing.h"
#include "store/object_store.h"
#include "store/path.h"
#include "store/stage.h"
#include "support/check.h"
#include "support/files.h"
#include "support/mock_bucket.h"
#include "text/json.h"

#define OUT "m://b/out"
#define N_FILES 4

/* A toy dataset. Its manifest is a map of its commit and its other three files. */
typedef struct {
    const char *text;  /* Of each of those. */
    const char *extra; /* The name of one that only this version has. */
} version;

static const version older = {"older", "meta/older"};
static const version newer = {"newer", "meta/newer"};
static const version latest = {"the latest", "meta/latest"};

static mock_bucket bucket;

static evt_context fresh_bucket(void) {
    mock_bucket_init(&bucket);
    return (evt_context){.backend = &bucket.backend};
}

static evtok_status parse_manifest(evt_context *ctx, const evt_node **root, evt_arena *arena,
                                   const char *folder) {
    evt_buffer text = {0};
    const char *path = evt_path_join(ctx, arena, folder, "manifest.json");
    evtok_status status = path ? evt_file_read(ctx, &text, path) : EVTOK_NO_MEMORY;
    if (status == EVTOK_OK)
        status = evt_json_parse(ctx, root, arena, (evt_str){text.data, text.size});
    evt_buffer_free(&text);
    return status;
}

static evtok_status read_manifest(evt_context *ctx, evt_listed *out, const char *folder) {
    evt_arena arena = {0};
    const evt_node *root = NULL;
    uint32_t index = 0;
    evtok_status status = parse_manifest(ctx, &root, &arena, folder);
    if (status == EVTOK_OK) {
        memcpy(out->commit.text, root->items[0].text.data, root->items[0].text.size);
        status = evt_table_add(ctx, &out->names, evt_str_of("manifest.json"), &index);
    }
    for (size_t i = 1; status == EVTOK_OK && i < N_FILES; i++)
        status = evt_table_add(ctx, &out->names, root->items[i].text, &index);
    evt_arena_free(&arena);
    return status;
}

/* Like a dataset's check: it wants a manifest, and no file of the user's. */
static evtok_status check(evt_context *ctx, const char *path) {
    evt_buffer list = {0};
    evt_arena arena = {0};
    evt_listed listed = {0};
    evtok_status status = read_manifest(ctx, &listed, path);
    if (status == EVTOK_OK) status = evt_list_folder(ctx, &list, &arena, path);
    const evt_file_info *files = list.data;
    for (size_t i = 0; status == EVTOK_OK && i < list.size / sizeof *files; i++) {
        const char *name = files[i].path + sizeof OUT;
        if (!evt_is_placed_shard(name) &&
            evt_table_find(&listed.names, evt_str_of(name)) == EVT_ABSENT)
            status = EVTOK_NOT_FOUND;
    }
    evt_table_free(&listed.names);
    evt_buffer_free(&list);
    evt_arena_free(&arena);
    if (status != EVTOK_NOT_FOUND) return status;
    return EVT_FAIL(ctx, EVTOK_USAGE, "not a dataset");
}

static const evt_stage_rules rules = {check, read_manifest, NULL, false};

static evtok_status write_file(evt_context *ctx, const char *path, const char *text) {
    evt_output *output = NULL;
    evtok_status status = path && text ? evt_output_open(ctx, &output, path) : EVTOK_NO_MEMORY;
    if (status == EVTOK_OK) status = evt_output_write(ctx, output, text, strlen(text));
    if (status == EVTOK_OK) status = evt_output_finish(ctx, output);
    evt_output_free(output);
    return status;
}

/* With `kept`, the manifest lists that shard, and none is written. */
static evtok_status write_files(evt_context *ctx, evt_arena *arena, const char *folder,
                                const version *what, const char *kept) {
    const char *shard = kept ? kept : "d/part.bin";
    if (!kept) EVT_TRY(write_file(ctx, evt_place_shard(ctx, arena, folder, &shard), what->text));
    EVT_TRY(write_file(ctx, evt_path_join(ctx, arena, folder, "README"), what->text));
    EVT_TRY(write_file(ctx, evt_path_join(ctx, arena, folder, what->extra), what->text));
    const char *manifest = evt_arena_printf(
        ctx, arena, "{\"commit\": \"%s\", \"a\": \"%s\", \"b\": \"README\", \"c\": \"%s\"}",
        evt_commit_of(folder).text, shard, what->extra);
    return write_file(ctx, evt_path_join(ctx, arena, folder, "manifest.json"), manifest);
}

static evtok_status fill(evt_context *ctx, const evt_stage *stage, const version *what) {
    evt_arena arena = {0};
    evtok_status status = write_files(ctx, &arena, evt_stage_folder(stage), what, NULL);
    evt_arena_free(&arena);
    return status;
}

static evtok_status build(evt_context *ctx, const version *what) {
    evt_stage *stage = NULL;
    EVT_TRY(evt_stage_begin(ctx, &stage, OUT "/", &rules));
    assert_null(evt_stage_scratch_folder(stage));
    evtok_status status = fill(ctx, stage, what);
    if (status == EVTOK_OK) status = evt_stage_commit(ctx, stage);
    evt_stage_free(stage);
    return status;
}

/* Whether a reader finds every file of the manifest, and each with this version's text. */
static bool holds(const version *what) {
    evt_context ctx = {.backend = &bucket.backend};
    evt_arena arena = {0};
    const evt_node *root = NULL;
    bool same = parse_manifest(&ctx, &root, &arena, OUT) == EVTOK_OK;
    for (size_t i = 1; same && i < N_FILES; i++) {
        const char *path = NULL;
        assert_ok(&ctx, evt_current_path(&ctx, &path, &arena, OUT, root->items[i].text.data));
        const char *text = mock_get(&bucket, path);
        same = text && strcmp(text, what->text) == 0;
    }
    evt_arena_free(&arena);
    return same;
}

static void assert_holds_only(const version *what) {
    assert_true(holds(what));
    assert_int_equal(mock_count(&bucket, OUT "/"), N_FILES);
}

/* As a copy of a local dataset is: no file has a name of its own. */
static void put_copied(const version *what) {
    mock_put(&bucket, OUT "/d/part.bin", what->text);
    mock_put(&bucket, OUT "/README", what->text);
    mock_put(&bucket, OUT "/meta/copied", what->text);
    mock_put(
        &bucket, OUT "/manifest.json",
        "{\"commit\": \"\", \"a\": \"d/part.bin\", \"b\": \"README\", \"c\": \"meta/copied\"}");
}

/* Build with one call failing. Gives false once there is no such call. */
static bool build_failing(evt_context *ctx, const version *what, int call, int mode) {
    bucket.calls = 0;
    bucket.fail_at = call;
    bucket.stays_down = mode & 1;
    bucket.takes_effect = mode & 2;
    evtok_status status = build(ctx, what);
    bucket.fail_at = 0;
    bool reached = bucket.calls >= call;
    if (status == EVTOK_OK) {
        assert_true(holds(what));
    } else {
        assert_fails(ctx, status, EVTOK_IO, "the server is gone");
    }
    return reached;
}

static void test_each_call_fails_in_turn(void **state) {
    (void)state;
    enum { NOTHING, BUILT, COPIED };
    for (int before = NOTHING; before <= COPIED; before++) {
        for (int mode = 0; mode < 4; mode++) {
            int switched = 0, unswitched = 0;
            for (int call = 1;; call++) {
                evt_context ctx = fresh_bucket();
                mock_put(&bucket, "m://b/out2/x", "a neighbour");
                if (before == BUILT) assert_ok(&ctx, build(&ctx, &older));
                if (before == COPIED) put_copied(&older);
                if (!build_failing(&ctx, &newer, call, mode)) break;
                if (holds(&newer)) {
                    switched++;
                } else {
                    assert_true(before == NOTHING ? !mock_get(&bucket, OUT "/manifest.json")
                                                  : holds(&older));
                    unswitched++;
                }
                assert_ok(&ctx, build(&ctx, &latest));
                assert_holds_only(&latest);
                assert_non_null(mock_get(&bucket, "m://b/out2/x"));
            }
            assert_true(switched > 0 && unswitched > 0);
        }
    }
}

/* Leave a commit that stopped right after its switch. */
static evt_context unfinished_commit(void) {
    for (int call = 1;; call++) {
        evt_context ctx = fresh_bucket();
        put_copied(&older);
        assert_true(build_failing(&ctx, &newer, call, 1));
        if (holds(&newer)) return ctx;
    }
}

static void test_recovery_may_fail_too(void **state) {
    (void)state;
    evt_context ctx = unfinished_commit();
    const mock_bucket start = bucket;
    assert_string_equal(mock_get(&bucket, OUT "/README"), older.text);
    for (int call = 1; build_failing(&ctx, &latest, call, 3); call++) {
        assert_true(holds(&newer) || holds(&latest));
        assert_ok(&ctx, build(&ctx, &older));
        assert_holds_only(&older);
        bucket = start;
    }
}

static void test_recovery_spares_other_files(void **state) {
    (void)state;
    evt_context ctx = unfinished_commit();
    mock_put(&bucket, OUT "/d/part.bin", "mine, under the name of a replaced file");
    assert_fails(&ctx, build(&ctx, &latest), EVTOK_USAGE, "not a dataset");
    assert_non_null(mock_get(&bucket, OUT "/d/part.bin"));
    assert_true(holds(&newer));
}

static void test_a_folder_within_a_dataset_is_no_leftover(void **state) {
    (void)state;
    evt_context ctx = fresh_bucket();
    evt_stage *stage = NULL;
    assert_ok(&ctx, build(&ctx, &older));
    assert_fails(&ctx, evt_stage_begin(&ctx, &stage, OUT "/d", &rules), EVTOK_USAGE,
                 "not a dataset");
    assert_holds_only(&older);
}

static void test_a_commit_keeps_the_shards_that_it_lists(void **state) {
    (void)state;
    evt_context ctx = fresh_bucket();
    evt_arena arena = {0};
    evt_stage *stage = NULL;
    const evt_node *root = NULL;
    const version appended = {older.text, newer.extra};
    assert_ok(&ctx, build(&ctx, &older));
    assert_ok(&ctx, parse_manifest(&ctx, &root, &arena, OUT));
    const char *shard = root ? root->items[1].text.data : NULL;
    assert_ok(&ctx, evt_stage_begin(&ctx, &stage, OUT, &rules));
    assert_ok(&ctx, write_files(&ctx, &arena, evt_stage_folder(stage), &appended, shard));
    assert_ok(&ctx, evt_stage_commit(&ctx, stage));
    evt_stage_free(stage);
    assert_holds_only(&appended);
    assert_non_null(mock_get(&bucket, OUT "/meta/newer"));

    assert_ok(&ctx, evt_stage_begin(&ctx, &stage, OUT, &rules));
    assert_ok(&ctx, write_files(&ctx, &arena, evt_stage_folder(stage), &latest, "d/absent.bin"));
    assert_fails(&ctx, evt_stage_commit(&ctx, stage), EVTOK_IO, "d/absent.bin");
    evt_stage_free(stage);
    assert_holds_only(&appended);
    evt_arena_free(&arena);
}

static void test_attempts_at_a_task_leave_no_shard(void **state) {
    (void)state;
    evt_context ctx = fresh_bucket();
    evt_arena arena = {0};
    evt_stage *stage = NULL;
    const char *work = NULL, *names[] = {"d/part.bin", "d/part.bin", "d/part.bin"};
    assert_ok(&ctx, evt_stage_begin(&ctx, &stage, OUT, &rules));
    assert_ok(&ctx, evt_stage_work_folder(&ctx, &work, stage));
    work = evt_arena_copy(&ctx, &arena, evt_str_of(work));
    for (int i = 0; i < 3; i++) {
        if (i == 2) { /* The last attempt outlives the build. */
            assert_ok(&ctx, write_files(&ctx, &arena, evt_stage_folder(stage), &newer, names[0]));
            assert_ok(&ctx, evt_stage_commit(&ctx, stage));
            evt_stage_free(stage);
            assert_holds_only(&newer);
        }
        const char *folder = evt_arena_printf(&ctx, &arena, "%s/%d", work, i);
        const char *path = evt_place_shard(&ctx, &arena, folder, &names[i]);
        assert_ok(&ctx, write_file(&ctx, path, i == 0 ? newer.text : "half"));
    }
    evt_stage_clear_work(&ctx, work, read_manifest);
    assert_holds_only(&newer);
    evt_arena_free(&arena);
}

static evt_stage *rival;

static void begin_rival(void) {
    evt_context ctx = {.backend = &bucket.backend};
    if (evt_stage_begin(&ctx, &rival, OUT, &rules) == EVTOK_OK)
        assert_ok(&ctx, fill(&ctx, rival, &latest));
}

static void test_a_second_build_begins_at_each_call(void **state) {
    (void)state;
    int stopped = 0;
    for (int call = 1;; call++) {
        evt_context ctx = fresh_bucket();
        put_copied(&older);
        bucket.calls = 0;
        bucket.interrupt_at = call;
        bucket.interruption = begin_rival;
        evtok_status status = build(&ctx, &newer);
        if (bucket.interruption) break;
        assert_true(holds(status == EVTOK_OK ? &newer : &older));
        stopped += status != EVTOK_OK;

        assert_non_null(rival);
        evtok_status second = evt_stage_commit(&ctx, rival);
        evt_stage_free(rival);
        assert_true(status == EVTOK_OK || second == EVTOK_OK);
        assert_holds_only(second == EVTOK_OK ? &latest : &newer);
    }
    assert_true(stopped > 0);
}

static void test_a_file_too_large_to_move_is_copied(void **state) {
    (void)state;
    evt_context ctx = fresh_bucket();
    bucket.listed_extra = INT64_C(5) << 30;
    assert_ok(&ctx, build(&ctx, &newer));
    assert_holds_only(&newer);
    assert_int_equal(bucket.moves, 1);
}

static evtok_status attempt_recovery(evt_context *ctx, void *start) {
    bucket = *(const mock_bucket *)start;
    ctx->backend = &bucket.backend;
    evtok_status status = build(ctx, &latest);
    assert_true(holds(status == EVTOK_OK ? &latest : &newer));
    /* After the switch a failure only leaves files for the next build to remove. */
    bool failed = atomic_load(&ctx->memory->allocations) >= ctx->memory->fail_at;
    if (status != EVTOK_OK || !failed) return status;
    return EVT_FAIL(ctx, EVTOK_NO_MEMORY, "memory");
}

static void test_allocations(void **state) {
    (void)state;
    (void)unfinished_commit();
    mock_bucket start = bucket;
    sweep_allocations(attempt_recovery, &start);
}

static void test_an_upload_counts_against_the_cap(void **state) {
    (void)state;
    static const char block[EVT_MIB];
    evt_context ctx = fresh_bucket();
    evt_memory memory = {0};
    ctx.memory = &memory;
    evt_output *output = NULL;
    assert_ok(&ctx, evt_output_open(&ctx, &output, OUT));
    size_t before = memory.used;
    for (int i = 0; i < 30; i++) {
        assert_ok(&ctx, evt_output_write(&ctx, output, block, sizeof block));
    }
    assert_int_equal(memory.used - before, evt_output_allowance(OUT));
    evt_output_free(output);
    assert_int_equal(memory.used, 0);
}

static void test_a_file_is_replaced_whole(void **state) {
    (void)state;
    for (int call = 1;; call++) {
        evt_context ctx = fresh_bucket();
        mock_put(&bucket, OUT, "before");
        bucket.fail_at = call;
        evtok_status status = evt_file_replace(&ctx, OUT, evt_str_of("after"));
        assert_string_equal(mock_get(&bucket, OUT), status == EVTOK_OK ? "after" : "before");
        assert_int_equal(mock_count(&bucket, "m://"), 1);
        if (status == EVTOK_OK) break;
    }
}

static void assert_same_matches(evt_context *ctx, const char *folder, const char *glob) {
    evt_arena arena = {0};
    evt_buffer local = {0}, remote = {0};
    evtok_status status = evt_list_matches(ctx, &local, &arena, folder, glob);
    bucket.listings = 0;
    assert_int_equal(evt_list_matches(ctx, &remote, &arena, "m://b", glob), status);
    /* One for the files, and one for each table format in up to two folders above them. */
    assert_in_range(bucket.listings, 0, 1 + 3 * 2);
    assert_int_equal(remote.size, local.size);
    const evt_file_info *wanted = local.data, *got = remote.data;
    for (size_t i = 0; i < local.size / sizeof *got; i++) {
        assert_string_equal(got[i].path + strlen("m://b"), wanted[i].path + strlen(folder));
        assert_int_equal(got[i].size, wanted[i].size);
    }
    evt_buffer_free(&local);
    evt_buffer_free(&remote);
    evt_arena_free(&arena);
}

static void test_globs_act_as_on_a_disk(void **state) {
    static const char *const names[] = {"a.csv",   "a/b.csv",    "a/c/d.csv",  "a-1.csv",
                                        "a/_done", "a/.h/e.csv", "a/_t/f.csv", "x[1].csv",
                                        "x1.csv",  "y[1]/g.csv", "y1/g.csv",   "ab/day=1/h.csv"};
    static const char *const globs[] = {"a",          "a/",        "a.csv", "*",        "**",
                                        "*.csv",      "**/*.csv",  "a/**",  "a*",       "a/_done",
                                        "a/_*",       "a/.*/*",    "a?/*",  "x[1].csv", "x[0-9]*",
                                        "y[1]/*.csv", "*/c/d.csv", "*/",    "a/**/d.*", "none",
                                        "none/*",     "ab/day=?/*"};
    evt_context ctx = fresh_bucket();
    evt_arena arena = {0};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        sandbox_write(*state, names[i], names[i]);
        mock_put(&bucket, evt_path_join(&ctx, &arena, "m://b", names[i]), names[i]);
    }
    for (size_t i = 0; i < sizeof globs / sizeof *globs; i++) {
        assert_same_matches(&ctx, sandbox_root(*state), globs[i]);
    }
    assert_string_equal(evt_path_join(&ctx, &arena, "m://b/c/d", "./../../../e/.f"), "m://b/e/.f");
    assert_string_equal(evt_path_parent(&ctx, &arena, "m://spec.yaml"), "m://");
    evt_arena_free(&arena);
}

static void test_credentials_are_refused_unseen(void **state) {
    (void)state;
    static const char *const uris[] = {"m://key:hush@b/a", "m://key:hu/sh@b/a",
                                       "m://hush@b/a",     "m://b/a?sig=hush",
                                       "http://b/a?hush",  "cache::m://key:hush@b/a"};
    evt_context ctx = fresh_bucket();
    evt_file_info info;
    for (size_t i = 0; i < sizeof uris / sizeof *uris; i++) {
        assert_fails(&ctx, evt_file_stat(&ctx, &info, uris[i]), EVTOK_USAGE, "storage_options");
        assert_null(strstr(ctx.error.message, "hu"));
    }
    assert_int_equal(bucket.calls, 0);
    assert_ok(&ctx, evt_file_stat(&ctx, &info, "m://b/me@work/part-?/day=1"));
}

static void test_absent_callbacks(void **state) {
    (void)state;
    evt_context ctx = fresh_bucket();
    bucket.backend.move = NULL;
    assert_fails(&ctx, build(&ctx, &older), EVTOK_USAGE, "no backend that writes");
    bucket.backend.list = NULL;
    assert_fails(&ctx, build(&ctx, &older), EVTOK_USAGE, "no backend that reads");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_call_fails_in_turn),
        cmocka_unit_test(test_recovery_may_fail_too),
        cmocka_unit_test(test_recovery_spares_other_files),
        cmocka_unit_test(test_a_folder_within_a_dataset_is_no_leftover),
        cmocka_unit_test(test_a_commit_keeps_the_shards_that_it_lists),
        cmocka_unit_test(test_attempts_at_a_task_leave_no_shard),
        cmocka_unit_test(test_a_second_build_begins_at_each_call),
        cmocka_unit_test(test_a_file_too_large_to_move_is_copied),
        cmocka_unit_test(test_allocations),
        cmocka_unit_test(test_an_upload_counts_against_the_cap),
        cmocka_unit_test(test_a_file_is_replaced_whole),
        SANDBOX_TEST(test_globs_act_as_on_a_disk),
        cmocka_unit_test(test_credentials_are_refused_unseen),
        cmocka_unit_test(test_absent_callbacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
