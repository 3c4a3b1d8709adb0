/* evtok: raw event tables in; a tokenizer and a sharded dataset of histories out.
 *
 * Conventions
 *  - A function that can fail returns an evtok_status, and writes a message to `error` unless
 *    that is NULL. Results come first, and are NULL after a failure.
 *  - Handles are read-only once made, so any number of threads may share one, unless it says
 *    otherwise. Every free function takes NULL.
 *  - Strings are UTF-8 and end in a NUL. Times and waits are in microseconds. The library never
 *    prints or exits.
 *
 * A program keeps working with every later release, without being compiled again:
 *  - A struct that starts with `struct_size` may gain fields at its end. Start it with its _INIT
 *    macro; zero means the default for every other field, and NULL options mean all defaults.
 *  - So may a struct that is marked "The library allocates it". Use it through its pointer.
 *  - Every other struct is fixed. An enum may gain values, and those that it has never change.
 *
 * docs/reference/c.md is the manual. */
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

/* For the _INIT macros. C++ has designators only from 2020 on, and warns of the fields left out. */
#ifdef __cplusplus
#define EVTOK_SIZED_(type)                \
    [] {                                  \
        type sized{};                     \
        sized.struct_size = sizeof sized; \
        return sized;                     \
    }()
#else
#define EVTOK_SIZED_(type) {.struct_size = sizeof(type)}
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

/* What a call that can fail returns. */
typedef enum {
    EVTOK_OK = 0,
    EVTOK_INVALID = 1,   /* Bad data: in an input, a dataset or a tokenizer. */
    EVTOK_USAGE = 2,     /* A bad spec or argument, such as a column that the data lacks. */
    EVTOK_IO = 3,        /* Storage failed. */
    EVTOK_NOT_FOUND = 4, /* No such file or entity. */
    EVTOK_NO_MEMORY = 5, /* The memory cap, or the machine's memory, is too small. */
    EVTOK_CANCELLED = 6,
    EVTOK_DEVICE = 7 /* The GPU that was asked for is missing, is too small, or has failed. */
} evtok_status;

/* A message for people: what went wrong, and where. Its wording may change in any release. */
typedef struct {
    char message[1024];
} evtok_error;

/* The form of a description: a page for people, a few lines for people, or JSON. */
typedef enum { EVTOK_TEXT = 0, EVTOK_BRIEF = 1, EVTOK_JSON = 2 } evtok_style;

/* The version of the library that is linked. */
EVTOK_API const char *evtok_version(void);

/* Free a description that the library returned. */
EVTOK_API void evtok_text_free(char *text);

/* Copy as much of `text` as fits, and a NUL, for a terminal: control characters, bidirectional ones
 * and broken UTF-8 become escapes, as they do in the library's messages and descriptions. */
EVTOK_API void evtok_text_escape(char *out, size_t capacity, const char *text);

/* The one of `names` that `wrong` is most likely a slip for, as the library's messages suggest it.
 * NULL if none is close. */
EVTOK_API const char *evtok_nearest_name(const char *wrong, const char *const *names, size_t count);

/* A flag that stops the calls that were given it. It starts zeroed. */
typedef struct {
    int requested;
} evtok_cancel;

/* Raise the flag. Safe from any thread and from a signal handler. */
EVTOK_API void evtok_cancel_request(evtok_cancel *cancel);

/* ---- The backend ----
 *
 * The library reads and writes plain local files by itself. The rest (codecs, reading Parquet and
 * Arrow files, and any path that is a URI) it asks of a backend; without one, just those things are
 * refused. So is what needs a callback that is NULL. Callbacks run on several threads at once. One
 * that fails writes the cause to `error`, which is never NULL; the library adds the path. */

/* How a text file is compressed. */
typedef enum {
    EVTOK_CODEC_NONE = 0,
    EVTOK_CODEC_GZIP = 1,
    EVTOK_CODEC_ZSTD = 2,
    EVTOK_CODEC_BZIP2 = 3
} evtok_codec;

/* The formats that open_table is asked to read. */
typedef enum { EVTOK_PARQUET = 0, EVTOK_ARROW = 1 } evtok_table_format;

/* An open Parquet or Arrow IPC file. The library allocates it, zeroed, and open_table fills it in.
 * What it points to is the backend's until close_table. */
typedef struct {
    void *handle;
    const struct ArrowSchema *schema; /* A struct of the top-level columns. */
    int64_t n_groups;                 /* Row groups, or record batches. An IPC stream is one. */
    const int64_t *group_rows;        /* Rows in each group; NULL where only reading tells. */
    /* For each column, its unpacked bytes in the group where they are most. It sets how many rows
     * are read at once, and how much of the memory cap a reader gets. May be NULL. */
    const int64_t *column_sizes;
} evtok_table;

/* The groups and columns that read_table is to give. The library allocates it. */
typedef struct {
    int64_t first_group;
    int64_t n_groups;
    const int32_t *columns; /* Indices of top-level columns, rising. */
    int64_t n_columns;
    int64_t batch_rows;   /* The most rows worth holding at once. Stored batches may be larger. */
    int64_t dictionaries; /* Non-zero: strings that are stored as dictionaries should stay so. */
} evtok_table_request;

/* What `stat` finds at a URI. */
typedef enum { EVTOK_NOTHING = 0, EVTOK_FILE = 1, EVTOK_FOLDER = 2 } evtok_entry_kind;

/* Told of one file by `list`. `name` is its path below the folder. A failure ends the listing, and
 * is what `list` returns. */
typedef evtok_status (*evtok_file_visitor)(void *visitor, const char *name, int64_t size);

/* A table whose log says which of the Parquet files in its folder are live. */
typedef enum { EVTOK_DELTA = 0, EVTOK_ICEBERG = 1 } evtok_lake_format;

/* The callbacks, for `options.backend`. */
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

    /* The rest is for URIs alone. That nothing is at a path is no failure of stat, list or remove.
     * A folder exists if a file is below it, and `list` visits all of those, in any order. */
    evtok_status (*stat)(void *state, evtok_entry_kind *kind, int64_t *size, const char *uri,
                         evtok_error *error);
    evtok_status (*list)(void *state, const char *uri, evtok_file_visitor visit, void *visitor,
                         evtok_error *error);

    /* Create or replace a file. close_output frees the output whether or not it fails; it may
     * publish a part of the file after a failed write. */
    evtok_status (*open_output)(void *state, void **output, const char *uri, evtok_error *error);
    evtok_status (*write_output)(void *state, void *output, const void *data, size_t size,
                                 evtok_error *error);
    evtok_status (*close_output)(void *state, void *output, evtok_error *error);

    /* Both act on one file. A move replaces its target, which readers must find whole, old or new;
     * it may fail and leave its source behind. Removing a folder that holds no files may drop the
     * markers that some stores keep for empty folders. */
    evtok_status (*move)(void *state, const char *from, const char *to, evtok_error *error);
    evtok_status (*remove)(void *state, const char *uri, evtok_error *error);

    /* Go to a byte of an input that has no codec. A build on a cluster needs it. Without it, a
     * row group at a URI is checked by reading its shard from the start. */
    evtok_status (*seek_input)(void *state, void *input, int64_t offset, evtok_error *error);

    /* Give the size of the file at a URI, and write to `tag` a string that changes whenever the
     * file is written, such as its ETag. No such file is EVTOK_NOT_FOUND. Without this callback, an
     * input that is rewritten during a build goes unnoticed unless its size changes. */
    evtok_status (*version)(void *state, int64_t *size, char *tag, size_t capacity, const char *uri,
                            evtok_error *error);

    /* Like open_table, for a Parquet file in memory. `data` lasts until the table is closed.
     * Without this callback, the loader fetches a row group at a URI twice: to check it, and to
     * decode it. */
    evtok_status (*open_parquet_bytes)(void *state, evtok_table *table, const void *data,
                                       size_t size, evtok_error *error);

    /* Visit the live files of such a table, each by its whole path. `path` is the table's folder,
     * or one of Iceberg's metadata files. Write to `snapshot` a string by which open_lake_file, on
     * any machine, finds this version of the table again. Without both, such tables are refused. */
    evtok_status (*list_lake)(void *state, char *snapshot, size_t capacity, const char *path,
                              evtok_lake_format format, evtok_file_visitor visit, void *visitor,
                              evtok_error *error);

    /* Like open_table, for one of those files. It has the table's columns, with its partition's
     * values, and lacks the rows that were deleted. */
    evtok_status (*open_lake_file)(void *state, evtok_table *table, const char *path,
                                   const char *snapshot, evtok_error *error);

    /* Unpack one or more Zstandard frames to exactly `unpacked_size` bytes. Without this callback,
     * fetching one history from Parquet decodes its whole row group, and a loader is slower. */
    evtok_status (*decompress)(void *state, void *out, size_t unpacked_size, const void *frame,
                               size_t size, evtok_error *error);
} evtok_backend;
#define EVTOK_BACKEND_INIT EVTOK_SIZED_(evtok_backend)

