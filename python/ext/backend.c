/* An evtok_backend whose callbacks are the methods of an evtok._backend.Backend. */
#include "ext.h"

#include <stdio.h>
#include <string.h>

#define BACKEND "evtok.backend"

static size_t copy_bytes(void *out, size_t capacity, PyObject *bytes) {
    Py_buffer view;
    if (PyObject_GetBuffer(bytes, &view, PyBUF_SIMPLE) < 0) return 0;
    size_t size = (size_t)view.len;
    if (size > capacity) {
        PyErr_SetString(PyExc_OSError, "more bytes came than were asked for");
        size = 0;
    }
    if (size > 0) memcpy(out, view.buf, size);
    PyBuffer_Release(&view);
    return size;
}

static evtok_status open_input(void *state, void **input, const char *path, evtok_codec codec,
                               evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    *input = PyObject_CallMethod(state, "open_input", "Ni", PyUnicode_DecodeFSDefault(path), codec);
    return evt_py_end_callback(gil, state, NULL, "open_input", error);
}

static evtok_status read_input(void *state, void *input, void *buffer, size_t size, size_t *got,
                               evtok_error *error) {
    *got = 0;
    if (size == 0) return EVTOK_OK;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *bytes = PyObject_CallMethod(input, "read", "n", (Py_ssize_t)size);
    if (bytes) *got = copy_bytes(buffer, size, bytes);
    return evt_py_end_callback(gil, state, bytes, "read_input", error);
}

static evtok_status seek_input(void *state, void *input, int64_t offset, evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallMethod(input, "seek", "L", (long long)offset);
    return evt_py_end_callback(gil, state, result, "seek_input", error);
}

static void close_input(void *Py_UNUSED(state), void *input) {
    evt_py_drop(input);
}

static evtok_status compress(void *state, void *out, size_t capacity, size_t *written,
                             const void *data, size_t size, evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    char *start = size > 0 ? (char *)data : "";
    PyObject *view = PyMemoryView_FromMemory(start, (Py_ssize_t)size, PyBUF_READ);
    PyObject *frame = PyObject_CallMethod(state, "compress", "N", view);
    *written = frame ? copy_bytes(out, capacity, frame) : 0;
    return evt_py_end_callback(gil, state, frame, "compress", error);
}

static evtok_status decompress(void *state, void *out, size_t unpacked_size, const void *frame,
                               size_t size, evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *view = PyMemoryView_FromMemory((char *)frame, (Py_ssize_t)size, PyBUF_READ);
    PyObject *page =
        PyObject_CallMethod(state, "decompress", "Nn", view, (Py_ssize_t)unpacked_size);
    if (page) copy_bytes(out, unpacked_size, page);
    return evt_py_end_callback(gil, state, page, "decompress", error);
}

static evtok_status stat_uri(void *state, evtok_entry_kind *kind, int64_t *size, const char *uri,
                             evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    int found = EVTOK_NOTHING;
    long long bytes = 0;
    PyObject *pair = PyObject_CallMethod(state, "stat", "N", PyUnicode_DecodeFSDefault(uri));
    if (pair) PyArg_ParseTuple(pair, "iL", &found, &bytes);
    *kind = (evtok_entry_kind)found;
    *size = bytes;
    return evt_py_end_callback(gil, state, pair, "stat", error);
}

static evtok_status version(void *state, int64_t *size, char *tag, size_t capacity, const char *uri,
                            evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    long long bytes = 0;
    const char *text = NULL;
    PyObject *pair = PyObject_CallMethod(state, "version", "N", PyUnicode_DecodeFSDefault(uri));
    if (pair && PyArg_ParseTuple(pair, "Ls", &bytes, &text))
        (void)snprintf(tag, capacity, "%s", text);
    *size = bytes;
    return evt_py_end_callback(gil, state, pair, "version", error);
}

/* `files` is a list of names and sizes, or NULL after an exception. */
static evtok_status visit_all(PyObject *files, evtok_file_visitor visit, void *visitor) {
    Py_ssize_t count = files ? PyList_Size(files) : 0;
    evtok_status visited = EVTOK_OK;
    for (Py_ssize_t i = 0; i < count && visited == EVTOK_OK; i++) {
        const char *name = NULL;
        long long size = 0;
        if (!PyArg_ParseTuple(PyList_GetItem(files, i), "yL", &name, &size)) break;
        visited = visit(visitor, name, size);
    }
    return visited;
}

