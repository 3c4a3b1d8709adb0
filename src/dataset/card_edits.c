/* Whether the user has edited a dataset's card, as people do to publish it. */
#include "base/hash.h"
#include "dataset/dataset.h"
#include "dataset/overwrite.h"
#include "store/object_store.h"

/* Checksums of what a card says that its columns mean, and of all the rest. */
typedef struct {
    uint64_t meanings, rest;
} card_parts;

static card_parts split_card(evt_str card) {
    evt_checksum meanings, rest;
    evt_checksum_begin(&meanings);
    evt_checksum_begin(&rest);
    bool in_columns = false;
    while (card.size > 0) {
        const char *newline = memchr(card.data, '\n', card.size);
        evt_str line = {card.data, newline ? (size_t)(newline - card.data) + 1 : card.size};
        if (line.data[0] == '#') in_columns = evt_str_is(line, "## Columns\n");
        size_t cut = in_columns ? 0 : line.size;
        for (int cells = 0; cut < line.size && cells < 2; cut++)
            cells += cut >= 2 && memcmp(line.data + cut - 2, " | ", 3) == 0;
        evt_checksum_add(&rest, line.data, cut);
        evt_checksum_add(&meanings, line.data + cut, line.size - cut);
        card = (evt_str){card.data + line.size, card.size - line.size};
    }
    return (card_parts){evt_checksum_value(&meanings), evt_checksum_value(&rest)};
}

/* Format 1 has no checksum of its card, so the card is written again to compare. Only the meanings
 * of the columns may have been reworded since, and these are the checksums that they had. */
static bool is_format_1_card(evt_str stored, evt_str rewritten) {
    static const uint64_t meanings[] = {
        UINT64_C(0xf8c7de01d93edd10), /* kvt */
        UINT64_C(0xb2a0ca74beb4cf1d), /* kvt, in the long layout */
        UINT64_C(0x75d3025b4875ac15), /* stream */
        UINT64_C(0xeed94f8a0afe549b), /* stream, with continuous values */
        UINT64_C(0xc82a7a95edc73919), /* features */
    };
    card_parts found = split_card(stored);
    bool known = false;
    for (size_t i = 0; i < sizeof meanings / sizeof *meanings; i++)
        known |= found.meanings == meanings[i];
    return known && found.rest == split_card(rewritten).rest;
}

static evtok_status is_unedited(evt_context *ctx, bool *out, evt_str card, const char *path,
                                const evt_manifest *manifest) {
    *out = evt_hash(card.data, card.size, 0) == manifest->card_checksum;
    if (manifest->card_checksum != 0) return EVTOK_OK;
    evtok_dataset *dataset = NULL;
    evt_text rewritten = {.ctx = ctx};
    evtok_status status = evt_dataset_open(ctx, &dataset, path);
    if (status == EVTOK_OK)
        status = evt_dataset_card(&rewritten, &dataset->manifest, dataset->tokenizer);
    *out = status == EVTOK_OK && is_format_1_card(card, evt_text_str(&rewritten));
    evt_text_free(&rewritten);
    evtok_dataset_free(dataset);
    return status == EVTOK_INVALID ? EVTOK_OK : status; /* A damaged dataset gives no card. */
}

evtok_status evt_refuse_edited_card(evt_context *ctx, evt_arena *arena, const char *path,
                                    const evt_manifest *manifest, bool updates) {
    const char *card = NULL;
    evt_file_info info;
    EVT_TRY(evt_committed_path(ctx, &card, arena, path, manifest->commit, EVT_CARD_FILE));
    EVT_TRY(evt_file_stat(ctx, &info, card));
    if (info.size == 0) return EVTOK_OK;

    evt_buffer text = {0};
    evtok_status status = evt_file_read(ctx, &text, card);
    bool unedited = false;
    if (status == EVTOK_OK)
        status = is_unedited(ctx, &unedited, (evt_str){text.data, text.size}, path, manifest);
    evt_buffer_free(&text);
    if (status != EVTOK_OK || unedited) return status;
    return EVT_FAIL(ctx, EVTOK_USAGE,
                    "cannot %s '%s': '%s' is not the card that evtok writes, and its edits "
                    "would be lost; move it away, %s",
                    updates ? "change" : "overwrite", path, card,
                    updates ? "and run this again" : "or choose another output");
}
