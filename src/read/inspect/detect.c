#include "read/inspect/detect.h"

#include "base/utf8.h"
#include "read/json/reader.h"

#define MAGIC_SIZE 10

typedef struct {
    const char *suffix;
    evt_source_format format;
    evtok_codec codec;
} known_suffix;

static const known_suffix suffixes[] = {
    {".gz", EVT_FORMAT_DETECT, EVTOK_CODEC_GZIP},
    {".gzip", EVT_FORMAT_DETECT, EVTOK_CODEC_GZIP},
    {".zst", EVT_FORMAT_DETECT, EVTOK_CODEC_ZSTD},
    {".zstd", EVT_FORMAT_DETECT, EVTOK_CODEC_ZSTD},
    {".bz2", EVT_FORMAT_DETECT, EVTOK_CODEC_BZIP2},
    {".csv", EVT_FORMAT_CSV, EVTOK_CODEC_NONE},
    {".json", EVT_FORMAT_JSON, EVTOK_CODEC_NONE},
    {".jsonl", EVT_FORMAT_JSON, EVTOK_CODEC_NONE},
    {".ndjson", EVT_FORMAT_JSON, EVTOK_CODEC_NONE},
    {".tsv", EVT_FORMAT_TSV, EVTOK_CODEC_NONE},
    {".parquet", EVT_FORMAT_PARQUET, EVTOK_CODEC_NONE},
    {".pq", EVT_FORMAT_PARQUET, EVTOK_CODEC_NONE},
    {".arrow", EVT_FORMAT_ARROW, EVTOK_CODEC_NONE},
    {".arrows", EVT_FORMAT_ARROW, EVTOK_CODEC_NONE},
    {".ipc", EVT_FORMAT_ARROW, EVTOK_CODEC_NONE},
    {".feather", EVT_FORMAT_ARROW, EVTOK_CODEC_NONE},
};

static const char *const workbook_suffixes[] = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"};

static bool ends_in(evt_str name, const char *ending) {
    evt_str suffix = evt_str_of(ending);
    if (name.size < suffix.size) return false;
    return evt_str_equal_folded((evt_str){name.data + name.size - suffix.size, suffix.size},
                                suffix);
}

/* Take a known suffix off the name, if it has one. */
static const known_suffix *take_suffix(evt_str *name) {
    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++) {
        if (!ends_in(*name, suffixes[i].suffix)) continue;
        name->size -= strlen(suffixes[i].suffix);
        return &suffixes[i];
    }
    return NULL;
}

static evt_source_format format_by_name(const char *path) {
    evt_str name = evt_str_of(path);
    const known_suffix *suffix = take_suffix(&name);
    if (suffix && suffix->codec != EVTOK_CODEC_NONE) suffix = take_suffix(&name);
    return suffix ? suffix->format : EVT_FORMAT_DETECT;
}

static bool has_magic(const char *start, const char *magic) {
    return memcmp(start, magic, strlen(magic)) == 0;
}

/* Names mislead: browsers unpack a .gz and keep its name, and Spark writes a.gz.parquet. */
static evtok_codec codec_by_magic(const char *start) {
    if (has_magic(start, "\x1f\x8b")) return EVTOK_CODEC_GZIP;
    bool skippable_frame = (start[0] & 0xf0) == 0x50 && has_magic(start + 1, "\x2a\x4d\x18");
    if (has_magic(start, "\x28\xb5\x2f\xfd") || skippable_frame) return EVTOK_CODEC_ZSTD;
    bool bzip2_block = has_magic(start + 4, "1AY&SY") || has_magic(start + 4, "\x17rE8P\x90");
    return has_magic(start, "BZh") && bzip2_block ? EVTOK_CODEC_BZIP2 : EVTOK_CODEC_NONE;
}

static evt_source_format format_by_magic(const char *start) {
    if (has_magic(start, "PAR1\x15")) return EVT_FORMAT_PARQUET;
    if (has_magic(start, "ARROW1") && start[6] == '\0') return EVT_FORMAT_ARROW;
    return has_magic(start, "\xff\xff\xff\xff") ? EVT_FORMAT_ARROW : EVT_FORMAT_DETECT;
}

/* If the first bytes are neither a known magic number nor text, go by the name. A damaged .gz is
 * then reported as damaged, and is not read as CSV. */
static evtok_codec codec_by_name(const char *path, const char *start) {
    evt_str name = evt_str_of(path);
    const known_suffix *suffix = take_suffix(&name);
    bool text = evt_utf8_valid_size((evt_str){start, MAGIC_SIZE}) > MAGIC_SIZE - 4;
    return suffix && !text ? suffix->codec : EVTOK_CODEC_NONE;
}

static evtok_status read_magic(evt_context *ctx, const char *path, char *start) {
    evt_input *input;
    size_t got;
    EVT_TRY(evt_input_open(ctx, &input, path, EVTOK_CODEC_NONE));
    evtok_status status = evt_input_read(ctx, input, start, MAGIC_SIZE, &got);
    evt_input_close(input);
    return status;
}

