// The tokenizer's tables on the device, and the kernel that gives cells their ids.
#pragma once

#include <map>
#include <vector>

#include "channel.h"
#include "memory.h"
#include "scheme/kvt/value_rules.h"
#include "search.h"

namespace evt_cuda {

class Program {
  public:
    struct Source {
        std::vector<uint8_t> cell_sizes;
        size_t first_column;          // Counted through all sources.
        const evt_device_step *steps; // On the device, as is all that they point to.
        size_t n_steps;
        bool returns_fields;
    };

    void load(const std::shared_ptr<Budget> &budget, const evt_device_program &given) {
        Channel channel;
        Loader loader{budget, channel, tables, {}};
        vocabulary = given.vocabulary;
        for (size_t i = 0; i < given.n_sources; i++) {
            const evt_device_source &source = given.sources[i];
            std::vector<evt_device_step> steps(source.steps, source.steps + source.n_steps);
            for (evt_device_step &step : steps)
                loader.move_tables(step);
            sources.push_back({{source.cell_sizes, source.cell_sizes + source.n_columns},
                               n_columns,
                               loader.copy(steps.data(), steps.size()),
                               steps.size(),
                               source.returns_fields});
            n_columns += source.n_columns;
            most_steps = std::max(most_steps, steps.size());
        }
        channel.finish();
    }

    std::vector<Source> sources;
    evt_device_vocabulary vocabulary = {};
    size_t n_columns = 0, most_steps = 0;

  private:
    using Tables = std::vector<std::unique_ptr<Memory>>;

    struct Loader {
        const std::shared_ptr<Budget> &budget;
        Channel &channel;
        Tables &tables;
        std::map<const int32_t *, const int32_t *>
            ids; // A saved tokenizer's fields share one table.

        template <class Item> const Item *copy(const Item *items, size_t count) {
            tables.push_back(std::make_unique<Memory>(budget, count * sizeof(Item),
                                                      Purpose{"the tokenizer", ""}));
            channel.upload(tables.back()->data, items, count * sizeof(Item));
            return reinterpret_cast<const Item *>(tables.back()->data);
        }

        const evt_sorted *copy_groups(std::vector<evt_sorted> groups) {
            std::vector<double> all;
            for (const evt_sorted &group : groups) {
                if (group.values) all.insert(all.end(), group.values, group.values + group.count);
            }
            const double *next = copy(all.data(), all.size());
            for (evt_sorted &group : groups) {
                if (!group.values) continue;
                group.values = next;
                next += group.count;
            }
            return copy(groups.data(), groups.size());
        }

        void move_tables(evt_device_step &step) {
            if (step.ids && !ids[step.ids]) ids[step.ids] = copy(step.ids, step.n_ids);
            if (step.ids) step.ids = ids[step.ids];
            if (step.cuts.values) step.cuts.values = copy(step.cuts.values, step.cuts.count);
            if (step.group_cuts)
                step.group_cuts = copy_groups({step.group_cuts, step.group_cuts + step.n_groups});
        }
    };

    Tables tables;
};

// ---- The kernel ----

// How many cuts are below the value.
EVT_KERNEL inline size_t rank_among(evt_sorted cuts, double value) {
    return count_passing(cuts.count, [=](size_t i) { return cuts.values[i] < value; });
}

// One row of a block on the device.
struct Row {
    char *const *columns;
    size_t index;

    template <class Cell> EVT_KERNEL Cell cell(uint32_t column) const {
        return reinterpret_cast<const Cell *>(columns[column])[index];
    }
};

EVT_KERNEL inline int32_t number_id(const evt_device_vocabulary &vocabulary,
                                    const evt_device_step &step, Row row, double value) {
    int32_t first = vocabulary.first_bucket;
    if (!evt_kvt_is_ranked(value)) return evt_kvt_unranked_id(first, value);
    if (step.group_cuts) {
        evt_sorted cuts = step.group_cuts[row.cell<uint32_t>(step.group_column)];
        if (cuts.values)
            return evt_kvt_id_in_group(first, vocabulary.num_buckets, rank_among(cuts, value),
                                       cuts.count);
    }
    if (!step.cuts.values) return EVT_KVT_UNK;
    return evt_kvt_id_by_rank(first, rank_among(step.cuts, value));
}

EVT_KERNEL inline int32_t value_id(const evt_device_vocabulary &vocabulary,
                                   const evt_device_step &step, Row row,
                                   evt_device_counts *counts) {
    if (step.kind == EVT_DEVICE_SKIP) return EVT_KVT_PAD;
    int32_t id = EVT_KVT_UNK;
    bool missing = false, unknown = false;
    if (step.kind == EVT_DEVICE_LOOK_UP) {
        uint32_t code = row.cell<uint32_t>(step.column);
        id = step.ids[code];
        missing = code == vocabulary.missing_code;
        unknown = evt_kvt_is_outside(id, vocabulary.hash_offset, vocabulary.n_hashes);
    } else {
        double value = row.cell<double>(step.column);
        missing = evt_sign_of(value) == EVT_NO_SIGN;
        if (step.kind == EVT_DEVICE_SIGN) {
            id = vocabulary.signs[evt_sign_of(value)];
        } else {
            id = number_id(vocabulary, step, row,
                           step.kind == EVT_DEVICE_MAGNITUDE ? fabs(value) : value);
            unknown = id == EVT_KVT_UNK;
        }
    }
    if (missing) count_one(&counts->missing);
    if (unknown && !missing) count_one(&counts->unknown);
    return id;
}

// A thread for each id, so that neighbours write side by side.
inline void make_ids(Stream &stream, const Program &program, uint32_t source, Row first,
                     size_t count, int32_t *ids, evt_device_counts *counts) {
    evt_device_vocabulary vocabulary = program.vocabulary;
    const evt_device_step *steps = program.sources[source].steps;
    size_t width = program.sources[source].n_steps;
    stream.clear(counts, width * sizeof *counts);
    stream.for_each(count * width, [=] EVT_KERNEL(size_t i) {
        Row row{first.columns, first.index + i / width};
        ids[i] = value_id(vocabulary, steps[i % width], row, &counts[i % width]);
    });
    totals[IDS_MADE] += count * width;
}

} // namespace evt_cuda
