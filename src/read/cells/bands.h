/* Reading a row group of very many columns in little memory.
 *
 * A Parquet reader holds a page or two of every column that it reads, which for thousands of
 * columns is gigabytes. So the columns are read a band at a time, each band's batches are put aside
 * in scratch space, and those of the same rows are then joined. */
#ifndef EVT_READ_CELLS_BANDS_H
#define EVT_READ_CELLS_BANDS_H

#include "read/plan/file.h"
#include "store/scratch.h"

typedef struct evt_bands evt_bands;

/* Read all that the request asks for into a file of its own, in the folder of `beside`. *out is
 * freed also after a failure. */
evtok_status evt_bands_read(evt_context *ctx, evt_bands **out, const evt_file *file,
                            const evtok_table *table, const evtok_table_request *request,
                            const evt_scratch *beside);

/* That of the joined batches. It is borrowed. */
const struct ArrowSchema *evt_bands_schema(const evt_bands *bands);

/* At the end, out->release is NULL. Any thread may release a batch. */
evtok_status evt_bands_next(evt_context *ctx, evt_bands *bands, struct ArrowArray *out);

void evt_bands_free(evt_bands *bands);

#endif
