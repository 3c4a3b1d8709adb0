/* Which columns hold times, and in which format. */
#include "tools/init/draft.h"

/* If few of this many values are times, the rest are not tried. */
#define TRIAL_VALUES 1000

/* After this many values, a probe that has settled gets no more. */
#define PROBED_VALUES 65536

/* Numbers up to this are no Unix times: as seconds they would end in 1973. */
#define LARGEST_OFFSET 1e8

static evt_time_probe probe_values(const evt_draft_column *column) {
    evt_time_probe probe = {0};
    for (uint32_t i = 0; i < column->values.count; i++) {
        if (i == TRIAL_VALUES && probe.cells < TRIAL_VALUES / 10) break;
        if (i >= PROBED_VALUES && evt_time_probe_done(&probe)) break;
        evt_time_probe_add(&probe, evt_table_key(&column->values, i));
    }
    return probe;
}

static bool has_only_firsts(const evt_draft_column *column, const evt_time_format *format) {
    for (uint32_t i = 0; i < column->values.count; i++) {
        evt_parsed_time parsed;
        if (!evt_time_parse(format, evt_table_key(&column->values, i), &parsed) ||
            evt_date_from_days(evt_floor_div(parsed.time, EVT_DAY)).day != 1)
            return false;
    }
    return column->distinct > 1;
}

/* How likely a format is, for ambiguous dates. One that makes every date the 1st of a month is
 * hardly chance. Otherwise slashes suggest the month first, unless the file has the semicolons of a
 * European spreadsheet. */
static int likelihood(const evt_draft_table *table, const evt_draft_column *column,
                      const evt_time_format *format) {
    if (!format->pattern) return -1;
    bool american = strstr(format->pattern, "%m/%d/") && table->delimiter != ';';
    return 2 * has_only_firsts(column, format) + american;
}

static evtok_status choose_format(evt_context *ctx, const evt_draft_table *table,
                                  evt_draft_column *column, bool *found) {
    evt_column_times *times = &column->times;
    evt_time_probe probe = probe_values(column);
    *found = probe.cells > 0;
    if (!*found || evt_time_probe_settle(ctx, &times->format, &probe) == EVTOK_OK) return EVTOK_OK;
    const char *choices[EVT_TIME_CHOICES];
    size_t count = evt_time_probe_choices(&probe, choices);
    for (size_t i = 0; i < count; i++) {
        evt_time_format format;
        EVT_TRY(evt_time_format_parse(ctx, &format, choices[i]));
        if (i == 0 ||
            likelihood(table, column, &format) > likelihood(table, column, &times->format))
            times->format = format;
    }
    times->unsettled = true;
    *found = count > 0;
    return EVTOK_OK;
}

/* Read the values that are not yet times under `format`. */
static void apply_format(evt_draft_column *column, const evt_time_format *format) {
    evt_column_times *times = &column->times;
    for (uint32_t i = 0; i < column->values.count; i++) {
        evt_parsed_time parsed;
        if (times->of_value[i] != EVT_NO_TIME ||
            !evt_time_parse(format, evt_table_key(&column->values, i), &parsed))
            continue;
        if (times->count == 0 || parsed.time < times->earliest) times->earliest = parsed.time;
        if (times->count == 0 || parsed.time > times->latest) times->latest = parsed.time;
        times->of_value[i] = parsed.time;
        times->count += column->counts[i];
        times->dates &= evt_floor_mod(parsed.time, EVT_DAY) == 0;
    }
}

static evtok_status parse_values(evt_context *ctx, evt_draft *draft, evt_draft_column *column) {
    evt_column_times *times = &column->times;
    times->of_value = evt_arena_alloc(ctx, &draft->arena, column->values.count, sizeof(int64_t));
    if (!times->of_value) return EVTOK_NO_MEMORY;
    for (uint32_t i = 0; i < column->values.count; i++)
        times->of_value[i] = EVT_NO_TIME;
    times->count = 0;
    times->dates = true;
    apply_format(column, &times->format);
    return EVTOK_OK;
}

/* A build settles each file's format by itself, so a file whose cells mostly do not fit the
 * column's format may have its own. */
