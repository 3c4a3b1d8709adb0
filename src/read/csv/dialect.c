#include "read/csv/dialect.h"

#include "read/csv/align.h"

#define MAX_ALIGNED_TITLES 20

static const char *const delimiters[] = {",", ";", "\t", "|", "::"};

/* A dialect that is being tried, and how well the head of the file reads under it. */
typedef struct {
    evt_dialect dialect;
    evt_csv_record_summary header;
    size_t rows;     /* Records from the header on. */
    size_t agreeing; /* Those that are as wide as the header; 0 if that has only one cell. */
    size_t padded;
} candidate;

char evt_csv_detect_newline(evt_str text) {
    if (!memchr(text.data, '\r', text.size)) return '\n';
    if (!memchr(text.data, '\n', text.size)) return '\r';
    bool quoted = false;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"') quoted = !quoted;
        if (quoted || (text.data[i] != '\r' && text.data[i] != '\n')) continue;
        while (i + 1 < text.size && text.data[i] == '\r')
            i++;
        return text.data[i] == '\n' ? '\n' : '\r';
    }
    return '\n';
}

/* ---- Which record is the header ---- */

/* The table's likely width: the one whose records hold the most cells in total. Title lines may be
 * many, but they are narrow. A width that occurs only once scores just 1. */
static size_t usual_width(const evt_csv_trial *trial) {
    size_t width = 0, most = 0;
    for (size_t i = 0; i < trial->count; i++) {
        size_t count = trial->records[i].count, same = 0;
        for (size_t j = i; j < trial->count; j++)
            same += trial->records[j].count == count;
        size_t cells = same > 1 ? same * count : 1;
        if (cells < most || (cells == most && count < width)) continue;
        most = cells;
        width = count;
    }
    return width;
}

/* The header is the first record that is as wide as the table and is mostly filled. If that record
 * has numbers it is probably data, and a mostly filled record of words just before it is taken
 * instead. */
static size_t header_by_shape(const evt_csv_trial *trial) {
    size_t width = usual_width(trial), used = 0;
    for (size_t i = 0; i < trial->count; i++) {
        if (trial->records[i].count == width) used = evt_max(used, trial->records[i].used);
    }
    for (size_t i = 0; i < trial->count; i++) {
        const evt_csv_record_summary *record = &trial->records[i];
        if (record->count < used || 2 * record->filled <= used) continue;
        bool names_follow = i + 2 < trial->count && record[1].filled == used &&
                            !record[1].numbers && record[2].numbers;
        if (record->used < used && names_follow) continue;
        if (!record->numbers || i == 0) return i;
        return !record[-1].numbers && 2 * record[-1].filled > used ? i - 1 : i;
    }
    return 0;
}

static size_t find_header(const evt_csv_trial *trial) {
    size_t header = header_by_shape(trial);
    for (size_t i = 0; i < trial->count; i++) {
        size_t matches = trial->records[i].matches, best = trial->records[header].matches;
        bool sooner = i < header && matches == best && trial->records[i].filled > matches &&
                      trial->records[i].count >= trial->records[header].used;
        if (matches > best || (matches > 0 && sooner)) header = i;
    }
    return header;
}

/* ---- Which dialect fits ---- */

static evtok_status read_as(evt_context *ctx, candidate *out, evt_csv_head *head,
                            evt_dialect dialect, size_t start) {
    evt_csv_trial trial;
    *out = (candidate){.dialect = dialect, .header = {.start = start}};
    EVT_TRY(evt_csv_try(ctx, &trial, head, &dialect, start));
    if (trial.count == 0) return EVTOK_OK;

    size_t named = head->layout->source->csv.n_columns;
    size_t first = named > 0 || dialect.style == EVT_CSV_ALIGNED ? 0 : find_header(&trial);
    out->header = trial.records[first];
    if (named > 0)
        out->header = (evt_csv_record_summary){.start = start, .count = named, .used = named};
    out->rows = trial.count - first;
    for (const evt_csv_record_summary *row = trial.records + first;
         row < trial.records + trial.count; row++) {
        bool trails = row->count >= out->header.used && row->used <= out->header.used;
        out->agreeing += out->header.count > 1 && (row->count == out->header.count || trails);
        out->padded += row->padded;
    }
    return EVTOK_OK;
}

static bool has_names(const candidate *self) {
    return self->agreeing > 0 && !self->header.numbers;
}

static bool is_better(const candidate *a, const candidate *b) {
    if (a->header.matches != b->header.matches) return a->header.matches > b->header.matches;
    if (has_names(a) != has_names(b)) return has_names(a);
    if (a->agreeing != b->agreeing) return a->agreeing > b->agreeing;
    return a->agreeing > 0 && a->header.count > b->header.count;
}

static bool is_sound(const candidate *self) {
    return has_names(self) && 2 * self->agreeing > self->rows;
}

static evtok_status try_delimiters(evt_context *ctx, candidate *best, evt_csv_head *head,
                                   evt_dialect dialect, size_t start) {
    for (size_t i = 0; i < EVT_COUNT_OF(delimiters); i++) {
        candidate other;
        evt_set_delimiter(&dialect, delimiters[i]);
        EVT_TRY(read_as(ctx, &other, head, dialect, start));
        if (i == 0 || is_better(&other, best)) *best = other;
    }
    return EVTOK_OK;
}

