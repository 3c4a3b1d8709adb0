/* The backend of the native command, on Arrow C++. */
#ifndef EVT_NATIVE_BACKEND_H
#define EVT_NATIVE_BACKEND_H

#include "evtok.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The table is static: there is nothing to free. */
const evtok_backend *evtok_native_backend(void);

/* Call this once before the process exits, when the backend is no longer in use. */
void evtok_native_finish(void);

#ifdef __cplusplus
}
#endif
#endif
