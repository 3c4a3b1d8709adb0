/* evtok: raw event tables in; a tokenizer and a sharded dataset of histories out.
 *
 * Conventions
 *  - A function that can fail returns an evtok_status, and writes a message to `error` unless
 *    that is NULL. Results come first, and are NULL after a failure.
 *  - Handles are read-only once made, so any number of threads may share one. Every free function
 *    takes NULL.
 *  - Option structs start with their own size, and zero means the default for every other field.
 *    A NULL pointer to options means all defaults.
 *  - Strings are UTF-8 and end in a NUL. The library never prints or exits. */
#ifndef EVTOK_H
#define EVTOK_H

#include <stddef.h>
#include <stdint.h>

#define EVTOK_VERSION "0.1.0"

#if defined(__GNUC__)
#define EVTOK_API __attribute__((visibility("default")))
#else
#define EVTOK_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The Arrow C data and stream interfaces, whose layout Apache Arrow fixes ---- */

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

/* ---- Errors, text and cancelling ---- */

typedef enum {
    EVTOK_OK = 0,
    EVTOK_INVALID,   /* Bad data: in an input, a dataset or a tokenizer. */
    EVTOK_USAGE,     /* A bad spec or argument, such as a column that the data lacks. */
    EVTOK_IO,        /* Storage failed. */
    EVTOK_NOT_FOUND, /* No such file or entity. */
    EVTOK_NO_MEMORY, /* The memory cap, or the machine's memory, is too small. */
    EVTOK_CANCELLED
} evtok_status;

typedef struct {
    char message[1024];
} evtok_error;

/* The form of a description: a page for people, a few lines for people, or JSON. */
typedef enum { EVTOK_TEXT = 0, EVTOK_BRIEF, EVTOK_JSON } evtok_style;

/* The version of the library that is linked. */
EVTOK_API const char *evtok_version(void);

/* Free a description that the library returned. */
EVTOK_API void evtok_text_free(char *text);

/* A flag that stops the calls that were given it. It starts zeroed. */
typedef struct {
    int requested;
} evtok_cancel;

/* Raise the flag. Safe from any thread and from a signal handler. */
EVTOK_API void evtok_cancel_request(evtok_cancel *cancel);

/* ---- The backend ----
 *
 * The library reads and writes plain local files by itself. The rest (codecs, and reading Parquet
 * and Arrow files) it asks of a backend; without one, just those things are refused. Callbacks run
 * on several threads at once. One that fails writes the cause to `error`, which is never NULL;
 * the library adds the path. */

typedef enum {
    EVTOK_CODEC_NONE = 0,
    EVTOK_CODEC_GZIP,
    EVTOK_CODEC_ZSTD,
    EVTOK_CODEC_BZIP2
} evtok_codec;

typedef enum { EVTOK_PARQUET = 0, EVTOK_ARROW } evtok_table_format;

/* An open Parquet or Arrow IPC file. All of it is the backend's until close_table. */
typedef struct {
    void *handle;
    const struct ArrowSchema *schema; /* A struct of the top-level columns. */
    int64_t n_groups;                 /* Row groups, or record batches. An IPC stream is one. */
    const int64_t *group_rows;        /* Rows in each group; NULL where only reading tells. */
    /* For each column, its unpacked bytes in the group where they are most. It sets how many rows
     * are read at once, and how much of the memory cap a reader gets. May be NULL. */
    const int64_t *column_sizes;
} evtok_table;

typedef struct {
    int64_t first_group;
    int64_t n_groups;
    const int32_t *columns; /* Indices of top-level columns, rising. */
    int64_t n_columns;
    int64_t batch_rows;   /* The most rows worth holding at once. Stored batches may be larger. */
    int64_t dictionaries; /* Non-zero: strings that are stored as dictionaries should stay so. */
} evtok_table_request;

typedef struct {
    size_t struct_size;
    void *state; /* The first argument of every callback. */

    /* Read a file from its start, unpacked. read_input gives 0 bytes only at the end. */
    evtok_status (*open_input)(void *state, void **input, const char *path, evtok_codec codec,
                               evtok_error *error);
    evtok_status (*read_input)(void *state, void *input, void *buffer, size_t size, size_t *got,
                               evtok_error *error);
    void (*close_input)(void *state, void *input);

    /* Several threads may call read_table on one table at once. Its streams hold the requested
     * columns in their order in the file, and are released before the table is closed. */
    evtok_status (*open_table)(void *state, evtok_table *table, const char *path,
                               evtok_table_format format, evtok_error *error);
    evtok_status (*read_table)(void *state, struct ArrowArrayStream *stream, void *handle,
                               const evtok_table_request *request, evtok_error *error);
    void (*close_table)(void *state, void *handle);

    /* Make one Zstandard frame, at level 1. `capacity` is enough for any input of that size. */
    evtok_status (*compress)(void *state, void *out, size_t capacity, size_t *written,
                             const void *data, size_t size, evtok_error *error);
} evtok_backend;

