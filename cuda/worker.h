// One thread's work on the device: a stream, the piece that it holds, and the ids that it keeps.
#pragma once

#include <numeric>
#include <optional>

#include "grouping.h"
#include "patterns.h"
#include "program.h"

namespace evt_cuda {

struct Device {
    std::shared_ptr<Budget> budget;
    Program program;
    size_t share = 0; // Of the memory, for each worker's piece.

    // A piece aims at half of a share, which leaves room for ids that stay, and for long histories.
    size_t divide_among(size_t n_workers) {
        share = budget->room() / n_workers;
        size_t row_size = 0;
        for (const Program::Source &source : program.sources) {
            size_t cells =
                std::accumulate(source.cell_sizes.begin(), source.cell_sizes.end(), size_t{0});
            // At worst, each row is a slice of its own.
            size_t slice = sizeof(Slice) + source.cell_sizes.size() * sizeof(evt_chunk_column);
            row_size = std::max(row_size, 2 * cells + slice + source.n_steps * sizeof(int32_t));
        }
        constexpr size_t SORTING_SIZE = 80; // For each row: the other arrays of a Piece, and CUB's.
        return share / 2 / (row_size + SORTING_SIZE);
    }
};

class Worker {
  public:
    explicit Worker(const Device &owner) : device(owner), program(owner.program) {
    }

    void sort(evt_device_order &out, const evt_device_slice *slices, size_t n_slices) {
        upload_piece(slices, n_slices);
        Stream &stream = channel.stream;
        unpack_keys(stream, piece);
        sort_by(stream, piece, piece.hashes, 0);
        find_ends(stream, piece);
        Verdict verdict = {};
        channel.download(&verdict, piece.verdict, sizeof verdict);
        channel.finish();
        // Input in time order is finished by now. The ends hold for the full sort too.
        if (verdict.disorder > 0) {
            sort_by(stream, piece, piece.origins, 0);
            sort_by(stream, piece, piece.times, SIGN_BIT);
            sort_by(stream, piece, piece.hashes, 0);
        }
        size_t count = piece.n_rows;
        channel.download(out.hashes, piece.hashes, count * sizeof *out.hashes);
        channel.download(out.times, piece.times, count * sizeof *out.times);
        channel.download(out.origins, piece.origins, count * sizeof *out.origins);
        channel.download(out.order, piece.order, count * sizeof *out.order);
        channel.download(out.ends, piece.ends, verdict.n_ends * sizeof *out.ends);
        channel.finish();
        out.n_ends = verdict.n_ends;
        totals[PIECES]++;
        totals[ROWS_SORTED] += count;
    }

    void move(const evt_device_block *blocks, const uint32_t *places) {
        std::vector<uint32_t> sizes(program.sources.size());
        for (size_t i = 0; i < sizes.size(); i++)
            sizes[i] = static_cast<uint32_t>(blocks[i].count);
        channel.upload(piece.block_sizes, sizes);
        channel.upload(piece.places, places, piece.n_rows * sizeof *places);
        move_cells(channel.stream, piece);
        for (size_t i = 0; i < sizes.size(); i++) {
            const Program::Source &source = program.sources[i];
            size_t wanted = source.returns_fields ? source.cell_sizes.size() : EVT_DEVICE_KEYS;
            for (size_t column = 0; sizes[i] > 0 && column < wanted; column++) {
                channel.download(blocks[i].columns[column], columns[source.first_column + column],
                                 blocks[i].count * source.cell_sizes[column]);
            }
        }
        channel.finish();
    }

    void tokenize(evt_device_rows &rows) {
        const Program::Source &source = program.sources[rows.source];
        size_t ids_size = rows.count * source.n_steps * sizeof(int32_t);
        int32_t *ids = piece.ids;
        if (!rows.ids) {
            size_t times_size = rows.count * sizeof(int64_t);
            char *times = keep(times_size);
            channel.stream.within_device(
                times, columns[source.first_column + 1] + rows.first * sizeof(int64_t), times_size);
            rows.kept_times = times;
            rows.kept_ids = ids = reinterpret_cast<int32_t *>(keep(ids_size));
        }
        make_ids(channel.stream, program, rows.source,
                 {piece.columns + source.first_column, rows.first}, rows.count, ids, piece.counts);
        if (rows.ids) channel.download(rows.ids, ids, ids_size);
        channel.download(rows.counts, piece.counts, source.n_steps * sizeof *rows.counts);
        channel.finish();
    }

    void fill(const evt_device_fill &what) {
        if (what.kind == EVT_DEVICE_FROM_HOST) {
            channel.upload(what.to, what.from, what.size);
        } else if (what.kind == EVT_DEVICE_FROM_DEVICE) {
            channel.stream.within_device(what.to, what.from, what.size);
        } else {
            fill_pattern(what);
        }
    }

    void wait() {
        channel.finish();
    }

    const Device &device;

  private:
    // Have `size` bytes in `workspace`, and lose what it held. One that is over the worker's share
    // is given back when a smaller one will do.
    char *reserve(size_t size, const Purpose &purpose) {
        if (workspace && size <= workspace->size &&
            workspace->size <= std::max(device.share, aligned(size)))
            return workspace->data;
        channel.finish();
        workspace.reset();
        size_t ample = size + size / 4;
        return workspace.emplace(device.budget, ample <= device.share / 2 ? ample : size, purpose)
            .data;
    }

    // Slabs double up to a limit, so that allocations are few and little is wasted.
    char *keep(size_t size) {
        constexpr size_t LARGEST_SLAB = size_t{64} << 20;
        if (slabs.empty() || size > slabs.back()->size - slab_used) {
            size_t next = slabs.empty()
                              ? 0
                              : std::min({2 * slabs.back()->size, LARGEST_SLAB, device.share / 8});
            slabs.push_back(
                std::make_unique<Memory>(device.budget, std::max(size, next), rows_that_stay()));
            slab_used = 0;
        }
        char *data = slabs.back()->data + slab_used;
        slab_used += aligned(size);
        return data;
    }

