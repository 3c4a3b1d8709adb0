#include "failure.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string_view>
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

// A server may quote the credentials that it was sent, and an upload's id grants access to it.
std::string redact(std::string message) {
    constexpr std::string_view hidden = "***";
    constexpr size_t shortest_secret = 4; // Hiding less would garble ordinary words.
    for (const char *name : {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}) {
        // NOLINTNEXTLINE(concurrency-mt-unsafe): evtok never changes the environment while it runs.
        const char *secret = std::getenv(name);
        if (!secret || std::strlen(secret) < shortest_secret) continue;
        for (size_t at = message.find(secret); at != std::string::npos;
             at = message.find(secret, at + hidden.size())) {
            message.replace(at, std::strlen(secret), hidden);
        }
    }
    for (const std::string_view mark : {"upload_id=", "Credential=", "Signature=", "Bearer "}) {
        for (size_t at = message.find(mark); at != std::string::npos; at = message.find(mark, at)) {
            at += mark.size();
            message.replace(at, message.find_first_of(" &,'\"", at) - at, hidden);
        }
    }
    return message;
}

// The clients' failures have no errno, or one that says less than their words.
bool comes_from_cloud(const std::string &message) {
    return message.find("AWS Error") != std::string::npos ||
           message.find("google::cloud::") != std::string::npos;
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

    if (comes_from_cloud(status.message())) return {EVTOK_IO, redact(status.message())};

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
