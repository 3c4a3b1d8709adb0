/* The keys of a spec, and the part of it that a tokenizer keeps. */
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "spec/parse.h"
#include "spec/spec.h"
#include "support/check.h"

typedef struct {
    int64_t buckets;
    bool exact;
} toy_options;

static const evt_option TOY_OPTIONS[] = {
    {"buckets", EVT_OPTION_INT, offsetof(toy_options, buckets), 100, 2, 1000, NULL},
    {"exact", EVT_OPTION_BOOL, offsetof(toy_options, exact), 1, 0, 1, NULL},
};

static evtok_status check_toy(evt_context *ctx, evtok_spec *spec) {
    if (((const toy_options *)spec->options)->buckets != 13) return EVTOK_OK;
    return evt_spec_fail(ctx, spec, 0, "unlucky");
}

static const evt_role_rule ROLES[EVT_ROLES] = {
    [EVT_CATEGORICAL] = {EVT_AS_CATEGORY}, [EVT_NUMERIC] = {EVT_AS_NUMBER},
    [EVT_SIGNED] = {EVT_AS_NUMBER},        [EVT_TEXTUAL] = {EVT_AS_TEXT},
    [EVT_MILESTONE] = {EVT_AS_TIME},
};
static const char *const EXTRA_KEYS[] = {"layout: long", NULL};

static const evt_scheme_rules TOY = {"toy",
                                     TOY_OPTIONS,
                                     2,
                                     sizeof(toy_options),
                                     .check = check_toy,
                                     .roles = ROLES,
                                     .extra_keys = EXTRA_KEYS};
static const evt_scheme_rules BARE = {.name = "bare", .roles = ROLES};
static const evt_scheme_rules *const SCHEMES[] = {&TOY, &BARE};
static const evt_spec_setting SETTING = {SCHEMES, 2, "s.yaml", "data"};

#define EVENTS "sources: [{path: e.csv, time: t}]\n"
#define SOURCE(keys) "sources:\n- {path: e.csv, time: t,\n   " keys "}\n"
#define NEW_YEAR_2025 (1735689600 * EVT_SECOND)

static const char FULL[] = "until: 2025-01-01\n"
                           "sources:\n"
                           "  - path: in/accounts.csv.gz\n"
                           "    profile: true\n"
                           "    entity: owner\n"
                           "    csv: {delimiter: ';', columns: [owner, no, 2020, opened]}\n"
                           "    milestones: opened\n"
                           "    categorical: [no, 2020]\n"
                           "  - name: pay\n"
                           "    path: [a/*.ipc, b.ipc]\n"
                           "    format: feather\n"
                           "    time: at\n"
                           "    time_format: '%y%m%d'\n"
                           "    numeric: [amount, balance]\n"
                           "    signed: amount\n"
                           "    text: [memo]\n"
                           "entity: account\n"
                           "entity_type: string\n"
                           "timezone: +02:00\n"
                           "splits: {validation: 0.25, train: 0.75, dev: 0}\n"
                           "seed: 7\n"
                           "fit_until: 1700000000.5\n"
                           "min_events: 2\n"
                           "max_events: 1e3\n"
                           "tokenizer: {buckets: 10}\n"
                           "output: {format: arrow, layout: history, shards: 8}\n";

static evtok_spec *parse(const char *text) {
    evt_context ctx = {0};
    evtok_spec *spec = NULL;
    assert_ok(&ctx, evt_spec_from_text(&ctx, &spec, evt_str_of(text), &SETTING));
    if (!spec) abort();
    return spec;
}

static void test_defaults(void **state) {
    (void)state;
    evtok_spec *spec = parse(EVENTS "until: null\ntokenizer:\n");
    const toy_options *options = spec->options;
    assert_ptr_equal(spec->scheme, &TOY);
    assert_true(options->buckets == 100 && options->exact);
    assert_string_equal(spec->folder, "data");
    assert_string_equal(spec->sources[0].entity.name, "entity_id");
    assert_true(spec->splits.count == 1 && spec->splits.list[0].share == 1);
    assert_string_equal(spec->splits.list[0].name, "train");
    assert_true(spec->limits.until == INT64_MAX && spec->limits.fit_until == INT64_MAX);
    assert_true(spec->limits.min_events == 1 && spec->limits.max_events == INT64_MAX);
    assert_true(!spec->zone && spec->output.shards == 0 && spec->output.format == EVTOK_PARQUET);
    evtok_spec_free(spec);

    spec = parse("{\"scheme\": \"bare\", \"sources\": [{\"path\": \"p\", \"profile\": true}]}");
    assert_ptr_equal(spec->scheme, &BARE);
    assert_int_equal(spec->limits.min_events, 0);
    evtok_spec_free(spec);
}

