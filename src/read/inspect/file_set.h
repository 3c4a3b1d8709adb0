/* The input files of a spec. All are opened and inspected before any rows are converted, so that a
 * missing column or an unclear format stops a build at once. */
#ifndef EVT_READ_INSPECT_FILE_SET_H
#define EVT_READ_INSPECT_FILE_SET_H

#include "read/plan/file.h"
#include "read/plan/watch.h"

/* The files that a lookup's table, or that of the splits, was loaded from. */
typedef struct {
    evt_join *join;
    EVT_BUFFER_OF(evt_file) files;
} evt_table_files;

typedef struct {
    evt_file
        *files; /* By source, then by name. A task of a cluster has only those that it reads. */
    size_t n_files;
    evt_id_type id_type; /* Never EVT_ID_DETECT. */
    evt_arena *arenas;   /* One for each worker. */
    size_t n_arenas;
    evt_given_table *given; /* For each of the options' tables. */
    size_t n_given;
    /* Detects changes to these files and those of the lookups. NULL with `given_only`. */
    evt_watch *watch;
    EVT_BUFFER_OF(evt_table_files) tables;

    /* Set in a task of a cluster, where rows come from files that it does not have. */
    evt_place (*find_place)(const void *state, uint64_t origin);
    const void *state;
} evt_file_set;

/* This also loads the tables of the layouts' lookups. With `given_only` it starts no thread.
 * `file_set` starts zeroed, and is freed also after a failure. */
evtok_status evt_file_set_make(evt_context *ctx, evt_file_set *file_set, evt_layouts *layouts,
                               const evt_layout_setting *setting, size_t n_workers);
void evt_file_set_free(evt_file_set *file_set);

/* Fill `tables` with the layouts' joins, and no files. */
evtok_status evt_file_set_list_tables(evt_context *ctx, evt_file_set *file_set,
                                      evt_layouts *layouts);

/* The index after the last file of the source that file `start` belongs to. */
size_t evt_file_set_source_end(const evt_file_set *file_set, size_t start);

/* Where the row with this origin is. */
evt_place evt_file_set_place(const evt_file_set *file_set, uint64_t origin);

#endif
