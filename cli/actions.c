#include "actions.h"

#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arguments.h"
#include "console.h"
#include "signals.h"

typedef struct {
    char text[4096];
} shown_path;

static shown_path shown(const char *path) {
    shown_path out;
    evtok_text_escape(out.text, sizeof out.text, path);
    return out;
}

static evtok_style style_of(const evt_cli_arguments *arguments) {
    return arguments->flags[EVT_FLAG_JSON] ? EVTOK_JSON : EVTOK_TEXT;
}

static bool is_quiet(const evt_cli_arguments *arguments) {
    return arguments->flags[EVT_FLAG_QUIET] != NULL;
}

/* NULL for standard output, which `-o -` names. */
static const char *output_of(const evt_cli_arguments *arguments) {
    const char *output = arguments->flags[EVT_FLAG_OUTPUT];
    return output && strcmp(output, "-") != 0 ? output : NULL;
}

/* A spec that cannot be opened is bad usage, as much as one that is wrong. */
static evtok_status load_spec(evtok_spec **spec, const char *path, const evtok_options *options,
                              evtok_error *error) {
    evtok_status status = evtok_spec_load(spec, path, options, error);
    if (status == EVTOK_NOT_FOUND || status == EVTOK_IO || status == EVTOK_INVALID) {
        return EVTOK_USAGE;
    }
    return status;
}

static evtok_status print_info(const char *path, evtok_style style, const evtok_options *options,
                               evtok_error *error) {
    evtok_dataset *dataset = NULL;
    char *text = NULL;
    evtok_status status = evtok_dataset_open(&dataset, path, options, error);
    if (status == EVTOK_OK) status = evtok_dataset_info(&text, dataset, style, error);
    if (status == EVTOK_OK) evt_cli_print(options->user_data, text);
    evtok_text_free(text);
    evtok_dataset_free(dataset);
    return status;
}

static evtok_status print_build_summary(const char *path, double seconds,
                                        const evtok_options *options, evtok_error *error) {
    /* The dataset is published, so a late signal must not report the build as cancelled. */
    evtok_options uncancelled = *options;
    uncancelled.cancel = NULL;
    evtok_status status = print_info(path, EVTOK_BRIEF, &uncancelled, error);
    if (status != EVTOK_OK) return status;

    /* Whole numbers, because a host program's locale may spell the decimal point its own way. */
    long hundredths = (long)(seconds * 100);
    printf("Built %s in %ld.%02ld s\n", shown(path).text, hundredths / 100, hundredths % 100);
    return EVTOK_OK;
}

evtok_status evt_cli_init(const evt_cli_arguments *arguments, const evtok_options *options,
                          evtok_error *error) {
    evtok_draft_options draft = EVTOK_DRAFT_OPTIONS_INIT;
    draft.entity = arguments->flags[EVT_FLAG_ENTITY];
    draft.time = arguments->flags[EVT_FLAG_TIME];
    draft.scheme = arguments->flags[EVT_FLAG_SCHEME];
    draft.encoding = arguments->flags[EVT_FLAG_ENCODING];
    draft.output = output_of(arguments);
    evtok_options draft_options = *options;
    draft_options.overwrite = arguments->flags[EVT_FLAG_OVERWRITE] != NULL;

    char *text = NULL;
    evtok_status status = evtok_spec_draft(
        &text, arguments->operands, (int64_t)arguments->n_operands, &draft, &draft_options, error);
    if (status == EVTOK_OK && !draft.output) evt_cli_print(options->user_data, text);
    if (status == EVTOK_OK && draft.output && !is_quiet(arguments)) {
        evt_cli_clear_progress(options->user_data);
        printf("Wrote %s; its comments say what to check\n", shown(draft.output).text);
    }
    evtok_text_free(text);
    return status;
}

static evtok_status connect_to(evtok_cluster *cluster, const evt_cli_arguments *arguments,
                               evtok_error *error) {
    int64_t tasks = 0;
    evtok_status status =
        evt_cli_read_count(&tasks, "--tasks", arguments->flags[EVT_FLAG_TASKS], error);
    if (status != EVTOK_OK) return status;
    const evtok_cli_scheduler *scheduler = arguments->scheduler;
    if (!scheduler) {
        return evt_cli_fail_usage(error, "--scheduler needs the command that pip installs, with "
                                         "the package's extra 'dask'");
    }
    /* Connecting may take long and looks at no flag, but there is nothing to clean up yet. */
    (void)evt_cli_signals_restore();
    status =
        scheduler->connect(scheduler->state, cluster, arguments->flags[EVT_FLAG_SCHEDULER], error);
    evt_cli_signals_resume();
    if (tasks > 0) cluster->n_tasks = tasks;
    return status;
}

