#include "read/plan/entity.h"

#include "text/number.h"

/* The size of the integer in plain decimal that starts `text`; 0 if there is none. */
static size_t plain_integer_size(evt_str text) {
    size_t first = text.data[0] == '-';
    size_t end = first;
    while (end < text.size && evt_is_digit(text.data[end]))
        end++;
    if (end == first) return 0;
    bool padded = text.data[first] == '0' && end > 1; /* "-0" is not how zero is written either. */
    return padded ? 0 : end;
}

static bool is_zero_fraction(const char *start, const char *end) {
    if (end - start < 2 || *start != '.') return false;
    for (start++; start < end; start++) {
        if (*start != '0') return false;
    }
    return true;
}

evt_entity evt_entity_of_text(evt_str text) {
    int64_t id;
    if (text.data[0] >= '1' && text.data[0] <= '9' && evt_parse_int64(text, &id))
        return evt_entity_of_int(id);
    size_t digits = plain_integer_size(text);
    if (digits > 0 && is_zero_fraction(text.data + digits, text.data + text.size)) {
        text.size = digits;
    }
    if (digits == text.size && evt_parse_int64(text, &id)) return evt_entity_of_int(id);
    return (evt_entity){evt_hash(text.data, text.size, 0), text};
}

bool evt_is_null_word(evt_str text) {
    /* "NA" is Namibia, and "None" and "nan" are names that people have. */
    return evt_str_is(text, "NULL") || evt_str_is(text, "null") || evt_str_is(text, "\\N") ||
           evt_str_is(text, "NaN") || evt_str_is(text, "<NA>") || evt_str_is(text, "#N/A");
}

static bool are_digits(const char *start, const char *end) {
    while (start < end && evt_is_digit(*start))
        start++;
    return start == end;
}

bool evt_is_rounded_id(evt_str text) {
    /* The plus sign tells it from a hexadecimal id, such as 4E15. */
    if (text.size < strlen("4E+15") || text.data[text.size - 3] != '+') return false;
    const char *start = text.data + (text.data[0] == '-'), *end = text.data + text.size;
    const char *letter = end - 4;
    if ((*letter | 0x20) != 'e' || !evt_is_digit(*start) || !are_digits(end - 2, end)) return false;
    return start + 1 == letter ||
           ((start[1] == '.' || start[1] == ',') && are_digits(start + 2, letter));
}

int evt_entity_compare(evt_entity a, evt_entity b) {
    if (a.hash != b.hash) return a.hash < b.hash ? -1 : 1;
    return evt_str_compare(a.text, b.text);
}

evt_str evt_entity_spell(evt_entity entity, evt_short_text *room) {
    if (entity.text.size > 0) return entity.text;
    return (evt_str){room->text, evt_format_int64(room->text, (int64_t)evt_unmix(entity.hash))};
}
