// What the library has done in this process. Tests read it to see that the device did the work, and
// the benchmark to say how many bytes crossed.
#pragma once

#include <atomic>
#include <cstdint>

namespace evt_cuda {

// tests/gpu/support.py has the same list.
enum Total { PIECES, ROWS_SORTED, IDS_MADE, BYTES_UP, BYTES_DOWN, BYTES_HELD, N_TOTALS };

inline std::atomic<uint64_t> totals[N_TOTALS];

} // namespace evt_cuda
