/* What each source of a spec holds, before any cut-off or limit is applied. */
#include "base/parallel.h"
#include "pipeline/build.h"
#include "text/grid.h"

typedef struct {
    int64_t entities;
    int64_t first, last; /* EVT_NO_TIME if it has no event. */
} extent;

/* One worker's counts. It reads rows without grouping them, so a giant history cannot fill the
 * memory. */
typedef struct {
    const evt_layouts *layouts;
    extent *sources;
    evt_block block;
    evt_table seen; /* The entities of the current range, each keyed by source, hash and id. */
} counter;

typedef struct {
    evt_build *build;
    counter *counters;
    size_t n_counters;
    evt_arena arena;
    evt_meter meter;
} summary_pass;

static void widen(extent *span, int64_t time) {
    if (time == EVT_NO_TIME) return;
    if (span->first == EVT_NO_TIME || time < span->first) span->first = time;
    if (time > span->last) span->last = time;
}

static evtok_status count_rows(evt_context *ctx, void *state, evt_slice slice) {
    counter *self = state;
    struct {
        uint64_t source, hash;
        char id[EVT_MAX_ID_SIZE];
    } key;
    key.source = slice.chunk->source;
    evt_block_reset(&self->block, &self->layouts->shapes[key.source]);
    EVT_TRY(evt_block_append(ctx, &self->block, slice));
    for (evt_row row = {&self->block, 0}; row.index < slice.count; row.index++) {
        evt_str id = evt_row_entity(&row).text;
        key.hash = evt_row_entity(&row).hash;
        if (id.data) evt_str_copy(key.id, id);
        uint32_t known = self->seen.count, index;
        evt_str bytes = {(const char *)&key, sizeof key - sizeof key.id + id.size};
        EVT_TRY(evt_table_add(ctx, &self->seen, bytes, &index));
        self->sources[key.source].entities += index == known;
        widen(&self->sources[key.source], evt_row_time(&row));
    }
    return EVTOK_OK;
}

static evtok_status count_range(evt_context *ctx, void *state, size_t task, size_t worker) {
    summary_pass *self = state;
    const evt_shard_range *ranges = self->build->partitions.ranges.data;
    counter *own = &self->counters[worker];
    evt_table_clear(&own->seen);
    EVT_TRY(evt_chunk_store_visit(ctx, self->build->partitions.store, ranges[task].partitions,
                                  count_rows, own));
    self->meter.done++;
    return EVTOK_OK;
}

/* Leaves the totals in the first counter. */
static evtok_status count_all(evt_context *ctx, summary_pass *self) {
    evt_build *build = self->build;
    size_t n_sources = build->inputs.spec->n_sources, each = 3 * EVT_RANGE_SIZE;
    size_t n_ranges = evt_count_ranges(&build->partitions);
    size_t wanted = evt_min((size_t)build->inputs.options->threads, n_ranges);
    EVT_TRY(evt_chunk_store_make_room(ctx, build->partitions.store, wanted * each));
    size_t n_counters = evt_max(evt_min(wanted, evt_memory_left(ctx) / each), 1);
    self->counters = evt_arena_alloc(ctx, &self->arena, n_counters, sizeof *self->counters);
    if (!self->counters) return EVTOK_NO_MEMORY;
    for (; self->n_counters < n_counters; self->n_counters++) {
        extent *sources = evt_arena_alloc(ctx, &self->arena, n_sources, sizeof *sources);
        if (!sources) return EVTOK_NO_MEMORY;
        for (size_t i = 0; i < n_sources; i++)
            sources[i] = (extent){0, EVT_NO_TIME, EVT_NO_TIME};
        self->counters[self->n_counters] =
            (counter){.layouts = &build->inputs.layouts, .sources = sources};
    }

    self->meter.total = (int64_t)n_ranges;
    evt_job job = {n_ranges,
                   n_counters,
                   count_range,
                   self,
                   .meter = &self->meter,
                   .options = build->inputs.options};
    EVT_TRY(evt_job_run(ctx, &job));
    for (const counter *part = self->counters + 1; part < self->counters + n_counters; part++) {
        for (size_t i = 0; i < n_sources; i++) {
            extent *total = &self->counters[0].sources[i];
            total->entities += part->sources[i].entities;
            widen(total, part->sources[i].first);
            widen(total, part->sources[i].last);
        }
    }
    return EVTOK_OK;
}

static int64_t count_files(const evt_build *build, size_t source) {
    int64_t files = 0;
    for (size_t i = 0; i < build->inputs.file_set.n_files; i++)
        files += build->inputs.file_set.files[i].layout->index == source;
    return files;
}

static const char *kind_of(const evt_source *source) {
    return source->profile ? "profile" : "event";
}

/* These roles only repeat the source's entity and time, so they are not listed. */
static bool is_implied(evt_role role) {
    return role == EVT_RUN || role == EVT_SECONDS;
}

static void write_roles(evt_json *json, const evtok_spec *spec, const evt_source *source) {
    for (evt_role role = 0; role < EVT_ROLES; role++) {
        if (evt_role_is_long(role) != source->is_long || is_implied(role)) continue;
        if (!evt_takes_role(spec->scheme, role)) continue;
        evt_json_key(json, evt_role_key(role));
        evt_json_open_inline(json, '[');
        for (size_t i = 0; i < source->n_declared; i++) {
            if (source->declared[i].role != role) continue;
            evt_json_string(json, evt_str_of(source->declared[i].column.name));
        }
        evt_json_close(json, ']');
    }
}

