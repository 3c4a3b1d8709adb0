/* Reading what thrift.h writes. A fault sticks in `failed`, and all that is read after it is 0. */
#ifndef EVT_DATASET_PARQUET_THRIFT_READER_H
#define EVT_DATASET_PARQUET_THRIFT_READER_H

#include "dataset/parquet/thrift.h"

typedef struct {
    evt_str rest;
    bool failed;
} evt_thrift_reader;

/* A struct that is being read. Start with `{reader}`. */
typedef struct {
    evt_thrift_reader *reader;
    int last_id;
} evt_thrift_struct;

/* Pass over the fields before that one, and stop at its value. False if the struct lacks it. Fields
 * are asked for in the order of their ids. */
bool evt_thrift_find(evt_thrift_struct *self, int id);

/* An integer field; -1 if the struct lacks it. */
int64_t evt_thrift_int(evt_thrift_struct *self, int id);

/* Stop at the first item of a list of structs, and return how many it has. */
size_t evt_thrift_items(evt_thrift_struct *self, int id);

/* Pass over the rest of the struct. */
void evt_thrift_leave(evt_thrift_struct *self);

#endif
