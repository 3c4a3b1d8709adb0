/* Taking a text file through to records, as a build does, but on one thread. */
#ifndef FUZZ_SUPPORT_READING_H
#define FUZZ_SUPPORT_READING_H

#include "fuzz.h"

/* Read `contents` as the spec's one source, whole and in small pieces of a few spans. Both must be
 * refused, or give the same cells and records, with every row accounted for. *spec starts as NULL,
 * and keeps the parsed `spec_text` for the next call. */
void check_reading(evtok_spec **spec, const char *spec_text, evt_str contents);

#endif
