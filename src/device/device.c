/* Naming a device, and loading its library. */
#include "device/device.h"

#include <dlfcn.h>
#include <stdlib.h>

#define LIBRARY "libevtok_cuda.so"
#define LIBRARY_VARIABLE "EVTOK_CUDA_LIBRARY"
#define MEMORY_VARIABLE "EVTOK_DEVICE_MEMORY"

evtok_status evt_device_parse(evt_context *ctx, int *index, const char *name) {
    static const char prefix[] = "cuda:";
    *index = !name || strcmp(name, "cpu") == 0 ? EVT_NO_DEVICE : 0;
    if (*index == EVT_NO_DEVICE || strcmp(name, "cuda") == 0) return EVTOK_OK;
    const char *digit = strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : "";
    for (; evt_is_digit(*digit) && *index < 10000; digit++) {
        *index = 10 * *index + (*digit - '0');
        if (digit[1] == '\0') return EVTOK_OK;
    }
    return EVT_FAIL(ctx, EVTOK_USAGE, "--device takes cpu, cuda or cuda:N, not '%.80s'", name);
}

/* NULL if it is unset or empty. */
static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* The library is never unloaded: arrays outlive the call, and CUDA keeps threads of its own. */
static evtok_status load_library(evt_context *ctx, const evt_device_api **out) {
    const char *chosen = variable(LIBRARY_VARIABLE), *path = chosen ? chosen : LIBRARY;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        return EVT_FAIL(ctx, EVTOK_DEVICE,
                        "a GPU needs " LIBRARY ", which did not load (%s); build it with `make "
                        "cuda`, and set " LIBRARY_VARIABLE " to its path",
                        dlerror());
    }
    *out = dlsym(library, EVT_DEVICE_SYMBOL);
    if (*out && strcmp((*out)->release, EVT_DEVICE_RELEASE) == 0) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_DEVICE,
                    "'%s' is not the GPU library of this evtok; build that with `make cuda`, from "
                    "the same source",
                    path);
}

static evtok_status read_cap(evt_context *ctx, int64_t *cap) {
    const char *text = variable(MEMORY_VARIABLE);
    *cap = 0;
    if (!text || (evtok_size_parse(cap, text, NULL) == EVTOK_OK && *cap > 0)) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE,
                    MEMORY_VARIABLE " needs a size such as 512M or 4G, not '%.80s'", text);
}

evtok_status evt_device_check(evt_context *ctx, const evt_device *device, evtok_status status) {
    if (status == EVTOK_OK) return status;
    return EVT_FAIL(ctx, status, "cuda:%d: %s", device->index, ctx->error.message);
}

evtok_status evt_device_open(evt_context *ctx, evt_device **out, int index) {
    evt_device *self = *out = evt_alloc_zeroed(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    self->index = index;
    int64_t cap;
    EVT_TRY(read_cap(ctx, &cap));
    EVT_TRY(load_library(ctx, &self->api));
    return evt_device_check(ctx, self,
                            self->api->open(&self->handle, index, (size_t)cap, &ctx->error));
}

void evt_device_close(evt_device *device) {
    if (!device) return;
    for (size_t i = 0; i < device->n_workers; i++) {
        evt_device_worker *worker = &device->workers[i];
        if (worker->handle) device->api->free_worker(worker->handle);
        evt_buffer_free(&worker->arguments);
        evt_buffer_free(&worker->results);
    }
    if (device->handle) device->api->close(device->handle);
    evt_free(device->workers);
    evt_free(device);
}