static evtok_status list_uri(void *state, const char *uri, evtok_file_visitor visit, void *visitor,
                             evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *files = PyObject_CallMethod(state, "list", "N", PyUnicode_DecodeFSDefault(uri));
    evtok_status visited = visit_all(files, visit, visitor);
    evtok_status status = evt_py_end_callback(gil, state, files, "list", error);
    return status == EVTOK_OK ? visited : status;
}

static evtok_status list_lake(void *state, char *snapshot, size_t capacity, const char *path,
                              evtok_lake_format format, evtok_file_visitor visit, void *visitor,
                              evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *pair =
        PyObject_CallMethod(state, "list_lake", "Ni", PyUnicode_DecodeFSDefault(path), format);
    PyObject *name = NULL, *files = NULL;
    if (pair && PyArg_ParseTuple(pair, "OO", &name, &files))
        snapshot[copy_bytes(snapshot, capacity - 1, name)] = '\0';
    evtok_status visited = PyErr_Occurred() ? EVTOK_OK : visit_all(files, visit, visitor);
    evtok_status status = evt_py_end_callback(gil, state, pair, "list_lake", error);
    return status == EVTOK_OK ? visited : status;
}

static evtok_status open_output(void *state, void **output, const char *uri, evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    *output = PyObject_CallMethod(state, "open_output", "N", PyUnicode_DecodeFSDefault(uri));
    return evt_py_end_callback(gil, state, NULL, "open_output", error);
}

static evtok_status write_output(void *state, void *output, const void *data, size_t size,
                                 evtok_error *error) {
    if (size == 0) return EVTOK_OK;
    PyGILState_STATE gil = PyGILState_Ensure();
    /* A copy, since a file system may upload it after the call. */
    PyObject *result = PyObject_CallMethod(output, "write", "y#", data, (Py_ssize_t)size);
    return evt_py_end_callback(gil, state, result, "write_output", error);
}

static evtok_status close_output(void *state, void *output, evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_XDECREF(PyObject_CallMethod(output, "close", NULL));
    return evt_py_end_callback(gil, state, output, "close_output", error);
}

static evtok_status move_uri(void *state, const char *from, const char *to, evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallMethod(state, "move", "NN", PyUnicode_DecodeFSDefault(from),
                                           PyUnicode_DecodeFSDefault(to));
    return evt_py_end_callback(gil, state, result, "move", error);
}

static evtok_status remove_uri(void *state, const char *uri, evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallMethod(state, "remove", "N", PyUnicode_DecodeFSDefault(uri));
    return evt_py_end_callback(gil, state, result, "remove", error);
}

static const evtok_backend callbacks = {
    .struct_size = sizeof(evtok_backend),
    .open_input = open_input,
    .read_input = read_input,
    .seek_input = seek_input,
    .close_input = close_input,
    .open_table = evt_py_open_table,
    .open_parquet_bytes = evt_py_open_parquet_bytes,
    .read_table = evt_py_read_table,
    .close_table = evt_py_close_table,
    .compress = compress,
    .decompress = decompress,
    .stat = stat_uri,
    .version = version,
    .list = list_uri,
    .open_output = open_output,
    .write_output = write_output,
    .close_output = close_output,
    .move = move_uri,
    .remove = remove_uri,
    .list_lake = list_lake,
    .open_lake_file = evt_py_open_lake_file,
};

static void free_backend(PyObject *capsule) {
    evtok_backend *backend = PyCapsule_GetPointer(capsule, BACKEND);
    Py_DECREF((PyObject *)backend->state);
    PyMem_Free(backend);
}

static PyObject *backend_new(PyObject *Py_UNUSED(module), PyObject *methods) {
    evtok_backend *backend = PyMem_Malloc(sizeof *backend);
    if (!backend) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(backend, BACKEND, free_backend);
    if (!capsule) {
        PyMem_Free(backend);
        return NULL;
    }
    *backend = callbacks;
    backend->state = Py_NewRef(methods);
    return capsule;
}

int evt_py_to_backend(PyObject *capsule, void *out) {
    const evtok_backend **backend = (const evtok_backend **)out;
    *backend = PyCapsule_GetPointer(capsule, BACKEND);
    return *backend != NULL;
}

static PyMethodDef functions[] = {
    {"backend_new", backend_new, METH_O, NULL},
    {0},
};

int evt_py_add_backend(PyObject *module) {
    return PyModule_AddFunctions(module, functions);
}