/* ---- Clusters ----
 *
 * A build on a cluster goes in rounds of tasks, and writes what a local one would. A scheduler only
 * has to get evtok_task_run() called for each task, on any machine and as often as it takes. Every
 * machine must see the sources and the output under the same paths. */

/* A scheduler's callbacks, for `options.cluster`. */
typedef struct {
    size_t struct_size;
    void *state;     /* The first argument of every callback. They run on the calling thread. */
    int64_t n_tasks; /* Into how many a step is divided, from 1 to 4,096. */

    /* Begin the tasks from 0 up to `count` of the round. `round` is a path, whose suffix is the
     * round's name, such as ".read". */
    evtok_status (*start)(void *state, const char *round, int64_t count, evtok_error *error);
    /* Wait for up to about a tenth of a second, and set the attempt id of each task that is done.
     * Fail with a task's error once it is given up. */
    evtok_status (*wait)(void *state, uint64_t *attempt_ids, evtok_error *error);
    /* Follows each start: forget the round, and begin no more of its tasks. */
    void (*stop)(void *state);

    /* How many tasks run at once on one machine, and share its default memory cap. 0 means 1. */
    int64_t tasks_per_machine;
} evtok_cluster;
#define EVTOK_CLUSTER_INIT EVTOK_SIZED_(evtok_cluster)

/* ---- Options ---- */

/* The handles. Each is made and freed by the functions that are named after it. */
typedef struct evtok_spec evtok_spec;
typedef struct evtok_tokenizer evtok_tokenizer;
typedef struct evtok_dataset evtok_dataset;
typedef struct evtok_memory_pool evtok_memory_pool;

/* How far a call has come, for `options.on_progress`. The library allocates it. */
typedef struct {
    const char *step; /* A word such as "read", "fit", "encode" or "verify". */
    double fraction;  /* How much of the step is done, from 0 to 1; negative if unknown. */
    int64_t rows;     /* Rows that the step has handled. */
} evtok_progress;

/* The rows of a source that has no `path`. The stream is read at most once, by one thread at a
 * time, and stays the caller's to release. */
typedef struct {
    const char *source; /* Its name in the spec. */
    struct ArrowArrayStream *stream;
} evtok_data;

/* The options that most calls take. Each call uses the fields that concern it. */
typedef struct {
    size_t struct_size;
    const evtok_backend *backend; /* Must outlive the call, and a dataset opened with it. */
    int64_t threads;              /* 0: one for each core that the process may use. */
    int64_t memory;               /* The cap in bytes. 0: half of what the process may use. */
    const char *tmp;              /* A local folder for scratch space. NULL: beside the output. */
    int64_t overwrite;            /* Non-zero: a build may replace a dataset that evtok wrote. */
    const evtok_tokenizer *tokenizer; /* A build encodes with this instead of fitting one. */
    const evtok_cancel *cancel;
    /* Both run on the calling thread; on_progress about ten times a second. */
    void (*on_progress)(void *user_data, const evtok_progress *progress);
    void (*on_warning)(void *user_data, const char *message);
    void *user_data;
    const evtok_data *data;
    int64_t n_data;
    const evtok_cluster *cluster;   /* It runs a build. Threads, memory and tmp are each task's. */
    evtok_memory_pool *memory_pool; /* A task takes memory from it, and leaves some for the next. */
    /* Where a build or an encoding of the `kvt` scheme groups and tokenizes: "cpu", "cuda" or
     * "cuda:N". NULL is the CPU. A GPU needs libevtok_cuda.so, and gives the same bytes. */
    const char *device;
} evtok_options;
#define EVTOK_OPTIONS_INIT EVTOK_SIZED_(evtok_options)

/* Read a size such as "512M", "1.5G" or "2GiB" (all powers of 1024) as bytes. */
EVTOK_API evtok_status evtok_size_parse(int64_t *bytes, const char *text, evtok_error *error);

/* Tell `visit` the path and size of each file that a source with this `path` would read, in order.
 * No match is EVTOK_NOT_FOUND. A file of a Delta, Iceberg or Hudi table is EVTOK_INVALID. */
EVTOK_API evtok_status evtok_files_list(const char *path, evtok_file_visitor visit, void *visitor,
                                        const evtok_options *options, evtok_error *error);

/* ---- Specs ---- */

/* Load and check a YAML spec. Its relative paths start at the file's folder. */
EVTOK_API evtok_status evtok_spec_load(evtok_spec **out, const char *path,
                                       const evtok_options *options, evtok_error *error);

/* Check a spec that is given as YAML or JSON text. Its relative paths start at `folder`; NULL is
 * the current one. */
EVTOK_API evtok_status evtok_spec_parse(evtok_spec **out, const char *text, const char *folder,
                                        evtok_error *error);

EVTOK_API void evtok_spec_free(evtok_spec *spec);

/* What the caller already knows about a draft. Any field may be NULL. */
typedef struct {
    size_t struct_size;
    const char *entity; /* The column that says whose row it is. */
    const char *time;   /* The time column, in each table of events that has it. */
    /* A file to save the draft in; its paths then start at that file's folder. A spec that exists
     * is replaced only with the option `overwrite`, and any other file never. */
    const char *output;
    /* The name of the scheme to draft for. By default it is kvt, or stream for MEDS data. */
    const char *scheme;
    const char *encoding; /* Of the text files, as in `csv.encoding`. By default UTF-8. */
} evtok_draft_options;
#define EVTOK_DRAFT_OPTIONS_INIT EVTOK_SIZED_(evtok_draft_options)

/* Read files, folders or globs, and write a spec for them as YAML, with comments that say what was
 * guessed. Files with the same columns become one source. A table that can be no source is left
 * out with a warning, and one that is too large to read whole is sampled. The text depends
 * on nothing but the arguments and the data, unless a memory cap under 768 MiB shrinks the sample.
 */
EVTOK_API evtok_status evtok_spec_draft(char **text, const char *const *paths, int64_t n_paths,
                                        const evtok_draft_options *draft_options,
                                        const evtok_options *options, evtok_error *error);

/* Read every source, and describe its rows, entities, fields and time range. */
EVTOK_API evtok_status evtok_spec_summarize(char **text, const evtok_spec *spec, evtok_style style,
                                            const evtok_options *options, evtok_error *error);

/* ---- Fitting and building ---- */

