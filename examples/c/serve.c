/* Serve from C: encode one account's latest payments, held in memory, with a saved tokenizer.
 *
 *     make demo
 *     cc examples/c/serve.c $(pkg-config --cflags --libs evtok) -o serve
 *     ./serve build/demo
 *
 * A table crosses into the library as an Arrow C stream. Any Arrow library can make one; this one
 * is spelled out, so that the program links libevtok alone. */
#include <evtok.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N_ROWS = 3, N_COLUMNS = 6 };

typedef struct {
    const char *name;
    const char *format;     /* Arrow's: "u" is a string, "g" a double, "tss:" Unix seconds. */
    const void *buffers[3]; /* Validity (NULL: no nulls), then values, or offsets and bytes. */
} column;

typedef struct {
    column *columns;
    struct ArrowSchema fields[N_COLUMNS];
    struct ArrowSchema *field_list[N_COLUMNS];
    struct ArrowArray arrays[N_COLUMNS];
    struct ArrowArray *array_list[N_COLUMNS];
    const void *no_nulls;
    bool sent;
} table;

/* The table owns all memory and outlives the call, so releasing only leaves the mark. */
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
    for (int i = 0; i < N_COLUMNS; i++) {
        self->fields[i] = (struct ArrowSchema){.format = self->columns[i].format,
                                               .name = self->columns[i].name,
                                               .release = release_schema};
        self->field_list[i] = &self->fields[i];
    }
    *out = (struct ArrowSchema){.format = "+s",
                                .n_children = N_COLUMNS,
                                .children = self->field_list,
                                .release = release_schema};
    return 0;
}

/* One batch, and then a released array, which ends the stream. */
static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    table *self = stream->private_data;
    *out = (struct ArrowArray){0};
    if (self->sent) return 0;
    self->sent = true;
    for (int i = 0; i < N_COLUMNS; i++) {
        bool is_string = strcmp(self->columns[i].format, "u") == 0;
        self->arrays[i] = (struct ArrowArray){.length = N_ROWS,
                                              .n_buffers = is_string ? 3 : 2,
                                              .buffers = self->columns[i].buffers,
                                              .release = release_array};
        self->array_list[i] = &self->arrays[i];
    }
    *out = (struct ArrowArray){.length = N_ROWS,
                               .n_buffers = 1,
                               .buffers = &self->no_nulls,
                               .n_children = N_COLUMNS,
                               .children = self->array_list,
                               .release = release_array};
    return 0;
}

static evtok_status encode_payments(struct ArrowSchema *schema, struct ArrowArray *rows,
                                    const evtok_tokenizer *tokenizer, evtok_error *error) {
    column columns[N_COLUMNS] = {
        {"account_id", "u", {NULL, (int32_t[]){0, 5, 10, 15}, "A2001A2001A2001"}},
        {"booked_at", "tss:", {NULL, (int64_t[]){1717232400, 1717254000, 1717322400}}},
        {"merchant", "u", {NULL, (int32_t[]){0, 13, 25, 33}, "Corner GrocerElm PharmacyNew Shop"}},
        {"amount", "g", {NULL, (double[]){-22.5, -6.25, 40.0}}},
        {"balance", "g", {NULL, (double[]){377.5, 371.25, 411.25}}},
        {"memo", "u", {NULL, (int32_t[]){0, 11, 11, 11}, "weekly shop"}},
    };
    table payments = {.columns = columns};
    struct ArrowArrayStream stream = {get_schema, get_next, get_last_error, release_stream,
                                      &payments};

    /* The tokenizer knows its sources by name. Those that get no table have no rows. */
    evtok_data data = {.source = "payments", .stream = &stream};
    evtok_options options = EVTOK_OPTIONS_INIT;
    options.data = &data;
    options.n_data = 1;
    evtok_status status = evtok_tokenizer_encode(schema, rows, tokenizer, NULL, &options, error);
    if (stream.release) stream.release(&stream);
    return status;
}

/* Print the first history's entry in a column of int32 lists: what a model would be given. */
static void print_ids(const struct ArrowSchema *schema, const struct ArrowArray *rows,
                      const char *name) {
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (strcmp(schema->children[i]->name, name) != 0) continue;
        const int32_t *offsets = rows->children[i]->buffers[1];
        const int32_t *ids = rows->children[i]->children[0]->buffers[1];
        printf("%s:", name);
        for (int32_t at = offsets[0]; at < offsets[1]; at++)
            printf(" %d", ids[at]);
        printf("\n");
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        (void)fprintf(stderr, "usage: serve TOKENIZER_OR_DATASET\n");
        return 2;
    }
    evtok_error error;
    evtok_tokenizer *tokenizer = NULL;
    struct ArrowSchema schema = {0};
    struct ArrowArray rows = {0};
    char *text = NULL;

    /* A server loads the tokenizer once, and shares it among its threads. */
    evtok_status status = evtok_tokenizer_load(&tokenizer, argv[1], NULL, &error);
    if (status != EVTOK_OK) goto done;
    status = encode_payments(&schema, &rows, tokenizer, &error);
    if (status != EVTOK_OK) goto done;
    if (rows.length == 0) goto done; /* The history is shorter than the tokenizer's min_events. */
    print_ids(&schema, &rows, "key_ids");
    print_ids(&schema, &rows, "val_ids");

    status = evtok_tokenizer_decode(&text, tokenizer, &schema, &rows, EVTOK_TEXT, &error);
    if (status == EVTOK_OK) printf("\n%s", text);
done:
    if (status != EVTOK_OK) (void)fprintf(stderr, "serve: %s\n", error.message);
    evtok_text_free(text);
    if (rows.release) rows.release(&rows);
    if (schema.release) schema.release(&schema);
    evtok_tokenizer_free(tokenizer);
    return status == EVTOK_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
