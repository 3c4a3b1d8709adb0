// The system on a GPU. Every call to CUDA and to CUB is in this file.
#pragma once

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_select.cuh>
#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/system/cuda/execution_policy.h>
#include <thrust/system/system_error.h>

#include <algorithm>
#include <cstdint>
#include <memory>

#include "failure.h"

// For the lambdas that Stream::for_each() runs, and for all that they call.
#define EVT_KERNEL __host__ __device__

namespace evt_cuda {

constexpr int32_t DLPACK_DEVICE_TYPE = 2;

// The runtime remembers a failure, and Thrust would take it for that of its next kernel.
inline bool failed(cudaError_t status) {
    if (status != cudaSuccess) (void)cudaGetLastError();
    return status != cudaSuccess;
}

// CUDA takes memory and loads code when it first needs them, so almost any call can fail for lack
// of either.
inline std::string explain(cudaError_t status, const std::string &action) {
    std::string cause =
        std::string(cudaGetErrorString(status)) + " (" + cudaGetErrorName(status) + ")";
    switch (status) {
    case cudaErrorMemoryAllocation:
        return "too little memory to " + action + "; free some on the device, or use the CPU";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorJitCompilerNotFound:
    case cudaErrorJitCompilationDisabled:
        return "the device cannot run this library: " + cause +
               "; build it for this GPU, as in `make cuda CUDA_ARCHS=75`";
    case cudaErrorInitializationError:
        return "cannot " + action + ": " + cause +
               "; if this process was forked from one that uses CUDA, spawn it instead";
    default:
        return "cannot " + action + ": " + cause;
    }
}

inline void check(cudaError_t status, const char *action) {
    if (failed(status)) throw Failure(explain(status, action));
}

EVT_KERNEL inline void count_one(uint32_t *counter) {
#ifdef __CUDA_ARCH__
    atomicAdd(counter, 1U);
#else
    ++*counter;
#endif
}

// ---- Devices ----

class Gpu {
  public:
    explicit Gpu(int number) : index(number) {
        // Linking the driver would keep this library from loading on a machine that has none.
        void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
        if (driver) {
            get_context = reinterpret_cast<decltype(get_context)>(dlsym(driver, "cuCtxGetCurrent"));
            set_context = reinterpret_cast<decltype(set_context)>(dlsym(driver, "cuCtxSetCurrent"));
        }
        if (!get_context || !set_context) {
            throw Failure("NVIDIA's driver (libcuda.so.1) is not installed; install it, give the "
                          "container a GPU, or use the CPU");
        }
        int count = 0;
        cudaError_t status = cudaGetDeviceCount(&count);
        if (failed(status) && status == cudaErrorInsufficientDriver) {
            throw Failure("NVIDIA's driver is too old for CUDA " +
                          std::to_string(CUDART_VERSION / 1000) +
                          "; update it, or run `make cuda` with an older nvcc");
        }
        if (status == cudaErrorNoDevice) {
            count = 0;
        } else {
            check(status, "start CUDA");
        }
        if (index >= count) {
            throw Failure("there is no such device: the driver shows " + std::to_string(count) +
                          "; see nvidia-smi and CUDA_VISIBLE_DEVICES");
        }
    }

    // While it lives, the thread's calls go to this device. Then the thread gets back what it had,
    // since it may be the caller's, where PyTorch works on another. cudaSetDevice() could not do
    // that: a thread that had none would start device 0, and take memory there.
    class Use {
      public:
        explicit Use(const Gpu &used) noexcept : gpu(used) {
            if (gpu.get_context(&before) != CUDA_SUCCESS) before = nullptr;
            status = cudaSetDevice(gpu.index);
        }
        Use(const Use &) = delete;
        Use &operator=(const Use &) = delete;
        ~Use() {
            (void)gpu.set_context(before);
        }
        void require() const {
            check(status, "use the device");
        }

      private:
        const Gpu &gpu;
        CUcontext before = nullptr;
        cudaError_t status = cudaSuccess;
    };

