/* Samplers, loaders, and their batches as buffers. */
#include "ext.h"

#define SAMPLER "evtok.sampler"
#define LOADER "evtok.loader"
#define BATCH "evtok.batch"
#define SIGNAL_POLL_US 100000

/* ---- Samplers ---- */

static void free_sampler(PyObject *capsule) {
    evtok_sampler_free(PyCapsule_GetPointer(capsule, SAMPLER));
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

static int to_sampler(PyObject *capsule, void *out) {
    const evtok_sampler **sampler = (const evtok_sampler **)out;
    *sampler = PyCapsule_GetPointer(capsule, SAMPLER);
    return *sampler != NULL;
}

static int to_int64(PyObject *number, void *out) {
    *(int64_t *)out = PyLong_AsLongLong(number);
    return !PyErr_Occurred();
}

/* `numbers` has the integers, in the order of the struct. */
static bool read_numbers(evtok_batching *out, PyObject *numbers) {
    int64_t *fields[] = {&out->batch_size,
                         &out->max_tokens,
                         &out->buckets,
                         &out->min_length,
                         &out->window,
                         &out->stride,
                         &out->max_length,
                         &out->max_events,
                         &out->max_event_tokens,
                         &out->max_profile_tokens,
                         &out->max_milestones,
                         &out->targets,
                         &out->unshuffled,
                         &out->shuffle_groups,
                         &out->format,
                         &out->exclusive,
                         &out->close,
                         &out->event_timestamps,
                         &out->crops,
                         &out->min_crop_events,
                         &out->padding_side};
    for (size_t i = 0; i < sizeof fields / sizeof(void *); i++) {
        PyObject *number = PyTuple_GetItem(numbers, (Py_ssize_t)i);
        if (!number || !to_int64(number, fields[i])) return false;
    }
    return true;
}

static int to_stream_or_none(PyObject *capsule, void *out) {
    if (capsule == Py_None) return 1;
    struct ArrowArrayStream **stream = (struct ArrowArrayStream **)out;
    *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    return *stream != NULL;
}

typedef struct {
    evtok_batching options;
    evtok_masking masking;
} batching;

/* From the tuple of evtok._batching.arguments(), which it borrows from. */
static int to_batching(PyObject *given, void *result) {
    evtok_batching *out = &((batching *)result)->options;
    evtok_masking *masking = &((batching *)result)->masking;
    unsigned long long seed = 0;
    PyObject *numbers = NULL, *rates = NULL;
    *out = (evtok_batching)EVTOK_BATCHING_INIT;
    if (!PyArg_ParseTuple(given, "(zzzzzz)OKO(O&O&O&)dO&", &out->split, &out->view, &out->since,
                          &out->until, &out->at, &out->lag, &numbers, &seed, &rates,
                          to_stream_or_none, &out->labels, to_stream_or_none, &out->at_table,
                          to_stream_or_none, &out->entities, &out->event_dropout, to_int64,
                          &out->cache) ||
        !read_numbers(out, numbers))
        return 0;
    out->seed = seed;
    if (rates == Py_None) return 1;
    out->masking = masking;
    return PyArg_ParseTuple(rates, "dddd", &masking->token, &masking->event, &masking->key,
                            &masking->unknown);
}

/* Takes over the sampler, and keeps alive what it borrows from. */
static PyObject *sampler_result(evtok_sampler *sampler, PyObject *lender) {
    PyObject *capsule = PyCapsule_New(sampler, SAMPLER, free_sampler);
    if (!capsule) evtok_sampler_free(sampler);
    if (capsule) PyCapsule_SetContext(capsule, Py_NewRef(lender));
    return capsule;
}

static PyObject *sampler_new(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_dataset *dataset = NULL;
    batching how;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O&O", evt_py_to_dataset, &dataset, to_batching, &how,
                          &settings))
        return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    evtok_sampler *sampler = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status =
        evtok_sampler_new(&sampler, dataset, &how.options, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    if (status != EVTOK_OK) return evt_py_raise(status, &error);
    return sampler_result(sampler, PyTuple_GetItem(arguments, 0));
}

static PyObject *mix_of(PyObject *parts, const evtok_sampler **samplers, double *weights) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(parts); i++) {
        if (!PyArg_ParseTuple(PyTuple_GetItem(parts, i), "O&d", to_sampler, &samplers[i],
                              &weights[i]))
            return NULL;
    }
    evtok_sampler *mix = NULL;
    evtok_error error;
    Py_ssize_t count = PyTuple_Size(parts);
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_sampler_mix(&mix, samplers, weights, count, &error);
    PyEval_RestoreThread(thread);
    return status == EVTOK_OK ? sampler_result(mix, parts) : evt_py_raise(status, &error);
}