static bool is_named_workbook(const char *path) {
    evt_str name = evt_str_of(path);
    take_suffix(&name);
    for (size_t i = 0; i < sizeof workbook_suffixes / sizeof *workbook_suffixes; i++) {
        if (ends_in(name, workbook_suffixes[i])) return true;
    }
    return false;
}

/* Some programs export text under a workbook's name, so the spec's `format` overrides the name. */
static evtok_status refuse_workbook(evt_context *ctx, const evt_file *file, const char *start) {
    bool zip = has_magic(start, "PK\x03\x04"), old = has_magic(start, "\xd0\xcf\x11\xe0\xa1\xb1");
    bool named = is_named_workbook(file->path);
    const char *what = NULL, *other_way = "";
    if (old || (zip && named)) {
        what = "is a workbook";
    } else if (zip) {
        what = "is a workbook or a ZIP archive";
        other_way = ", or unpack the archive";
    } else if (named && file->layout->source->format == EVT_FORMAT_DETECT) {
        what = "is named as a workbook";
        other_way = ", or set `format: csv` if it is text";
    }
    if (!what) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "'%s' %s, which evtok does not read; save the sheet as CSV%s", file->path, what,
                    other_way);
}

/* Name the compression. Read as CSV, such a file would only be said to lack a column. */
static evtok_status refuse_other_codecs(evt_context *ctx, const evt_file *file, const char *start) {
    static const struct {
        const char *magic, *name;
    } codecs[] = {
        {"\xfd\x37zXZ", "xz"},
        {"\x04\x22\x4d\x18", "LZ4"},
        {"7z\xbc\xaf\x27\x1c", "7-Zip"},
        {"Rar!\x1a\x07", "RAR"},
    };
    for (size_t i = 0; i < sizeof codecs / sizeof *codecs; i++) {
        if (!has_magic(start, codecs[i].magic)) continue;
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "'%s' is packed with %s, which evtok does not read; unpack it, or pack it "
                        "with gzip, zstd or bzip2",
                        file->path, codecs[i].name);
    }
    return EVTOK_OK;
}

static bool is_printable(const char *text, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if ((uint8_t)text[i] < '\t') return false;
    }
    return true;
}

static evtok_status refuse_other_tables(evt_context *ctx, const evt_file *file, const char *start) {
    /* A header may start with these letters too, but has no control character. */
    bool orc = has_magic(start, "ORC") && (ends_in(evt_str_of(file->path), ".orc") ||
                                           !is_printable(start + 3, MAGIC_SIZE - 3));
    const char *name = has_magic(start, "Obj\x01") ? "Avro" : orc ? "ORC" : NULL;
    if (!name || file->layout->source->format == EVT_FORMAT_CSV) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "'%s' is an %s file, which evtok does not read; convert it to Parquet, or in "
                    "Python pass it as a table in memory",
                    file->path, name);
}

/* A cheap test that spares most files a second read to find out whether they are JSON. */
static bool may_be_json(const evt_file *file, const char *start) {
    const evt_csv_options *csv = &file->layout->source->csv;
    if (evt_file_is_json(file) || csv->delimiter || csv->n_columns > 0) return false;
    if (file->codec != EVTOK_CODEC_NONE) return file->format == EVT_FORMAT_DETECT;
    /* strchr() also matches a zero byte, as in UTF-16. The last three start byte order marks. */
    return strchr("{[ \t\r\n\xef\xfe\xff", start[0]) != NULL;
}

static evtok_status detect_format(evt_context *ctx, evt_file *file, const char *start) {
    file->format = file->layout->source->format;
    if (file->format == EVT_FORMAT_DETECT) file->format = format_by_magic(start);
    if (file->format != EVT_FORMAT_DETECT) return EVTOK_OK;
    file->format = format_by_name(file->path);
    bool is_json = false;
    if (may_be_json(file, start)) EVT_TRY(evt_json_recognize(ctx, file, &is_json));
    if (is_json) file->format = EVT_FORMAT_JSON;
    if (file->format == EVT_FORMAT_DETECT) file->format = EVT_FORMAT_CSV;
    return EVTOK_OK;
}

evtok_status evt_file_detect(evt_context *ctx, evt_file *file) {
    if (file->snapshot) {
        file->format = EVT_FORMAT_PARQUET;
        return EVTOK_OK;
    }
    char start[MAGIC_SIZE] = {0};
    EVT_TRY(read_magic(ctx, file->path, start));
    EVT_TRY(refuse_workbook(ctx, file, start));
    EVT_TRY(refuse_other_codecs(ctx, file, start));
    EVT_TRY(refuse_other_tables(ctx, file, start));
    file->codec = codec_by_magic(start);
    if (file->codec == EVTOK_CODEC_NONE) file->codec = codec_by_name(file->path, start);
    file->batched = has_magic(start, "ARROW1");
    EVT_TRY(detect_format(ctx, file, start));
    if (file->codec == EVTOK_CODEC_NONE || evt_file_is_text(file)) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "'%s' is a compressed Parquet or Arrow file; unpack it first", file->path);
}