/* Fit a tokenizer on the spec's `train` split. */
EVTOK_API evtok_status evtok_fit(evtok_tokenizer **out, const evtok_spec *spec,
                                 const evtok_options *options, evtok_error *error);

/* Fit a tokenizer that keeps every id, cut and merge of `parent`. What is new in the spec's `train`
 * split, and passes the floors there, gets ids after the old ones. The options are the parent's. */
EVTOK_API evtok_status evtok_tokenizer_extend(evtok_tokenizer **out, const evtok_tokenizer *parent,
                                              const evtok_spec *spec, const evtok_options *options,
                                              evtok_error *error);

/* Build the dataset in the folder `path`. It appears whole or not at all; after a failure,
 * whatever was at `path` is still there, or in an object store perhaps the new dataset. */
EVTOK_API evtok_status evtok_build(const evtok_spec *spec, const char *path,
                                   const evtok_options *options, evtok_error *error);

/* Add the spec's sources to the dataset in `path`, but for the inputs that it has already. The
 * options' tokenizer, if any, is the dataset's or was extended from it, and becomes the dataset's.
 * This commits as a build does. `summary` says what was added, and may be NULL. */
EVTOK_API evtok_status evtok_append(char **summary, const evtok_spec *spec, const char *path,
                                    evtok_style style, const evtok_options *options,
                                    evtok_error *error);

/* Which entities to erase. */
typedef struct {
    size_t struct_size;
    const char *const *ids;
    int64_t n_ids;
    const char *file; /* A text file with more ids, one on each line. May be NULL. */
    /* Only in a dataset with views: the kind of reference that the ids are, and the one run to
     * erase them in. With no kind, each id must be of just one. With no run, it is all runs. */
    const char *kind;
    const char *run;
} evtok_erasure;
#define EVTOK_ERASURE_INIT EVTOK_SIZED_(evtok_erasure)

/* Remove entities from the dataset in `path`, and commit as a build does. An id that is not there
 * is no failure: it gets a warning, and `summary`, which may be NULL, lists it. */
EVTOK_API evtok_status evtok_erase(char **summary, const char *path, const evtok_erasure *erasure,
                                   evtok_style style, const evtok_options *options,
                                   evtok_error *error);

/* Make one attempt at a task of a cluster's round. Its attempt id is never 0. The options' threads,
 * memory and tmp count where the build sets none. A task that outlives its build stops and removes
 * what it wrote. */
EVTOK_API evtok_status evtok_task_run(uint64_t *attempt_id, const char *round, int64_t index,
                                      const evtok_options *options, evtok_error *error);

/* A pool keeps up to 64 MiB from one task to the next, within their caps. Small tasks take up to a
 * third less time with one. */
EVTOK_API evtok_status evtok_memory_pool_new(evtok_memory_pool **out, evtok_error *error);
EVTOK_API void evtok_memory_pool_free(evtok_memory_pool *pool);

/* ---- Tokenizers ---- */

/* Load a tokenizer. `path` is its file, or the folder of a dataset. */
EVTOK_API evtok_status evtok_tokenizer_load(evtok_tokenizer **out, const char *path,
                                            const evtok_options *options, evtok_error *error);

/* The same from the file's text. Both also take a tokenizer that fastpragma or dbtoken saved; if
 * dbtoken's has a .bpe file beside it, only loading can find that. */
EVTOK_API evtok_status evtok_tokenizer_parse(evtok_tokenizer **out, const char *text,
                                             evtok_error *error);

/* The text of its file, which is JSON. The tokenizer owns it. */
EVTOK_API const char *evtok_tokenizer_text(const evtok_tokenizer *tokenizer);

/* Write its file, in one step. A file at `path` that is no tokenizer, or is a dataset's, is not
 * replaced: that is EVTOK_USAGE. */
EVTOK_API evtok_status evtok_tokenizer_save(const evtok_tokenizer *tokenizer, const char *path,
                                            const evtok_options *options, evtok_error *error);

/* Check that evtok_tokenizer_save() may write to `path`, so that a long fit is not wasted. */
EVTOK_API evtok_status evtok_tokenizer_check_save(const char *path, const evtok_options *options,
                                                  evtok_error *error);

/* One line on the scheme and the size of its vocabularies. The tokenizer owns the text. */
EVTOK_API const char *evtok_tokenizer_headline(const evtok_tokenizer *tokenizer);

/* Non-zero if `tokenizer` is `ancestor`, or was extended from it in any number of steps. Rows that
 * `ancestor` wrote then mean the same under `tokenizer`. */
EVTOK_API int evtok_tokenizer_descends_from(const evtok_tokenizer *tokenizer,
                                            const evtok_tokenizer *ancestor);

/* Column `index`, from 0, among those that hold ids: its name, and in *size a bound above its ids,
 * as an embedding needs. NULL past the last. */
EVTOK_API const char *evtok_tokenizer_vocabulary(int64_t *size, const evtok_tokenizer *tokenizer,
                                                 int64_t index);

/* The tokens of a vocabulary, as a batch with the columns `id` and `token`, in no fixed order. No
 * two are spelled alike. `field` is one of those columns, or a field of the data, for just the
 * tokens of its values; NULL is the vocabulary of values. In `pattern`, * is any characters and ?
 * any one; NULL matches all. The caller releases `schema` and `tokens`. */
EVTOK_API evtok_status evtok_tokenizer_tokens(struct ArrowSchema *schema, struct ArrowArray *tokens,
                                              const evtok_tokenizer *tokenizer, const char *field,
                                              const char *pattern, evtok_error *error);

/* Like evtok_tokenizer_tokens(), for those that the last extension added. If the tokenizer has no
 * ancestor, that is all of them. */
EVTOK_API evtok_status evtok_tokenizer_new_tokens(struct ArrowSchema *schema,
                                                  struct ArrowArray *tokens,
                                                  const evtok_tokenizer *tokenizer,
                                                  const char *field, evtok_error *error);

/* The tokens that evtok_tokenizer_special_id() finds. */
typedef enum {
    EVTOK_PAD_TOKEN = 0,
    EVTOK_UNKNOWN_TOKEN = 1,
    EVTOK_START_TOKEN = 2,
    EVTOK_END_TOKEN = 3,
    EVTOK_MASK_TOKEN = 4
} evtok_special_token;

/* A special token's id in the vocabulary of values, or -1 if that has none. */
EVTOK_API int64_t evtok_tokenizer_special_id(const evtok_tokenizer *tokenizer,
                                             evtok_special_token which);

/* Serving: encode the tables in `options->data` to the rows that a build would write, in one batch
 * and in the order of their entities' hashes; for `features`, those of the first view, run by run.
 * It opens no file, and starts no thread unless `options->threads` is above 1, which pays from some
 * 50,000 rows on.
 *
 * With a NULL `spec` the tokenizer's own declarations apply, and no cut-off. A spec can name other
 * columns, limits, `until` or layout, as for a build with a saved tokenizer; its paths and splits
 * are ignored. A source that is given no table has no rows.
 *
 * The caller releases `schema` and `rows`, which may outlive the tokenizer. */
EVTOK_API evtok_status evtok_tokenizer_encode(struct ArrowSchema *schema, struct ArrowArray *rows,
                                              const evtok_tokenizer *tokenizer,
                                              const evtok_spec *spec, const evtok_options *options,
                                              evtok_error *error);

/* Numbers in the memory of a device. The library allocates it. */
typedef struct {
    const char *name;
    const char *format; /* Of a number, as Arrow spells it: "C", "i", "l", "L", "f" or "g". */
    int64_t count;
    void *data;                     /* Never NULL, and aligned to 256 bytes. */
    int32_t device_type, device_id; /* As in DLPack, where CUDA is 2. */
} evtok_device_array;

