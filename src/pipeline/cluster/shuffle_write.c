/* A file of records starts with the offset of each lane, and then that of its end. */
#include "pipeline/cluster/shuffle.h"

typedef struct {
    const evt_pile *pile;
    evt_wire_out out;
    uint64_t *offsets; /* For each lane: where its next record goes. */
    evt_buffer sorted; /* The records of one range. */
    uint64_t start;    /* Of that range. */
} shuffler;

static evtok_status pass_on(evt_context *ctx, void *state, evt_slice records) {
    (void)ctx;
    shuffler *self = state;
    evt_wire_put(&self->out, records.start, evt_slice_size(records));
    return self->out.status;
}

static evtok_status deal_out(evt_context *ctx, void *state, evt_slice records) {
    (void)ctx;
    shuffler *self = state;
    for (const evt_record *at = records.start; at < records.end; at = evt_record_next(at)) {
        uint64_t *offset = &self->offsets[evt_lane_of(at->hash)];
        memcpy((char *)self->sorted.data + (*offset - self->start), at, at->size);
        *offset += at->size;
    }
    return EVTOK_OK;
}

static evtok_status write_range(evt_context *ctx, shuffler *self, evt_range range) {
    EVT_TRY(evt_check_cancel(ctx));
    /* A lane of any size has a range to itself. */
    if (range.end == range.first + 1) return evt_pile_walk(ctx, self->pile, range, pass_on, self);
    if (!evt_buffer_reuse(ctx, &self->sorted, range.size)) return EVTOK_NO_MEMORY;
    self->start = self->offsets[range.first];
    EVT_TRY(evt_pile_walk(ctx, self->pile, range, deal_out, self));
    evt_wire_put(&self->out, self->sorted.data, self->sorted.size);
    return self->out.status;
}

static evtok_status write_records(evt_context *ctx, shuffler *self, const evt_build *build) {
    self->offsets = evt_alloc(ctx, EVT_LANES + 1, sizeof *self->offsets);
    if (!self->offsets) return EVTOK_NO_MEMORY;
    const uint64_t *sizes = evt_pile_lane_sizes(self->pile);
    self->offsets[0] = (EVT_LANES + 1) * sizeof *self->offsets;
    for (uint32_t lane = 0; lane < EVT_LANES; lane++)
        self->offsets[lane + 1] = self->offsets[lane] + sizes[lane];
    evt_wire_put(&self->out, self->offsets, self->offsets[0]);

    const evt_shard_range *ranges = build->ranges.data;
    for (size_t i = 0; i < build->ranges.size / sizeof *ranges; i++)
        EVT_TRY(write_range(ctx, self, ranges[i].range));
    return EVTOK_OK;
}

static evtok_status write_notes(evt_context *ctx, const evt_build *build, const char *path) {
    evt_wire_out out;
    evt_wire_create(ctx, &out, path);
    for (size_t i = 0; i < build->layouts.n_dictionaries; i++)
        evt_wire_put_table(&out, &build->layouts.dictionaries[i].values);
    evt_ledger_save(&out, &build->ledger);
    return evt_wire_finish(&out, EVTOK_OK);
}

evtok_status evt_shuffle_write(evt_context *ctx, evt_build *build, evt_round *round,
                               uint64_t receipt) {
    size_t room = 3 * EVT_RANGE_SIZE + evt_output_allowance(round->folder);
    EVT_TRY(evt_pile_make_room(ctx, build->pile, room));
    shuffler self = {.pile = build->pile};
    evt_wire_create(ctx, &self.out, evt_round_path(ctx, &round->arena, round, receipt, ".records"));
    evtok_status status = self.out.status;
    if (status == EVTOK_OK) status = write_records(ctx, &self, build);
    evt_free(self.offsets);
    evt_buffer_free(&self.sorted);
    EVT_TRY(evt_wire_finish(&self.out, status));
    return write_notes(ctx, build, evt_round_path(ctx, &round->arena, round, receipt, ".notes"));
}
