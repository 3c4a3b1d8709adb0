/* The kind and size of a file, as both the local and the remote calls report them. */
#ifndef EVT_STORE_FILE_INFO_H
#define EVT_STORE_FILE_INFO_H

#include <stdint.h>

typedef enum { EVT_NOTHING = 0, EVT_FILE, EVT_FOLDER } evt_file_kind;

typedef struct {
    const char *path;
    evt_file_kind kind;
    int64_t size;
    const char *snapshot; /* For a live file of a Delta or Iceberg table; otherwise NULL. */
} evt_file_info;

#endif
