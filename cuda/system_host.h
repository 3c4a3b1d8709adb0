// The system on Thrust's host back end, for testing without a GPU. See system_cuda.h for what each
// call means.
//
// It is as unforgiving as a GPU where it can be. New memory holds rubbish, and a stream does
// nothing until it is waited for. So a missing wait, or a buffer that is reused too soon, gives
// wrong bytes.
#pragma once

#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/sort.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>

#include "failure.h"

#define EVT_KERNEL

namespace evt_cuda {

constexpr int32_t DLPACK_DEVICE_TYPE = 1;

inline void count_one(uint32_t *counter) {
    ++*counter;
}

class Gpu {
  public:
    explicit Gpu(int index) {
        if (index > 0) throw Failure("there is no such device: the host back end has 1");
    }

    class Use {
      public:
        explicit Use(const Gpu &) noexcept {
        }
        void require() const {
        }
    };
};

inline size_t free_device_memory() {
    return static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) *
           static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

inline char *device_allocate(size_t size) {
    void *data = nullptr;
    if (posix_memalign(&data, 256, size) != 0) return nullptr;
    return static_cast<char *>(std::memset(data, 0xa5, size));
}

inline void device_free(char *data) {
    std::free(data);
}

inline char *pinned_allocate(size_t size) {
    return new char[size];
}

inline void pinned_free(char *data) {
    delete[] data;
}

struct Event {
    size_t after = 0; // So many of the stream's tasks.
};

struct Scratch {
    void *data;
    size_t size;
};

class Stream {
  public:
    void to_device(void *to, const void *pinned, size_t size) {
        within_device(to, pinned, size);
    }
    void to_host(void *pinned, const void *from, size_t size) {
        within_device(pinned, from, size);
    }
    void within_device(void *to, const void *from, size_t size) {
        tasks.emplace_back([=] { std::memcpy(to, from, size); });
    }
    void clear(void *data, size_t size) {
        tasks.emplace_back([=] { std::memset(data, 0, size); });
    }

    // Backwards, since a kernel may not rely on the order of its threads.
    template <class Kernel> void for_each(size_t count, Kernel kernel) {
        tasks.emplace_back([=] {
            thrust::for_each_n(thrust::device, thrust::counting_iterator<size_t>(0), count,
                               [&](size_t i) { kernel(count - 1 - i); });
        });
    }

    void sort_pairs(Scratch scratch, const uint64_t *keys, uint64_t *sorted_keys,
                    const uint32_t *values, uint32_t *sorted_values, uint32_t count) {
        clear(scratch.data, scratch.size);
        tasks.emplace_back([=] {
            thrust::copy_n(thrust::device, keys, count, sorted_keys);
            thrust::copy_n(thrust::device, values, count, sorted_values);
            thrust::stable_sort_by_key(thrust::device, sorted_keys, sorted_keys + count,
                                       sorted_values);
        });
    }

    void list_ends(Scratch scratch, const uint8_t *flags, uint32_t *ends, uint32_t *n_ends,
                   uint32_t count) {
        clear(scratch.data, scratch.size);
        tasks.emplace_back([=] {
            thrust::counting_iterator<uint32_t> first(1);
            uint32_t *last = thrust::copy_if(thrust::device, first, first + count, flags, ends,
                                             [](uint8_t flag) { return flag != 0; });
            *n_ends = static_cast<uint32_t>(last - ends);
        });
    }

    // About what CUB takes, so that pieces are as large here as there.
    static size_t scratch_size(uint32_t count) {
        return 1024 + size_t{13} * count;
    }

    void mark(Event &event) const {
        event.after = done + tasks.size();
    }
    void wait_for(const Event &event) {
        for (; done < event.after; done++) {
            tasks.front()();
            tasks.pop_front();
        }
    }
    void wait() {
        wait_for({done + tasks.size()});
    }

  private:
    std::deque<std::function<void()>> tasks;
    size_t done = 0;
};

inline void try_kernel() {
}

} // namespace evt_cuda