/* What the commands that write a dataset load before they start. */
typedef struct {
    evtok_spec *spec;
    evtok_tokenizer *tokenizer;
    evtok_cluster cluster;
    evtok_options options;
} writing;

/* `spec` is NULL for an erasure. It is ended also after a failure. */
static evtok_status begin_writing(writing *self, const char *spec,
                                  const evt_cli_arguments *arguments, const evtok_options *options,
                                  evtok_error *error) {
    const char *saved = arguments->flags[EVT_FLAG_TOKENIZER];
    bool on_cluster = arguments->flags[EVT_FLAG_SCHEDULER] != NULL;
    *self = (writing){.cluster = EVTOK_CLUSTER_INIT, .options = *options};
    if (spec && !output_of(arguments)) {
        return evt_cli_fail_usage(error, "a dataset is a folder, and cannot go to standard output; "
                                         "for a folder named '-', write './-'");
    }
    if (arguments->flags[EVT_FLAG_TASKS] && !on_cluster)
        return evt_cli_fail_usage(error, "--tasks divides a build on a cluster; give --scheduler");
    evtok_status status = spec ? load_spec(&self->spec, spec, options, error) : EVTOK_OK;
    if (status == EVTOK_OK && saved)
        status = evtok_tokenizer_load(&self->tokenizer, saved, options, error);
    if (status == EVTOK_OK && on_cluster) status = connect_to(&self->cluster, arguments, error);
    self->options.cluster = on_cluster ? &self->cluster : NULL;
    self->options.tokenizer = self->tokenizer;
    self->options.overwrite = arguments->flags[EVT_FLAG_OVERWRITE] != NULL;
    return status;
}

/* `summary` may be NULL. JSON is a result, which --quiet does not hold back. */
static void end_writing(writing *self, char *summary, const evt_cli_arguments *arguments) {
    if (summary && (!is_quiet(arguments) || style_of(arguments) == EVTOK_JSON))
        evt_cli_print(self->options.user_data, summary);
    evtok_text_free(summary);
    evtok_tokenizer_free(self->tokenizer);
    evtok_spec_free(self->spec);
}

evtok_status evt_cli_build(const evt_cli_arguments *arguments, const evtok_options *options,
                           evtok_error *error) {
    const char *output = arguments->flags[EVT_FLAG_OUTPUT];
    double start = evt_cli_seconds();
    writing job;
    evtok_status status = begin_writing(&job, arguments->operands[0], arguments, options, error);
    if (status == EVTOK_OK) status = evtok_build(job.spec, output, &job.options, error);
    end_writing(&job, NULL, arguments);

    if (status != EVTOK_OK || is_quiet(arguments)) return status;
    return print_build_summary(output, evt_cli_seconds() - start, options, error);
}

evtok_status evt_cli_append(const evt_cli_arguments *arguments, const evtok_options *options,
                            evtok_error *error) {
    writing job;
    char *summary = NULL;
    evtok_status status = begin_writing(&job, arguments->operands[0], arguments, options, error);
    if (status == EVTOK_OK) {
        status = evtok_append(&summary, job.spec, arguments->flags[EVT_FLAG_OUTPUT],
                              style_of(arguments), &job.options, error);
    }
    end_writing(&job, summary, arguments);
    return status;
}

evtok_status evt_cli_erase(const evt_cli_arguments *arguments, const evtok_options *options,
                           evtok_error *error) {
    evtok_erasure erasure = EVTOK_ERASURE_INIT;
    erasure.ids = arguments->operands + 1;
    erasure.n_ids = (int64_t)arguments->n_operands - 1;
    erasure.file = arguments->flags[EVT_FLAG_FROM];
    erasure.kind = arguments->flags[EVT_FLAG_KIND];
    erasure.run = arguments->flags[EVT_FLAG_RUN];
    if (erasure.n_ids == 0 && !erasure.file)
        return evt_cli_fail_usage(error,
                                  "erase needs an ID, or --from FILE; see 'evtok help erase'");

    writing job;
    char *summary = NULL;
    evtok_status status = begin_writing(&job, NULL, arguments, options, error);
    if (status == EVTOK_OK) {
        status = evtok_erase(&summary, arguments->operands[0], &erasure, style_of(arguments),
                             &job.options, error);
    }
    end_writing(&job, summary, arguments);
    return status;
}