static void assert_declared(const evt_declared *declared, const char *name, evt_role role,
                            uint32_t line) {
    assert_string_equal(declared->column.name, name);
    assert_int_equal(declared->role, role);
    assert_int_equal(declared->column.line, line);
}

static void test_every_key(void **state) {
    (void)state;
    evtok_spec *spec = parse(FULL);
    const evt_source *accounts = &spec->sources[0];
    assert_string_equal(accounts->entity.name, "owner");
    assert_true(accounts->profile && accounts->csv.delimiter[0] == ';' &&
                accounts->csv.n_columns == 4);
    assert_declared(&accounts->declared[0], "no", EVT_CATEGORICAL, 8);
    assert_declared(&accounts->declared[1], "2020", EVT_CATEGORICAL, 8);
    assert_declared(&accounts->declared[2], "opened", EVT_MILESTONE, 7);

    const evt_source *pay = &spec->sources[1];
    assert_string_equal(pay->entity.name, "account");
    assert_string_equal(pay->paths[1], "b.ipc");
    assert_string_equal(pay->time_format->pattern, "%y%m%d");
    assert_true(pay->format == EVT_FORMAT_ARROW && pay->n_declared == 3 && pay->entity.line == 17);
    assert_declared(&pay->declared[0], "balance", EVT_NUMERIC, 14);
    assert_declared(&pay->declared[1], "amount", EVT_SIGNED, 15);

    assert_string_equal(spec->splits.list[0].name, "train");
    assert_string_equal(spec->splits.list[1].name, "dev");
    assert_true(spec->splits.count == 3 && spec->splits.list[2].share == 0.25);
    assert_int_equal(spec->limits.until, NEW_YEAR_2025 - 7200 * EVT_SECOND);
    assert_int_equal(spec->limits.fit_until, 1700000000500000);
    assert_true(spec->seed == 7 && spec->limits.min_events == 2 && spec->limits.max_events == 1000);
    assert_true(spec->id_type == EVT_ID_STRING && spec->output.format == EVTOK_ARROW);
    assert_true(spec->output.shards == 8 && ((const toy_options *)spec->options)->buckets == 10);
    evtok_spec_free(spec);
}

static void test_other_spellings(void **state) {
    (void)state;
    evtok_spec *spec = parse(
        SOURCE("csv: {delimiter: '\\t'}") "timezone: +02:00\n"
                                          "until: 2025-01-01T01:00:00+01:00\nfit_until: 1000\n"
                                          "splits: {a: 0.333333, b: 0.333333, c: 0.333333}");
    assert_int_equal(spec->sources[0].csv.delimiter[0], '\t');
    assert_int_equal(spec->limits.until, NEW_YEAR_2025);
    assert_int_equal(spec->limits.fit_until, 1000 * EVT_SECOND);
    evtok_spec_free(spec);
}

static void test_a_path_names_its_source(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"a/pay.CSV.gz", "pay"},   {"pay.2020.parquet", "pay.2020"},
        {"u.data", "u.data"},      {"/a/pay//", "pay"},
        {"a/pay/**/*.csv", "pay"}, {"pay/y=*/p.csv", "pay"},
        {"../*.csv", "events"},    {".", "events"},
        {"/", "events"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[128];
        snprintf(text, sizeof text, "sources: [{path: '%s', time: t}]", cases[i][0]);
        evtok_spec *spec = parse(text);
        assert_string_equal(spec->sources[0].name, cases[i][1]);
        evtok_spec_free(spec);
    }
}

