#include "failure.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <new>
#include <system_error>

#include <arrow/util/io_util.h>
#include <parquet/exception.h>

namespace evt {
namespace {

evtok_status report(evtok_error *error, evtok_status status, const char *cause) {
    const int first_line = static_cast<int>(std::strcspn(cause, "\n"));
    std::snprintf(error->message, sizeof error->message, "%.*s", first_line, cause);
    return status;
}

// Building a Failure allocates, so this may throw std::bad_alloc.
evtok_status report_known_exception(evtok_error *error) {
    try {
        throw;
    } catch (const Failure &failure) {
        return report(error, failure.status, failure.what());
    } catch (const parquet::ParquetStatusException &exception) {
        const Failure failure = to_failure(exception.status());
        return report(error, failure.status, failure.what());
    }
}

} // namespace

Failure to_failure(const arrow::Status &status) {
    if (status.IsOutOfMemory()) return {EVTOK_NO_MEMORY, "out of memory: " + status.message()};

    const int number = arrow::internal::ErrnoFromStatus(status);
    // EINVAL is the system's answer to an absurd offset from a damaged file.
    if (number == 0 || number == EINVAL) return {EVTOK_INVALID, status.message()};
    const bool missing = number == ENOENT || number == ENOTDIR;
    return {missing ? EVTOK_NOT_FOUND : EVTOK_IO, std::generic_category().message(number)};
}

evtok_status report_exception(evtok_error *error) noexcept {
    try {
        return report_known_exception(error);
    } catch (const std::bad_alloc &) {
        return report(error, EVTOK_NO_MEMORY, "out of memory");
    } catch (const std::exception &exception) {
        return report(error, EVTOK_INVALID, exception.what());
    } catch (...) {
        return report(error, EVTOK_INVALID, "Arrow failed without giving a cause");
    }
}

} // namespace evt
