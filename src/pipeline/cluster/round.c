#include "pipeline/cluster/round.h"

#include "base/hash.h"
#include "base/parallel.h"
#include "dataset/manifest.h"
#include "pipeline/times.h"
#include "pipeline/update/jobs.h"
#include "scheme/tokenizer_file.h"
#include "spec/parse.h"
#include "store/path.h"

/* Chunks and statistics travel as they lie in memory. */
#define KIND_OF_MACHINE (UINT64_C(0x0102030405060700) + sizeof(size_t))

/* In an object store, the files of this many attempts are fetched at the same time. */
#define FETCHED_AT_ONCE 16

const char *evt_round_name(evt_round_kind kind) {
    static const char *const names[] = {"hash", "survey", "read",   "shuffle", "fit",
                                        "sum",  "merge",  "encode", "rewrite"};
    return names[kind];
}

void evt_dictionaries_save(evt_serializer *out, const evt_layouts *layouts, bool names) {
    for (size_t i = 0; i < layouts->n_dictionaries; i++) {
        if (layouts->dictionaries[i].names == names)
            evt_serialize_table(out, &layouts->dictionaries[i].values);
    }
}

static evtok_status add_values(evt_context *ctx, void *dictionary, const evt_str *texts,
                               size_t count) {
    uint32_t codes[EVT_STRINGS_AT_ONCE];
    return evt_dictionary_encode(ctx, dictionary, codes, texts, count);
}

evtok_status evt_dictionaries_add_saved(evt_context *ctx, evt_layouts *layouts, bool names,
                                        evt_deserializer *in) {
    for (size_t i = 0; i < layouts->n_dictionaries; i++) {
        if (layouts->dictionaries[i].names == names)
            EVT_TRY(evt_deserialize_strings(ctx, in, add_values, &layouts->dictionaries[i]));
    }
    return EVTOK_OK;
}

/* ---- The round's file ---- */

evtok_status evt_round_write(evt_context *ctx, const evt_round *round, const evt_build *build,
                             const char *path) {
    const evt_inputs *inputs = &build->inputs;
    evt_serializer out;
    evt_serializer_create(ctx, &out, path);
    evt_serialize_number(&out, KIND_OF_MACHINE);
    evt_serialize_str(&out, evt_str_of(EVTOK_VERSION));
    evt_serialize(&out, &round->numbers, sizeof round->numbers);
    evt_serialize_str(&out, evt_str_of(round->tmp));
    evt_serialize_str(&out, evt_str_of(round->origin));
    evt_serialize_str(&out, evt_str_of(round->spec_folder));
    evt_serialize_str(&out, round->spec_text);
    evt_serialize_str(&out, evt_str_of(round->dataset));
    evt_serialize_buffer(&out, &round->passes.bytes);
    if (round->numbers.kind == EVT_ROUND_REWRITE) {
        evt_jobs_save(&out, &build->update->rewrite);
        return evt_serializer_finish(&out, EVTOK_OK);
    }

    evt_file_set_save(&out, &inputs->file_set);
    evt_column_rules_save(&out, &inputs->layouts);
    evt_dictionaries_save(&out, &inputs->layouts, true);
    evt_row_counter_save(&out, &inputs->row_counter);
    return evt_serializer_finish(&out, EVTOK_OK);
}

static evtok_status check_release(evt_context *ctx, evt_deserializer *in) {
    uint64_t kind;
    evt_str version;
    EVT_TRY(evt_deserialize_number(ctx, in, &kind));
    if (kind != KIND_OF_MACHINE) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "'%s' is no round of a build, or is from another kind of machine",
                        in->path);
    }
    EVT_TRY(evt_deserialize_str(ctx, in, &version));
    if (evt_str_equal(version, evt_str_of(EVTOK_VERSION))) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE,
                    "a worker has evtok " EVTOK_VERSION ", and the driver has %.*s; install one "
                    "release on all machines",
                    evt_str_shown(version), version.data);
}

