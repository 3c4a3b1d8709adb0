// Clients are made through Arrow's registry of schemes, so that the command need not be linked with
// the S3 and GCS libraries, which are larger than the rest of it and slow to load.
#include "cloud.h"

#include <algorithm>
#include <cctype>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <mutex>
#include <set>

#include <arrow/config.h>
#include <arrow/filesystem/s3fs.h>
#include <arrow/util/uri.h>
#include <dlfcn.h>

#include "failure.h"
#include "memory_pool.h"

namespace evt {
namespace {

using System = std::shared_ptr<arrow::fs::FileSystem>;

// Google's client would keep trying for a quarter of an hour. The AWS one would give up after 3 s
// of silence, or three refusals in a row. python/evtok/_object_store.py has the same defaults.
constexpr const char *default_gcs_retry_seconds = "60";
constexpr double default_s3_timeout_seconds = 60;
constexpr double s3_connect_seconds = 10;
constexpr double default_s3_attempts = 11;

// Pauses that double from 25 ms, as under the Python package, and stop growing at about 25 s.
class Backoff final : public arrow::fs::S3RetryStrategy {
  public:
    explicit Backoff(double attempts) : attempts_(attempts) {
    }

    bool ShouldRetry(const AWSErrorDetail &error, int64_t retries) override {
        return error.should_retry && static_cast<double>(retries + 1) < attempts_;
    }

    int64_t CalculateDelayBeforeNextRetry(const AWSErrorDetail &, int64_t retries) override {
        return int64_t{25} << std::min<int64_t>(retries, 10);
    }

