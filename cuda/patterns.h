// The kernels that lay out the columns which follow from a schema. All pointers are on the device.
#pragma once

#include "search.h"

namespace evt_cuda {

inline void repeat_cycle(Stream &stream, int32_t *out, size_t count, const int32_t *cycle,
                         size_t period) {
    stream.for_each(count, [=] EVT_KERNEL(size_t i) { out[i] = cycle[i % period]; });
}

// Each list counts up from 0. `offsets` has one entry more than there are lists.
inline void count_in_steps(Stream &stream, int32_t *out, size_t count, const int32_t *offsets,
                           size_t n_lists, int32_t step) {
    stream.for_each(count, [=] EVT_KERNEL(size_t i) {
        int32_t entry = static_cast<int32_t>(i);
        size_t list = count_passing(n_lists, [=](size_t at) { return offsets[at] <= entry; }) - 1;
        out[i] = (entry - offsets[list]) * step;
    });
}

} // namespace evt_cuda
