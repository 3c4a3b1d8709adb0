/* The Arrow backend: with it, libevtok reads and writes Parquet, compressed files, s3:// and gs://.
 *
 * It is a library of its own, libevtok_arrow, so that a program that needs none of these does not
 * load Arrow C++. The native command uses the same backend. docs/reference/c.md is the manual. */
#ifndef EVTOK_ARROW_H
#define EVTOK_ARROW_H

#include "evtok.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The value for `options.backend`. It has every callback but those for Delta and Iceberg tables.
 * There is nothing to free, and any number of threads may share it.
 *
 * The first s3:// or gs:// path starts a client that the whole process shares. It also makes the
 * process ignore SIGPIPE, unless the program has set a handler for that signal. */
EVTOK_API const evtok_backend *evtok_arrow_backend(void);

/* Stop those clients, if any were started. Call this before the process exits, when no call or
 * loader uses the backend any more. Arrow cannot start its S3 client a second time. */
EVTOK_API void evtok_arrow_finish(void);

#ifdef __cplusplus
}
#endif
#endif