  private:
    double attempts_;
};

struct Clients {
    std::mutex mutex;
    std::set<std::string> services;        // Those that are loaded.
    std::map<std::string, System> buckets; // By service and name.
};

Clients &clients() {
    static Clients all;
    return all;
}

// The first of these environment variables that has a value, or else "".
std::string variable(std::initializer_list<const char *> names) {
    for (const char *name : names) {
        // NOLINTNEXTLINE(concurrency-mt-unsafe): evtok never changes the environment while it runs.
        const char *value = std::getenv(name);
        if (value && *value) return value;
    }
    return "";
}

double positive_variable(const char *name, double fallback) {
    constexpr double year_seconds = 365 * 86400;
    const std::string text = variable({name});
    if (text.empty()) return fallback;
    char *end = nullptr;
    const double number = std::strtod(text.c_str(), &end);
    if (*end == '\0' && number > 0 && number < year_seconds) return number;
    throw Failure(EVTOK_USAGE, std::string(name) + " must be a positive number");
}

// A wheel's Arrow looks for certificates where the system that built it kept them.
std::string find_certificates() {
    std::string chosen = variable({"AWS_CA_BUNDLE", "SSL_CERT_FILE"});
    if (!chosen.empty()) return chosen;
    for (const char *path : {"/etc/ssl/certs/ca-certificates.crt",
                             "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}) {
        std::error_code ignored;
        if (std::filesystem::exists(path, ignored)) return path;
    }
    return "";
}

void prepare_network() {
    // A connection that drops must fail a write, and not end the process. A program that handles
    // the signal has seen to that itself.
    struct sigaction earlier{};
    if (sigaction(SIGPIPE, nullptr, &earlier) == 0 && earlier.sa_handler == SIG_DFL) {
        (void)std::signal(SIGPIPE, SIG_IGN);
    }
    arrow::fs::FileSystemGlobalOptions options;
    options.tls_ca_file_path = find_certificates();
    options.tls_ca_dir_path = variable({"SSL_CERT_DIR"});
    check(arrow::fs::Initialize(options));
}

// Newer releases keep a service in a library beside libarrow, and older ones within it. This is
// empty for those.
std::string service_library(const std::string &service) {
    Dl_info info{};
    if (dladdr(&arrow::GetBuildInfo().version_string, &info) == 0 || !info.dli_fname) return "";
    std::filesystem::path library = info.dli_fname;
    std::string name = library.filename();
    name.insert(std::min(name.find('.'), name.size()), "_" + service);
    library.replace_filename(name);
    std::error_code ignored;
    return std::filesystem::exists(library, ignored) ? library.string() : "";
}

void load_service(const std::string &service) {
    const std::string library = service_library(service);
    if (!library.empty()) check(arrow::fs::LoadFileSystemFactories(library.c_str()));
}

// A function of arrow/filesystem/s3fs.h, by its name for the linker.
template <typename Function> Function *s3_function(const char *symbol) {
    const std::string library = service_library("s3");
    void *handle = dlopen(library.empty() ? nullptr : library.c_str(), RTLD_LAZY);
    void *address = handle ? dlsym(handle, symbol) : nullptr;
    if (address) return reinterpret_cast<Function *>(address);
    throw Failure(EVTOK_USAGE, "this program cannot set the timeouts of its Arrow's S3 client; use "
                               "the evtok that pip installs");
}

// The registry takes no timeouts, so the client is made again from its own options.
System with_s3_timeouts(const arrow::fs::FileSystem &plain) {
    using arrow::fs::S3FileSystem, arrow::fs::S3Options;
    using Make = arrow::Result<std::shared_ptr<S3FileSystem>>(const S3Options &,
                                                              const arrow::io::IOContext &);
    auto *options_of =
        s3_function<S3Options(const S3FileSystem *)>("_ZNK5arrow2fs12S3FileSystem7optionsEv");
    auto *make =
        s3_function<Make>("_ZN5arrow2fs12S3FileSystem4MakeERKNS0_9S3OptionsERKNS_2io9IOContextE");

    S3Options options = options_of(static_cast<const S3FileSystem *>(&plain));
    options.request_timeout =
        positive_variable("EVTOK_S3_TIMEOUT_SECONDS", default_s3_timeout_seconds);
    options.connect_timeout = std::min(options.request_timeout, s3_connect_seconds);
    options.retry_strategy =
        std::make_shared<Backoff>(positive_variable("AWS_MAX_ATTEMPTS", default_s3_attempts));
    return check(make(options, plain.io_context()));
}

std::string endpoint_query(std::string endpoint, std::string scheme) {
    if (const size_t mark = endpoint.find("://"); mark != std::string::npos) {
        scheme = endpoint.substr(0, mark);
        endpoint.erase(0, mark + 3);
    }
    while (endpoint.ends_with('/')) {
        endpoint.pop_back();
    }
    return "&scheme=" + arrow::util::UriEscape(scheme) +
           "&endpoint_override=" + arrow::util::UriEscape(endpoint);
}

// With neither an endpoint nor a region, Arrow asks AWS where the bucket is.
std::string s3_address(const std::string &bucket) {
    const std::string endpoint = variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
    std::string region = variable({"AWS_REGION", "AWS_DEFAULT_REGION"});
    if (region.empty() && !endpoint.empty()) region = "us-east-1";

    std::string address = "s3://" + bucket + "?allow_delayed_open=true";
    if (!region.empty()) address += "&region=" + arrow::util::UriEscape(region);
    return endpoint.empty() ? address : address + endpoint_query(endpoint, "https");
}

std::string gcs_address(const std::string &bucket) {
    std::string seconds = variable({"EVTOK_GCS_RETRY_SECONDS"});
    if (seconds.empty()) seconds = default_gcs_retry_seconds;
    const std::string rest = bucket + "?retry_limit_seconds=" + arrow::util::UriEscape(seconds);
    const std::string emulator = variable({"STORAGE_EMULATOR_HOST"});
    if (emulator.empty()) return "gs://" + rest;
    return "gs://anonymous@" + rest + endpoint_query(emulator, "http");
}

System connect(const std::string &service, const std::string &bucket) {
    const std::string name = arrow::util::UriEscape(bucket);
    auto system =
        arrow::fs::FileSystemFromUri(service == "s3" ? s3_address(name) : gcs_address(name),
                                     arrow::io::IOContext(memory_pool()));
    if (system.ok()) return service == "s3" ? with_s3_timeouts(**system) : *system;
    const arrow::Status &status = system.status();
    if (status.IsNotImplemented() || status.message().starts_with("Unrecognized filesystem")) {
        throw Failure(EVTOK_USAGE, "this program's Arrow was built without " + service +
                                       "; use the evtok that pip installs, or a local path");
    }
    throw Failure(status.IsInvalid() ? EVTOK_USAGE : EVTOK_IO, to_failure(status).what());
}

std::string service_of(std::string scheme) {
    for (char &c : scheme) {
        c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    }
    if (scheme == "s3" || scheme == "s3a") return "s3";
    if (scheme == "gs" || scheme == "gcs") return "gcs";
    throw Failure(EVTOK_USAGE, "this program knows s3://, gs:// and local paths; for '" + scheme +
                                   "://' use the evtok that pip installs, with fsspec");
}

} // namespace

bool is_uri(std::string_view path) {
    const size_t mark = path.find("://");
    if (mark == std::string_view::npos) return false;
    return std::isalpha(static_cast<unsigned char>(path[0])) &&
           std::ranges::all_of(path.substr(0, mark), [](unsigned char c) {
               return std::isalnum(c) || c == '+' || c == '-' || c == '.';
           });
}

Place locate(std::string_view uri) {
    const size_t mark = uri.find("://");
    const std::string service = service_of(std::string(uri.substr(0, mark)));
    std::string path(uri.substr(mark + 3));
    while (path.ends_with('/')) {
        path.pop_back();
    }
    const std::string bucket = path.substr(0, path.find('/'));
    if (bucket.empty()) throw Failure(EVTOK_USAGE, "name a bucket after the scheme");

    Clients &all = clients();
    const std::scoped_lock lock(all.mutex);
    if (all.services.empty()) prepare_network();
    if (all.services.insert(service).second) load_service(service);
    System &system = all.buckets[service + "/" + bucket];
    if (!system) system = connect(service, bucket);
    return {system, path};
}

void close_clients() {
    Clients &all = clients();
    const std::scoped_lock lock(all.mutex);
    if (all.services.empty()) return;
    all.buckets.clear();
    arrow::fs::EnsureFinalized();
}

} // namespace evt
