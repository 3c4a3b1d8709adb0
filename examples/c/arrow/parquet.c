/* Parquet from plain C: build a dataset from a spec, show one history, and read an epoch.
 *
 *     cc examples/c/arrow/parquet.c $(pkg-config --cflags --libs evtok-arrow) \
 *         -Wl,-rpath,$(pkg-config --variable=libdir evtok-arrow) -o parquet
 *     ./parquet examples/bank/spec.yaml out
 *
 * The spec's sources may be Parquet files, compressed files, or at s3:// and gs:// paths. The
 * dataset's shards are Parquet, unless the spec says otherwise. */
#include <evtok_arrow.h>

#include <stdio.h>

static evtok_status build(const char *spec_path, const char *out, const evtok_options *options,
                          evtok_error *error) {
    evtok_spec *spec = NULL;
    evtok_status status = evtok_spec_load(&spec, spec_path, options, error);
    if (status == EVTOK_OK) status = evtok_build(spec, out, options, error);
    evtok_spec_free(spec);
    return status;
}

static evtok_status show_first_history(const evtok_dataset *dataset, evtok_error *error) {
    char *text = NULL;
    evtok_status status = evtok_dataset_show(&text, dataset, NULL, EVTOK_TEXT, error);
    if (status == EVTOK_OK) fputs(text, stdout);
    evtok_text_free(text);
    return status;
}

static evtok_status count_batches(const evtok_dataset *dataset, evtok_error *error) {
    evtok_batching batching = EVTOK_BATCHING_INIT;
    batching.max_tokens = 512;
    evtok_sampler *sampler = NULL;
    evtok_loader *loader = NULL;
    evtok_batch *batch = NULL;
    int count = 0;
    evtok_status status = evtok_sampler_new(&sampler, dataset, &batching, NULL, error);
    if (status == EVTOK_OK) status = evtok_loader_start(&loader, sampler, NULL, NULL, error);
    for (; status == EVTOK_OK; count++) {
        status = evtok_loader_next(&batch, loader, error);
        if (!batch) break;
        evtok_batch_free(batch); /* A model would take its tensors first. */
    }
    if (status == EVTOK_OK) printf("%d batches\n", count);
    evtok_loader_free(loader);
    evtok_sampler_free(sampler);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("Usage: parquet SPEC OUT\n", stderr);
        return 2;
    }
    evtok_options options = EVTOK_OPTIONS_INIT;
    options.backend = evtok_arrow_backend();

    /* The dataset keeps the backend that it is opened with, for its histories and its batches. */
    evtok_error error;
    evtok_dataset *dataset = NULL;
    evtok_status status = build(argv[1], argv[2], &options, &error);
    if (status == EVTOK_OK) status = evtok_dataset_open(&dataset, argv[2], &options, &error);
    if (status == EVTOK_OK) status = show_first_history(dataset, &error);
    if (status == EVTOK_OK) status = count_batches(dataset, &error);
    if (status != EVTOK_OK) fprintf(stderr, "%s\n", error.message);

    evtok_dataset_free(dataset);
    evtok_arrow_finish();
    return status == EVTOK_OK ? 0 : 1;
}