static evtok_status take_text(evt_context *ctx, evt_str *out, evt_arena *arena,
                              evt_deserializer *in) {
    EVT_TRY(evt_deserialize_str(ctx, in, out));
    out->data = evt_arena_copy(ctx, arena, *out);
    return out->data ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static evtok_status take_round(evt_context *ctx, evt_round *round, evt_deserializer *in) {
    EVT_TRY(check_release(ctx, in));
    EVT_TRY(evt_deserialize(ctx, in, &round->numbers, sizeof round->numbers));
    EVT_TRY(evt_deserialize_name(ctx, in, &round->arena, &round->tmp));
    EVT_TRY(evt_deserialize_name(ctx, in, &round->arena, &round->origin));
    EVT_TRY(evt_deserialize_name(ctx, in, &round->arena, &round->spec_folder));
    EVT_TRY(take_text(ctx, &round->spec_text, &round->arena, in));
    EVT_TRY(evt_deserialize_name(ctx, in, &round->arena, &round->dataset));
    EVT_TRY(evt_deserialize_buffer(ctx, in, &round->passes.bytes));
    return round->numbers.kind < EVT_ROUND_KINDS ? EVTOK_OK : evt_deserializer_refuse(ctx, in);
}

evtok_status evt_round_read(evt_context *ctx, evt_round *round, evt_deserializer *in,
                            const char *path) {
    round->folder = evt_path_parent(ctx, &round->arena, path);
    if (!round->folder) return EVTOK_NO_MEMORY;
    evtok_status status = evt_deserializer_open(ctx, in, path);
    if (status == EVTOK_OK) status = take_round(ctx, round, in);
    if (status != EVTOK_NOT_FOUND) return status;
    return EVT_FAIL(ctx, EVTOK_IO,
                    "a worker cannot see '%s'; the output must be in a bucket, or in a folder that "
                    "has the same path on every machine",
                    path);
}

void evt_round_free(evt_round *round) {
    evtok_spec_free(round->spec);
    evtok_tokenizer_free(round->tokenizer);
    evt_buffer_free(&round->passes.bytes);
    evt_arena_free(&round->arena);
}

evtok_status evt_round_put_tokenizer(evt_context *ctx, evt_round *round,
                                     const evtok_tokenizer *tokenizer) {
    round->numbers.tokenizer_checksum = tokenizer->checksum;
    evt_serializer out;
    evt_serializer_create(ctx, &out,
                          evt_path_join(ctx, &round->arena, round->folder, EVT_TOKENIZER_FILE));
    evt_serialize(&out, tokenizer->stored.data, tokenizer->stored.size);
    return evt_serializer_finish(&out, EVTOK_OK);
}

evtok_status evt_round_get_tokenizer(evt_context *ctx, const evtok_tokenizer **out,
                                     evt_round *round, const evtok_tokenizer *known) {
    *out = known;
    if (known && known->checksum == round->numbers.tokenizer_checksum) return EVTOK_OK;
    const char *path = evt_path_join(ctx, &round->arena, round->folder, EVT_TOKENIZER_FILE);
    if (!path) return EVTOK_NO_MEMORY;
    /* As in a local build, the user's tokenizer is not counted. */
    evt_memory *memory = ctx->memory;
    if (round->numbers.tokenizer_is_given) ctx->memory = NULL;
    evt_buffer text = {0};
    evtok_status status = evt_file_read(ctx, &text, path);
    if (status == EVTOK_OK)
        status = evt_tokenizer_parse(ctx, &round->tokenizer, (evt_str){text.data, text.size}, path);
    evt_buffer_free(&text);
    ctx->memory = memory;
    *out = round->tokenizer;
    return status;
}

evtok_status evt_round_begin_build(evt_context *ctx, evt_round *round, evt_build *build,
                                   const evtok_options *options) {
    evt_spec_setting setting = evt_known_schemes(round->origin, round->spec_folder);
    if (round->spec_text.size > 0 || !build->update)
        EVT_TRY(evt_spec_from_text(ctx, &round->spec, round->spec_text, &setting));
    evt_build_init(build, EVT_GOAL_DATASET, round->spec, options);
    return EVTOK_OK;
}

static evtok_status open_rewrite(evt_context *ctx, evt_build *build, evt_deserializer *in) {
    evt_update *update = build->update;
    EVT_TRY(evt_update_open(ctx, update, &build->inputs));
    const evtok_tokenizer *tokenizer = update->options.tokenizer;
    if (build->inputs.spec) evt_settle_cut_offs(&update->spec, tokenizer, false);
    EVT_TRY(
        evt_rewrite_begin(ctx, &update->rewrite, update->stored, tokenizer, build->inputs.spec));
    return evt_jobs_take(ctx, &update->rewrite, in);
}

evtok_status evt_round_open_build(evt_context *ctx, const evt_round *round, evt_build *build,
                                  evt_deserializer *in) {
    evt_inputs *inputs = &build->inputs;
    uint64_t kind = round->numbers.kind;
    if (kind == EVT_ROUND_HASH) return EVTOK_OK; /* Its assignment is all that it needs. */
    if (kind == EVT_ROUND_REWRITE) return open_rewrite(ctx, build, in);
    if (build->update)
        build->update->histories.first_new_profile = round->numbers.first_new_profile;
    evt_handover handover = {in, .lookups = kind == EVT_ROUND_READ,
                             .splits = kind != EVT_ROUND_SURVEY && kind != EVT_ROUND_SHUFFLE};
    inputs->handover = &handover;
    evtok_status status = evt_build_open(ctx, build);
    inputs->handover = NULL;
    EVT_TRY(status);
    EVT_TRY(evt_column_rules_take(ctx, &inputs->layouts, in));
    EVT_TRY(evt_dictionaries_add_saved(ctx, &inputs->layouts, true, in));
    return evt_row_counter_add_saved(ctx, &inputs->row_counter, in);
}

/* ---- Results ---- */

const char *evt_round_path(evt_context *ctx, evt_arena *arena, const evt_round *round,
                           uint64_t attempt_id, const char *suffix) {
    return evt_arena_printf(ctx, arena, "%s/%s%s", round->folder, evt_hex(attempt_id).text, suffix);
}

static evtok_status fetch_start(evt_context *ctx, void *state, size_t task, size_t worker) {
    (void)worker;
    evt_deserializer *in = (evt_deserializer *)state + task;
    EVT_TRY(evt_deserializer_open(ctx, in, in->path));
    return evt_deserializer_prefetch(ctx, in);
}

evtok_status evt_round_visit(evt_context *ctx, const evt_round *round, const uint64_t *attempt_ids,
                             size_t count, const char *suffix, evt_result_reader visit,
                             void *state) {
    size_t step = evt_path_is_uri(round->folder) ? FETCHED_AT_ONCE : 1;
    evt_deserializer files[FETCHED_AT_ONCE] = {0};
    evt_arena paths = {0};
    evtok_status status = EVTOK_OK;
    for (size_t first = 0; status == EVTOK_OK && first < count; first += step) {
        size_t some = evt_min(step, count - first);
        for (size_t i = 0; i < some; i++)
            files[i].path = evt_round_path(ctx, &paths, round, attempt_ids[first + i], suffix);
        status =
            evt_job_run(ctx, &(evt_job){some, some, fetch_start, files, .on_caller = some == 1});
        for (size_t i = 0; i < some; i++) {
            if (status == EVTOK_OK) status = visit(ctx, state, &files[i]);
            evt_deserializer_close(&files[i]);
        }
    }
    evt_arena_free(&paths);
    return status;
}