static void print_growth(const evtok_tokenizer *tokenizer, const evtok_tokenizer *parent) {
    const char *name;
    bool grew = false;
    for (int64_t i = 0, size, old_size = 0;
         (name = evtok_tokenizer_vocabulary(&size, tokenizer, i)); i++) {
        (void)evtok_tokenizer_vocabulary(&old_size, parent, i);
        if (size > old_size)
            printf("%s grew from %" PRId64 " to %" PRId64 "\n", name, old_size, size);
        grew |= size > old_size;
    }
    if (!grew) printf("No column of ids grew\n");
}

/* `parent` is the one that it extends, or NULL. */
static evtok_status write_tokenizer(const evtok_tokenizer *tokenizer, const evtok_tokenizer *parent,
                                    const evt_cli_arguments *arguments,
                                    const evtok_options *options, evtok_error *error) {
    const char *output = output_of(arguments);
    if (!output) {
        evt_cli_print(options->user_data, evtok_tokenizer_text(tokenizer));
        return EVTOK_OK;
    }
    evtok_status status = evtok_tokenizer_save(tokenizer, output, options, error);
    if (status == EVTOK_OK && !is_quiet(arguments)) {
        evt_cli_print(options->user_data, evtok_tokenizer_headline(tokenizer));
        if (parent) print_growth(tokenizer, parent);
    }
    return status;
}

evtok_status evt_cli_fit(const evt_cli_arguments *arguments, const evtok_options *options,
                         evtok_error *error) {
    evtok_spec *spec = NULL;
    evtok_tokenizer *tokenizer = NULL, *parent = NULL;
    const char *old = arguments->flags[EVT_FLAG_EXTEND];

    evtok_status status = load_spec(&spec, arguments->operands[0], options, error);
    if (status == EVTOK_OK && old) status = evtok_tokenizer_load(&parent, old, options, error);
    if (status == EVTOK_OK && output_of(arguments))
        status = evtok_tokenizer_check_save(output_of(arguments), options, error);
    if (status == EVTOK_OK) {
        status = parent ? evtok_tokenizer_extend(&tokenizer, parent, spec, options, error)
                        : evtok_fit(&tokenizer, spec, options, error);
    }
    if (status == EVTOK_OK) status = write_tokenizer(tokenizer, parent, arguments, options, error);
    evtok_tokenizer_free(parent);
    evtok_tokenizer_free(tokenizer);
    evtok_spec_free(spec);
    return status;
}

evtok_status evt_cli_summary(const evt_cli_arguments *arguments, const evtok_options *options,
                             evtok_error *error) {
    evtok_spec *spec = NULL;
    char *text = NULL;

    evtok_status status = load_spec(&spec, arguments->operands[0], options, error);
    if (status == EVTOK_OK) {
        status = evtok_spec_summarize(&text, spec, style_of(arguments), options, error);
    }
    if (status == EVTOK_OK) evt_cli_print(options->user_data, text);
    evtok_text_free(text);
    evtok_spec_free(spec);
    return status;
}

evtok_status evt_cli_info(const evt_cli_arguments *arguments, const evtok_options *options,
                          evtok_error *error) {
    return print_info(arguments->operands[0], style_of(arguments), options, error);
}

evtok_status evt_cli_show(const evt_cli_arguments *arguments, const evtok_options *options,
                          evtok_error *error) {
    evtok_dataset *dataset = NULL;

    evtok_status status = evtok_dataset_open(&dataset, arguments->operands[0], options, error);
    evtok_key key = {sizeof key, arguments->operands[1], arguments->flags[EVT_FLAG_VIEW],
                     arguments->flags[EVT_FLAG_RUN]};
    if (status == EVTOK_OK)
        status = evtok_dataset_show_to(evt_cli_print_part, options->user_data, dataset, &key,
                                       style_of(arguments), error);
    evtok_dataset_free(dataset);
    return status;
}

evtok_status evt_cli_verify(const evt_cli_arguments *arguments, const evtok_options *options,
                            evtok_error *error) {
    evtok_dataset *dataset = NULL;

    evtok_status status = evtok_dataset_open(&dataset, arguments->operands[0], options, error);
    if (status == EVTOK_OK) status = evtok_dataset_verify(dataset, options, error);
    if (status == EVTOK_OK && !is_quiet(arguments)) {
        evt_cli_print(options->user_data, "OK: every shard matches the manifest and the tokenizer");
    }
    evtok_dataset_free(dataset);
    return status;
}

