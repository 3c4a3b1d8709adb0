/* Finding where a large text file can be cut, so that several processes can read it.
 *
 * From the middle of a file, nobody can tell a line's number, nor whether it starts within a quoted
 * cell. So each stretch of lines is surveyed by itself, under both assumptions. Going through the
 * surveys in order then settles which one holds. */
#ifndef EVT_READ_INSPECT_SURVEY_H
#define EVT_READ_INSPECT_SURVEY_H

#include "read/csv/reader.h"
#include "read/plan/file.h"

/* It holds no pointer. */
typedef struct {
    bool refused; /* The file's encoding, or the length of a line, does not allow cutting. */
    int64_t n_lines;
    struct {
        int64_t offset; /* Where some record starts, or -1. */
        int64_t lines;  /* Of this stretch, before that. */
        bool ends_quoted;
    } from[2]; /* If the first line starts outside quotes, and within them. */
} evt_survey;

/* Whether it is uncompressed, and has a record on each line or few. */
bool evt_can_survey(const evt_file *file);

/* Survey stretch `index` of `count`, which have about as many bytes each. */
evtok_status evt_survey_stretch(evt_context *ctx, evt_survey *out, const evt_file *file,
                                size_t index, size_t count);

/* From the surveys of all stretches: write spans that together have each record once, and return
 * how many they are. That is at most `count`, and 0 if the file must be read whole. */
size_t evt_survey_spans(evt_text_span *spans, const evt_file *file, const evt_survey *surveys,
                        size_t count);

#endif
