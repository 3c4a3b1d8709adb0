/* evtok_options from an evtok._call.Options, the cancel flag and the memory pool. */
#include "ext.h"

#define CANCEL "evtok.cancel"
#define MEMORY_POOL "evtok.memory_pool"

static void free_cancel(PyObject *capsule) {
    PyMem_Free(PyCapsule_GetPointer(capsule, CANCEL));
}

static PyObject *cancel_new(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    evtok_cancel *cancel = PyMem_Calloc(1, sizeof *cancel);
    if (!cancel) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(cancel, CANCEL, free_cancel);
    if (!capsule) PyMem_Free(cancel);
    return capsule;
}

static PyObject *cancel_request(PyObject *Py_UNUSED(module), PyObject *capsule) {
    evtok_cancel *cancel = PyCapsule_GetPointer(capsule, CANCEL);
    if (!cancel) return NULL;
    evtok_cancel_request(cancel);
    Py_RETURN_NONE;
}

static void free_memory_pool(PyObject *capsule) {
    evtok_memory_pool_free(PyCapsule_GetPointer(capsule, MEMORY_POOL));
}

static PyObject *memory_pool_new(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    evtok_memory_pool *pool = NULL;
    evtok_error error;
    evtok_status status = evtok_memory_pool_new(&pool, &error);
    if (status != EVTOK_OK) return evt_py_raise(status, &error);
    PyObject *capsule = PyCapsule_New(pool, MEMORY_POOL, free_memory_pool);
    if (!capsule) evtok_memory_pool_free(pool);
    return capsule;
}

/* The two methods only take notes, so a signal's handler is all that can raise in them. */
static void end_report(PyGILState_STATE gil, PyObject *result) {
    if (!result) {
        if (PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
        PyErr_Clear();
    }
    Py_XDECREF(result);
    PyGILState_Release(gil);
}

static void on_progress(void *source, const evtok_progress *progress) {
    PyGILState_STATE gil = PyGILState_Ensure();
    end_report(gil, PyObject_CallMethod(source, "on_progress", "sdL", progress->step,
                                        progress->fraction, (long long)progress->rows));
}

static void on_warning(void *source, const char *message) {
    PyGILState_STATE gil = PyGILState_Ensure();
    end_report(gil, PyObject_CallMethod(source, "on_warning", "N", evt_py_str(message)));
}

/* An entry is a name with either a stream's capsule, or batches for evt_py_make_stream(). */
static bool read_entry(evtok_data *data, struct ArrowArrayStream *own, PyObject *entry) {
    PyObject *rows = NULL;
    if (!PyArg_ParseTuple(entry, "sO", &data->source, &rows)) return false;
    if (!PyCapsule_CheckExact(rows)) {
        data->stream = own;
        return evt_py_make_stream(own, rows);
    }
    data->stream = PyCapsule_GetPointer(rows, "arrow_array_stream");
    if (data->stream && !data->stream->release) {
        PyErr_Format(PyExc_ValueError, "the stream of '%s' is already used up", data->source);
        return false;
    }
    return data->stream != NULL;
}

static bool read_data(evt_py_options *out, PyObject *entries) {
    Py_ssize_t count = PyTuple_Size(entries);
    if (count == 0) return true;
    out->data = PyMem_Calloc((size_t)count, sizeof *out->data);
    out->streams = PyMem_Calloc((size_t)count, sizeof *out->streams);
    if (!out->data || !out->streams) {
        PyErr_NoMemory();
        return false;
    }
    out->options.data = out->data;
    out->options.n_data = count;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!read_entry(&out->data[i], &out->streams[i], PyTuple_GetItem(entries, i))) return false;
    }
    return true;
}

static bool read_fields(evt_py_options *out) {
    evtok_options *options = &out->options;
    PyObject *backend = NULL;
    PyObject *tmp = NULL;
    PyObject *tokenizer = NULL;
    PyObject *cancel = NULL;
    PyObject *data = NULL;
    PyObject *cluster = NULL;
    PyObject *pool = NULL;
    long long threads = 0;
    long long memory = 0;
    int overwrite = 0;
    if (!PyArg_ParseTuple(out->held, "OLLOpOOO!OOz", &backend, &threads, &memory, &tmp, &overwrite,
                          &tokenizer, &cancel, &PyTuple_Type, &data, &cluster, &pool,
                          &options->device)) {
        return false;
    }
    options->threads = threads;
    options->memory = memory;
    options->overwrite = overwrite;
    if (backend != Py_None && !evt_py_to_backend(backend, (void *)&options->backend)) return false;
    if (tmp != Py_None && !PyArg_Parse(tmp, "y", &options->tmp)) return false;
    if (tokenizer != Py_None && !evt_py_to_tokenizer(tokenizer, (void *)&options->tokenizer)) {
        return false;
    }
    if (cancel != Py_None) {
        options->cancel = PyCapsule_GetPointer(cancel, CANCEL);
        if (!options->cancel) return false;
    }
    if (cluster != Py_None) {
        if (!evt_py_make_cluster(&out->cluster, cluster)) return false;
        options->cluster = &out->cluster;
    }
    if (pool != Py_None) {
        options->memory_pool = PyCapsule_GetPointer(pool, MEMORY_POOL);
        if (!options->memory_pool) return false;
    }
    return read_data(out, data);
}

bool evt_py_options_open(evt_py_options *out, PyObject *source) {
    *out = (evt_py_options){.options = EVTOK_OPTIONS_INIT};
    out->options.on_progress = on_progress;
    out->options.on_warning = on_warning;
    out->options.user_data = source;
    out->held = PyObject_CallMethod(source, "fields", NULL);
    if (out->held && read_fields(out)) return true;
    evt_py_options_close(out);
    return false;
}

void evt_py_options_close(evt_py_options *options) {
    for (int64_t i = 0; i < options->options.n_data; i++) {
        if (options->streams[i].release) options->streams[i].release(&options->streams[i]);
    }
    PyMem_Free(options->streams);
    PyMem_Free(options->data);
    Py_XDECREF(options->held);
}

static PyMethodDef functions[] = {
    {"cancel_new", cancel_new, METH_NOARGS, NULL},
    {"cancel_request", cancel_request, METH_O, NULL},
    {"memory_pool_new", memory_pool_new, METH_NOARGS, NULL},
    {0},
};

int evt_py_add_options(PyObject *module) {
    return PyModule_AddFunctions(module, functions);
}
