/* Splitting a name into its words, and looking them up in lists. */
#ifndef EVT_TOOLS_INIT_WORDS_H
#define EVT_TOOLS_INIT_WORDS_H

#include "base/str.h"

#define EVT_MAX_WORDS 24

/* Each word is in lower case and has a space on each side. So has each word of a list, as in
 * " id key ", and looking one up is a search for a substring. */
typedef struct {
    char of[EVT_MAX_WORDS][36];
    size_t count;
    size_t leaf; /* The first word after the last dot. */
} evt_words;

/* Words end at punctuation and digits, as in camelCase, and before a common ending that was written
 * without a break, as in "userid" and "charttime". What stands in square brackets is skipped. Of a
 * very long name, the last words are kept. */
void evt_words_split(evt_words *out, evt_str name);

/* False if there is no word `index`, so that it can be counted back from the end unchecked. */
static inline bool evt_word_in(const evt_words *words, size_t index, const char *list) {
    return index < words->count && strstr(list, words->of[index]) != NULL;
}

/* Whether any word from `first` on is in the list. */
bool evt_words_have(const evt_words *words, size_t first, const char *list);

/* Whether a word ends in one of the list, as "patientunitstay" does in "stay". */
bool evt_word_ends_in(const evt_words *words, size_t index, const char *list);

/* Whether two names differ only in case and punctuation, as "CustomerID" and "customer_id" do. */
bool evt_names_alike(const char *a, const char *b);

/* How many words of `a`, other than those in `ignored`, `b` has too, perhaps in the plural. */
size_t evt_words_shared(const char *a, const char *b, const char *ignored);

#endif
