/* Reading delimited files of labels, of `at` or of `entities` into typed columns, with the reader
 * of sources and its settling of formats. */
#ifndef EVT_LOADER_LABEL_FILES_H
#define EVT_LOADER_LABEL_FILES_H

#include "loader/label_cells.h"

typedef struct {
    const char *const *names; /* The first of these that the files have is taken. */
    size_t count;             /* 0: the table has no column in this role. */
} evt_role_names;

typedef struct {
    const evtok_tokenizer *tokenizer;
    const char *const *paths;
    size_t n_paths;
    evt_role_names roles[EVT_LABEL_ROLES];
} evt_label_request;

/* `out` has a zeroed item for each path. Free the columns' buffers also after a failure. A column's
 * name is one of the request's, or NULL if it is not there or the file is empty. */
evtok_status evt_read_label_files(evt_label_column (*out)[EVT_LABEL_ROLES],
                                  const evt_label_request *request, const evtok_options *options,
                                  evtok_error *error);

#endif
