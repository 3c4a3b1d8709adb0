// Copies between the host and the device. They go through two pinned buffers in turn, so the CPU
// fills or empties one while the other crosses. The device never sees the caller's memory.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "device/api.h"
#include "system.h"
#include "totals.h"

namespace evt_cuda {

class Channel {
  public:
    // An upload may be gathered from many places. What is added can be reused at once.
    void begin_upload(void *to) {
        target = static_cast<char *>(to);
    }
    void add(const void *from, size_t size) {
        for (const char *next = static_cast<const char *>(from); size > 0;) {
            size_t part = std::min(size, EVT_DEVICE_COPY_SIZE - filled);
            std::memcpy(buffer() + filled, next, part);
            filled += part;
            next += part;
            size -= part;
            if (filled == EVT_DEVICE_COPY_SIZE) send();
        }
    }
    void end_upload() {
        if (filled > 0) send();
    }

    void upload(void *to, const void *from, size_t size) {
        begin_upload(to);
        add(from, size);
        end_upload();
    }
    template <class Item> void upload(Item *to, const std::vector<Item> &from) {
        upload(static_cast<void *>(to), static_cast<const void *>(from.data()),
               from.size() * sizeof(Item));
    }

    // `to` has the bytes once finish() returns.
    void download(void *to, const void *from, size_t size) {
        for (size_t done = 0; done < size; done += EVT_DEVICE_COPY_SIZE) {
            size_t part = std::min(size - done, EVT_DEVICE_COPY_SIZE);
            stream.to_host(buffer(), static_cast<const char *>(from) + done, part);
            arrivals[turn] = {static_cast<char *>(to) + done, part};
            switch_buffers();
        }
        totals[BYTES_DOWN] += size;
    }

    // Wait for all copies and kernels.
    void finish() {
        stream.wait();
        deliver(1 - turn);
    }

  private:
    struct Arrival {
        char *to;
        size_t size;
    };

    char *buffer() const {
        return pinned.get() + turn * EVT_DEVICE_COPY_SIZE;
    }

    void send() {
        stream.to_device(target, buffer(), filled);
        totals[BYTES_UP] += filled;
        target += filled;
        filled = 0;
        switch_buffers();
    }

    // The buffer whose turn it is has no copy under way, and nothing left to deliver.
    void switch_buffers() {
        stream.mark(copied[turn]);
        turn = 1 - turn;
        stream.wait_for(copied[turn]);
        deliver(turn);
    }

    void deliver(size_t which) {
        Arrival &arrival = arrivals[which];
        if (arrival.size > 0)
            std::memcpy(arrival.to, pinned.get() + which * EVT_DEVICE_COPY_SIZE, arrival.size);
        arrival = {};
    }

    std::unique_ptr<char, void (*)(char *)> pinned{pinned_allocate(2 * EVT_DEVICE_COPY_SIZE),
                                                   pinned_free};
    Event copied[2];
    Arrival arrivals[2] = {};
    size_t turn = 0, filled = 0;
    char *target = nullptr;

  public:
    // It comes last so that it ends first, with its copies, before the buffers are freed.
    Stream stream;
};

} // namespace evt_cuda
