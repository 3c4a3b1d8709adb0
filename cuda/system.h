// The few things that differ between a GPU and Thrust's host back end: memory, streams, and
// sorting. Everything else in this folder is the same source for both.
#pragma once

#ifdef __CUDACC__
#include "system_cuda.h"
#else
#include "system_host.h"
#endif
