#include "tools/init/words.h"

static const char *const ENDINGS[] = {"timestamp", "datetime", "time", "date", "offset", "code",
                                      "name",      "label",    "uom",  "num",  "id"};

/* Words that only seem to have one of those endings. */
static const char WHOLE[] =
    " paid unpaid prepaid valid invalid bid grid fluid liquid solid acid lipid void android hybrid "
    "covid medicaid opioid thyroid steroid uid uuid guid update candidate mandate validate "
    "lifetime overtime runtime uptime downtime playtime datetime surname nickname platinum ";

static bool is_upper(char c) {
    return c >= 'A' && c <= 'Z';
}

static bool is_lower(char c) {
    return c >= 'a' && c <= 'z';
}

static bool is_letter(char c) {
    return is_upper(c) || is_lower(c) || (unsigned char)c >= 0x80;
}

static char lowered(char c) {
    return (char)(is_upper(c) ? c - 'A' + 'a' : c);
}

static void add_word(evt_words *words, evt_str text) {
    if (words->count == EVT_MAX_WORDS) {
        words->count--;
        words->leaf -= words->leaf > 0;
        memmove(words->of[0], words->of[1], words->count * sizeof *words->of);
    }
    char *word = words->of[words->count++];
    size_t size = 0;
    word[size++] = ' ';
    for (size_t i = 0; i < text.size && size < sizeof *words->of - 2; i++)
        word[size++] = lowered(text.data[i]);
    memcpy(word + size, " ", 2);
}

static void add_compound(evt_words *words, evt_str text) {
    add_word(words, text);
    if (evt_word_in(words, words->count - 1, WHOLE)) return;
    for (size_t i = 0; i < sizeof ENDINGS / sizeof *ENDINGS; i++) {
        evt_str ending = evt_str_of(ENDINGS[i]);
        if (text.size <= ending.size) continue;
        evt_str stem = {text.data, text.size - ending.size};
        if (!evt_str_equal_folded((evt_str){text.data + stem.size, ending.size}, ending)) continue;
        words->count--;
        add_word(words, stem);
        add_word(words, ending);
        return;
    }
}

/* Whether a word starts at `at`, as before the "I" of "userId" and the "N" of "IDNumber". */
static bool is_hump(evt_str name, size_t at) {
    if (!is_upper(name.data[at])) return false;
    return !is_upper(name.data[at - 1]) || (at + 1 < name.size && is_lower(name.data[at + 1]));
}

void evt_words_split(evt_words *out, evt_str name) {
    out->count = out->leaf = 0;
    size_t depth = 0;
    for (size_t at = 0; at < name.size;) {
        char c = name.data[at];
        depth += c == '[';
        depth -= c == ']' && depth > 0;
        if (c == '.' && depth == 0 && at + 1 < name.size && is_letter(name.data[at + 1]))
            out->leaf = out->count;
        size_t start = at++;
        if (depth > 0 || !is_letter(c)) continue;
        while (at < name.size && is_letter(name.data[at]) && !is_hump(name, at))
            at++;
        add_compound(out, (evt_str){name.data + start, at - start});
    }
}

bool evt_words_have(const evt_words *words, size_t first, const char *list) {
    for (size_t i = first; i < words->count; i++) {
        if (evt_word_in(words, i, list)) return true;
    }
    return false;
}

bool evt_word_ends_in(const evt_words *words, size_t index, const char *list) {
    if (index >= words->count) return false;
    char tail[sizeof *words->of];
    memcpy(tail, words->of[index], sizeof tail);
    /* An ending of under four letters would match by chance. */
    for (char *at = tail; at == tail || strlen(at) >= 6; at++) {
        *at = ' ';
        if (strstr(list, at)) return true;
    }
    return false;
}

static const char *skip_punctuation(const char *at) {
    while (*at && !is_letter(*at) && !evt_is_digit(*at))
        at++;
    return at;
}

bool evt_names_alike(const char *a, const char *b) {
    for (;; a++, b++) {
        a = skip_punctuation(a);
        b = skip_punctuation(b);
        if (lowered(*a) != lowered(*b)) return false;
        if (!*a) return true;
    }
}

static bool is_same_or_plural(const char *word, const char *other) {
    size_t size = strlen(word) - 1;
    return strncmp(word, other, size) == 0 &&
           (strcmp(other + size, " ") == 0 || strcmp(other + size, "s ") == 0);
}

size_t evt_words_shared(const char *a, const char *b, const char *ignored) {
    evt_words own, other;
    evt_words_split(&own, evt_str_of(a));
    evt_words_split(&other, evt_str_of(b));
    size_t shared = 0;
    for (size_t i = 0; i < own.count; i++) {
        bool found = false;
        for (size_t j = 0; j < other.count; j++)
            found |= is_same_or_plural(own.of[i], other.of[j]);
        shared += found && !evt_word_in(&own, i, ignored);
    }
    return shared;
}
