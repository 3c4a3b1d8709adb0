// libevtok_cuda.so: the table of calls in device/api.h. nvcc compiles this file for GPUs, and any
// C++ compiler does for Thrust's host back end.
#include "worker.h"

namespace evt_cuda {
namespace {

template <class Work> evtok_status on_device(const Device &device, evtok_error *error, Work work) {
    return guarded(error, [&] {
        Gpu::Use use(device.budget->gpu);
        use.require();
        work();
    });
}

template <class Work> evtok_status on_worker(void *handle, evtok_error *error, Work work) {
    Worker &worker = *static_cast<Worker *>(handle);
    return on_device(worker.device, error, [&] { work(worker); });
}

evtok_status open_device(void **out, int index, size_t cap, evtok_error *error) {
    return guarded(error, [&] {
        auto device = std::make_unique<Device>();
        device->budget = std::make_shared<Budget>(index, cap);
        Gpu::Use use(device->budget->gpu);
        use.require();
        try_kernel();
        *out = device.release();
    });
}

void close_device(void *device) {
    delete static_cast<Device *>(device);
}

evtok_status load(void *handle, size_t *most_rows, const evt_device_program *program,
                  size_t n_workers, evtok_error *error) {
    Device &device = *static_cast<Device *>(handle);
    return on_device(device, error, [&] {
        device.program.load(device.budget, *program);
        *most_rows = device.divide_among(n_workers);
    });
}

evtok_status new_worker(void **out, void *handle, evtok_error *error) {
    const Device &device = *static_cast<Device *>(handle);
    return on_device(device, error, [&] { *out = new Worker(device); });
}

void free_worker(void *handle) {
    auto *worker = static_cast<Worker *>(handle);
    Gpu::Use use(worker->device.budget->gpu);
    delete worker;
}

evtok_status sort(void *handle, evt_device_order *out, const evt_device_slice *slices,
                  size_t n_slices, evtok_error *error) {
    return on_worker(handle, error, [&](Worker &worker) { worker.sort(*out, slices, n_slices); });
}

evtok_status move_rows(void *handle, const evt_device_block *blocks, const uint32_t *places,
                       evtok_error *error) {
    return on_worker(handle, error, [&](Worker &worker) { worker.move(blocks, places); });
}

evtok_status tokenize(void *handle, evt_device_rows *rows, evtok_error *error) {
    return on_worker(handle, error, [&](Worker &worker) { worker.tokenize(*rows); });
}

evtok_status allocate(void **out, void **data, void *handle, size_t size, evtok_error *error) {
    const Device &device = *static_cast<Device *>(handle);
    return on_device(device, error, [&] {
        auto *memory = new Memory(device.budget, size, rows_that_stay());
        *out = memory;
        *data = memory->data;
    });
}

void free_memory(void *memory) {
    delete static_cast<Memory *>(memory);
}

evtok_status fill(void *handle, const evt_device_fill *what, evtok_error *error) {
    return on_worker(handle, error, [&](Worker &worker) { worker.fill(*what); });
}

evtok_status wait_for_worker(void *handle, evtok_error *error) {
    return on_worker(handle, error, [](Worker &worker) { worker.wait(); });
}

} // namespace
} // namespace evt_cuda

extern "C" {

EVTOK_API extern const evt_device_api evtok_cuda_api;
const evt_device_api evtok_cuda_api = {EVT_DEVICE_RELEASE,    evt_cuda::DLPACK_DEVICE_TYPE,
                                       evt_cuda::open_device, evt_cuda::close_device,
                                       evt_cuda::load,        evt_cuda::new_worker,
                                       evt_cuda::free_worker, evt_cuda::sort,
                                       evt_cuda::move_rows,   evt_cuda::tokenize,
                                       evt_cuda::allocate,    evt_cuda::free_memory,
                                       evt_cuda::fill,        evt_cuda::wait_for_worker};

// NOLINTNEXTLINE(misc-use-internal-linkage): tests and the benchmark look it up.
EVTOK_API uint64_t evtok_cuda_total(int which) {
    return which >= 0 && which < evt_cuda::N_TOTALS ? evt_cuda::totals[which].load() : 0;
}
}
