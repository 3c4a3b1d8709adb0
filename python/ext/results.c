/* The library's results and errors as Python objects. */
#include "ext.h"

#include <string.h>

PyObject *evt_py_str(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *evt_py_raise(evtok_status status, const evtok_error *error) {
    PyObject *errors = PyImport_ImportModule("evtok._status");
    if (!errors) return NULL;
    PyObject *exception =
        PyObject_CallMethod(errors, "from_status", "iN", (int)status, evt_py_str(error->message));
    if (exception) PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    Py_DECREF(errors);
    return NULL;
}

PyObject *evt_py_none_result(evtok_status status, const evtok_error *error) {
    return status == EVTOK_OK ? Py_NewRef(Py_None) : evt_py_raise(status, error);
}

PyObject *evt_py_text_result(evtok_status status, char *text, const evtok_error *error) {
    PyObject *result = status == EVTOK_OK ? evt_py_str(text) : evt_py_raise(status, error);
    evtok_text_free(text);
    return result;
}

static void free_schema(PyObject *capsule) {
    struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, "arrow_schema");
    if (schema->release) schema->release(schema);
    PyMem_Free(schema);
}

static void free_array(PyObject *capsule) {
    struct ArrowArray *array = PyCapsule_GetPointer(capsule, "arrow_array");
    if (array->release) array->release(array);
    PyMem_Free(array);
}

static PyObject *copy_to_capsule(const void *value, size_t size, const char *name,
                                 PyCapsule_Destructor destructor) {
    void *copy = PyMem_Malloc(size);
    if (!copy) return PyErr_NoMemory();
    memcpy(copy, value, size);
    PyObject *capsule = PyCapsule_New(copy, name, destructor);
    if (!capsule) PyMem_Free(copy);
    return capsule;
}

PyObject *evt_py_batch_result(evtok_status status, struct ArrowSchema *schema,
                              struct ArrowArray *rows, const evtok_error *error) {
    if (status != EVTOK_OK) return evt_py_raise(status, error);
    PyObject *first = copy_to_capsule(schema, sizeof *schema, "arrow_schema", free_schema);
    PyObject *second =
        first ? copy_to_capsule(rows, sizeof *rows, "arrow_array", free_array) : NULL;
    if (!first) schema->release(schema);
    if (!second) rows->release(rows);

    PyObject *pair = second ? PyTuple_Pack(2, first, second) : NULL;
    Py_XDECREF(first);
    Py_XDECREF(second);
    return pair;
}
