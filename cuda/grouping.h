// The kernels that unpack a piece's rows, put them in the order of histories, and move their cells.
#pragma once

#include <utility>

#include "device/api.h"
#include "search.h"

namespace evt_cuda {

// Rows are numbered from 0, through the slices in turn.
struct Slice {
    size_t first_format; // In the piece's `formats`.
    size_t first_column; // Of its source, in the piece's `columns`.
    uint32_t first_row, n_columns, source;
};

// What the host learns from a sort, before it fetches the rest.
struct Verdict {
    uint32_t n_ends;
    uint32_t disorder; // Not 0 if some entity's rows are not in order.
};

// A piece's arrays, all on the device. Kernels take it by value.
struct Piece {
    uint32_t n_rows, n_slices;

    // The slices' cells stay as narrow as their chunks had them. A format's `start` is in `cells`.
    Slice *slices;
    evt_chunk_column *formats;
    uint8_t *cells;

    // By a row's number.
    uint32_t *slice_of, *places;
    uint64_t *hashes, *times, *origins;

    uint32_t *order, *spare_order, *ends;
    uint64_t *keys, *sorted_keys;
    uint8_t *is_last;
    Scratch scratch;
    Verdict *verdict;

    // Each source's block: how many rows it has, and each column's cells, or null for texts.
    uint32_t *block_sizes;
    char **columns;

    int32_t *ids;
    evt_device_counts *counts;
};

// A cell may lie at any address, and a GPU faults on a wide load that is not aligned.
EVT_KERNEL inline uint64_t unpack(const Piece &piece, const Slice &slice, size_t row,
                                  size_t column) {
    evt_chunk_column format = piece.formats[slice.first_format + column];
    const uint8_t *bytes = piece.cells + format.start + (row - slice.first_row) * format.width;
    uint64_t cell = 0;
    for (unsigned i = 0; i < format.width; i++)
        cell |= static_cast<uint64_t>(bytes[i]) << 8 * i;
    return evt_value_of_cell(cell, &format, static_cast<evt_stored_as>(format.stored_as));
}

inline void unpack_keys(Stream &stream, Piece piece) {
    stream.for_each(piece.n_rows, [=] EVT_KERNEL(size_t row) {
        const Slice *slices = piece.slices;
        size_t own =
            count_passing(piece.n_slices, [=](size_t i) { return slices[i].first_row <= row; }) - 1;
        piece.slice_of[row] = static_cast<uint32_t>(own);
        piece.hashes[row] = unpack(piece, slices[own], row, 0);
        piece.times[row] = unpack(piece, slices[own], row, 1);
        piece.origins[row] = unpack(piece, slices[own], row, 2);
        piece.order[row] = static_cast<uint32_t>(row);
    });
}

// With its sign bit flipped, a time compares rightly as an unsigned number.
constexpr uint64_t SIGN_BIT = uint64_t{1} << 63;

// A stable sort of `order`, by values[row] ^ flip.
inline void sort_by(Stream &stream, Piece &piece, const uint64_t *values, uint64_t flip) {
    uint64_t *keys = piece.keys;
    const uint32_t *order = piece.order;
    stream.for_each(piece.n_rows, [=] EVT_KERNEL(size_t i) { keys[i] = values[order[i]] ^ flip; });
    stream.sort_pairs(piece.scratch, keys, piece.sorted_keys, order, piece.spare_order,
                      piece.n_rows);
    std::swap(piece.order, piece.spare_order);
}

// After a sort by hash: find where each hash ends, and whether its rows are in order already.
inline void find_ends(Stream &stream, Piece piece) {
    stream.clear(piece.verdict, sizeof *piece.verdict);
    stream.for_each(piece.n_rows, [=] EVT_KERNEL(size_t i) {
        bool is_last = i + 1 == piece.n_rows || piece.sorted_keys[i] != piece.sorted_keys[i + 1];
        piece.is_last[i] = is_last;
        if (is_last) return;
        uint32_t row = piece.order[i], next = piece.order[i + 1];
        uint64_t time = piece.times[row] ^ SIGN_BIT, next_time = piece.times[next] ^ SIGN_BIT;
        if (time > next_time || (time == next_time && piece.origins[row] > piece.origins[next]))
            count_one(&piece.verdict->disorder);
    });
    stream.list_ends(piece.scratch, piece.is_last, piece.ends, &piece.verdict->n_ends,
                     piece.n_rows);
}

inline void move_cells(Stream &stream, Piece piece) {
    stream.for_each(piece.n_rows, [=] EVT_KERNEL(size_t row) {
        Slice slice = piece.slices[piece.slice_of[row]];
        uint32_t place = piece.places[row];
        if (place >= piece.block_sizes[slice.source]) return;
        for (size_t column = 0; column < slice.n_columns; column++) {
            char *cells = piece.columns[slice.first_column + column];
            if (!cells) continue;
            uint64_t value = unpack(piece, slice, row, column);
            if (piece.formats[slice.first_format + column].stored_as == EVT_STORED_CODE) {
                reinterpret_cast<uint32_t *>(cells)[place] = static_cast<uint32_t>(value);
            } else {
                reinterpret_cast<uint64_t *>(cells)[place] = value;
            }
        }
    });
}

} // namespace evt_cuda