static void read_other_formats(evt_context *ctx, const evt_draft_table *table,
                               evt_draft_column *column) {
    size_t count, n_formats = 0;
    const evt_draft_file *files = evt_draft_files(table, &count);
    int64_t row = 0;
    for (size_t i = 0; i < count && n_formats < EVT_MAX_OTHER_FORMATS; i++) {
        evt_time_probe misfits = {0};
        evt_time_format format;
        int64_t fitting = 0;
        for (; row < files[i].end && column->times.count < column->filled; row++) {
            if (!evt_filled_at(column, row)) continue;
            if (evt_time_at(column, row) != EVT_NO_TIME) {
                fitting++;
            } else if (fitting == 0 || misfits.cells > 0) {
                evt_time_probe_add(&misfits,
                                   evt_table_key(&column->values, column->codes.data[row]));
            }
        }
        if (misfits.cells <= fitting || evt_time_probe_settle(ctx, &format, &misfits) != EVTOK_OK)
            continue;
        apply_format(column, &format);
        column->times.files_differ = true;
        n_formats++;
    }
}

/* Whether counts since 1970 would fall between about 1980 and 2100. */
static bool is_recent(const evt_draft_column *column) {
    evt_parsed_time first, last;
    const evt_time_format *format = &column->times.format;
    return evt_time_from_double(format, column->numbers.least, &first) &&
           evt_time_from_double(format, column->numbers.most, &last) &&
           first.time > 3650 * EVT_DAY && last.time < 47500 * EVT_DAY;
}

static bool has_date_style(const evt_draft_column *column) {
    evt_time_style style = column->times.format.style;
    return style == EVT_TIME_COMPACT || style == EVT_TIME_PATTERN;
}

static evt_time_likeness classify_numbers(const evt_draft_column *column) {
    const evt_name_hints *hints = &column->hints;
    bool dates = has_date_style(column), large = column->numbers.most > LARGEST_OFFSET;
    if (hints->part != EVT_NO_PART && column->numbers.most < 10000) return EVT_NOT_TIMES;
    if (hints->time && (dates || large)) return EVT_TIMES;
    if (hints->code || hints->measure) return EVT_NOT_TIMES;
    if (hints->time) return EVT_MAYBE_TIMES;
    if (dates && column->distinct >= EVT_ENOUGH && column->numbers.least > 9999) return EVT_TIMES;
    return dates || is_recent(column) ? EVT_MAYBE_TIMES : EVT_NOT_TIMES;
}

evtok_status evt_draft_read_offsets(evt_context *ctx, evt_draft *draft, evt_draft_column *column,
                                    const char *unit) {
    column->times = (evt_column_times){EVT_MAYBE_TIMES, .relative = true};
    EVT_TRY(evt_time_format_parse(ctx, &column->times.format, unit));
    EVT_TRY(parse_values(ctx, draft, column));
    column->times.dates = false;
    return EVTOK_OK;
}

/* A column called "day" may hold dates such as 240131, or else count days. */
static bool holds_offsets(const evt_draft_column *column) {
    return column->hints.offset_unit && evt_column_is_numbers(column) &&
           column->numbers.most < LARGEST_OFFSET &&
           !(has_date_style(column) && column->numbers.least > 9999);
}

evtok_status evt_draft_read_times(evt_context *ctx, evt_draft *draft, const evt_draft_table *table,
                                  evt_draft_column *column) {
    evt_column_times *times = &column->times;
    if (column->kind == EVT_KIND_BOOL || column->kind == EVT_KIND_DURATION) return EVTOK_OK;
    bool found = true;
    if (!times->format.pattern) EVT_TRY(choose_format(ctx, table, column, &found));
    if (holds_offsets(column))
        return evt_draft_read_offsets(ctx, draft, column, column->hints.offset_unit);
    if (!found) return EVTOK_OK;

    bool certain = evt_kind_is_temporal(column->kind) || evt_draft_requests_time(draft, column);
    bool numbers = 2 * column->numbers.count > column->filled;
    evt_time_likeness likeness = numbers && !certain ? classify_numbers(column) : EVT_TIMES;
    if (likeness == EVT_NOT_TIMES) return EVTOK_OK;
    EVT_TRY(parse_values(ctx, draft, column));
    /* An unsettled column needs a `time_format`, which applies to all files. */
    if (!times->unsettled && EVT_N_ITEMS(table->files) > 1) read_other_formats(ctx, table, column);
    double needed = column->hints.time ? 0.5 : 0.9;
    /* A code such as 8480-6 reads as a month too. */
    bool coded = column->hints.code && !column->hints.time && !column->expression;
    if (times->count > 0 &&
        (certain || (!coded && evt_share(times->count, column->filled) >= needed)))
        times->likeness = likeness;
    times->relative =
        numbers && times->format.style == EVT_TIME_SECONDS && column->numbers.most < LARGEST_OFFSET;
    return EVTOK_OK;
}