/* The library allocates it. */
typedef struct {
    int64_t n_arrays;
    evtok_device_array **arrays; /* To keep one for longer, take it and leave NULL here. */
} evtok_device_table;

/* Encode as evtok_tokenizer_encode() does, and leave the rows on `options->device`, which must be a
 * GPU. Each column is one array, with times in microseconds. A column of lists or of strings has
 * its entries or bytes end to end, and is followed by "NAME.offsets": int64s from 0, one more than
 * rows. All are complete when this returns, so any stream may read them. */
EVTOK_API evtok_status evtok_tokenizer_encode_to_device(evtok_device_table **out,
                                                        const evtok_tokenizer *tokenizer,
                                                        const evtok_spec *spec,
                                                        const evtok_options *options,
                                                        evtok_error *error);
EVTOK_API void evtok_device_table_free(evtok_device_table *table);
EVTOK_API void evtok_device_array_free(evtok_device_array *array);

/* Spell out a batch of rows in the history layout. EVTOK_JSON gives a list, with a map like that
 * of evtok_dataset_show() for each row. */
EVTOK_API evtok_status evtok_tokenizer_decode(char **text, const evtok_tokenizer *tokenizer,
                                              const struct ArrowSchema *schema,
                                              const struct ArrowArray *rows, evtok_style style,
                                              evtok_error *error);

EVTOK_API void evtok_tokenizer_free(evtok_tokenizer *tokenizer);

/* ---- Sequences of the `stream` scheme ----
 *
 * These refuse a tokenizer of another scheme. They are safe on any ids, such as a model's output;
 * one that is not in the vocabulary is passed over. */

/* Some token ids, and for a continuous tokenizer the numbers that they carry. */
typedef struct {
    const int64_t *ids;
    const double *values; /* NaN where a token carries none. May be NULL. */
    int64_t count;
} evtok_sequence;

/* The events that a sequence spells, as a batch with the columns `history` (from 0 at the first
 * <|sos|>), `time`, `class`, `text`, `number` and `word`. Each history's clock starts at `start`,
 * in microseconds. What lies between an <|eos|> and the next <|sos|> is passed over, except with
 * `compat`. The caller releases `schema` and `events`. */
EVTOK_API evtok_status evtok_stream_decode(struct ArrowSchema *schema, struct ArrowArray *events,
                                           const evtok_tokenizer *tokenizer,
                                           const evtok_sequence *sequence, int64_t start,
                                           evtok_error *error);

/* The same for `n_rows` sequences of one history each, such as the rows that a model generated.
 * `history` is the row's position, and its clock starts at that entry of `starts`. A row needs no
 * <|sos|>, and ends at its first <|eos|>, or at an <|sos|> that would begin another history. */
EVTOK_API evtok_status evtok_stream_decode_rows(struct ArrowSchema *schema,
                                                struct ArrowArray *events,
                                                const evtok_tokenizer *tokenizer,
                                                const evtok_sequence *rows, const int64_t *starts,
                                                int64_t n_rows, evtok_error *error);

/* The same as a table of MEDS data: `subject_id`, `time`, `code`, `numeric_value` and `text_value`.
 * `subjects` has the id of each row; with NULL, that is its position. */
EVTOK_API evtok_status evtok_stream_decode_meds(struct ArrowSchema *schema,
                                                struct ArrowArray *events,
                                                const evtok_tokenizer *tokenizer,
                                                const evtok_sequence *rows, const int64_t *starts,
                                                const int64_t *subjects, int64_t n_rows,
                                                evtok_error *error);

/* For each token, the microseconds that its history's gaps add up to, its own included. A
 * continuous tokenizer needs the values, unless it has `gap_edges`. */
EVTOK_API evtok_status evtok_stream_elapsed(int64_t *elapsed, const evtok_tokenizer *tokenizer,
                                            const evtok_sequence *sequence, evtok_error *error);

/* For each token, the record that gives its number a meaning: a position in the tokenizer's
 * "groups", which those of its "gaps" and then of its "fallbacks" follow; or -1. */
EVTOK_API evtok_status evtok_stream_contexts(int64_t *records, const evtok_tokenizer *tokenizer,
                                             const evtok_sequence *sequence, evtok_error *error);

/* What a model said of the last `count` tokens of a sequence. Those before only set the scene. */
typedef struct {
    const double *bits;               /* -log2 of the probability of each id. */
    const double *means, *deviations; /* Of a Gaussian over each value. Both may be NULL. */
    int64_t count;
    int64_t censored; /* Non-zero: numbers in the tails are scored by mass, not by density. */
} evtok_predictions;

/* The kinds of token that each have a total of their own. */
typedef enum {
    EVTOK_BITS_EOS = 0,
    EVTOK_BITS_TIME = 1,
    EVTOK_BITS_MILESTONE = 2,
    EVTOK_BITS_AGE = 3,
    EVTOK_BITS_CLASS = 4,
    EVTOK_BITS_TEXT = 5,
    EVTOK_BITS_NUMERIC = 6,
    EVTOK_BITS_LEVEL = 7,
    EVTOK_BITS_FUSED = 8,
    EVTOK_BITS_GROUPS = 9 /* Their number, which is fixed too. */
} evtok_bits_group;

/* The totals of evtok_stream_score(). They start zeroed. */
typedef struct {
    double adjusted[EVTOK_BITS_GROUPS]; /* With numbers as densities in their own units. */
    double raw;
    int64_t rows, tokens;
} evtok_bits;

/* Add the cost of the predicted tokens to `totals`. Negative ids are padding. */
EVTOK_API evtok_status evtok_stream_score(evtok_bits *totals, const evtok_tokenizer *tokenizer,
                                          const evtok_sequence *sequence,
                                          const evtok_predictions *predictions, evtok_error *error);

/* The distributions of a scaling, and their two parameters. */
typedef enum {
    EVTOK_IDENTITY = 0,
    EVTOK_NORMAL = 1,    /* mean, var */
    EVTOK_LOGNORMAL = 2, /* mu, sigma2 */
    EVTOK_GAMMA = 3,     /* alpha, beta */
    EVTOK_MINMAX = 4     /* min, max */
} evtok_distribution;

/* How a continuous tokenizer scales the numbers of one group. */
typedef struct {
    evtok_distribution distribution;
    double parameters[2];
    double low, high; /* What `clip` holds a number between. NaN: no bound. */
} evtok_scaling;

/* A number to the value that a token carries, and back. */
EVTOK_API double evtok_scale(const evtok_scaling *scaling, double number, int clip);
EVTOK_API double evtok_unscale(const evtok_scaling *scaling, double scaled);

/* ---- Generating sequences of the `stream` scheme ---- */

/* Follows the rows that a model extends. One thread uses it at a time, and the tokenizer must
 * outlive it. */
typedef struct evtok_generation evtok_generation;

EVTOK_API evtok_status evtok_generation_new(evtok_generation **out,
                                            const evtok_tokenizer *tokenizer, evtok_error *error);

/* When a row has gone far enough. */
typedef struct {
    size_t struct_size;
    int64_t prompt_length;  /* The tokens of each row, with its padding, that were given. */
    const char *horizon;    /* A length of time, such as "30d". NULL: none. */
    const int64_t *outcome; /* Any of these ids. */
    int64_t n_outcome;
    /* For each prompt, the microseconds from its last event to the time of prediction, in which
     * nothing is known to have happened; or -1. The horizon runs from that time, and the next fact
     * must come after it. Each prompt has equally many rows, one after another. May be NULL. */
    const int64_t *waited;
    int64_t n_waited;
} evtok_goal;
#define EVTOK_GOAL_INIT EVTOK_SIZED_(evtok_goal)