/* `parts` is a tuple of pairs: a sampler and its weight. */
static PyObject *sampler_mix(PyObject *Py_UNUSED(module), PyObject *parts) {
    Py_ssize_t count = PyTuple_Size(parts);
    if (count < 0) return NULL;
    const evtok_sampler **samplers =
        (const evtok_sampler **)PyMem_Calloc((size_t)count, sizeof(void *));
    double *weights = PyMem_Calloc((size_t)count, sizeof *weights);
    PyObject *result = samplers && weights ? mix_of(parts, samplers, weights) : PyErr_NoMemory();
    PyMem_Free((void *)samplers);
    PyMem_Free(weights);
    return result;
}

static PyObject *sampler_checksum(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const evtok_sampler *sampler = NULL;
    if (!to_sampler(capsule, (void *)&sampler)) return NULL;
    return PyLong_FromUnsignedLongLong(evtok_sampler_checksum(sampler));
}

static PyObject *sampler_match(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_sampler *sampler = NULL;
    unsigned long long checksum = 0;
    if (!PyArg_ParseTuple(arguments, "O&K", to_sampler, &sampler, &checksum)) return NULL;
    return PyLong_FromLong(evtok_sampler_match(sampler, checksum));
}

static PyObject *sampler_count(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_sampler *sampler = NULL;
    int64_t epoch = 0;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O&O", to_sampler, &sampler, to_int64, &epoch, &settings))
        return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    char *text = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_sampler_count(&text, sampler, epoch, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    return evt_py_text_result(status, text, &error);
}

static PyObject *sampler_length(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_sampler *sampler = NULL;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O", to_sampler, &sampler, &settings)) return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    int64_t batches = 0;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_sampler_length(&batches, sampler, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    return status == EVTOK_OK ? PyLong_FromLongLong(batches) : evt_py_raise(status, &error);
}

/* ---- Positions, which are the tuples of evtok._position ---- */

static int to_position(PyObject *given, void *result) {
    evtok_position *out = result;
    Py_ssize_t size = PyTuple_Size(given);
    int64_t *first[] = {&out->epoch, &out->cursor, &out->world_size};
    /* The library refuses a position with too many phases. */
    *out = (evtok_position){.n_earlier = (size - 3) / 2};
    for (Py_ssize_t i = 0; i < size && i < 3 + 2 * EVTOK_MOST_PHASES; i++) {
        int64_t *field = i < 3   ? first[i]
                         : i % 2 ? &out->earlier[(i - 3) / 2].world_size
                                 : &out->earlier[(i - 3) / 2].cursor;
        if (!to_int64(PyTuple_GetItem(given, i), field)) return 0;
    }
    return size >= 0;
}

static PyObject *tuple_of(const evtok_position *at) {
    const int64_t first[] = {at->epoch, at->cursor, at->world_size};
    Py_ssize_t size = 3 + 2 * (Py_ssize_t)at->n_earlier;
    PyObject *tuple = PyTuple_New(size);
    for (Py_ssize_t i = 0; tuple && i < size; i++) {
        PyObject *number = PyLong_FromLongLong(i < 3   ? first[i]
                                               : i % 2 ? at->earlier[(i - 3) / 2].world_size
                                                       : at->earlier[(i - 3) / 2].cursor);
        if (!number || PyTuple_SetItem(tuple, i, number) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

/* ---- Batches ---- */

static void free_batch(PyObject *capsule) {
    evtok_batch_free(PyCapsule_GetPointer(capsule, BATCH));
}

static PyObject *strings_of(const evtok_tensor *tensor) {
    PyObject *list = PyList_New((Py_ssize_t)tensor->shape[0]);
    for (Py_ssize_t i = 0; list && i < tensor->shape[0]; i++) {
        PyObject *text = evt_py_str(((const char *const *)tensor->data)[i]);
        if (!text || PyList_SetItem(list, i, text) < 0) Py_CLEAR(list);
    }
    return list;
}

/* `makers` holds numpy.ndarray, a function for a list of strings, and a dtype for each element. */
static PyObject *array_of(const evtok_tensor *tensor, const evtok_batch *batch, PyObject *memory,
                          PyObject *makers) {
    if (tensor->type == EVTOK_STRING)
        return PyObject_CallFunction(PyTuple_GetItem(makers, 1), "N", strings_of(tensor));
    static const char *const shapes[] = {"()", "(L)", "(LL)", "(LLL)"};
    PyObject *shape = Py_BuildValue(shapes[tensor->rank], (long long)tensor->shape[0],
                                    (long long)tensor->shape[1], (long long)tensor->shape[2]);
    Py_ssize_t offset = (char *)tensor->data - (char *)batch->memory;
    return PyObject_CallFunction(PyTuple_GetItem(makers, 0), "NOOn", shape,
                                 PyTuple_GetItem(makers, 2 + (Py_ssize_t)tensor->type), memory,
                                 offset);
}

/* Takes over the batch. */
static PyObject *batch_result(evtok_batch *batch, PyObject *makers) {
    PyObject *owner = PyCapsule_New(batch, BATCH, free_batch);
    if (!owner) evtok_batch_free(batch);
    PyObject *memory = owner ? evt_py_lend(owner, batch->memory, batch->size) : NULL;
    Py_XDECREF(owner);
    PyObject *arrays = memory ? PyDict_New() : NULL;
    for (int64_t i = 0; arrays && i < batch->n_tensors; i++) {
        PyObject *array = array_of(&batch->tensors[i], batch, memory, makers);
        if (!array || PyDict_SetItemString(arrays, batch->tensors[i].name, array) < 0)
            Py_CLEAR(arrays);
        Py_XDECREF(array);
    }
    PyObject *result = NULL;
    if (arrays) result = Py_BuildValue("NN", arrays, tuple_of(&batch->next));
    Py_XDECREF(memory);
    return result;
}

static PyObject *tokenizer_batch(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_tokenizer *tokenizer = NULL;
    const evtok_spec *spec = NULL;
    batching how;
    PyObject *makers = NULL, *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O&O&O!O", evt_py_to_tokenizer, &tokenizer,
                          evt_py_to_spec_or_none, &spec, to_batching, &how, &PyTuple_Type, &makers,
                          &settings))
        return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    evtok_batch *batch = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status =
        evtok_tokenizer_batch(&batch, tokenizer, spec, &how.options, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    return batch ? batch_result(batch, makers) : evt_py_raise(status, &error);
}

/* ---- Loaders ---- */

/* Its capsule has no destructor: a forked child has none of its threads, and must leave it be. */
static PyObject *loader_start(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_sampler *sampler = NULL;
    evtok_share share = EVTOK_SHARE_INIT;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "O&(O&O&O&O&O&)O&O", to_sampler, &sampler, to_int64,
                          &share.rank, to_int64, &share.world_size, to_int64, &share.worker,
                          to_int64, &share.n_workers, to_int64, &share.prefetch, to_position,
                          &share.start, &settings))
        return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    evtok_loader *loader = NULL;
    evtok_error error;
    PyObject *capsule = PyCapsule_New(&share, LOADER, NULL); /* First, as it could fail. */
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status =
        capsule ? evtok_loader_start(&loader, sampler, &share, &given.options, &error) : EVTOK_OK;
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    if (loader) PyCapsule_SetPointer(capsule, loader);
    if (status == EVTOK_OK) return capsule;
    Py_DECREF(capsule);
    return evt_py_raise(status, &error);
}

static PyObject *loader_next(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule = NULL, *makers = NULL;
    if (!PyArg_ParseTuple(arguments, "OO!", &capsule, &PyTuple_Type, &makers)) return NULL;
    evtok_loader *loader = PyCapsule_GetPointer(capsule, LOADER);
    if (!loader) return NULL;
    while (!evtok_loader_wait(loader, 0)) {
        PyThreadState *thread = PyEval_SaveThread();
        evtok_loader_wait(loader, SIGNAL_POLL_US);
        PyEval_RestoreThread(thread);
        if (PyErr_CheckSignals() < 0) return NULL;
    }
    evtok_batch *batch = NULL;
    evtok_error error;
    evtok_status status = evtok_loader_next(&batch, loader, &error);
    return batch ? batch_result(batch, makers) : evt_py_none_result(status, &error);
}

static PyObject *loader_free(PyObject *Py_UNUSED(module), PyObject *capsule) {
    evtok_loader *loader = PyCapsule_GetPointer(capsule, LOADER);
    if (!loader || PyCapsule_SetName(capsule, NULL) != 0) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_loader_free(loader);
    PyEval_RestoreThread(thread);
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"sampler_new", sampler_new, METH_VARARGS, NULL},
    {"sampler_mix", sampler_mix, METH_O, NULL},
    {"sampler_checksum", sampler_checksum, METH_O, NULL},
    {"sampler_match", sampler_match, METH_VARARGS, NULL},
    {"sampler_count", sampler_count, METH_VARARGS, NULL},
    {"tokenizer_batch", tokenizer_batch, METH_VARARGS, NULL},
    {"sampler_length", sampler_length, METH_VARARGS, NULL},
    {"loader_start", loader_start, METH_VARARGS, NULL},
    {"loader_next", loader_next, METH_VARARGS, NULL},
    {"loader_free", loader_free, METH_O, NULL},
    {0},
};

int evt_py_add_loader(PyObject *module) {
    return PyModule_AddFunctions(module, functions);
}
