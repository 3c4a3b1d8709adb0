/* A bucket as Python objects. Its arrays stay where they are, and are lent as buffers. */
#include "bucket.h"

#define BUCKET "evtok.bucket"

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
    PyObject *ids = evt_py_lend(owner, bucket->ids, (size_t)(rows * length) * sizeof(int32_t));
    PyObject *lengths =
        ids ? evt_py_lend(owner, bucket->lengths, (size_t)rows * sizeof(int64_t)) : NULL;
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