/* Copy a goal, and forget all rows. A new generation has none. */
EVTOK_API evtok_status evtok_generation_aim(evtok_generation *generation, const evtok_goal *goal,
                                            evtok_error *error);

/* Take the whole rows as they are now. Of one that begins as it did at the last call, only the
 * rest is read. Padding is passed over, and values are not needed. */
EVTOK_API evtok_status evtok_generation_follow(evtok_generation *generation,
                                               const evtok_sequence *rows, int64_t n_rows,
                                               evtok_error *error);

/* Write `width` bytes for each of those rows: 1 for an id that can come next, and else 0. `width`
 * is at least the size of the vocabulary. */
EVTOK_API evtok_status evtok_generation_allowed(uint8_t *mask, int64_t width,
                                                evtok_generation *generation, evtok_error *error);

/* Why a generated row has ended. */
typedef enum {
    EVTOK_NOT_ENDED = 0,
    EVTOK_AT_OUTCOME = 1,
    EVTOK_AT_HORIZON = 2, /* Past it: an outcome at the very horizon still counts. */
    EVTOK_AT_EOS = 3
} evtok_ending;

/* What one of those rows met first. */
EVTOK_API evtok_ending evtok_generation_ending(const evtok_generation *generation, int64_t row);

EVTOK_API void evtok_generation_free(evtok_generation *generation);

/* ---- Byte-pair encoding, on its own ---- */

/* A trained model. */
typedef struct evtok_bpe evtok_bpe;

/* Whose rules and file format apply: Hugging Face's ByteLevel model with the GPT-2 pattern, or
 * tiktoken's ranks with the GPT-4 pattern. */
typedef enum { EVTOK_BPE_BYTE_LEVEL = 0, EVTOK_BPE_TIKTOKEN = 1 } evtok_bpe_kind;

/* How to train a model. */
typedef struct {
    size_t struct_size;
    int64_t kind;          /* An evtok_bpe_kind. */
    int64_t vocab_size;    /* With the 256 bytes and any special tokens. 0: 4,096. */
    int64_t min_frequency; /* Of a pair that is merged. 0: 2 for ByteLevel, 1 for tiktoken. */
    const char *pattern;   /* NULL: the kind's own. Any other needs a build with PCRE2. */
} evtok_bpe_options;
#define EVTOK_BPE_OPTIONS_INIT EVTOK_SIZED_(evtok_bpe_options)

/* Train on a stream with one column, of strings, which stays the caller's to release. The result
 * does not depend on the order of the texts or the number of threads. */
EVTOK_API evtok_status evtok_bpe_train(evtok_bpe **out, struct ArrowArrayStream *texts,
                                       const evtok_bpe_options *rules, const evtok_options *options,
                                       evtok_error *error);

/* Make a model from the text of a Hugging Face tokenizer.json, or of a tiktoken rank file. The
 * latter holds no pattern, so `pattern` may give one; otherwise it is NULL. */
EVTOK_API evtok_status evtok_bpe_parse(evtok_bpe **out, const char *text, const char *pattern,
                                       evtok_error *error);

/* The text of its file, in the format of its kind. */
EVTOK_API evtok_status evtok_bpe_write(char **text, const evtok_bpe *bpe, evtok_error *error);

/* Save that text in one step. A file that evtok_bpe_parse() would not read is never replaced. */
EVTOK_API evtok_status evtok_bpe_save(const evtok_bpe *bpe, const char *path,
                                      const evtok_options *options, evtok_error *error);

/* Its kind, and the size of its vocabulary. */
EVTOK_API evtok_bpe_kind evtok_bpe_kind_of(const evtok_bpe *bpe);
EVTOK_API int64_t evtok_bpe_size(const evtok_bpe *bpe);

/* The bytes of a token, which the model owns. NULL if there is no such id. */
EVTOK_API const char *evtok_bpe_token(size_t *size, const evtok_bpe *bpe, int64_t id);

/* Encode a stream with one column, of strings, to a batch whose one column `ids` has a list of
 * int32 for each. A null gives an empty list. Text never spells a special token. */
EVTOK_API evtok_status evtok_bpe_encode(struct ArrowSchema *schema, struct ArrowArray *ids,
                                        const evtok_bpe *bpe, struct ArrowArrayStream *texts,
                                        const evtok_options *options, evtok_error *error);

EVTOK_API void evtok_bpe_free(evtok_bpe *bpe);

/* ---- Length bucketing: shapes ----
 *
 * Sentences of similar length become the rows of one padded array, a bucket.
 * docs/reference/bucket.md has the rules. */

/* How many rows a bucket has, and how long each is. */
typedef struct {
    int64_t rows, length;
} evtok_shape;

/* The ways in which a length is given a shape. */
typedef enum {
    EVTOK_BY_DEFAULT = 0,      /* By power: 32 rows, from length 8, base 2. */
    EVTOK_BY_POWER = 1,        /* `size` rows; lengths are powers of `base`, rounded down. */
    EVTOK_BY_POWER_BUDGET = 2, /* The same, with the rows that fit `size` tokens, or else one. */
    EVTOK_BY_TWO_BITS = 3,     /* `size` rows; lengths are those of evtok_two_bit_bucket_len(). */
    EVTOK_BY_TWO_BITS_BUDGET = 4, /* The same, with the rows that fit `size` tokens, or else one. */
    EVTOK_BY_FUNCTION = 5
} evtok_shape_kind;

/* Gives each length a shape. A kind uses the fields that concern it, which have no defaults. */
typedef struct {
    int64_t kind; /* An evtok_shape_kind. */
    int64_t size;
    int64_t min_length; /* It is rounded up like any length. Less than 1 counts as 1. */
    double base;        /* Above 1. */
    /* It fails as a tokenizer does, and may run on several threads at once. */
    evtok_status (*function)(void *state, evtok_shape *shape, int64_t length, evtok_error *error);
    void *state;
} evtok_shape_rule;

/* The shape that a rule gives a length. A bad rule is EVTOK_USAGE. A shape that is too short, or
 * too large to exist, is EVTOK_INVALID. */
EVTOK_API evtok_status evtok_shape_of(evtok_shape *shape, const evtok_shape_rule *rule,
                                      int64_t length, evtok_error *error);

/* The smallest 2^k or 3 * 2^k that is at least `length`, or `length` itself up to 2. */
EVTOK_API evtok_status evtok_two_bit_bucket_len(int64_t *rounded, int64_t length,
                                                evtok_error *error);

/* ---- Length bucketing: on the caller's thread and clock ---- */

/* Some sentences as one padded array. The library allocates it. */
typedef struct {
    evtok_shape shape;
    int32_t *ids;        /* shape.rows x shape.length, row by row, padded on the right. */
    int64_t *lengths;    /* Of each row without its padding; 0 for a spare row. */
    void **references;   /* Of each row; NULL for a spare row. */
    int64_t n_sentences; /* The rows from here on are spare. */
    int64_t non_pad_tokens;
    const char *error; /* If not NULL: why its one sentence failed. The shape is then 1 x 0. */
} evtok_bucket;

/* Free a bucket, which may outlive what made it. Its references are left alone. */
EVTOK_API void evtok_bucket_free(evtok_bucket *bucket);

/* How buckets are shaped and padded, and when they are ready. */
typedef struct {
    size_t struct_size;
    evtok_shape_rule shapes;
    int64_t max_delay;     /* Microseconds that a bucket stays open. 0 or less: no limit. */
    int64_t batch_padding; /* Non-zero: a partial bucket keeps its shape, with spare rows. */
    const int32_t *pad_id; /* NULL: the [PAD] or <pad> of a bucketizer's BPE, or else 0. */
    /* Optional. Freeing calls it for each reference that was pushed and has not come back. */
    void (*drop_reference)(void *reference);
} evtok_bucket_options;
#define EVTOK_BUCKET_OPTIONS_INIT EVTOK_SIZED_(evtok_bucket_options)

