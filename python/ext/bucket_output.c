/* A bucket as Python objects. Its arrays stay where they are, and are lent as buffers. */
#include "bucket.h"

#define BUCKET "evtok.bucket"

typedef struct {
    PyObject base;
    PyObject *owner;
    void *data;
    Py_ssize_t size;
} memory;

static PyObject *memory_type;

static int lend_memory(PyObject *object, Py_buffer *view, int flags) {
    const memory *self = (memory *)object;
    return PyBuffer_FillInfo(view, object, self->data, self->size, 0, flags);
}

static void free_memory(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    Py_DECREF(((memory *)object)->owner);
    PyObject_Free(object);
    Py_DECREF(type);
}

int evt_py_add_bucket_memory(PyObject *module) {
    /* Python's slots hold functions as data pointers, which POSIX allows and ISO C does not. */
    PyType_Slot slots[] = {{Py_bf_getbuffer, __extension__(void *) lend_memory},
                           {Py_tp_dealloc, __extension__(void *) free_memory},
                           {0}};
    PyType_Spec spec = {"evtok._core.BucketMemory", sizeof(memory), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    memory_type = PyType_FromSpec(&spec);
    return PyModule_AddObjectRef(module, "BucketMemory", memory_type);
}

static PyObject *new_memory(PyObject *owner, void *data, int64_t count, size_t size) {
    memory *self = PyObject_New(memory, (PyTypeObject *)memory_type);
    if (!self) return NULL;
    self->owner = Py_NewRef(owner);
    self->data = data;
    self->size = (Py_ssize_t)((size_t)count * size);
    return &self->base;
}

static PyObject *references_of(const evtok_bucket *bucket) {
    PyObject *list = PyList_New(bucket->shape.rows);
    for (int64_t row = 0; list && row < bucket->shape.rows; row++) {
        const evt_py_ticket *ticket = bucket->references[row];
        PyList_SetItem(list, row, Py_NewRef(ticket ? ticket->reference : Py_None));
    }
    return list;
}

/* Python's own exception, or the library's message, or None. */
static PyObject *error_of(const evtok_bucket *bucket) {
    if (!bucket->error) return Py_NewRef(Py_None);
    const evt_py_ticket *ticket = bucket->references[0];
    return ticket->failure ? Py_NewRef(ticket->failure) : evt_py_str(bucket->error);
}

static PyObject *fields_of(const evtok_bucket *bucket, PyObject *owner) {
    long long rows = bucket->shape.rows;
    long long length = bucket->shape.length;
    PyObject *ids = new_memory(owner, bucket->ids, rows * length, sizeof(int32_t));
    PyObject *lengths = ids ? new_memory(owner, bucket->lengths, rows, sizeof(int64_t)) : NULL;
    PyObject *references = lengths ? references_of(bucket) : NULL;
    PyObject *error = references ? error_of(bucket) : NULL;
    return Py_BuildValue("(LL)NNNLLN", rows, length, ids, lengths, references,
                         (long long)bucket->n_sentences, (long long)bucket->non_pad_tokens, error);
}

static void free_bucket(PyObject *capsule) {
    evtok_bucket_free(PyCapsule_GetPointer(capsule, BUCKET));
}

PyObject *evt_py_bucket_result(evtok_status status, evtok_bucket *bucket,
                               const evtok_error *error) {
    if (!bucket) return evt_py_none_result(status, error);
    PyObject *owner = PyCapsule_New(bucket, BUCKET, free_bucket);
    PyObject *fields = owner ? fields_of(bucket, owner) : NULL;
    for (int64_t row = 0; row < bucket->n_sentences; row++)
        evt_py_ticket_free(bucket->references[row]);
    if (!owner) evtok_bucket_free(bucket);
    Py_XDECREF(owner);
    return fields;
}
