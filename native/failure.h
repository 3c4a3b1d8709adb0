// Inside the backend a failure is an exception. guard() makes it a status before it can reach C.
#ifndef EVT_NATIVE_FAILURE_H
#define EVT_NATIVE_FAILURE_H

#include <stdexcept>
#include <string>
#include <utility>

#include <arrow/result.h>
#include <arrow/status.h>

#include "evtok.h"

namespace evt {

struct Failure : std::runtime_error {
    Failure(evtok_status kind, const std::string &cause) : std::runtime_error(cause), status(kind) {
    }

    evtok_status status;
};

// Arrow calls a damaged file an I/O error too, so only an errno counts as a fault of storage.
Failure to_failure(const arrow::Status &status);

inline void check(const arrow::Status &status) {
    if (!status.ok()) throw to_failure(status);
}

template <typename T> T check(arrow::Result<T> result) {
    check(result.status());
    return std::move(result).ValueUnsafe();
}

// Describe the exception that is being handled, in one line.
evtok_status report_exception(evtok_error *error) noexcept;

template <typename Work> evtok_status guard(evtok_error *error, const Work &work) noexcept {
    try {
        work();
        return EVTOK_OK;
    } catch (...) {
        return report_exception(error);
    }
}

} // namespace evt
#endif