/* The open buckets, and a queue of those that are ready. Unlike other handles it changes, so it is
 * for one thread at a time. `now` is in microseconds on any clock; one that goes back is taken to
 * stand still. After a failure the call can be repeated, and its reference is still the caller's.
 */
typedef struct evtok_buckets evtok_buckets;

EVTOK_API evtok_status evtok_buckets_new(evtok_buckets **out, const evtok_bucket_options *options,
                                         evtok_error *error);

/* Copy a sentence to the open bucket of its shape. One that gets no shape is an error bucket. */
EVTOK_API evtok_status evtok_buckets_push(evtok_buckets *buckets, const int32_t *ids, int64_t count,
                                          void *reference, int64_t now, evtok_error *error);

/* Queue an error bucket for a sentence that the caller could not tokenize. */
EVTOK_API evtok_status evtok_buckets_push_failure(evtok_buckets *buckets, const char *message,
                                                  void *reference, evtok_error *error);

/* Make the overdue buckets ready, oldest first, and take the first in the queue; NULL if none. */
EVTOK_API evtok_status evtok_buckets_poll(evtok_bucket **out, evtok_buckets *buckets, int64_t now,
                                          evtok_error *error);

/* When the oldest open bucket is due; INT64_MAX if never. */
EVTOK_API int64_t evtok_buckets_deadline(const evtok_buckets *buckets);

/* Make every open bucket ready, oldest first. More sentences may follow. */
EVTOK_API void evtok_buckets_flush(evtok_buckets *buckets);

EVTOK_API void evtok_buckets_free(evtok_buckets *buckets);

/* ---- Length bucketing: with threads ----
 *
 * Some threads push, workers tokenize, and others take buckets. Rows are added in the order of the
 * pushes, so without a delay the buckets do not depend on the threads. Once it is cancelled, or a
 * worker has run out of memory, every call that can fail gives that status. */

typedef struct evtok_bucketizer evtok_bucketizer;

/* Where a tokenizer puts a sentence's ids, in one piece or several. */
typedef struct evtok_id_sink evtok_id_sink;
EVTOK_API evtok_status evtok_id_sink_add(evtok_id_sink *sink, const int32_t *ids, int64_t count,
                                         evtok_error *error);

/* How a bucketizer tokenizes, and how much it holds. */
typedef struct {
    size_t struct_size;
    const evtok_bpe *bpe; /* Text needs this or `tokenize`. It must outlive the bucketizer. */
    /* Runs on several threads at once. `text` has `size` bytes, and then a NUL. EVTOK_NO_MEMORY
     * and EVTOK_CANCELLED stop the bucketizer; any other failure makes an error bucket. */
    evtok_status (*tokenize)(void *state, evtok_id_sink *sink, const char *text, size_t size,
                             void *reference, evtok_error *error);
    void *state;
    int64_t threads;      /* That tokenize. 0 or less: one for each core. */
    int64_t lend_threads; /* Non-zero: start none; the caller runs evtok_bucketizer_work(). */
    int64_t max_pending;  /* Sentences in no bucket yet. 0: 256, or 32 for each thread if more. */
    int64_t max_ready;    /* No row is added while this many buckets wait to be taken. 0: 8. */
    const evtok_cancel *cancel; /* Seen within 0.1 s. It must outlive the bucketizer. */
} evtok_bucketizer_options;
#define EVTOK_BUCKETIZER_OPTIONS_INIT EVTOK_SIZED_(evtok_bucketizer_options)

EVTOK_API evtok_status evtok_bucketizer_new(evtok_bucketizer **out,
                                            const evtok_bucket_options *rules,
                                            const evtok_bucketizer_options *options,
                                            evtok_error *error);

/* Each of these waits for room, and copies the sentence. After a failure the reference is still
 * the caller's. */
EVTOK_API evtok_status evtok_bucketizer_push_text(evtok_bucketizer *bucketizer, const char *text,
                                                  size_t size, void *reference, evtok_error *error);
EVTOK_API evtok_status evtok_bucketizer_push_ids(evtok_bucketizer *bucketizer, const int32_t *ids,
                                                 int64_t count, void *reference,
                                                 evtok_error *error);
EVTOK_API evtok_status evtok_bucketizer_push_failure(evtok_bucketizer *bucketizer,
                                                     const char *message, void *reference,
                                                     evtok_error *error);

/* How many pushes would not have to wait. */
EVTOK_API int64_t evtok_bucketizer_room(evtok_bucketizer *bucketizer);

/* End the input. What was pushed is tokenized, and then every open bucket is flushed. */
EVTOK_API void evtok_bucketizer_finish(evtok_bucketizer *bucketizer);

/* Wait for a bucket for at most `timeout` microseconds, or without limit if that is negative. NULL
 * means that the time is up, or that the output has ended; evtok_bucketizer_ended() tells which. */
EVTOK_API evtok_status evtok_bucketizer_next(evtok_bucket **out, evtok_bucketizer *bucketizer,
                                             int64_t timeout, evtok_error *error);
EVTOK_API int evtok_bucketizer_ended(evtok_bucketizer *bucketizer);

/* For `lend_threads`: how many workers are wanted, which is 0 without a tokenizer; and the job of
 * each, which returns when the input has ended or the bucketizer has stopped. */
EVTOK_API int64_t evtok_bucketizer_threads(const evtok_bucketizer *bucketizer);
EVTOK_API void evtok_bucketizer_work(evtok_bucketizer *bucketizer);

/* Wake every call that waits, with EVTOK_CANCELLED. From a signal handler, use the flag instead. */
EVTOK_API void evtok_bucketizer_cancel(evtok_bucketizer *bucketizer);

/* Cancel, and wait for the threads that it started. No other call may be running. */
EVTOK_API void evtok_bucketizer_free(evtok_bucketizer *bucketizer);

/* ---- Datasets ---- */

/* Open a dataset. This reads the manifest and the tokenizer, and no shard. A dataset of the
 * `features` scheme that another tool wrote has neither; then the ids and lengths in all of its
 * shards are read. */
EVTOK_API evtok_status evtok_dataset_open(evtok_dataset **out, const char *path,
                                          const evtok_options *options, evtok_error *error);

/* Describe the counts, the row accounting, the unknown rates and the lengths of histories.
 * EVTOK_JSON gives the manifest. */
EVTOK_API evtok_status evtok_dataset_info(char **text, const evtok_dataset *dataset,
                                          evtok_style style, evtok_error *error);

/* Which history is meant. Any field may be NULL, if the others leave no doubt. */
typedef struct {
    size_t struct_size;
    const char *entity;     /* NULL: the first. */
    const char *view, *run; /* For the `features` scheme. */
} evtok_key;
#define EVTOK_KEY_INIT EVTOK_SIZED_(evtok_key)

/* Spell out a history; with a NULL `key`, the dataset's first. */
EVTOK_API evtok_status evtok_dataset_show(char **text, const evtok_dataset *dataset,
                                          const evtok_key *key, evtok_style style,
                                          evtok_error *error);

/* Takes the next part of a text, which has no NUL after it. A failure ends the call with that
 * status. */
typedef evtok_status (*evtok_write_callback)(void *user_data, const char *text, size_t size);

/* The same text in parts, so that a long history's need not fit in memory. */
EVTOK_API evtok_status evtok_dataset_show_to(evtok_write_callback write, void *user_data,
                                             const evtok_dataset *dataset, const evtok_key *key,
                                             evtok_style style, evtok_error *error);