  private:
    int index;
    decltype(&cuCtxGetCurrent) get_context = nullptr;
    decltype(&cuCtxSetCurrent) set_context = nullptr;
};

// ---- Memory. These, and all below, act on the device that is in use. ----

inline size_t free_device_memory() {
    size_t available = 0, total = 0;
    check(cudaMemGetInfo(&available, &total), "measure the device's memory");
    return available;
}

// Null if there is too little. It is aligned to 256 bytes.
inline char *device_allocate(size_t size) {
    void *data = nullptr;
    cudaError_t status = cudaMalloc(&data, size);
    if (failed(status) && status == cudaErrorMemoryAllocation) return nullptr;
    check(status, "allocate memory on the device");
    return static_cast<char *>(data);
}

// PyTorch lets go of an array while its kernels that read it are still queued, on streams that are
// not known here. cudaFree() does not promise to wait for those.
inline void device_free(char *data) {
    (void)failed(cudaDeviceSynchronize());
    (void)failed(cudaFree(data));
}

inline char *pinned_allocate(size_t size) {
    void *data = nullptr;
    cudaError_t status = cudaHostAlloc(&data, size, cudaHostAllocDefault);
    if (failed(status) && status == cudaErrorMemoryAllocation)
        throw Failure("too little memory can be pinned on the host; use fewer threads, or the CPU");
    check(status, "pin memory on the host");
    return static_cast<char *>(data);
}

inline void pinned_free(char *data) {
    (void)failed(cudaFreeHost(data));
}

// ---- Streams ----

// A moment in a stream's work. Waiting for one that was never set returns at once.
class Event {
  public:
    Event() {
        check(cudaEventCreateWithFlags(&handle, cudaEventDisableTiming), "make an event");
    }
    Event(const Event &) = delete;
    Event &operator=(const Event &) = delete;
    ~Event() {
        (void)failed(cudaEventDestroy(handle));
    }

    cudaEvent_t handle = nullptr;
};

// Room for CUB to work in, on the device.
struct Scratch {
    void *data;
    size_t size;
};

// Work runs in the order in which it was given, at some time before the next wait returns.
class Stream {
  public:
    Stream() {
        check(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking), "make a stream");
    }
    Stream(const Stream &) = delete;
    Stream &operator=(const Stream &) = delete;
    ~Stream() {
        (void)failed(cudaStreamSynchronize(handle));
        (void)failed(cudaStreamDestroy(handle));
    }

    void to_device(void *to, const void *pinned, size_t size) {
        check(cudaMemcpyAsync(to, pinned, size, cudaMemcpyHostToDevice, handle),
              "copy to the device");
    }
    void to_host(void *pinned, const void *from, size_t size) {
        check(cudaMemcpyAsync(pinned, from, size, cudaMemcpyDeviceToHost, handle),
              "copy from the device");
    }
    void within_device(void *to, const void *from, size_t size) {
        check(cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToDevice, handle),
              "copy on the device");
    }
    void clear(void *data, size_t size) {
        check(cudaMemsetAsync(data, 0, size, handle), "clear memory on the device");
    }

    template <class Kernel> void for_each(size_t count, Kernel kernel) {
        try {
            thrust::for_each_n(thrust::cuda::par_nosync.on(handle),
                               thrust::counting_iterator<size_t>(0), count, kernel);
        } catch (const thrust::system_error &error) {
            throw Failure(explain(static_cast<cudaError_t>(error.code().value()), "run a kernel"));
        }
    }

    // A stable sort. No output may overlap an input.
    void sort_pairs(Scratch scratch, const uint64_t *keys, uint64_t *sorted_keys,
                    const uint32_t *values, uint32_t *sorted_values, uint32_t count) {
        check(run_sort(scratch.data, scratch.size, keys, sorted_keys, values, sorted_values, count),
              "sort");
    }

    // List i + 1 for each flag i that is set, and count those.
    void list_ends(Scratch scratch, const uint8_t *flags, uint32_t *ends, uint32_t *n_ends,
                   uint32_t count) {
        check(run_select(scratch.data, scratch.size, flags, ends, n_ends, count),
              "find the histories");
    }

    // What those two need. Given no room, CUB only measures.
    size_t scratch_size(uint32_t count) {
        size_t sorting = 0, selecting = 0;
        check(run_sort(nullptr, sorting, nullptr, nullptr, nullptr, nullptr, count), "plan a sort");
        check(run_select(nullptr, selecting, nullptr, nullptr, nullptr, count), "plan a selection");
        return std::max(sorting, selecting);
    }

    void mark(Event &event) {
        check(cudaEventRecord(event.handle, handle), "record an event");
    }
    void wait_for(const Event &event) {
        check(cudaEventSynchronize(event.handle), "finish the device's work");
    }
    void wait() {
        check(cudaStreamSynchronize(handle), "finish the device's work");
    }

  private:
    cudaError_t run_sort(void *room, size_t &size, const uint64_t *keys, uint64_t *sorted_keys,
                         const uint32_t *values, uint32_t *sorted_values, uint32_t count) {
        return cub::DeviceRadixSort::SortPairs(room, size, keys, sorted_keys, values, sorted_values,
                                               count, 0, 64, handle);
    }
    cudaError_t run_select(void *room, size_t &size, const uint8_t *flags, uint32_t *ends,
                           uint32_t *n_ends, uint32_t count) {
        return cub::DeviceSelect::Flagged(room, size, thrust::counting_iterator<uint32_t>(1), flags,
                                          ends, n_ends, static_cast<int64_t>(count), handle);
    }

    cudaStream_t handle = nullptr;
};

// Whether the library has code for this device shows only when a kernel is started.
inline void try_kernel() {
    Stream stream;
    stream.for_each(1, [] EVT_KERNEL(size_t) {});
    stream.wait();
}

} // namespace evt_cuda
