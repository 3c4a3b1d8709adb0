/* Shapes, and bucketing on the caller's clock. The GIL is the lock of a set of buckets. */
#include "bucket.h"

#define BUCKETS "evtok.buckets"

static PyObject *two_bit_bucket_len(PyObject *Py_UNUSED(module), PyObject *arguments) {
    long long length = 0;
    if (!PyArg_ParseTuple(arguments, "L", &length)) return NULL;
    int64_t rounded = 0;
    evtok_error error;
    evtok_status status = evtok_two_bit_bucket_len(&rounded, length, &error);
    return status == EVTOK_OK ? PyLong_FromLongLong(rounded) : evt_py_raise(status, &error);
}

static PyObject *shape_of(PyObject *Py_UNUSED(module), PyObject *arguments) {
    evtok_shape_rule rule;
    long long length = 0;
    if (!PyArg_ParseTuple(arguments, "O&L", evt_py_to_shape_rule, &rule, &length)) return NULL;
    evtok_shape shape;
    evtok_error error;
    evtok_status status = evtok_shape_of(&shape, &rule, length, &error);
    if (status != EVTOK_OK) return evt_py_raise(status, &error);
    return Py_BuildValue("LL", (long long)shape.rows, (long long)shape.length);
}

static void free_buckets(PyObject *capsule) {
    evtok_buckets_free(PyCapsule_GetPointer(capsule, BUCKETS));
    Py_XDECREF(PyCapsule_GetContext(capsule));
}

static int to_buckets(PyObject *capsule, void *out) {
    evtok_buckets **buckets = (evtok_buckets **)out;
    *buckets = PyCapsule_GetPointer(capsule, BUCKETS);
    return *buckets != NULL;
}

static PyObject *buckets_new(PyObject *Py_UNUSED(module), PyObject *arguments) {
    evt_py_bucket_rules rules;
    if (!PyArg_ParseTuple(arguments, "O&", evt_py_to_bucket_rules, &rules)) return NULL;
    evtok_buckets *buckets = NULL;
    evtok_error error;
    evtok_status status = evtok_buckets_new(&buckets, &rules.options, &error);
    if (status != EVTOK_OK) return evt_py_raise(status, &error);
    PyObject *capsule = PyCapsule_New(buckets, BUCKETS, free_buckets);
    if (capsule) {
        PyCapsule_SetContext(capsule, Py_NewRef(arguments)); /* They hold the shape function. */
    } else {
        evtok_buckets_free(buckets);
    }
    return capsule;
}

static bool push(evtok_buckets *buckets, PyObject *sentence, evt_py_ticket *ticket, int64_t now) {
    evt_py_ids ids;
    evtok_error error;
    evtok_status status = EVTOK_OK;
    if (evt_py_ids_read(&ids, sentence)) {
        status = evtok_buckets_push(buckets, ids.data, ids.count, ticket, now, &error);
    } else if (evt_py_ticket_blame(ticket)) {
        status = evtok_buckets_push_failure(buckets, "", ticket, &error);
    }
    PyMem_Free(ids.data);
    if (status != EVTOK_OK) evt_py_raise(status, &error);
    return !PyErr_Occurred();
}

static PyObject *buckets_push(PyObject *Py_UNUSED(module), PyObject *arguments) {
    evtok_buckets *buckets = NULL;
    PyObject *sentence = NULL;
    PyObject *reference = NULL;
    long long now = 0;
    if (!PyArg_ParseTuple(arguments, "O&OOL", to_buckets, &buckets, &sentence, &reference, &now))
        return NULL;
    evt_py_ticket *ticket = evt_py_ticket_new(reference);
    if (!ticket) return NULL;
    if (push(buckets, sentence, ticket, now)) return Py_NewRef(Py_None);
    evt_py_ticket_free(ticket);
    return NULL;
}

static PyObject *buckets_poll(PyObject *Py_UNUSED(module), PyObject *arguments) {
    evtok_buckets *buckets = NULL;
    long long now = 0;
    if (!PyArg_ParseTuple(arguments, "O&L", to_buckets, &buckets, &now)) return NULL;
    evtok_bucket *bucket = NULL;
    evtok_error error;
    evtok_status status = evtok_buckets_poll(&bucket, buckets, now, &error);
    return evt_py_bucket_result(status, bucket, &error);
}

static PyObject *buckets_deadline(PyObject *Py_UNUSED(module), PyObject *capsule) {
    evtok_buckets *buckets = NULL;
    if (!to_buckets(capsule, (void *)&buckets)) return NULL;
    int64_t deadline = evtok_buckets_deadline(buckets);
    return deadline == INT64_MAX ? Py_NewRef(Py_None) : PyLong_FromLongLong(deadline);
}

static PyObject *buckets_flush(PyObject *Py_UNUSED(module), PyObject *capsule) {
    evtok_buckets *buckets = NULL;
    if (!to_buckets(capsule, (void *)&buckets)) return NULL;
    evtok_buckets_flush(buckets);
    return Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    {"two_bit_bucket_len", two_bit_bucket_len, METH_VARARGS, NULL},
    {"shape_of", shape_of, METH_VARARGS, NULL},
    {"buckets_new", buckets_new, METH_VARARGS, NULL},
    {"buckets_push", buckets_push, METH_VARARGS, NULL},
    {"buckets_poll", buckets_poll, METH_VARARGS, NULL},
    {"buckets_deadline", buckets_deadline, METH_O, NULL},
    {"buckets_flush", buckets_flush, METH_O, NULL},
    {0},
};

int evt_py_add_buckets(PyObject *module) {
    return PyModule_AddFunctions(module, functions);
}