/* Try aligned columns before runs of spaces, since only they allow empty cells and cells that hold
 * spaces. */
static evtok_status try_spaces(evt_context *ctx, candidate *best, evt_csv_head *head,
                               evt_dialect dialect, size_t start) {
    evt_set_delimiter(&dialect, " ");
    dialect.style = EVT_CSV_ALIGNED;
    evt_str rest = {head->text.data + start, head->text.size - start};
    candidate other;
    *best = (candidate){0};
    for (size_t i = 0; i <= MAX_ALIGNED_TITLES && rest.size > 0; i++) {
        if (evt_csv_find_cuts(&dialect, rest)) {
            EVT_TRY(read_as(ctx, &other, head, dialect, head->text.size - rest.size));
            /* A title can line up too, as a few long names, so prefer the header with more
             * columns. */
            bool wider = other.header.matches == best->header.matches && has_names(&other) &&
                         other.header.count > best->header.count;
            if (wider || is_better(&other, best)) *best = other;
        }
        evt_take_line(&rest, dialect.newline);
    }
    dialect.style = EVT_CSV_SPACED;
    EVT_TRY(read_as(ctx, &other, head, dialect, start));
    if (is_better(&other, best)) *best = other;
    return EVTOK_OK;
}

/* Read Excel's first line `sep=;`, which may have been saved again with quotes or empty cells.
 * Returns its size, or 0 if there is none. */
static size_t read_sep_line(evt_str text, evt_dialect *dialect) {
    evt_str rest = text, line = evt_take_line(&rest, dialect->newline);
    if (line.size > 0 && line.data[0] == '"') line = (evt_str){line.data + 1, line.size - 1};
    size_t size = strlen("sep=");
    if (line.size <= size || !evt_str_equal_folded((evt_str){line.data, size}, evt_str_of("sep=")))
        return 0;
    char named = line.data[size];
    if (named == '"' || named == '\r' || named == '\n' || (uint8_t)named >= 0x80) return 0;
    for (size_t i = size + 1; i < line.size; i++) {
        if (line.data[i] != named && !strchr("\",; ", line.data[i])) return 0;
    }
    if (!dialect->delimiter) dialect->delimiter = named;
    return text.size - rest.size;
}

static evtok_status choose(evt_context *ctx, candidate *best, evt_csv_head *head,
                           evt_dialect dialect, size_t start) {
    if (dialect.delimiter) return read_as(ctx, best, head, dialect, start);
    EVT_TRY(try_delimiters(ctx, best, head, dialect, start));
    if (is_sound(best) && best->header.matches == head->layout->n_inputs) return EVTOK_OK;

    /* All prose has spaces, so they are chosen only if they beat every real delimiter. */
    candidate spaced;
    EVT_TRY(try_spaces(ctx, &spaced, head, dialect, start));
    bool sounder = best->header.matches == 0 && is_sound(&spaced) && !is_sound(best) &&
                   spaced.agreeing >= best->agreeing;
    if (spaced.header.matches > best->header.matches || sounder) *best = spaced;
    return EVTOK_OK;
}

/* Count the records that have `width` cells, up to the first fault. */
static evtok_status count_sound(evt_context *ctx, size_t *count, evt_csv_head *head,
                                const evt_dialect *dialect, size_t start, size_t width) {
    evt_csv_scanner scanner;
    evt_csv_record record;
    EVT_TRY(evt_csv_head_scan(ctx, head, dialect, start, &scanner, &record));
    for (*count = 0; evt_csv_scan(&scanner, &record) == EVT_CSV_RECORD;)
        *count += record.count == width;
    return EVTOK_OK;
}

/* Spark escapes a quote with a backslash. Elsewhere \" is the end of a cell such as "C:\", so the
 * escape is taken only if more rows are sound with it. */
static evtok_status detect_escape(evt_context *ctx, evt_dialect *dialect, evt_csv_head *head,
                                  const evt_csv_record_summary *header) {
    const evt_csv_quoting *given = &dialect->quoting;
    char escaped_quote[] = {'\\', evt_quote_of(dialect)};
    if (given->escape || given->unescaped || given->unquoted || escaped_quote[1] == '\\' ||
        dialect->delimiter == '\\' ||
        !memmem(head->text.data, head->text.size, escaped_quote, sizeof escaped_quote))
        return EVTOK_OK;
    evt_dialect escaping = *dialect;
    escaping.quoting.escape = '\\';
    size_t without, with;
    EVT_TRY(count_sound(ctx, &without, head, dialect, header->start, header->count));
    EVT_TRY(count_sound(ctx, &with, head, &escaping, header->start, header->count));
    if (with > without) *dialect = escaping;
    return EVTOK_OK;
}

evtok_status evt_csv_detect_dialect(evt_context *ctx, evt_dialect *dialect, size_t *start,
                                    evt_csv_head *head) {
    candidate best;
    size_t first = read_sep_line(head->text, dialect);
    EVT_TRY(choose(ctx, &best, head, *dialect, first));
    *dialect = best.dialect;
    *start = best.header.start;
    /* Trim the cells only if most rows are padded as well as the header. */
    if (dialect->style == EVT_CSV_EXACT && best.header.padded && 2 * best.padded > best.rows + 1)
        dialect->style = EVT_CSV_PADDED;
    return detect_escape(ctx, dialect, head, &best.header);
}