static const char *const FAULTS[][2] = {
    {"", "s.yaml, line 1: the spec must be a map"},
    {"a: [", "s.yaml, line 2: invalid YAML"},
    {"seed: 1", "line 1: the spec needs 'sources'"},
    {EVENTS "spilts: 1", "line 2: unknown key 'spilts' in the spec; did you mean 'splits'?"},
    {EVENTS "scheme: tyo", "line 2: unknown value 'tyo' in 'scheme'; did you mean 'toy'?"},
    {EVENTS "entity_type: uuid", "in 'entity_type'; it takes int64, string"},
    {EVENTS "entity: [a, b]", "'entity' must be the name of a column, not a list"},
    {EVENTS "timezone: Mars/Olympus", "s.yaml, line 2: "},
    {EVENTS "seed: -1", "line 2: 'seed' must be a whole number from 0"},
    {EVENTS "until: 20250101", "line 2: 'until' must be a time"},
    {EVENTS "until: 250101", "'until' must be a time"},
    {EVENTS "until: 1735689600000", "'until' must be a time"},
    {EVENTS "until: [1]", "'until' must be a time"},
    {EVENTS "fit_until: 2025-02-30", "'fit_until' must be a time"},
    {EVENTS "max_events: 2\nmin_events: 3", "line 2: 'max_events' is 2, less than 'min_events', 3"},
    {EVENTS "max_events: 0", "from 1"},
    {EVENTS "splits: {train: 0.8, test: 0.1}",
     "line 2: the shares of the splits must add up to 1, not 0.9"},
    {EVENTS "splits: {train: 1, test: -0.1}", "'test' must be a share"},
    {EVENTS "splits: [train]", "'splits' must be a map"},
    {EVENTS "splits: {../up: 1}", "'../up' cannot name a split"},
    {EVENTS "splits: {all: 1}", "reserves"},
    {EVENTS "splits: {a: 0.5, A: 0.5}", "ignores case"},
    {EVENTS "tokenizer: {bucket: 5}", "in 'tokenizer'; did you mean 'buckets'?"},
    {EVENTS "tokenizer: {buckets: 1}", "from 2 to 1,000, not '1'"},
    {EVENTS "tokenizer: {buckets: '5'}", "not the text '5'"},
    {EVENTS "tokenizer: {exact: yes}", "must be true or false"},
    {EVENTS "tokenizer: {buckets: 13}", "s.yaml: unlucky"},
    {EVENTS "output: out", "'output' must be a map"},
    {EVENTS "output: {layout: wide}", "it takes history"},
    {EVENTS "output: {shards: 65537}", "to 65,536"},
    {"sources: []", "from 1 to 1024 sources"},
    {"sources: {path: a}", "'sources' must be a list"},
    {"sources: [a.csv]", "a source must be a map"},
    {"sources: [{time: t}]", "needs a 'path'"},
    {"sources: [{path: [], time: t}]", "the list 'path' is empty"},
    {"sources: [{path: [a, a], time: t}]", "'a' is under 'path' twice"},
    {"sources: [{path: e.csv}]", "the source 'e' needs a 'time' column"},
    {"sources:\n- {path: a, profile: true}\n- {path: b, profile: true}",
     "line 3: 'a' and 'b' are both profiles"},
    {EVENTS "entity: t", "both the entity and the time"},
    {SOURCE("") "- {path: x/e.tsv, time: t}", "line 4: the source on line 2 is called 'e' too"},
    {SOURCE("numerical: a"),
     "line 3: unknown key 'numerical' in a source; did you mean 'numeric'?"},
    {SOURCE("profile: true"), "line 2: a profile has no 'time'"},
    {SOURCE("milestones: m"), "line 3: only a profile can have 'milestones'"},
    {SOURCE("text: a, signed: a"), "line 3: the column 'a' is under both 'signed' and 'text'"},
    {SOURCE("text: [a, a]"), "'a' is under 'text' twice"},
    {SOURCE("text: [[a]]"), "each item of 'text' must be a name, not a list"},
    {SOURCE("categorical: entity_id"), "line 3: 'entity_id' is the entity column"},
    {SOURCE("time_format: '%Q'"), "s.yaml, line 3: "},
    {SOURCE("csv: {delimiter: '123456789'}"), "'delimiter' must be 1 to 8 bytes"},
    {SOURCE("csv: {columns: [a, a]}"), "'a' is under 'columns' twice"},
    {SOURCE("format: parquet, csv: {}"), "'csv' is for text files"},
};

static void test_faults(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof FAULTS / sizeof *FAULTS; i++) {
        evt_context ctx = {0};
        evtok_spec *spec = NULL;
        assert_fails(&ctx, evt_spec_from_text(&ctx, &spec, evt_str_of(FAULTS[i][0]), &SETTING),
                     EVTOK_USAGE, FAULTS[i][1]);
        assert_null(spec);
    }
}

static evtok_status write_kept(evt_context *ctx, char **out, const evtok_spec *spec) {
    evt_text text = {.ctx = ctx};
    evt_tokenizer_spec_write(&(evt_json){.text = &text}, spec);
    return evt_text_finish(&text, EVTOK_OK, out);
}

static evtok_status read_kept(evt_context *ctx, evtok_spec **out, const char *text) {
    evt_arena arena = {0};
    const evt_node *root = NULL;
    evtok_status status = evt_json_parse(ctx, &root, &arena, evt_str_of(text));
    if (status == EVTOK_OK) status = evt_tokenizer_spec_read(ctx, out, root, &SETTING);
    evt_arena_free(&arena);
    return status;
}

/* The kept form of a spec reads back, fits the spec, and is written the same again. */
static evtok_status round_trip(evt_context *ctx, void *text) {
    evtok_spec *spec = NULL;
    evtok_spec *kept = NULL;
    char *first = NULL;
    char *second = NULL;
    EVT_TRY(evt_spec_from_text(ctx, &spec, evt_str_of(text), &SETTING));
    evtok_status status = write_kept(ctx, &first, spec);
    if (status == EVTOK_OK) status = read_kept(ctx, &kept, first);
    if (status == EVTOK_OK) status = evt_spec_check_compatible(ctx, spec, kept);
    if (status == EVTOK_OK) status = write_kept(ctx, &second, kept);
    if (status == EVTOK_OK) assert_string_equal(first, second);
    if (status != EVTOK_NO_MEMORY) assert_ok(ctx, status);
    evt_free(first);
    evt_free(second);
    evtok_spec_free(spec);
    evtok_spec_free(kept);
    return status;
}

