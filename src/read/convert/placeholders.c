#include "read/convert/placeholders.h"

/* A zone and `date_at` can move a placeholder by this much. */
#define SLACK (2 * EVT_DAY)

/* Nearer than this to the other times, a placeholder's date may just be the next one. */
#define FAR (5 * 365 * EVT_DAY)

/* In days since 1970, rising. */
static const int64_t placeholder_days[EVT_PLACEHOLDERS] = {
    -719162, /* 0001-01-01: the least date of .NET, Go and Python */
    -134774, /* 1601-01-01: zero in Windows */
    -106752, /* 1677-09-21: the least time of pandas */
    -79257,  /* 1753-01-01: the least time of SQL Server */
    -25568,  /* 1899-12-31: a day from zero in spreadsheets and in SQL Server */
    0,       /* Zero, or -1, in Unix time */
    47481,   /* 2099-12-31 */
    106751,  /* 2262-04-11: the greatest time of pandas */
    376199,  /* 2999-12-31 */
    2932896, /* 9999-12-31 */
};

/* The first placeholder that is not wholly before `time`. */
static size_t next_placeholder(int64_t time) {
    size_t i = 0;
    while (i < EVT_PLACEHOLDERS && placeholder_days[i] * EVT_DAY + SLACK < time)
        i++;
    return i;
}

static bool reaches(size_t placeholder, int64_t time) {
    return placeholder < EVT_PLACEHOLDERS &&
           placeholder_days[placeholder] * EVT_DAY - SLACK <= time;
}

void evt_note_times(evt_doubts *doubts, const int64_t *times, const uint64_t *origins,
                    size_t count) {
    if (count == 0) return;
    evt_time_span span = {times[0], times[0], true};
    for (size_t i = 1; i < count; i++) {
        span.first = times[i] < span.first ? times[i] : span.first;
        span.last = times[i] > span.last ? times[i] : span.last;
    }
    if (span.first != EVT_NO_TIME && !reaches(next_placeholder(span.first), span.last)) {
        evt_time_span_add(&doubts->other_times, span);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (times[i] == EVT_NO_TIME) continue;
        size_t next = next_placeholder(times[i]);
        if (reaches(next, times[i])) {
            evt_occurrences_note(&doubts->placeholders[next], origins[i], (evt_str){0});
        } else {
            evt_time_span_add(&doubts->other_times, (evt_time_span){times[i], times[i], true});
        }
    }
}

/* With no other times to go by, those near zero are likely to count from the start of a history. */
static bool stands_apart(evt_time_span others, size_t placeholder) {
    int64_t time = placeholder_days[placeholder] * EVT_DAY;
    return others.known ? time < others.first - FAR || time > others.last + FAR : time != 0;
}

void evt_warn_of_placeholders(const evt_row_counter *row_counter, const evt_file_set *file_set,
                              const evtok_options *options) {
    for (size_t i = 0; i < row_counter->layouts->spec->n_sources; i++) {
        const evt_source *source = &row_counter->layouts->spec->sources[i];
        const evt_doubts *doubts = &row_counter->sources[i].doubts;
        evt_occurrences all = {0};
        char date[EVT_TIME_SIZE];
        size_t size = 0;
        for (size_t at = 0; at < EVT_PLACEHOLDERS; at++) {
            const evt_occurrences *found = &doubts->placeholders[at];
            if (found->count == 0 || !stands_apart(doubts->other_times, at)) continue;
            evt_occurrences_add(&all, found);
            if (all.origin == found->origin) size = evt_format_date(date, placeholder_days[at]);
        }
        if (all.count == 0) continue;
        evt_warn(options,
                 "source '%s', column '%s': %s %s; the first, at or near %.*s, is in %s; to leave "
                 "such rows out, list their times under `missing`",
                 source->name, source->time.name, evt_count(all.count).text,
                 all.count == 1 ? "time looks like a placeholder" : "times look like placeholders",
                 (int)size, date, evt_file_set_place(file_set, all.origin).text);
    }
}