static void write_source(evt_json *json, const evt_build *build, size_t index, extent span) {
    const evt_source *source = &build->inputs.spec->sources[index];
    const evt_source_counter *row_counter = &build->inputs.row_counter.sources[index];
    evt_json_open(json, '{');
    evt_json_put_string(json, "name", source->name);
    evt_json_put_string(json, "kind", kind_of(source));
    evt_json_put_int(json, "files", count_files(build, index));
    evt_json_put_int(json, "rows", row_counter->read);
    evt_json_put_int(json, "entities", span.entities);
    evt_json_put_string(json, "entity", source->entity.name);
    evt_json_put_string(json, "time", source->time.name);
    write_roles(json, build->inputs.spec, source);
    evt_json_key(json, "min_time");
    evt_json_time(json, span.first);
    evt_json_key(json, "max_time");
    evt_json_time(json, span.last);
    evt_json_key(json, "left_out");
    evt_json_open_inline(json, '{');
    for (evt_reason reason = 0; reason < EVT_REASONS; reason++) {
        int64_t rows = row_counter->left_out[reason].count;
        if (rows > 0) evt_json_put_int(json, evt_reason_wording(reason)->key, rows);
    }
    evt_json_close(json, '}');
    evt_json_close(json, '}');
}

static void write_json(evt_text *text, const evt_build *build, const extent *spans) {
    evt_json json = {.text = text};
    evt_json_open(&json, '{');
    evt_json_key(&json, "sources");
    evt_json_open(&json, '[');
    for (size_t i = 0; i < build->inputs.spec->n_sources; i++)
        write_source(&json, build, i, spans[i]);
    evt_json_close(&json, ']');
    evt_json_close(&json, '}');
}

static void write_table(evt_text *text, const evt_build *build, const extent *spans) {
    static const char *const headings[] = {"source",   "kind",   "files",       "rows",
                                           "entities", "fields", "first event", "last event"};
    evt_grid grid = {.ctx = text->ctx, .n_columns = sizeof headings / sizeof *headings};
    for (size_t i = 0; i < grid.n_columns; i++)
        evt_grid_text(&grid, evt_str_of(headings[i]));
    for (size_t i = 0; i < build->inputs.spec->n_sources; i++) {
        const evt_source *source = &build->inputs.spec->sources[i];
        bool timed = spans[i].first != EVT_NO_TIME;
        evt_grid_text(&grid, evt_str_of(source->name));
        evt_grid_text(&grid, evt_str_of(kind_of(source)));
        evt_grid_count(&grid, count_files(build, i));
        evt_grid_count(&grid, build->inputs.row_counter.sources[i].read);
        evt_grid_count(&grid, spans[i].entities);
        evt_grid_count(&grid, (int64_t)source->n_declared);
        evt_grid_text(&grid, evt_str_of(timed ? evt_time_text(spans[i].first).text : "-"));
        evt_grid_text(&grid, evt_str_of(timed ? evt_time_text(spans[i].last).text : "-"));
    }
    evt_grid_write(&grid, text);
}

static void write_fields(evt_text *text, const evt_source *source) {
    evt_text_add_shown(text, evt_str_of(source->name));
    for (size_t i = 0; i < source->n_declared; i++) {
        evt_role role = source->declared[i].role;
        if (is_implied(role)) continue;
        if (i == 0 || role != source->declared[i - 1].role) {
            evt_text_printf(text, "\n  %-12s ", evt_role_key(role));
        } else {
            evt_text_printf(text, ", ");
        }
        evt_text_add_shown(text, evt_str_of(source->declared[i].column.name));
    }
    evt_text_printf(text, "\n");
}

static evtok_status summarize(evt_context *ctx, summary_pass *self, evtok_style style,
                              evt_text *text) {
    evt_build *build = self->build;
    EVT_TRY(evt_run_plan(ctx, build, NULL));
    EVT_TRY(count_all(ctx, self));

    ctx->memory = NULL; /* The text outlives this call's memory cap. */
    if (style == EVTOK_JSON) {
        write_json(text, build, self->counters[0].sources);
        return EVTOK_OK;
    }
    write_table(text, build, self->counters[0].sources);
    for (size_t i = 0; style == EVTOK_TEXT && i < build->inputs.spec->n_sources; i++) {
        evt_text_printf(text, "\n");
        write_fields(text, &build->inputs.spec->sources[i]);
    }
    return EVTOK_OK;
}

evtok_status evtok_spec_summarize(char **text, const evtok_spec *spec, evtok_style style,
                                  const evtok_options *options, evtok_error *error) {
    evt_context ctx;
    evt_memory memory = {0};
    evtok_options chosen = {0};
    evtok_spec uncut = *spec;
    uncut.limits.until = uncut.output.eval_time = INT64_MAX;
    uncut.splits.kind = EVT_BY_ENTITY;
    evt_build build = {0};
    evt_build_init(&build, EVT_GOAL_ROWS, &uncut, &chosen);
    summary_pass self = {.build = &build, .meter = {.step = "count"}};
    evt_text words = {.ctx = &ctx};

    evtok_status status = evt_build_context(&ctx, &memory, &chosen, options);
    if (status == EVTOK_OK) status = summarize(&ctx, &self, style, &words);
    for (size_t i = 0; i < self.n_counters; i++) {
        evt_table_free(&self.counters[i].seen);
        evt_block_free(&self.counters[i].block);
    }
    evt_arena_free(&self.arena);
    status = evt_text_finish(&words, evt_build_end(&ctx, &build, status), text);
    return evt_context_end(&ctx, status, error);
}