static evtok_status read_sample(int64_t *out, const char *text, evtok_error *error) {
    if (!text) return EVTOK_OK;
    char *end = NULL;
    *out = strcmp(text, "all") == 0 ? INT64_MAX : strtoll(text, &end, 10);
    if (*out > 0 && (!end || *end == '\0')) return EVTOK_OK;
    return evt_cli_fail_usage(error, "--sample takes a number of tokens or 'all', not '%s'", text);
}

evtok_status evt_cli_report(const evt_cli_arguments *arguments, const evtok_options *options,
                            evtok_error *error) {
    evtok_report_options report = EVTOK_REPORT_OPTIONS_INIT;
    report.output = output_of(arguments);
    evtok_dataset *dataset = NULL;
    char *html = NULL;

    evtok_status status = read_sample(&report.sample, arguments->flags[EVT_FLAG_SAMPLE], error);
    if (status == EVTOK_OK)
        status = evtok_dataset_open(&dataset, arguments->operands[0], options, error);
    if (status == EVTOK_OK) status = evtok_dataset_report(&html, dataset, &report, options, error);
    if (status == EVTOK_OK && !report.output) evt_cli_print(options->user_data, html);
    if (status == EVTOK_OK && report.output && !is_quiet(arguments)) {
        evt_cli_clear_progress(options->user_data);
        printf("Wrote %s\n", shown(report.output).text);
    }
    evtok_text_free(html);
    evtok_dataset_free(dataset);
    return status;
}

static evtok_status read_threshold(double *out, const char *text, evtok_error *error) {
    if (!text) return EVTOK_OK;
    /* A host program's locale may spell the decimal point its own way. */
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0), own = uselocale(plain);
    char *end = NULL;
    *out = strtod(text, &end);
    uselocale(own);
    if (plain) freelocale(plain);
    if (*out > 0 && *end == '\0') return EVTOK_OK;
    return evt_cli_fail_usage(error, "--threshold takes a number above 0, such as 0.25, not '%s'",
                              text);
}

static evtok_status print_comparison(const evtok_comparison *comparison,
                                     const evt_cli_arguments *arguments, evt_cli_console *console,
                                     evtok_error *error) {
    char *text = NULL;
    bool as_page = arguments->flags[EVT_FLAG_OUTPUT] && !output_of(arguments);
    evtok_status status =
        as_page ? evtok_comparison_page(&text, comparison, error)
                : evtok_comparison_describe(&text, comparison, style_of(arguments), error);
    if (status == EVTOK_OK) evt_cli_print(console, text);
    evtok_text_free(text);
    console->drifted = evtok_comparison_drifted(comparison) > 0;
    return status;
}

evtok_status evt_cli_compare(const evt_cli_arguments *arguments, const evtok_options *options,
                             evtok_error *error) {
    evtok_compare_options asked = EVTOK_COMPARE_OPTIONS_INIT;
    asked.period_a = arguments->flags[EVT_FLAG_PERIOD_A];
    asked.period_b = arguments->flags[EVT_FLAG_PERIOD_B];
    asked.at = arguments->flags[EVT_FLAG_AT];
    asked.split = arguments->flags[EVT_FLAG_SPLIT];
    asked.view = arguments->flags[EVT_FLAG_VIEW];
    asked.output = output_of(arguments);
    if (arguments->flags[EVT_FLAG_OUTPUT] && !asked.output && arguments->flags[EVT_FLAG_JSON])
        return evt_cli_fail_usage(error, "--json and '-o -' would both print; give -o a file");
    evtok_dataset *a = NULL, *b = NULL;
    evtok_comparison *comparison = NULL;

    evtok_status status = read_sample(&asked.sample, arguments->flags[EVT_FLAG_SAMPLE], error);
    if (status == EVTOK_OK)
        status = read_threshold(&asked.threshold, arguments->flags[EVT_FLAG_THRESHOLD], error);
    if (status == EVTOK_OK) status = evtok_dataset_open(&a, arguments->operands[0], options, error);
    if (status == EVTOK_OK && arguments->operands[1])
        status = evtok_dataset_open(&b, arguments->operands[1], options, error);
    if (status == EVTOK_OK)
        status = evtok_dataset_compare(&comparison, a, b, &asked, options, error);
    if (status == EVTOK_OK)
        status = print_comparison(comparison, arguments, options->user_data, error);
    evtok_comparison_free(comparison);
    evtok_dataset_free(a);
    evtok_dataset_free(b);
    return status;
}
