// Files in S3 and Google Cloud Storage. Nothing is loaded or set up before the first URI.
#ifndef EVT_NATIVE_CLOUD_H
#define EVT_NATIVE_CLOUD_H

#include <memory>
#include <string>
#include <string_view>

#include <arrow/filesystem/filesystem.h>

namespace evt {

bool is_uri(std::string_view path);

struct Place {
    std::shared_ptr<arrow::fs::FileSystem> system;
    std::string path; // The bucket and the key, with no slash at the end.
};

// Any number of threads may call this. A bucket's client is made once.
Place locate(std::string_view uri);

// Shut the clients down. The AWS library must see this before the process exits.
void close_clients();

} // namespace evt
#endif
