// The one binary search of the kernels.
#pragma once

#include <cstddef>

#include "system.h"

namespace evt_cuda {

// How many of the numbers from 0 up to `count` pass a test that all lower ones pass too.
template <class Test> EVT_KERNEL size_t count_passing(size_t count, Test passes) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (passes(middle)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

} // namespace evt_cuda