    void fill_pattern(const evt_device_fill &what) {
        size_t size = (what.count + (what.kind == EVT_DEVICE_STEPS ? 1 : 0)) * sizeof(int32_t);
        auto *given = reinterpret_cast<int32_t *>(reserve(size, rows_that_stay()));
        auto *out = static_cast<int32_t *>(what.to);
        channel.upload(given, what.from, size);
        if (what.kind == EVT_DEVICE_CYCLE) {
            repeat_cycle(channel.stream, out, what.size / sizeof *out, given, what.count);
        } else {
            count_in_steps(channel.stream, out, what.size / sizeof *out, given, what.count,
                           what.step);
        }
    }

    // ---- Bringing a piece over ----

    struct Extent {
        std::vector<Slice> slices;
        std::vector<evt_chunk_column> formats;
        std::vector<size_t> rows_of; // Each source.
        size_t n_rows = 0, cells_size = 0;
    };

    void measure(const evt_device_slice *slices, size_t n_slices) {
        extent.slices.clear();
        extent.formats.clear();
        extent.rows_of.assign(program.sources.size(), 0);
        extent.n_rows = extent.cells_size = 0;
        for (const evt_device_slice *slice = slices; slice < slices + n_slices; slice++) {
            const Program::Source &source = program.sources[slice->source];
            extent.slices.push_back(
                {extent.formats.size(), source.first_column, static_cast<uint32_t>(extent.n_rows),
                 static_cast<uint32_t>(source.cell_sizes.size()), slice->source});
            for (size_t column = 0; column < source.cell_sizes.size(); column++) {
                evt_chunk_column format = slice->columns[column];
                if (source.cell_sizes[column] == 0) format.width = 0;
                format.start = extent.cells_size;
                extent.cells_size += size_t{slice->count} * format.width;
                extent.formats.push_back(format);
            }
            extent.n_rows += slice->count;
            extent.rows_of[slice->source] += slice->count;
        }
    }

    size_t lay_out(Cutter cutter, size_t scratch_size) {
        size_t count = extent.n_rows, n_ids = 0;
        piece.n_rows = static_cast<uint32_t>(count);
        piece.n_slices = static_cast<uint32_t>(extent.slices.size());
        piece.slices = cutter.take<Slice>(extent.slices.size());
        piece.formats = cutter.take<evt_chunk_column>(extent.formats.size());
        piece.cells = cutter.take<uint8_t>(extent.cells_size);
        for (uint32_t **array :
             {&piece.slice_of, &piece.places, &piece.order, &piece.spare_order, &piece.ends})
            *array = cutter.take<uint32_t>(count);
        for (uint64_t **array :
             {&piece.hashes, &piece.times, &piece.origins, &piece.keys, &piece.sorted_keys})
            *array = cutter.take<uint64_t>(count);
        piece.is_last = cutter.take<uint8_t>(count);
        piece.scratch = {cutter.take<char>(scratch_size), scratch_size};
        piece.verdict = cutter.take<Verdict>(1);
        piece.block_sizes = cutter.take<uint32_t>(program.sources.size());
        piece.columns = cutter.take<char *>(program.n_columns);
        columns.clear();
        for (size_t i = 0; i < program.sources.size(); i++) {
            for (uint8_t size : program.sources[i].cell_sizes)
                columns.push_back(size > 0 ? cutter.take<char>(extent.rows_of[i] * size) : nullptr);
            n_ids = std::max(n_ids, extent.rows_of[i] * program.sources[i].n_steps);
        }
        piece.ids = cutter.take<int32_t>(n_ids);
        piece.counts = cutter.take<evt_device_counts>(program.most_steps);
        return cutter.size;
    }

    static const char *cells_of(const evt_device_slice &slice, size_t column) {
        return slice.chunk + slice.columns[column].start +
               size_t{slice.first} * slice.columns[column].width;
    }

    void upload_piece(const evt_device_slice *slices, size_t n_slices) {
        measure(slices, n_slices);
        size_t scratch_size = channel.stream.scratch_size(static_cast<uint32_t>(extent.n_rows));
        Purpose purpose{"a piece of " + std::to_string(extent.n_rows) + " rows",
                        ", use fewer threads, shorten the longest histories with `max_events`"};
        lay_out(Cutter(reserve(lay_out(Cutter(), scratch_size), purpose)), scratch_size);
        channel.upload(piece.slices, extent.slices);
        channel.upload(piece.formats, extent.formats);
        channel.upload(piece.columns, columns);
        channel.begin_upload(piece.cells);
        for (size_t i = 0; i < n_slices; i++) {
            // Slices are short and far apart, so the processor is told of the next one.
            for (size_t column = 0; i + 1 < n_slices && column < extent.slices[i + 1].n_columns;
                 column++)
                __builtin_prefetch(cells_of(slices[i + 1], column));
            for (size_t column = 0; column < extent.slices[i].n_columns; column++) {
                size_t width = extent.formats[extent.slices[i].first_format + column].width;
                channel.add(cells_of(slices[i], column), slices[i].count * width);
            }
        }
        channel.end_upload();
    }

    const Program &program;
    std::optional<Memory> workspace;
    std::vector<std::unique_ptr<Memory>> slabs;
    size_t slab_used = 0;
    Extent extent;
    Piece piece = {};
    std::vector<char *> columns; // The host's copy of the piece's.
    Channel channel;             // Last, so that its work has ended before any memory is freed.
};

} // namespace evt_cuda