/* The same history as one row in the history layout. The caller releases `schema` and `row`. */
EVTOK_API evtok_status evtok_dataset_history(struct ArrowSchema *schema, struct ArrowArray *row,
                                             const evtok_dataset *dataset, const evtok_key *key,
                                             evtok_error *error);

/* evtok_tokenizer_decode(), but with the entities that reference codes stand for. */
EVTOK_API evtok_status evtok_dataset_decode(char **text, const evtok_dataset *dataset,
                                            const struct ArrowSchema *schema,
                                            const struct ArrowArray *rows, evtok_style style,
                                            evtok_error *error);

/* A run's entities, as a batch with the columns `code`, `kind` and `value`, by code. The caller
 * releases `schema` and `entities`. */
EVTOK_API evtok_status evtok_dataset_entities(struct ArrowSchema *schema,
                                              struct ArrowArray *entities,
                                              const evtok_dataset *dataset, const char *run,
                                              evtok_error *error);

/* The tokenizer that the dataset was encoded with. The dataset owns it. */
EVTOK_API const evtok_tokenizer *evtok_dataset_tokenizer(const evtok_dataset *dataset);

/* Read every shard, and check it against the manifest, the tokenizer and the format's rules. */
EVTOK_API evtok_status evtok_dataset_verify(const evtok_dataset *dataset,
                                            const evtok_options *options, evtok_error *error);

/* The options of evtok_dataset_report(). */
typedef struct {
    size_t struct_size;
    /* A file to save the page in, or NULL. It is replaced, unless it is one of the dataset's. */
    const char *output;
    int64_t sample; /* About how many tokens to read. 0: ten million. */
} evtok_report_options;
#define EVTOK_REPORT_OPTIONS_INIT EVTOK_SIZED_(evtok_report_options)

/* One self-contained HTML page on what became of the data. It depends on nothing but the dataset
 * and `sample`, and says so where it rests on only some row groups. `report_options` may be NULL.
 */
EVTOK_API evtok_status evtok_dataset_report(char **html, const evtok_dataset *dataset,
                                            const evtok_report_options *report_options,
                                            const evtok_options *options, evtok_error *error);

EVTOK_API void evtok_dataset_free(evtok_dataset *dataset);

/* ---- Comparing two datasets, or two periods of one (docs/reference/updating.md) ---- */

/* The result of evtok_dataset_compare(). */
typedef struct evtok_comparison evtok_comparison;

/* What to compare. Any string may be NULL. */
typedef struct {
    size_t struct_size;
    /* "FROM..TO": only the side's events at or after FROM, and before TO. Either may be left out.
     * They are spelled as a spec's cut-offs. */
    const char *period_a, *period_b;
    const char *at;    /* In place of those: A's events before this time, and B's from it on. */
    const char *split; /* NULL: all. */
    const char *view;  /* NULL: the first of chunks, or else the first. */
    int64_t sample;    /* About how many tokens to read of each side. 0: all. */
    double threshold; /* The population stability index above which a field has drifted. 0: none. */
    const char *output; /* A file to save the page in. It is replaced only if it is such a page. */
} evtok_compare_options;
#define EVTOK_COMPARE_OPTIONS_INIT EVTOK_SIZED_(evtok_compare_options)

/* Compare two datasets. `b` may be NULL, for two periods of `a`. The comparison may outlive the
 * datasets. A side with no event is EVTOK_INVALID. */
EVTOK_API evtok_status evtok_dataset_compare(evtok_comparison **out, const evtok_dataset *a,
                                             const evtok_dataset *b,
                                             const evtok_compare_options *compare_options,
                                             const evtok_options *options, evtok_error *error);

/* How many fields are over the threshold. */
EVTOK_API int64_t evtok_comparison_drifted(const evtok_comparison *comparison);

/* Describe the differences. EVTOK_BRIEF gives one line. */
EVTOK_API evtok_status evtok_comparison_describe(char **text, const evtok_comparison *comparison,
                                                 evtok_style style, evtok_error *error);

/* One self-contained HTML page. */
EVTOK_API evtok_status evtok_comparison_page(char **html, const evtok_comparison *comparison,
                                             evtok_error *error);

EVTOK_API void evtok_comparison_free(evtok_comparison *comparison);

/* ---- Training batches; docs/reference/batches.md has the rules and the arrays ---- */

/* Which of a long history's events make a sample. */
typedef enum {
    /* The latest under `max_length`, `max_events` or labels. Otherwise sliding, so that an epoch
     * has every event. */
    EVTOK_WINDOW_AUTO = 0,
    EVTOK_RANDOM = 1,
    EVTOK_SLIDING = 2,
    EVTOK_LATEST = 3,
    EVTOK_PROPORTIONAL = 4 /* Random windows, as many as the history is long. */
} evtok_window;

/* Which end of a row has its padding. */
typedef enum { EVTOK_PAD_RIGHT = 0, EVTOK_PAD_LEFT = 1 } evtok_padding_side;

/* How the lengths of samples are rounded to a few shapes. */
typedef enum {
    EVTOK_NO_BUCKETS = 0,
    EVTOK_TWO_BIT_BUCKETS = 1,
    EVTOK_POWER_BUCKETS = 2
} evtok_bucketing;

/* What a model is to predict. */
typedef enum {
    EVTOK_TARGETS_AUTO = 0, /* None with labels; otherwise those that the scheme has. */
    EVTOK_TARGETS_NONE = 1,
    EVTOK_TARGETS_NEXT = 2,
    EVTOK_TARGETS_MASKED = 3
} evtok_targets;

/* Which arrays a batch has. */
typedef enum {
    EVTOK_OWN_ARRAYS = 0,
    EVTOK_HF_KEYWORDS = 1 /* Only those that a Hugging Face model takes, and any `label_rows`. */
} evtok_batch_format;

/* What ends a sample of `stream` that is as of a later time than its last event. */
typedef enum {
    EVTOK_CLOSE_NONE = 0,
    EVTOK_CLOSE_GAP_AND_AGE = 1, /* The gap up to that time, and the age then. */
    EVTOK_CLOSE_GAP = 2
} evtok_closing;

/* A time that a sample lacks, in its arrays of microseconds. It is NumPy's NaT. */
#define EVTOK_NO_TIME INT64_MIN

/* The chances that a token is chosen by itself, with its event, or with its sample's key; and that
 * a chosen one becomes [UNK] and no target. */
typedef struct {
    double token, event, key, unknown;
} evtok_masking;

