// The device's memory, counted against the user's cap.
#pragma once

#include <algorithm>
#include <memory>

#include "system.h"
#include "totals.h"

namespace evt_cuda {

constexpr size_t ALIGNMENT = 256;

constexpr size_t aligned(size_t size) {
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

// A device, and how much of it is taken. Arrays that a caller keeps hold on to this.
struct Budget {
    Budget(int index, size_t most) : gpu(index), cap(most > 0 ? most : SIZE_MAX) {
    }

    size_t room() const {
        return std::min(cap - std::min(cap, used.load()), free_device_memory());
    }

    Gpu gpu;
    size_t cap;
    std::atomic<size_t> used{0};
};

// What some memory is for, and what a user who has too little can do about it.
struct Purpose {
    std::string what, advice;
};

inline Purpose rows_that_stay() {
    return {"the encoded rows", ", encode fewer entities at once"};
}

class Memory {
  public:
    // Even an empty one has an address, as consumers of DLPack expect.
    Memory(std::shared_ptr<Budget> owner, size_t wanted, const Purpose &purpose)
        : size(aligned(std::max<size_t>(wanted, 1))), budget(std::move(owner)) {
        size_t before = budget->used.fetch_add(size);
        bool allowed = before + size <= budget->cap;
        if (allowed) data = device_allocate(size);
        if (!data) {
            budget->used -= size;
            throw Failure("too little memory for " + purpose.what + ": that takes " +
                          spell_size(size) + ", beside the " + spell_size(before) +
                          " that evtok holds; " +
                          (allowed ? "free some on the device" : "raise EVTOK_DEVICE_MEMORY") +
                          purpose.advice + ", or use the CPU");
        }
        totals[BYTES_HELD] += size;
    }
    Memory(const Memory &) = delete;
    Memory &operator=(const Memory &) = delete;
    ~Memory() {
        Gpu::Use use(budget->gpu);
        device_free(data);
        budget->used -= size;
        totals[BYTES_HELD] -= size;
    }

    char *data = nullptr;
    size_t size;

  private:
    std::shared_ptr<Budget> budget;
};

// Cuts arrays out of one block, since each allocation would stall every stream. With no block, it
// only measures.
class Cutter {
  public:
    explicit Cutter(char *block = nullptr) : base(block) {
    }

    template <class Item> Item *take(size_t count) {
        size_t start = size;
        size += aligned(count * sizeof(Item));
        return base ? reinterpret_cast<Item *>(base + start) : nullptr;
    }

    size_t size = 0;

  private:
    char *base;
};

} // namespace evt_cuda
