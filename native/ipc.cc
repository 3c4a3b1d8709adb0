// Reading Arrow IPC files and streams, a stored batch at a time, on the caller's thread.
#include <string>
#include <string_view>
#include <utility>

#include <arrow/buffer.h>
#include <arrow/ipc/reader.h>
#include <arrow/type.h>

#include "failure.h"
#include "table.h"

namespace evt {
namespace {

using Batch = std::shared_ptr<arrow::RecordBatch>;
using FileReader = std::shared_ptr<arrow::ipc::RecordBatchFileReader>;
using StreamReader = std::shared_ptr<arrow::ipc::RecordBatchStreamReader>;

// To Arrow, no columns means all of them.
arrow::ipc::IpcReadOptions read_options(const std::vector<int> &columns) {
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.memory_pool = memory_pool();
    options.use_threads = false;
    options.ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment;
    options.included_fields = columns;
    return options;
}

FileReader open_file_reader(const File &file, const std::vector<int> &columns) {
    return check(arrow::ipc::RecordBatchFileReader::Open(file, read_options(columns)));
}

StreamReader open_stream_reader(const File &file, const std::vector<int> &columns) {
    // A position of its own, since other threads share the file.
    const auto input =
        check(arrow::io::RandomAccessFile::GetStream(file, 0, check(file->GetSize())));
    return check(arrow::ipc::RecordBatchStreamReader::Open(input, read_options(columns)));
}

class IpcBatches : public Batches {
  public:
    IpcBatches(std::shared_ptr<arrow::Schema> schema, const Request &request)
        : schema_(request.columns.empty() ? arrow::schema(arrow::FieldVector{})
                                          : std::move(schema)) {
    }

    std::shared_ptr<arrow::Schema> schema() const final {
        return schema_;
    }

    Batch next() final {
        Batch batch = next_stored();
        if (!batch) return nullptr;
        // The buffers are the file's own bytes, and the library trusts them.
        check(batch->ValidateFull());
        return schema_->num_fields() == 0 ? check(batch->SelectColumns({})) : batch;
    }

  private:
    virtual Batch next_stored() = 0;

    std::shared_ptr<arrow::Schema> schema_;
};

class FileBatches final : public IpcBatches {
  public:
    FileBatches(const FileReader &reader, const Request &request)
        : IpcBatches(reader->schema(), request), reader_(reader), group_(request.first_group),
          end_group_(request.end_group) {
    }

  private:
    Batch next_stored() override {
        return group_ < end_group_ ? check(reader_->ReadRecordBatch(group_++)) : nullptr;
    }

    FileReader reader_;
    int group_;
    int end_group_;
};

class StreamBatches final : public IpcBatches {
  public:
    StreamBatches(const StreamReader &reader, const Request &request)
        : IpcBatches(reader->schema(), request), reader_(reader),
          wanted_(request.first_group < request.end_group) {
    }

  private:
    Batch next_stored() override {
        return wanted_ ? check(reader_->Next()) : nullptr;
    }

    StreamReader reader_;
    bool wanted_;
};

class IpcFile final : public Table {
  public:
    explicit IpcFile(File file) : file_(std::move(file)) {
        const FileReader reader = open_file_reader(file_, {});
        set_layout(*reader->schema(), reader->num_record_batches(), {});
    }

  private:
    std::unique_ptr<Batches> read(Request request) const override {
        return std::make_unique<FileBatches>(open_file_reader(file_, request.columns), request);
    }

    File file_;
};

class IpcStream final : public Table {
  public:
    explicit IpcStream(File file) : file_(std::move(file)) {
        set_layout(*open_stream_reader(file_, {})->schema(), 1, {});
    }

  private:
    std::unique_ptr<Batches> read(Request request) const override {
        return std::make_unique<StreamBatches>(open_stream_reader(file_, request.columns), request);
    }

    File file_;
};

} // namespace

std::unique_ptr<Table> open_ipc(File file) {
    constexpr std::string_view file_mark = "ARROW1";
    constexpr std::string_view stream_mark = "\xff\xff\xff\xff";
    constexpr std::string_view old_feather_mark = "FEA1";

    const std::string start = check(file->Read(file_mark.size()))->ToString();
    if (start == file_mark) return std::make_unique<IpcFile>(std::move(file));
    if (start.starts_with(stream_mark)) return std::make_unique<IpcStream>(std::move(file));
    if (start.starts_with(old_feather_mark)) {
        throw Failure(EVTOK_INVALID, "this is Feather version 1; save it again as version 2");
    }
    throw Failure(EVTOK_INVALID, "this is not an Arrow IPC file or stream");
}

} // namespace evt
