#include "read/cells/values.h"

#include <math.h>

#include "text/number.h"
#include "text/number_marks.h"
#include "text/number_style.h"

static void begin_states(evt_cell_states *states, size_t count) {
    memset(states->of, EVT_GOOD, count);
    states->all_good = true;
}

static void mark(evt_cell_states *states, size_t i, evt_cell_state state) {
    states->of[i] = (uint8_t)state;
    states->all_good = false;
}

/* Floats are accepted as ids, because pandas stores integers as floats once their column has a
 * null. */
static evtok_status float_entities(evt_context *ctx, evt_entity *out, evt_cell_states *states,
                                   evt_vector *cells, evt_arena *arena) {
    double exact_to = evt_exact_floats_end(cells->type);
    bool fractions = false;
    for (size_t i = 0; i < cells->count; i++) {
        double value = cells->floats[i];
        if (!cells->present[i] || isnan(value)) {
            mark(states, i, EVT_MISSING);
        } else if (fabs(value) >= exact_to) {
            mark(states, i, EVT_BAD);
        } else {
            out[i] = evt_entity_of_int((int64_t)value);
            fractions |= value != trunc(value);
        }
    }
    if (!fractions) return EVTOK_OK;
    EVT_TRY(evt_vector_spell(ctx, cells, arena));
    for (size_t i = 0; i < cells->count; i++) {
        if (states->of[i] != EVT_GOOD || cells->floats[i] == trunc(cells->floats[i])) continue;
        out[i] = evt_entity_of_text(cells->texts[i]);
    }
    return EVTOK_OK;
}

static bool fits_int64(const evt_vector *cells) {
    if (cells->type.kind != EVT_KIND_UINT) return cells->type.kind == EVT_KIND_INT;
    for (size_t i = 0; i < cells->count; i++) {
        if (cells->ints[i] < 0) return false;
    }
    return true;
}

evtok_status evt_to_entities(evt_context *ctx, evt_entity *out, evt_cell_states *states,
                             evt_vector *cells, evt_arena *arena) {
    begin_states(states, cells->count);
    if (cells->type.kind == EVT_KIND_FLOAT) return float_entities(ctx, out, states, cells, arena);
    bool integers = fits_int64(cells);
    if (!integers) EVT_TRY(evt_vector_spell(ctx, cells, arena));
    for (size_t i = 0; i < cells->count; i++) {
        if (!cells->present[i]) {
            mark(states, i, EVT_MISSING);
        } else {
            out[i] =
                integers ? evt_entity_of_int(cells->ints[i]) : evt_entity_of_text(cells->texts[i]);
        }
    }
    return EVTOK_OK;
}

evtok_status evt_normalize_cells(evt_context *ctx, evt_normalizer *normalizer, evt_vector *cells,
                                 evt_arena *arena) {
    if (cells->type.kind != EVT_KIND_TEXT) return EVTOK_OK;
    EVT_TRY(evt_normalize_all(ctx, normalizer, cells->texts, cells->count, arena));
    for (size_t i = 0; i < cells->count; i++)
        cells->present[i] &= cells->texts[i].data != NULL;
    return EVTOK_OK;
}

void evt_check_text_ids(const evt_entity *ids, evt_cell_states *states, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (states->of[i] != EVT_GOOD || ids[i].text.size == 0) continue;
        if (evt_is_null_word(ids[i].text)) mark(states, i, EVT_MISSING);
        if (evt_is_rounded_id(ids[i].text)) mark(states, i, EVT_BAD);
    }
}

static bool from_ticks(int64_t ticks, int digits, int64_t *time) {
    if (digits == 9) {
        *time = evt_floor_div(ticks, 1000);
        return true;
    }
    int64_t factor = digits == 6 ? 1 : digits == 3 ? 1000 : EVT_SECOND;
    return !__builtin_mul_overflow(ticks, factor, time) && evt_time_in_range(*time);
}

static evt_cell_state state_of(bool parsed) {
    return parsed ? EVT_GOOD : EVT_BAD;
}

static evt_cell_state read_time(evt_parsed_time *out, const evt_vector *cells, size_t i,
                                const evt_time_format *format) {
    evt_type type = cells->type;
    char room[EVT_DECIMAL_SIZE];
    switch (type.kind) {
    case EVT_KIND_TIMESTAMP:
        out->absolute = type.zoned;
        return state_of(from_ticks(cells->ints[i], type.digits, &out->time));
    case EVT_KIND_DATE:
        out->date_only = true;
        return state_of(from_ticks(cells->ints[i] * 86400, 0, &out->time));
    case EVT_KIND_INT:
    case EVT_KIND_UINT:
        if (type.kind == EVT_KIND_UINT && cells->ints[i] < 0) return EVT_BAD;
        return state_of(evt_time_from_int(format, cells->ints[i], out));
    case EVT_KIND_FLOAT:
        if (isnan(cells->floats[i])) return EVT_MISSING;
        return state_of(evt_time_from_double(format, cells->floats[i], out));
    case EVT_KIND_DECIMAL: {
        size_t size = evt_format_decimal(room, cells->texts[i].data, type.width, type.digits);
        return state_of(evt_time_parse(format, (evt_str){room, size}, out));
    }
    default:
        if (evt_time_parse(format, cells->texts[i], out)) return EVT_GOOD;
        return evt_str_trim(cells->texts[i]).size == 0 ? EVT_MISSING : EVT_BAD;
    }
}

