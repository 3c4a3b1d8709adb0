// What the library throws inside, and how that becomes a status at its edge.
#pragma once

#include <cstdio>
#include <new>
#include <stdexcept>
#include <string>

#include "evtok.h"

namespace evt_cuda {

// Its message is for the user: what is wrong, and what to do about it.
struct Failure : std::runtime_error {
    using std::runtime_error::runtime_error;
};

inline std::string spell_size(size_t bytes) {
    const char *units[] = {"KiB", "MiB", "GiB"};
    double size = static_cast<double>(bytes) / 1024;
    size_t unit = 0;
    for (; unit < 2 && size >= 1024; unit++)
        size /= 1024;
    char text[32];
    std::snprintf(text, sizeof text, "%.1f %s", size, units[unit]);
    return text;
}

// No exception may reach the C code.
template <class Work> evtok_status guarded(evtok_error *error, Work work) noexcept {
    try {
        work();
        return EVTOK_OK;
    } catch (const std::bad_alloc &) {
        std::snprintf(error->message, sizeof error->message, "the host is out of memory");
        return EVTOK_NO_MEMORY;
    } catch (const std::exception &failure) {
        std::snprintf(error->message, sizeof error->message, "%s", failure.what());
        return EVTOK_DEVICE;
    }
}

} // namespace evt_cuda