static void test_round_trip_under_failing_allocations(void **state) {
    (void)state;
    sweep_allocations(round_trip, (void *)FULL);
}

static void test_damaged_specs_are_refused_or_kept(void **state) {
    (void)state;
    static const char marks[] = " \n:-,[]{}&*#'\"%~0a";
    int accepted = 0;
    for (uint64_t seed = 0; seed < 5000; seed++) {
        char text[sizeof FULL];
        memcpy(text, FULL, sizeof text);
        uint64_t random = evt_mix(seed);
        text[random % (sizeof text - 1)] = marks[(random >> 32) % (sizeof marks - 1)];
        evt_context ctx = {0};
        evtok_status status = round_trip(&ctx, text);
        accepted += status == EVTOK_OK;
        if (status != EVTOK_OK) assert_fails(&ctx, status, EVTOK_USAGE, "s.yaml");
    }
    assert_in_range(accepted, 100, 4900);
}

static void test_equal_meanings_are_kept_alike(void **state) {
    (void)state;
    evt_context ctx = {0};
    evtok_spec *specs[] = {
        parse(SOURCE("signed: a")),
        parse("sources: [{name: e, path: /x, format: tsv, time: t, numeric: [a], signed: [a]}]\n"
              "entity: entity_id\ntimezone: UTC\nmin_events: 1\ntokenizer: {buckets: 100}\n"
              "seed: 3\nuntil: 2025-01-01\nsplits: {test: 1}\noutput: {shards: 2}"),
    };
    char *texts[2] = {NULL};
    for (int i = 0; i < 2; i++) {
        assert_ok(&ctx, write_kept(&ctx, &texts[i], specs[i]));
        evtok_spec_free(specs[i]);
    }
    assert_string_equal(texts[0], texts[1]);
    evt_free(texts[0]);
    evt_free(texts[1]);

    evtok_spec *kept = NULL;
    assert_fails(&ctx, read_kept(&ctx, &kept, "{\"sources\": [{\"time\": \"t\"}]}"), EVTOK_INVALID,
                 "needs a 'name'");
}

static void test_what_fits_a_tokenizer(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"entity: id\ntimezone: +01:00\nmax_events: 5\n"
         "sources: [{name: e, path: new, time: at, time_format: ms, text: [b, a]}]",
         ""},
        {SOURCE("text: [a, b]") "tokenizer: {buckets: 10}", ""},
        {SOURCE("text: [a, b]") "tokenizer: {buckets: 100}",
         "line 4: 'buckets' is 100, but the tokenizer was fitted with 10"},
        {SOURCE("text: [a, b]") "tokenizer: {exact: false}", "fitted with true"},
        {SOURCE("text: [a, b]") "scheme: bare", "line 4: the scheme is 'bare'"},
        {SOURCE("text: [a, b, c]"), "line 3: the tokenizer was fitted without the column 'c'"},
        {SOURCE("text: a"), "line 2: the tokenizer was fitted with the column 'b' under 'text'"},
        {SOURCE("text: a, numeric: b"), "line 3: the tokenizer was fitted with the column 'b'"},
        {SOURCE("name: f"), "no source 'f'; set 'name' to one that it has: 'e', 'p'"},
        {SOURCE("name: p"), "fitted with 'p' as a profile"},
    };
    evt_context ctx = {0};
    evtok_spec *fitted =
        parse(SOURCE("text: [a, b]") "- {path: p, profile: true}\ntokenizer: {buckets: 10}");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        evtok_spec *spec = parse(cases[i][0]);
        assert_fails(&ctx, evt_spec_check_compatible(&ctx, spec, fitted),
                     *cases[i][1] ? EVTOK_USAGE : EVTOK_OK, cases[i][1]);
        evtok_spec_free(spec);
    }
    evtok_spec_free(fitted);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_defaults),
        cmocka_unit_test(test_every_key),
        cmocka_unit_test(test_other_spellings),
        cmocka_unit_test(test_a_path_names_its_source),
        cmocka_unit_test(test_faults),
        cmocka_unit_test(test_round_trip_under_failing_allocations),
        cmocka_unit_test(test_damaged_specs_are_refused_or_kept),
        cmocka_unit_test(test_equal_meanings_are_kept_alike),
        cmocka_unit_test(test_what_fits_a_tokenizer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
