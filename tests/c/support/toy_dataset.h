/* A small dataset of no real scheme, whose rows a mock backend serves from memory.
 *
 * It lies in "out" in a sandbox. Shards 0 and 1 are of the split `train` and shard 2 is of `test`;
 * the split `spare` is empty. Entity number n has the id n, or "user-n", and n % 5 events. The
 * shards' files exist, but hold only their own paths. */
#ifndef TESTS_SUPPORT_TOY_DATASET_H
#define TESTS_SUPPORT_TOY_DATASET_H

#include "dataset/dataset.h"
#include "files.h"

enum { TOY_SHARDS = 3, TOY_GROUPS = 2, TOY_ROWS = 10, TOY_ENTITIES = 60, TOY_FIELDS = 4 };

/* The columns after the common ones. An event has two keys below 10, each with a weight. */
enum { TOY_TIMES = EVT_COMMON_FIELDS, TOY_OFFSETS, TOY_KEYS, TOY_WEIGHTS, TOY_PROFILE };

typedef struct {
    sandbox *box;
    evtok_dataset dataset;
    int numbers[TOY_SHARDS][TOY_GROUPS][TOY_ROWS];
    evt_rows rows[TOY_SHARDS][TOY_GROUPS];

    evtok_backend backend;
    atomic_int calls;        /* To the backend, of those that can fail. */
    int fail_at;             /* The call with this number, from 1, fails. */
    atomic_int reads;        /* Of row groups. */
    atomic_int wide_reads;   /* Those that asked for more than the ids. */
    atomic_int open_handles; /* Tables and streams. */

    evtok_spec spec;           /* Zeroed. */
    evtok_tokenizer tokenizer; /* It has only that and a headline. */
    evt_split_entry splits[3];
    evt_field_counts field_counts[3][TOY_FIELDS];
    evt_row_counts sources[2];
    evt_cell_count cells[3];
    evt_shard_entry shards[TOY_SHARDS];
    evt_group_entry groups[TOY_SHARDS][TOY_GROUPS];
} toy_dataset;

toy_dataset *toy_new(evt_id_type id_type);
void toy_free(toy_dataset *toy);

/* Fixtures that put a toy with integer ids in *state. */
int toy_setup(void **state);
int toy_teardown(void **state);
#define TOY_TEST(test) cmocka_unit_test_setup_teardown(test, toy_setup, toy_teardown)

evt_entity toy_entity(const toy_dataset *toy, int number, evt_short_text *room);

/* Make the rows follow `numbers`. */
void toy_fill(toy_dataset *toy);

/* Make the manifest follow the rows, and write it. */
void toy_seal(toy_dataset *toy);

#endif