/* ---- Options ---- */

typedef struct evtok_spec evtok_spec;
typedef struct evtok_tokenizer evtok_tokenizer;
typedef struct evtok_dataset evtok_dataset;

typedef struct {
    const char *step; /* A word such as "read", "fit", "encode" or "verify". */
    double fraction;  /* How much of the step is done, from 0 to 1; negative if unknown. */
    int64_t rows;     /* Rows that the step has handled. */
} evtok_progress;

/* Each call uses the fields that concern it. */
typedef struct {
    size_t struct_size;
    const evtok_backend *backend; /* Must outlive the call, and a dataset opened with it. */
    int64_t threads;              /* 0: one for each core. */
    int64_t memory;               /* The cap in bytes. 0: half of the machine's memory. */
    const char *tmp;              /* A local folder for scratch space. NULL: beside the output. */
    int64_t overwrite;            /* Non-zero: a build may replace a dataset that evtok wrote. */
    const evtok_tokenizer *tokenizer; /* A build encodes with this instead of fitting one. */
    const evtok_cancel *cancel;
    /* Both run on the calling thread; on_progress about ten times a second. */
    void (*on_progress)(void *user_data, const evtok_progress *progress);
    void (*on_warning)(void *user_data, const char *message);
    void *user_data;
} evtok_options;
#define EVTOK_OPTIONS_INIT {.struct_size = sizeof(evtok_options)}

/* Read a size such as "512M", "1.5G" or "2GiB" (all powers of 1024) as bytes. */
EVTOK_API evtok_status evtok_size_parse(int64_t *bytes, const char *text, evtok_error *error);

/* ---- Specs ---- */

/* Load and check a YAML spec. Its relative paths start at the file's folder. */
EVTOK_API evtok_status evtok_spec_load(evtok_spec **out, const char *path,
                                       const evtok_options *options, evtok_error *error);

/* The same from YAML or JSON text. Relative paths start at `folder`; NULL is the current one. */
EVTOK_API evtok_status evtok_spec_parse(evtok_spec **out, const char *text, const char *folder,
                                        evtok_error *error);

EVTOK_API void evtok_spec_free(evtok_spec *spec);

/* Read every source, and describe its rows, entities, fields and time range. */
EVTOK_API evtok_status evtok_spec_summarize(char **text, const evtok_spec *spec, evtok_style style,
                                            const evtok_options *options, evtok_error *error);

/* ---- Fitting and building ---- */

/* Fit a tokenizer on the spec's `train` split. */
EVTOK_API evtok_status evtok_fit(evtok_tokenizer **out, const evtok_spec *spec,
                                 const evtok_options *options, evtok_error *error);

/* Build the dataset in the folder `path`. It appears whole or not at all; after a failure,
 * whatever was at `path` is still there. */
EVTOK_API evtok_status evtok_build(const evtok_spec *spec, const char *path,
                                   const evtok_options *options, evtok_error *error);

/* ---- Tokenizers ---- */

/* `path` is a tokenizer file, or the folder of a dataset. */
EVTOK_API evtok_status evtok_tokenizer_load(evtok_tokenizer **out, const char *path,
                                            const evtok_options *options, evtok_error *error);

/* The file is replaced in one step. */
EVTOK_API evtok_status evtok_tokenizer_save(const evtok_tokenizer *tokenizer, const char *path,
                                            const evtok_options *options, evtok_error *error);

/* One line on the scheme and the size of its vocabularies. The tokenizer owns the text. */
EVTOK_API const char *evtok_tokenizer_headline(const evtok_tokenizer *tokenizer);

EVTOK_API void evtok_tokenizer_free(evtok_tokenizer *tokenizer);

/* ---- Datasets ---- */

/* Read the manifest and the tokenizer, and no shard. */
EVTOK_API evtok_status evtok_dataset_open(evtok_dataset **out, const char *path,
                                          const evtok_options *options, evtok_error *error);

/* Describe the counts, the row accounting, the unknown rates and the lengths of histories.
 * EVTOK_JSON gives the manifest. */
EVTOK_API evtok_status evtok_dataset_info(char **text, const evtok_dataset *dataset,
                                          evtok_style style, evtok_error *error);

/* Spell out the history of `entity`, or the dataset's first history if that is NULL. */
EVTOK_API evtok_status evtok_dataset_show(char **text, const evtok_dataset *dataset,
                                          const char *entity, evtok_style style,
                                          evtok_error *error);

/* Read every shard, and check it against the manifest, the tokenizer and the format's rules. */
EVTOK_API evtok_status evtok_dataset_verify(const evtok_dataset *dataset,
                                            const evtok_options *options, evtok_error *error);

EVTOK_API void evtok_dataset_free(evtok_dataset *dataset);

#ifdef __cplusplus
}
#endif
#endif