/* How to make samples and batches. A limit of 0 is none. */
typedef struct {
    size_t struct_size;
    const char *split; /* NULL: "train". "all" is every history, unless a split has that name. */
    const char *view;  /* NULL: the first. */

    int64_t batch_size; /* Rows in a batch. With no `max_tokens` either, 32. */
    int64_t max_tokens; /* The budget of a batch. Samples are packed into it, unless in buckets. */
    int64_t buckets;    /* An evtok_bucketing: how lengths are rounded to a few shapes. */
    int64_t min_length; /* Of a bucket. 0: 16. */

    int64_t window; /* An evtok_window. */
    int64_t stride; /* Events between sliding windows. 0: each starts where the last ended. */
    int64_t max_length, max_events; /* Of a sample, in tokens and in events. */
    int64_t max_event_tokens, max_profile_tokens, max_milestones;
    const char *since, *until; /* Inclusive, and spelled as a spec's cut-offs. May be NULL. */

    int64_t targets;              /* An evtok_targets. */
    const evtok_masking *masking; /* NULL: 0.15, 0.1, 0.1 and 0.05. */
    /* May be NULL. Its columns are entities, prediction times and, if the dataset has several,
     * runs. It is read at once, and stays the caller's to release. */
    struct ArrowArrayStream *labels;

    int64_t unshuffled; /* Non-zero: the dataset's order, and every epoch alike. */
    int64_t
        shuffle_groups; /* Row groups whose samples are mixed. 0: from 2 to 8, by their sizes. */
    uint64_t seed;

    int64_t format; /* An evtok_batch_format. */

    /* Samples as of a moment, with no label: one time for all, spelled as a cut-off, or a table
     * like `labels`. At most one of the three is given. */
    const char *at;
    struct ArrowArrayStream *at_table;
    /* May be NULL. Only these have samples. It is a table like `labels`, without the times. */
    struct ArrowArrayStream *entities;
    const char *lag;          /* How long an event takes to be known, such as "1d". May be NULL. */
    int64_t exclusive;        /* Non-zero: an event at the very cut-off is outside. */
    int64_t close;            /* An evtok_closing. */
    int64_t event_timestamps; /* Non-zero: batches have the array of that name. */

    int64_t crops;           /* Random windows of each history, side by side in one batch. */
    int64_t min_crop_events; /* The fewest events in a crop. 0: half of the most. */
    double event_dropout;    /* The chance that an event within a window is left out. */
    int64_t padding_side;    /* An evtok_padding_side. */
    int64_t cache; /* Bytes of decoded histories to keep for later epochs. 0: 256 MiB; -1: none. */
} evtok_batching;
#define EVTOK_BATCHING_INIT EVTOK_SIZED_(evtok_batching)

/* A dataset with a way to batch it. The dataset must outlive it. */
typedef struct evtok_sampler evtok_sampler;

/* Make a sampler. With labels, this reads the ids in the view's row groups; otherwise no shard. */
EVTOK_API evtok_status evtok_sampler_new(evtok_sampler **out, const evtok_dataset *dataset,
                                         const evtok_batching *batching,
                                         const evtok_options *options, evtok_error *error);

/* A sampler over several others, which must outlive it. They have the same options, but for the
 * split, the view, the seed, the windows and the times. One of their tokenizers descends from all.
 * An epoch is as long as theirs together, and each weight gives one its share of that.
 * It reads ids, and refuses a mixture in which one dataset trains on what another holds out. */
EVTOK_API evtok_status evtok_sampler_mix(evtok_sampler **out, const evtok_sampler *const *samplers,
                                         const double *weights, int64_t count, evtok_error *error);

/* Samplers with one checksum give the same batches. */
EVTOK_API uint64_t evtok_sampler_checksum(const evtok_sampler *sampler);

/* Whether a saved position can be used. */
typedef enum {
    EVTOK_OTHER_BATCHES = 0, /* The dataset, the options or the labels differ. */
    EVTOK_SAME_BATCHES = 1,  /* Go on from the saved position. */
    EVTOK_OTHER_PLAN = 2     /* An earlier release planned them. Go on from the epoch's start. */
} evtok_match;

/* What a position is worth to this sampler, by the checksum that was saved with it. */
EVTOK_API evtok_match evtok_sampler_match(const evtok_sampler *sampler, uint64_t checksum);

/* Count what an epoch holds, what is cut and what became of the labels, as JSON. It reads no token
 * of an event. Every epoch has the same number of batches. */
EVTOK_API evtok_status evtok_sampler_count(char **text, const evtok_sampler *sampler, int64_t epoch,
                                           const evtok_options *options, evtok_error *error);

/* The number of batches in each epoch, over all ranks. It reads no more than a loader does before
 * its first batch, and a sampler does that only once. */
EVTOK_API evtok_status evtok_sampler_length(int64_t *batches, const evtok_sampler *sampler,
                                            const evtok_options *options, evtok_error *error);

EVTOK_API void evtok_sampler_free(evtok_sampler *sampler);

/* A stretch of an epoch that had one number of ranks, and the `cursor` at its end. */
typedef struct {
    int64_t world_size, cursor;
} evtok_phase;

/* How often the number of ranks may change within one epoch. */
#define EVTOK_MOST_PHASES 64

/* Which of an epoch's batches have been taken. To start an epoch, zero the rest. */
typedef struct {
    int64_t epoch;
    int64_t cursor;     /* How many, by all ranks together. */
    int64_t world_size; /* The ranks that took the last of them. 0: those that go on. */
    int64_t n_earlier;  /* How often that number has changed in this epoch. */
    evtok_phase earlier[EVTOK_MOST_PHASES];
} evtok_position;

/* Who reads. Steps go to the `n_workers` loaders of a rank in turn. */
typedef struct {
    size_t struct_size;
    int64_t rank, world_size;  /* 0 ranks: 1. */
    int64_t worker, n_workers; /* 0 workers: 1. */
    int64_t prefetch;          /* Batches that are made ahead. 0: eight for each thread. */
    evtok_position start;
} evtok_share;
#define EVTOK_SHARE_INIT EVTOK_SIZED_(evtok_share)

/* The type of an array's elements. */
typedef enum {
    EVTOK_BOOL = 0,
    EVTOK_INT32 = 1,
    EVTOK_INT64 = 2,
    EVTOK_FLOAT32 = 3,
    EVTOK_FLOAT64 = 4,
    EVTOK_STRING = 5
} evtok_element;

/* An array in row-major order. A boolean takes a byte, and a string is a `const char *`. */
typedef struct {
    const char *name;
    evtok_element type;
    int rank;
    int64_t shape[3];
    void *data;
} evtok_tensor;

/* The library allocates it. It is the caller's to change and to free, and may outlive a loader. */
typedef struct {
    evtok_tensor *tensors;
    int64_t n_tensors;
    void *memory; /* All of their data lies in here. */
    size_t size;
    evtok_position next; /* Where all ranks are after this step. */
} evtok_batch;

/* Find one of a batch's arrays by its name. NULL if it has none of that name. */
EVTOK_API const evtok_tensor *evtok_batch_tensor(const evtok_batch *batch, const char *name);
EVTOK_API void evtok_batch_free(evtok_batch *batch);

/* Serving: the one batch that an unshuffled loader would make of the tables in `options->data`,
 * which are read as by evtok_tokenizer_encode(). Without `batch_size` and `max_tokens` it has all
 * samples; if they need several batches, that is EVTOK_USAGE. With no sample it is a filler. */
EVTOK_API evtok_status evtok_tokenizer_batch(evtok_batch **batch, const evtok_tokenizer *tokenizer,
                                             const evtok_spec *spec, const evtok_batching *batching,
                                             const evtok_options *options, evtok_error *error);

/* Threads, by default at most four, that make the rest of one epoch's batches. One thread at a time
 * uses it. The sampler, and the options' cancel flag, must outlive it. */
typedef struct evtok_loader evtok_loader;

/* Start making the batches of `share`, from its `start` on. */
EVTOK_API evtok_status evtok_loader_start(evtok_loader **out, const evtok_sampler *sampler,
                                          const evtok_share *share, const evtok_options *options,
                                          evtok_error *error);

/* Wait for at most `timeout` microseconds, or without limit if that is negative. Non-zero if
 * evtok_loader_next() would return at once. */
EVTOK_API int evtok_loader_wait(evtok_loader *loader, int64_t timeout);

/* Wait for the next batch, and take it. *batch is NULL at the end of the epoch. */
EVTOK_API evtok_status evtok_loader_next(evtok_batch **batch, evtok_loader *loader,
                                         evtok_error *error);

/* Stop its threads, and wait for them. */
EVTOK_API void evtok_loader_free(evtok_loader *loader);

#ifdef __cplusplus
}
#endif
#endif