int64_t evt_typed_time(const evt_vector *cells, size_t i) {
    evt_parsed_time parsed = {0};
    return read_time(&parsed, cells, i, &(evt_time_format){0}) == EVT_GOOD ? parsed.time
                                                                           : EVT_NO_TIME;
}

bool evt_cell_time(evt_parsed_time *out, const evt_vector *cells, size_t i,
                   const evt_time_format *format) {
    *out = (evt_parsed_time){0};
    return cells->present[i] && read_time(out, cells, i, format) == EVT_GOOD;
}

static bool are_all_present(const evt_vector *cells) {
    return !memchr(cells->present, false, cells->count);
}

/* The fast path: microseconds in UTC with none missing or out of range, which need only a copy. */
static bool are_final_times(const evt_vector *cells, const evt_time_rules *rules) {
    evt_type type = cells->type;
    if (type.kind != EVT_KIND_TIMESTAMP || type.digits != 6 || (rules->zone && !type.zoned) ||
        rules->date_rule == EVT_MOVE_MIDNIGHTS)
        return false;
    bool in_range = true;
    for (size_t i = 0; i < cells->count; i++)
        in_range &= evt_time_in_range(cells->ints[i]);
    return in_range && are_all_present(cells);
}

void evt_to_times(int64_t *out, evt_cell_states *states, const evt_vector *cells,
                  const evt_time_rules *rules) {
    begin_states(states, cells->count);
    if (are_final_times(cells, rules)) {
        memcpy(out, cells->ints, cells->count * sizeof *out);
        return;
    }
    for (size_t i = 0; i < cells->count; i++) {
        evt_parsed_time parsed = {0};
        evt_cell_state state =
            cells->present[i] ? read_time(&parsed, cells, i, rules->format) : EVT_MISSING;
        if (state != EVT_GOOD) {
            mark(states, i, state);
            out[i] = EVT_NO_TIME;
        } else {
            out[i] = evt_instant_of(parsed, rules->zone, rules->date_rule);
        }
    }
}

/* The fast path: nearly every decimal fits in its lowest 64 bits. Returns false for one that does
 * not. */
static bool small_decimal(double *out, evt_str bytes, int scale) {
    int64_t words[4];
    memset(words, bytes.data[bytes.size - 1] & 0x80 ? 0xff : 0, sizeof words);
    memcpy(words, bytes.data, bytes.size);
    int64_t sign = words[0] < 0 ? -1 : 0;
    if (words[1] != sign || words[2] != sign || words[3] != sign) return false;
    double magnitude =
        evt_decimal_to_double(sign ? -(uint64_t)words[0] : (uint64_t)words[0], -scale);
    *out = sign ? -magnitude : magnitude;
    return true;
}

double evt_decimal_number(evt_str bytes, int scale) {
    double value = NAN;
    if (small_decimal(&value, bytes, scale)) return value;
    char room[EVT_DECIMAL_SIZE];
    size_t size = evt_format_decimal(room, bytes.data, (int)bytes.size, scale);
    return evt_parse_double((evt_str){room, size}, &value) ? value : NAN;
}

static double typed_number(const evt_vector *cells, size_t i) {
    evt_type type = cells->type;
    switch (type.kind) {
    case EVT_KIND_FLOAT:
        return type.width == 8 ? cells->floats[i] : evt_widen_float((float)cells->floats[i]);
    case EVT_KIND_UINT:
        return (double)(uint64_t)cells->ints[i];
    case EVT_KIND_DECIMAL:
        return evt_decimal_number(cells->texts[i], type.digits);
    case EVT_KIND_DURATION:
        return (double)cells->ints[i] / (double)evt_ticks_per_second(type.digits);
    default:
        return (double)cells->ints[i];
    }
}

void evt_to_numbers(double *out, evt_cell_states *states, const evt_vector *cells, char decimal) {
    begin_states(states, cells->count);
    if (cells->type.kind == EVT_KIND_FLOAT && cells->type.width == 8 && are_all_present(cells)) {
        memcpy(out, cells->floats, cells->count * sizeof *out);
        return;
    }
    if (cells->type.kind != EVT_KIND_TEXT) {
        for (size_t i = 0; i < cells->count; i++)
            out[i] = cells->present[i] ? typed_number(cells, i) : NAN;
        return;
    }
    for (size_t i = 0; i < cells->count; i++) {
        evt_str text = cells->texts[i];
        if (cells->present[i] &&
            (decimal ? evt_parse_styled(text, decimal, &out[i]) : evt_parse_double(text, &out[i])))
            continue;
        out[i] = NAN;
        if (evt_str_trim(text).size > 0) mark(states, i, EVT_BAD);
    }
}

void evt_to_marked_numbers(double *out, evt_cell_states *states, const evt_vector *cells,
                           char decimal) {
    for (size_t i = 0; !states->all_good && i < cells->count; i++) {
        bool bound;
        if (states->of[i] != EVT_BAD) continue;
        if (evt_parse_marked(cells->texts[i], decimal, &out[i], &bound)) {
            states->of[i] = bound ? EVT_BOUND : EVT_GOOD;
        } else if (evt_strip_guard(cells->texts[i]).size == 0) {
            states->of[i] = EVT_GOOD; /* Only blanks: it is missing, and no fault. */
        }
    }
}
