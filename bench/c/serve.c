/* Time serving one history, which is in memory before the clock starts.
 *
 * Usage: serve TOKENIZER SOURCE ROWS CALLS AT [NAME FORMAT VALUES BYTES]...
 *
 * With "-" for AT it encodes the row, and with a time it makes the batch as of then.
 * Each column is its name, its Arrow format and two files that hold its buffers; BYTES is "-"
 * unless the column holds strings. Prints each column of the row, or the batch's tokens, on a line,
 * then the seconds of CPU time. */
#include <evtok.h>

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_COLUMNS = 16, BUFFER_WORDS = 4096, FIRST_COLUMN = 6, COLUMN_ARGUMENTS = 4 };

typedef struct {
    const char *name;
    const char *format;
    int64_t stored[2][BUFFER_WORDS];
    const void *buffers[3];
    struct ArrowSchema field;
    struct ArrowArray array;
} column;

typedef struct {
    const char *source, *at;
    int64_t n_rows;
    int64_t n_columns;
    column columns[MAX_COLUMNS];
    struct ArrowSchema *fields[MAX_COLUMNS];
    struct ArrowArray *arrays[MAX_COLUMNS];
    const void *no_nulls;
    bool sent;
} table;

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    table *self = stream->private_data;
    for (int64_t i = 0; i < self->n_columns; i++) {
        column *one = &self->columns[i];
        one->field = (struct ArrowSchema){
            .format = one->format, .name = one->name, .release = release_schema};
        self->fields[i] = &one->field;
    }
    *out = (struct ArrowSchema){.format = "+s",
                                .n_children = self->n_columns,
                                .children = self->fields,
                                .release = release_schema};
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    table *self = stream->private_data;
    *out = (struct ArrowArray){0};
    if (self->sent) return 0;
    self->sent = true;
    for (int64_t i = 0; i < self->n_columns; i++) {
        column *one = &self->columns[i];
        one->array = (struct ArrowArray){.length = self->n_rows,
                                         .n_buffers = one->buffers[2] ? 3 : 2,
                                         .buffers = one->buffers,
                                         .release = release_array};
        self->arrays[i] = &one->array;
    }
    *out = (struct ArrowArray){.length = self->n_rows,
                               .n_buffers = 1,
                               .buffers = &self->no_nulls,
                               .n_children = self->n_columns,
                               .children = self->arrays,
                               .release = release_array};
    return 0;
}

static bool read_buffer(column *one, int index, const char *path) {
    if (strcmp(path, "-") == 0) return true;
    FILE *file = fopen(path, "rb");
    if (!file) return false;
    size_t size = fread(one->stored[index], 1, sizeof one->stored[index], file);
    bool whole = size < sizeof one->stored[index] && !ferror(file);
    one->buffers[index + 1] = one->stored[index];
    return fclose(file) == 0 && whole;
}

static bool read_table(table *self, int argc, char **argv) {
    if (argc <= FIRST_COLUMN || (argc - FIRST_COLUMN) % COLUMN_ARGUMENTS != 0) return false;
    self->source = argv[2];
    self->at = strcmp(argv[5], "-") == 0 ? NULL : argv[5];
    self->n_rows = strtoll(argv[3], NULL, 10);
    for (int at = FIRST_COLUMN; at < argc; at += COLUMN_ARGUMENTS) {
        if (self->n_columns == MAX_COLUMNS) return false;
        column *one = &self->columns[self->n_columns++];
        one->name = argv[at];
        one->format = argv[at + 1];
        if (!read_buffer(one, 0, argv[at + 2]) || !read_buffer(one, 1, argv[at + 3])) return false;
    }
    return true;
}

/* The result has one row, and all of its columns are integers or lists of them. */
static void print_column(const struct ArrowSchema *field, const struct ArrowArray *array) {
    bool is_list = field->n_children > 0;
    const struct ArrowArray *values = is_list ? array->children[0] : array;
    bool narrow = is_list && strcmp(field->children[0]->format, "i") == 0;
    const int32_t *narrow_values = values->buffers[1];
    const int64_t *wide_values = values->buffers[1];
    printf("%s", field->name);
    for (int64_t i = 0; i < values->length; i++)
        printf(" %" PRId64, narrow ? narrow_values[i] : wide_values[i]);
    printf("\n");
}

static evtok_status serve_batch(const evtok_tokenizer *tokenizer, const char *at,
                                const evtok_options *options, bool print, evtok_error *error) {
    evtok_batching batching = {.struct_size = sizeof batching, .at = at};
    evtok_batch *batch = NULL;
    evtok_status status = evtok_tokenizer_batch(&batch, tokenizer, NULL, &batching, options, error);
    if (status == EVTOK_OK && print) {
        const evtok_tensor *tokens = evtok_batch_tensor(batch, "event_tokens");
        for (int64_t i = 0; i < tokens->shape[0] * tokens->shape[1]; i++)
            printf("%" PRId64 " ", ((const int64_t *)tokens->data)[i]);
        printf("\n");
    }
    evtok_batch_free(batch);
    return status;
}

static evtok_status serve(const evtok_tokenizer *tokenizer, table *history, bool print,
                          evtok_error *error) {
    history->sent = false;
    struct ArrowArrayStream stream = {get_schema, get_next, get_last_error, release_stream,
                                      history};
    evtok_data data = {.source = history->source, .stream = &stream};
    evtok_options options = {.struct_size = sizeof options, .data = &data, .n_data = 1};
    if (history->at) return serve_batch(tokenizer, history->at, &options, print, error);
    struct ArrowSchema schema;
    struct ArrowArray rows;
    evtok_status status = evtok_tokenizer_encode(&schema, &rows, tokenizer, NULL, &options, error);
    if (status != EVTOK_OK) return status;
    for (int64_t i = 0; print && i < rows.n_children; i++)
        print_column(schema.children[i], rows.children[i]);
    rows.release(&rows);
    schema.release(&schema);
    return EVTOK_OK;
}

static double now(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

int main(int argc, char **argv) {
    static table history;
    if (!read_table(&history, argc, argv)) {
        (void)fprintf(stderr, "usage: serve TOKENIZER SOURCE ROWS CALLS AT "
                              "[NAME FORMAT VALUES BYTES]..., with files under 32 KiB\n");
        return 2;
    }
    int64_t calls = strtoll(argv[4], NULL, 10);
    evtok_error error;
    evtok_tokenizer *tokenizer = NULL;
    evtok_status status = evtok_tokenizer_load(&tokenizer, argv[1], NULL, &error);
    if (status == EVTOK_OK) status = serve(tokenizer, &history, true, &error);

    double started = now();
    for (int64_t i = 0; i < calls && status == EVTOK_OK; i++)
        status = serve(tokenizer, &history, false, &error);
    printf("%.9f\n", now() - started);

    evtok_tokenizer_free(tokenizer);
    if (status != EVTOK_OK) (void)fprintf(stderr, "serve: %s\n", error.message);
    return status == EVTOK_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
