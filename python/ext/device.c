/* Columns that stay on a device, and lending them through DLPack. */
#include "ext.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY "evtok.device_array"

/* ---- DLPack 1.0, which fixes these layouts and the capsules' names ---- */

#define PLAIN_CAPSULE "dltensor"
#define VERSIONED_CAPSULE "dltensor_versioned"

enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2 };

typedef struct {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_plain {
    dl_tensor tensor;
    void *manager;
    void (*deleter)(struct dl_plain *self);
} dl_plain;

typedef struct dl_versioned {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct dl_versioned *self);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

/* ---- Ownership. A consumer may let go on any thread, even after Python has ended. ---- */

typedef struct {
    atomic_size_t users;
    evtok_device_array *array;
    int64_t stride;
} shared_array;

static void let_go(shared_array *shared) {
    if (atomic_fetch_sub(&shared->users, 1) > 1) return;
    evtok_device_array_free(shared->array);
    free(shared);
}

static void delete_plain(dl_plain *self) {
    let_go(self->manager);
    free(self);
}

static void delete_versioned(dl_versioned *self) {
    let_go(self->manager);
    free(self);
}

static void free_array_capsule(PyObject *capsule) {
    let_go(PyCapsule_GetPointer(capsule, ARRAY));
}

/* A consumer renames the capsule that it takes, and then calls the deleter itself. */
static void free_lent_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, PLAIN_CAPSULE))
        delete_plain(PyCapsule_GetPointer(capsule, PLAIN_CAPSULE));
    else if (PyCapsule_IsValid(capsule, VERSIONED_CAPSULE))
        delete_versioned(PyCapsule_GetPointer(capsule, VERSIONED_CAPSULE));
}

/* ---- Lending ---- */

static dl_tensor tensor_of(shared_array *shared) {
    evtok_device_array *array = shared->array;
    char format = array->format[0];
    uint8_t code = strchr("fg", format) ? DL_FLOAT : strchr("CL", format) ? DL_UINT : DL_INT;
    uint8_t bits = format == 'C' ? 8 : strchr("if", format) ? 32 : 64;
    return (dl_tensor){array->data, array->device_type, array->device_id, 1, code, bits,
                       1,           &array->count,      &shared->stride,  0};
}

static PyObject *device_array_lend(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *handle = NULL;
    int versioned = 0;
    if (!PyArg_ParseTuple(arguments, "Op", &handle, &versioned)) return NULL;
    shared_array *shared = PyCapsule_GetPointer(handle, ARRAY);
    if (!shared) return NULL;
    void *lent = malloc(versioned ? sizeof(dl_versioned) : sizeof(dl_plain));
    if (!lent) return PyErr_NoMemory();
    if (versioned) {
        *(dl_versioned *)lent =
            (dl_versioned){1, 0, shared, delete_versioned, 0, tensor_of(shared)};
    } else {
        *(dl_plain *)lent = (dl_plain){tensor_of(shared), shared, delete_plain};
    }
    PyObject *capsule =
        PyCapsule_New(lent, versioned ? VERSIONED_CAPSULE : PLAIN_CAPSULE, free_lent_capsule);
    if (capsule) {
        shared->users++;
    } else {
        free(lent);
    }
    return capsule;
}

/* ---- Encoding ---- */

/* The array as (handle, name, format, count, device's type, device's id). It leaves the table. */
static PyObject *take_array(evtok_device_array **entry) {
    evtok_device_array *array = *entry;
    shared_array *shared = malloc(sizeof *shared);
    if (!shared) return PyErr_NoMemory();
    *shared = (shared_array){1, array, 1};
    PyObject *handle = PyCapsule_New(shared, ARRAY, free_array_capsule);
    if (!handle) {
        free(shared);
        return NULL;
    }
    *entry = NULL;
    return Py_BuildValue("NssLii", handle, array->name, array->format, (long long)array->count,
                         (int)array->device_type, (int)array->device_id);
}

PyObject *evt_py_device_table_result(evtok_status status, evtok_device_table *table,
                                     const evtok_error *error) {
    if (status != EVTOK_OK) return evt_py_raise(status, error);
    PyObject *arrays = PyList_New(0);
    for (int64_t i = 0; arrays && i < table->n_arrays; i++) {
        PyObject *array = take_array(&table->arrays[i]);
        if (!array || PyList_Append(arrays, array) < 0) Py_CLEAR(arrays);
        Py_XDECREF(array);
    }
    evtok_device_table_free(table);
    return arrays;
}

static PyMethodDef functions[] = {
    {"device_array_lend", device_array_lend, METH_VARARGS, NULL},
    {0},
};

int evt_py_add_device(PyObject *module) {
    return PyModule_AddFunctions(module, functions);
}
