/* Delimited files, from their encoding and dialect through to records.
 * The first byte picks a spec, counting from '0'. The rest is the file. */
#include "support/reading.h"

#define SPEC(top, source) "{entity: id, " top " sources: [{name: s, time: at, " source "}]}"

static const char *const spec_texts[] = {
    SPEC("", "categorical: c, numeric: n"),
    SPEC("timezone: Europe/Prague,", "on_invalid: skip, signed: n, text: c, missing: [NA, -1]"),
    SPEC("entity_type: int64,", "on_invalid: skip, csv: {columns: [id, at, c, n]}, numeric: n"),
    SPEC("until: 2025-01-01,", "format: tsv, date_at: end, numeric: [{column: n, by: c}]"),
    SPEC("", "csv: {columns: [id, at, c], delimiter: ';', encoding: shift_jis}, text: c"),
    SPEC("", "csv: {encoding: windows-1251, decimal: ','}, time_format: '%d.%m.%y', numeric: n"),
    SPEC("", "columns: {k: {concat: [c, {const: /}, {first_of: [n, c]}]}}, where: {n: [1, null]},"
             " categorical: k"),
    SPEC("scheme: stream,", "on_invalid: skip, long: {class: c, value: n}"),
    SPEC("", "csv: {delimiter: '::', quote: \"'\", escape: '\\'}, time_format: min, text: c"),
    SPEC("", "csv: {quote: none, escape: '\\'}, on_invalid: skip, time_format: d, categorical: c"),
    SPEC("", "csv: {delimiter: '¦', escape: none}, time_format: h, categorical: c, signed: n"),
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static evtok_spec *specs[COUNT_OF(spec_texts)];
    evt_str input = {(const char *)data, size};
    size_t choice = (take_bits(&input, 1) - '0') % COUNT_OF(specs);
    check_reading(&specs[choice], spec_texts[choice], input);
    return 0;
}
