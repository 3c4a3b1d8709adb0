#include "tools/init/values.h"

#include "read/plan/entity.h"
#include "tools/init/words.h"

const char *const evt_missing_words[] = {"NA",   "N/A", "n/a", "#N/A", "NULL", "null",
                                         "None", "NaN", "nan", "NaT",  "\\N",  "?",
                                         "-",    "--",  ".",   "___",  NULL};

static const char OUTCOMES[] = " alive dead died deceased expired survived churned defaulted "
                               "charged repaid delinquent delivered refunded returned cancelled "
                               "canceled resolved withdrawn ";
static const char STREETS[] = " street st road rd avenue ave lane ln drive dr boulevard blvd way "
                              "court ct place row quay square terrace apt suite ";

uint32_t evt_missing_bit(evt_str cell) {
    if (cell.size == 0 || cell.size > 4 || evt_is_digit(cell.data[cell.size - 1])) return 0;
    for (size_t i = 0; evt_missing_words[i]; i++) {
        if (evt_str_is(cell, evt_missing_words[i])) return UINT32_C(1) << i;
    }
    return 0;
}

uint32_t evt_surely_missing(uint32_t bits) {
    static const char *const doubtful[] = {"NA", "None", "?", "-", "--", "."};
    for (size_t i = 0; i < EVT_COUNT_OF(doubtful); i++)
        bits &= ~evt_missing_bit(evt_str_of(doubtful[i]));
    return bits;
}

uint32_t evt_missing_ids(uint32_t bits) {
    for (size_t i = 0; evt_missing_words[i]; i++) {
        if (evt_is_null_word(evt_str_of(evt_missing_words[i]))) bits &= ~(UINT32_C(1) << i);
    }
    return bits;
}

/* Whether the cell is like `pattern`, in which 9 stands for any digit and A for a capital. */
static bool starts_like(evt_str cell, const char *pattern) {
    if (cell.size < strlen(pattern)) return false;
    for (size_t i = 0; pattern[i]; i++) {
        char c = cell.data[i];
        bool fits = pattern[i] == '9'   ? evt_is_digit(c)
                    : pattern[i] == 'A' ? c >= 'A' && c <= 'Z'
                                        : c == pattern[i];
        if (!fits) return false;
    }
    return true;
}

static size_t count_of(evt_str cell, const char *characters) {
    size_t count = 0;
    for (size_t i = 0; i < cell.size; i++)
        count += cell.data[i] && strchr(characters, cell.data[i]);
    return count;
}

/* An address anywhere in the cell counts, since notes quote them. */
static bool has_email(evt_str cell) {
    const char *at = memchr(cell.data, '@', cell.size), *end = cell.data + cell.size;
    if (!at || at == cell.data || at[-1] == ' ') return false;
    for (const char *c = at + 2; c + 2 < end && c[-1] != ' '; c++) {
        if (*c == '.' && c[1] >= 'A') return true;
    }
    return false;
}

/* Four numbers up to 255. A version such as 1.2.0.3 has only small ones. */
static bool is_ip_address(evt_str cell, size_t digits) {
    if (cell.size != digits + 3 || count_of(cell, ".") != 3) return false;
    int part = 0;
    for (size_t i = 0; i < cell.size && part <= 255; i++)
        part = cell.data[i] == '.' ? 0 : 10 * part + (cell.data[i] - '0');
    return part <= 255 && digits >= 6;
}

static bool is_phone_number(evt_str cell, size_t digits) {
    if (digits < 9 || digits > 15 || digits + count_of(cell, "+-() ") != cell.size) return false;
    return starts_like(cell, "+9") || starts_like(cell, "(999)") ||
           starts_like(cell, "999-999-9999") || starts_like(cell, "999-99-9999");
}

/* A payment card's number, by its length and Luhn's check digit. */
static bool is_card_number(evt_str cell, size_t digits) {
    if (digits < 15 || digits > 16 || digits + count_of(cell, "- ") != cell.size) return false;
    int sum = 0;
    for (size_t i = 0; i < cell.size; i++) {
        if (!evt_is_digit(cell.data[i])) continue;
        int value = (cell.data[i] - '0') * (digits-- % 2 == 0 ? 2 : 1);
        sum += value / 10 + value % 10;
    }
    return sum % 10 == 0;
}

static bool is_token(evt_str cell) {
    size_t run = 0;
    while (run < cell.size &&
           count_of((evt_str){cell.data + cell.size - 1 - run, 1}, "0123456789abcdefABCDEF-"))
        run++;
    return run >= 24 && !memchr(cell.data, ' ', cell.size);
}

evt_look evt_look_of(evt_str cell) {
    if (starts_like(cell, "{\"") || starts_like(cell, "{ \"") || evt_str_is(cell, "{}") ||
        starts_like(cell, "[{") || starts_like(cell, "[\"") || evt_str_is(cell, "[]") ||
        (starts_like(cell, "[9") && cell.data[cell.size - 1] == ']'))
        return EVT_LOOKS_JSON;
    if (has_email(cell)) return EVT_LOOKS_EMAIL;
    if (evt_str_is(cell, "0") || evt_str_is(cell, "1")) return EVT_LOOKS_FLAG;
    if (cell.size > 80) return EVT_LOOKS_PLAIN;
    if (cell.size <= 20 && (starts_like(cell, "9:99") || starts_like(cell, "99:99")))
        return EVT_LOOKS_CLOCK;
    size_t digits = 0;
    for (size_t i = 0; i < cell.size; i++)
        digits += evt_is_digit(cell.data[i]);
    if (digits == cell.size && digits < 15) return EVT_LOOKS_PLAIN;
    if (is_ip_address(cell, digits)) return EVT_LOOKS_IP;
    if (is_phone_number(cell, digits)) return EVT_LOOKS_PHONE;
    if (is_card_number(cell, digits)) return EVT_LOOKS_ACCOUNT;
    if (cell.size >= 24 && is_token(cell)) return EVT_LOOKS_TOKEN;
    if (starts_like(cell, "AA99") && digits >= 12 && cell.size <= 42) return EVT_LOOKS_ACCOUNT;

    evt_words words;
    evt_words_split(&words, cell);
    if (digits == 0 && words.count <= 2 && evt_words_have(&words, 0, OUTCOMES))
        return EVT_LOOKS_OUTCOME;
    if (digits == 0 && words.count == 1 && evt_word_in(&words, 0, " yes no true false y n t f "))
        return EVT_LOOKS_FLAG;
    if (digits >= 5 && words.count == 1 && cell.data[0] >= 'A' &&
        !memchr(cell.data, ' ', cell.size))
        return EVT_LOOKS_SERIAL;
    bool numbered = evt_is_digit(cell.data[0]) && memchr(cell.data, ' ', cell.size);
    return numbered && evt_words_have(&words, 1, STREETS) ? EVT_LOOKS_STREET : EVT_LOOKS_PLAIN;
}
