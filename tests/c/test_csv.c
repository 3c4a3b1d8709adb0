/* Delimited text gives the same cells wherever it is cut into chunks. */
#include <inttypes.h>

#include "read/csv/reader.h"
#include "support/check.h"
#include "support/draw.h"
#include "support/files.h"
#include "text/builder.h"

#define MAX_CELLS 128

static const evt_dialect commas = {.delimiter = ',', .newline = '\n'};
static const evt_dialect old_mac = {.delimiter = ',', .newline = '\r'};
static const evt_dialect padded = {.delimiter = ',', .newline = '\n', .style = EVT_CSV_PADDED};
static const evt_dialect spaced = {.delimiter = ' ', .newline = '\n', .style = EVT_CSV_SPACED};
static const evt_dialect aligned = {' ', '\n', EVT_CSV_ALIGNED, {3, 7}, .n_cuts = 2};
static const evt_dialect spark = {',', '\n', .quoting = {.escape = '\\'}};
static const evt_dialect mysql = {',', '\n', .quoting = {.escape = '\\', .unquoted = true}};
static const evt_dialect doubled = {',', '\r', EVT_CSV_PADDED, .delimiter_rest = ","};

typedef evt_csv_result (*scan_function)(evt_csv_scanner *scanner, evt_csv_record *record);

/* Spell what the scanner finds, as "line:[cell][cell] ". False at a quote that is left open. */
static bool spell_chunk(evt_text *out, evt_csv_scanner *scanner, scan_function scan) {
    evt_str cells[MAX_CELLS];
    evt_csv_record record = {cells, MAX_CELLS, 0, 0, false};
    evt_csv_result result;
    while ((result = scan(scanner, &record)) == EVT_CSV_RECORD) {
        evt_text_printf(out, "%" PRId64 ":", record.line);
        for (size_t i = 0; i < record.count; i++)
            evt_text_printf(out, "[%.*s]", (int)cells[i].size, cells[i].data);
        evt_text_printf(out, " ");
    }
    if (result != EVT_CSV_END) evt_text_printf(out, "%" PRId64 ":open", record.line);
    return result == EVT_CSV_END;
}

/* The caller frees the result. */
static char *spell_file(const char *path, evt_dialect dialect, size_t chunk_size,
                        scan_function scan) {
    evt_context ctx = {0};
    evt_csv_reader reader;
    evt_buffer chunk = {0};
    evt_text out = {.ctx = &ctx};
    assert_ok(&ctx, evt_csv_open(&ctx, &reader, path, EVTOK_CODEC_NONE, NULL));
    reader.dialect = dialect;
    evt_csv_scanner scanner;
    do {
        assert_ok(&ctx, evt_csv_next_piece(&ctx, &reader, chunk_size, &chunk, &scanner));
    } while (chunk.size > 0 && spell_chunk(&out, &scanner, scan));
    evt_csv_close(&reader);
    evt_buffer_free(&chunk);
    char *text;
    assert_ok(&ctx, evt_text_finish(&out, EVTOK_OK, &text));
    return text;
}

static void expect_at_every_offset(sandbox *box, evt_dialect dialect, const char *content,
                                   const char *expected) {
    const char *path = sandbox_write(box, "a.csv", content);
    for (size_t size = 1; size <= strlen(content) + 1; size++) {
        char *found = spell_file(path, dialect, size, evt_csv_scan);
        assert_string_equal(found, expected);
        evt_free(found);
    }
}

static void test_known_files(void **state) {
    expect_at_every_offset(*state, commas, "x,\"a\r\nb\"\r\n\r\n\"\"\"\",\n,z",
                           "1:[x][a\r\nb] 4:[\"][] 5:[][z] ");
    expect_at_every_offset(*state, commas, "12\" pizza,\"Heat\" (1995)\n\"a\" ,b\n",
                           "1:[12\" pizza][\"Heat\" (1995)] 2:[a][b] ");
    expect_at_every_offset(*state, commas, "1,a\n2,\"b\n3,\"c\"\n", "1:[1][a] 2:open");
    expect_at_every_offset(*state, commas, "1,\"a", "1:open");
}

static void test_untidy_files(void **state) {
    expect_at_every_offset(*state, commas, ",,\n \t\r\n\"\",\"\"\n,a\r\r\n", "4:[][a] ");
    expect_at_every_offset(*state, old_mac, "\"a\nb\",c\r\n\"d\re\"\rf\n",
                           "1:[a\nb][c] 2:[d\re] 4:[f] ");
    expect_at_every_offset(*state, padded, "a , \"b,\n c\", \n", "1:[a][b,\n c][] ");
    expect_at_every_offset(*state, spaced, "  a   \"b c\" \"\" d \r\n", "1:[a][b c][][d] ");
    expect_at_every_offset(*state, aligned, "é é     \"c\"\na\na   long b\n",
                           "1:[é é][][c] 2:[a][][] 3:[a][long b] ");
}

static void test_any_text_is_cut_where_the_scanner_would(void **state) {
    static const char alphabet[] = "aab,,,\"\"\n\n\r \\";
    const evt_dialect dialects[] = {commas,  old_mac, padded, spaced,
                                    aligned, spark,   mysql,  doubled};
    uint64_t seed = 7;
    for (int trial = 0; trial < 1000; trial++) {
        char content[41] = "";
        for (size_t i = 0; i + 1 < sizeof content; i++)
            content[i] = alphabet[draw_between(&seed, 0, sizeof alphabet - 2)];
        evt_dialect dialect = dialects[trial % 8];
        char *whole =
            spell_file(sandbox_write(*state, "a.csv", content), dialect, 4096, evt_csv_scan);
        expect_at_every_offset(*state, dialect, content, whole);
        evt_free(whole);
    }
}

static void test_the_vector_scanner_agrees_with_the_portable_one(void **state) {
    static const char marks[] = ",,,,\"\"\n\r ";
    uint64_t seed = 8;
    for (int trial = 0; trial < 1000; trial++) {
        char content[400] = "";
        int64_t rarity = draw_between(&seed, 1, 80); /* So that cells span blocks, or crowd them. */
        for (size_t i = 0; i + 1 < sizeof content; i++) {
            content[i] = marks[draw_between(&seed, 0, sizeof marks - 2)];
            if (draw_between(&seed, 0, rarity) > 0) content[i] = 'a';
        }
        const char *path = sandbox_write(*state, "a.csv", content);
        evt_dialect dialect = trial % 4 ? commas : old_mac;
        char *chosen = spell_file(path, dialect, 4096, evt_csv_scan);
        char *portable = spell_file(path, dialect, 4096, evt_csv_scan_portably);
        assert_string_equal(chosen, portable);
        evt_free(chosen);
        evt_free(portable);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(test_known_files),
        SANDBOX_TEST(test_untidy_files),
        SANDBOX_TEST(test_the_vector_scanner_agrees_with_the_portable_one),
        SANDBOX_TEST(test_any_text_is_cut_where_the_scanner_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
