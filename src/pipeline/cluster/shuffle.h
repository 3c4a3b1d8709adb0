/* Rows on their way from the tasks that read them to those that group them.
 *
 * A task writes its rows as segments, each with a range of partitions. A segment stands alone: it
 * has codes of its own, and the values that they stand for. So whoever fetches it learns no more of
 * a dictionary than its rows need. It is a sequence of records:
 *
 *     evt_record_head | a chunk | the values that the chunk is the first in the segment to use
 *
 * The values of one dictionary are its index, their number, and the strings, all in varints. */
#ifndef EVT_PIPELINE_CLUSTER_SHUFFLE_H
#define EVT_PIPELINE_CLUSTER_SHUFFLE_H

#include "pipeline/cluster/round.h"
#include "read/convert/leaf.h"

typedef struct {
    uint64_t chunk_size, values_size;
    uint64_t checksum; /* Of those two together. */
    uint64_t starts_segment;
} evt_record_head;

/* Bytes of the file of chunks of one attempt: one segment, or several that follow each other. */
typedef struct {
    uint64_t attempt_id, offset, size;
    evt_range partitions;
} evt_segment;

typedef EVT_BUFFER_OF(evt_segment) evt_segments;

/* Write the task's file of chunks, and append its segments, none of which is empty. One ends at
 * each start of `cuts`, and also whenever it has about a `share`th of all rows, unless that is 0.
 */
evtok_status evt_shuffle_write(evt_context *ctx, evt_segments *segments, evt_build *build,
                               const evt_shards *cuts, size_t share, const char *path);

/* Fill the build's partitions, which have their shards, with those rows of the segments that are in
 * them. Its dictionaries get their values. */
evtok_status evt_shuffle_load(evt_context *ctx, evt_build *build, const evt_round *round,
                              const evt_segments *segments);

/* ---- What writing and loading share ---- */

/* Whether that many more rows of that shape go into the block. */
static inline bool evt_block_takes(const evt_context *ctx, const evt_block *block,
                                   const evt_block_shape *shape, size_t count) {
    return block->shape == shape && !evt_block_is_full(ctx, block) &&
           block->count + count <= EVT_MAX_PACKED_ROWS;
}

/* Return the new code for one of at least EVT_FIRST_CODE. */
typedef uint32_t (*evt_recoder)(void *state, uint32_t code);

static inline bool evt_slot_has_codes(const evt_layouts *layouts, const evt_slot *slot) {
    bool coded = slot->purpose == EVT_AS_CATEGORY || slot->purpose == EVT_AS_LEAVES;
    return coded && !layouts->dictionaries[slot->dictionary].frozen;
}

/* Replace the codes of such a slot, from row `first` on. The block owns its texts. */
EVT_SPECIALIZED void evt_recode(evt_block *block, const evt_slot *slot, size_t first,
                                evt_recoder recode, void *state) {
    uint32_t *codes = block->columns[slot->column];
    for (size_t i = first; slot->purpose == EVT_AS_CATEGORY && i < block->count; i++)
        codes[i] = codes[i] < EVT_FIRST_CODE ? codes[i] : recode(state, codes[i]);
    for (size_t i = first; slot->purpose == EVT_AS_LEAVES && i < block->count; i++) {
        evt_str packed = ((const evt_str *)block->columns[slot->column])[i];
        for (evt_leaf leaf; evt_leaf_next(&packed, &leaf);) {
            if (leaf.name >= EVT_FIRST_CODE) leaf.name = recode(state, leaf.name);
            memcpy((char *)leaf.bytes.data - EVT_LEAF_HEAD, &leaf.name, sizeof leaf.name);
        }
    }
}

#endif
