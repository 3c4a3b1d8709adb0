/* Bucketing with threads. They are all Python's, and each holds the capsule while it runs, so that
 * freeing never has to wait for one. */
#include "bucket.h"

#include <unistd.h>

#define BUCKETIZER "evtok.bucketizer"
#define SIGNALS_EVERY 50000 /* Microseconds. */

/* An iterator that is written in C never gives up the GIL, so the feeder does, this often. */
#define PUSHES_PER_TURN 4096

typedef struct {
    evtok_bucketizer *bucketizer;
    PyObject *arguments; /* They hold the shape function and the tokenizer. */
    PyObject *callback;  /* Borrowed. NULL for ids, or for the BPE. */
    bool has_bpe;
    PyObject *interrupt; /* What the callback raised to end the stream. May be NULL. */
    pid_t process;
} stream;

static evtok_status tokenize(stream *self, evtok_id_sink *sink, evt_py_ticket *ticket,
                             evtok_error *error) {
    evt_py_ids ids = {0};
    evtok_status status = EVTOK_INVALID;
    PyObject *result = PyObject_CallFunctionObjArgs(self->callback, ticket->sentence, NULL);
    if (result && evt_py_ids_read(&ids, result)) {
        status = evtok_id_sink_add(sink, ids.data, ids.count, error);
    } else if (!evt_py_ticket_blame(ticket)) {
        status = EVTOK_CANCELLED;
        if (!self->interrupt) self->interrupt = evt_py_take_exception();
        PyErr_Clear();
    }
    PyMem_Free(ids.data);
    Py_XDECREF(result);
    Py_CLEAR(ticket->sentence);
    return status;
}

/* The sentence travels in its ticket, so that a callback can take any object. */
static evtok_status call_tokenizer(void *state, evtok_id_sink *sink, const char *Py_UNUSED(text),
                                   size_t Py_UNUSED(size), void *reference, evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    evtok_status status = tokenize(state, sink, reference, error);
    PyGILState_Release(gil);
    return status;
}

static void free_stream(stream *self) {
    /* After a fork, the lock may belong to a thread that the child lacks. */
    if (self->process == getpid()) evtok_bucketizer_free(self->bucketizer);
    Py_XDECREF(self->interrupt);
    Py_DECREF(self->arguments);
    PyMem_Free(self);
}

static void free_capsule(PyObject *capsule) {
    free_stream(PyCapsule_GetPointer(capsule, BUCKETIZER));
}

static int to_stream(PyObject *capsule, void *out) {
    stream **self = (stream **)out;
    *self = PyCapsule_GetPointer(capsule, BUCKETIZER);
    return *self != NULL;
}

static PyObject *bucketizer_new(PyObject *Py_UNUSED(module), PyObject *arguments) {
    evt_py_bucket_rules rules;
    PyObject *tokenizer = NULL;
    long long threads = 0;
    long long max_pending = 0;
    long long max_ready = 0;
    if (!PyArg_ParseTuple(arguments, "O&OLLL", evt_py_to_bucket_rules, &rules, &tokenizer, &threads,
                          &max_pending, &max_ready))
        return NULL;
    evtok_bucketizer_options options = {sizeof options, .threads = threads, .lend_threads = 1,
                                        .max_pending = max_pending, .max_ready = max_ready};
    if (PyCallable_Check(tokenizer)) {
        options.tokenize = call_tokenizer;
    } else if (tokenizer != Py_None && !evt_py_to_bpe(tokenizer, (void *)&options.bpe)) {
        return NULL;
    }
    stream *self = options.state = PyMem_Malloc(sizeof *self);
    if (!self) return PyErr_NoMemory();
    *self = (stream){.arguments = Py_NewRef(arguments),
                     .callback = options.tokenize ? tokenizer : NULL,
                     .has_bpe = options.bpe != NULL,
                     .process = getpid()};
    evtok_error error;
    evtok_status status = evtok_bucketizer_new(&self->bucketizer, &rules.options, &options, &error);
    PyObject *capsule = status == EVTOK_OK ? PyCapsule_New(self, BUCKETIZER, free_capsule)
                                           : evt_py_raise(status, &error);
    if (!capsule) free_stream(self);
    return capsule;
}

/* A sentence in the form in which it is pushed. */
typedef struct {
    const char *text; /* NULL: it is ids. */
    Py_ssize_t size;
    evt_py_ids ids;
} input;

static bool read_text(input *out, PyObject *sentence) {
    if (sentence == Py_None) return true; /* As in BPE.encode(), it has no ids. */
    if (PyBytes_Check(sentence))
        return PyBytes_AsStringAndSize(sentence, (char **)&out->text, &out->size) == 0;
    if (!PyUnicode_Check(sentence)) {
        PyErr_Format(PyExc_TypeError, "the BPE takes text, not %R", (PyObject *)Py_TYPE(sentence));
        return false;
    }
    out->text = PyUnicode_AsUTF8AndSize(sentence, &out->size);
    return out->text != NULL;
}

static bool read_input(input *out, const stream *self, PyObject *sentence, evt_py_ticket *ticket) {
    if (self->has_bpe) return read_text(out, sentence);
    if (!self->callback) return evt_py_ids_read(&out->ids, sentence);
    ticket->sentence = Py_NewRef(sentence);
    out->text = "";
    return true;
}

/* It needs no GIL. */
static evtok_status push_input(evtok_bucketizer *to, const input *given, evt_py_ticket *ticket,
                               evtok_error *error) {
    if (ticket->failure) return evtok_bucketizer_push_failure(to, "", ticket, error);
    if (given->text)
        return evtok_bucketizer_push_text(to, given->text, (size_t)given->size, ticket, error);
    return evtok_bucketizer_push_ids(to, given->ids.data, given->ids.count, ticket, error);
}

/* Giving up the GIL costs more than a push, so that is done only where the push `may_wait`. */
static bool push(const stream *self, PyObject *sentence, PyObject *reference, bool may_wait) {
    evt_py_ticket *ticket = evt_py_ticket_new(reference);
    if (!ticket) return false;
    input given = {0};
    bool pushed = read_input(&given, self, sentence, ticket) || evt_py_ticket_blame(ticket);
    if (pushed) {
        evtok_error error;
        PyThreadState *thread = may_wait ? PyEval_SaveThread() : NULL;
        evtok_status status = push_input(self->bucketizer, &given, ticket, &error);
        if (thread) PyEval_RestoreThread(thread);
        pushed = status == EVTOK_OK;
        if (!pushed) evt_py_raise(status, &error);
    }
    PyMem_Free(given.ids.data);
    if (!pushed) evt_py_ticket_free(ticket);
    return pushed;
}

static bool push_pair(const stream *self, PyObject *pair, int64_t position, bool may_wait) {
    if (!(PyTuple_Check(pair) || PyList_Check(pair)) || PySequence_Size(pair) != 2) {
        PyErr_Format(PyExc_TypeError, "item %lld is not a pair of a sentence and its reference",
                     (long long)position);
        return false;
    }
    PyObject *sentence = PySequence_GetItem(pair, 0);
    PyObject *reference = sentence ? PySequence_GetItem(pair, 1) : NULL;
    bool pushed = reference && push(self, sentence, reference, may_wait);
    Py_XDECREF(sentence);
    Py_XDECREF(reference);
    return pushed;
}

static bool push_numbered(const stream *self, PyObject *sentence, int64_t position, bool may_wait) {
    PyObject *reference = PyLong_FromLongLong(position);
    bool pushed = reference && push(self, sentence, reference, may_wait);
    Py_XDECREF(reference);
    return pushed;
}

/* Push all that an iterator gives. Only one thread may do so. */
static PyObject *bucketizer_feed(PyObject *Py_UNUSED(module), PyObject *arguments) {
    stream *self = NULL;
    PyObject *items = NULL;
    int paired = 0;
    if (!PyArg_ParseTuple(arguments, "O&Op", to_stream, &self, &items, &paired)) return NULL;
    if (!PyIter_Check(items)) return PyErr_Format(PyExc_TypeError, "an iterator is needed");
    int64_t room = 0;
    for (int64_t position = 0;; position++, room--) {
        PyObject *item = PyIter_Next(items);
        if (!item) return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
        if (room <= 0) room = evtok_bucketizer_room(self->bucketizer);
        bool may_wait = room == 0 || position % PUSHES_PER_TURN == PUSHES_PER_TURN - 1;
        bool pushed = (paired ? push_pair : push_numbered)(self, item, position, may_wait);
        Py_DECREF(item);
        if (!pushed) return NULL;
    }
}

static PyObject *bucketizer_next(PyObject *Py_UNUSED(module), PyObject *capsule) {
    stream *self = NULL;
    if (!to_stream(capsule, (void *)&self)) return NULL;
    evtok_bucket *bucket = NULL;
    evtok_error error;
    evtok_status status = evtok_bucketizer_next(&bucket, self->bucketizer, 0, &error);
    while (status == EVTOK_OK && !bucket && !evtok_bucketizer_ended(self->bucketizer)) {
        if (PyErr_CheckSignals() != 0) return NULL;
        PyThreadState *thread = PyEval_SaveThread();
        status = evtok_bucketizer_next(&bucket, self->bucketizer, SIGNALS_EVERY, &error);
        PyEval_RestoreThread(thread);
    }
    if (status == EVTOK_OK || !self->interrupt) return evt_py_bucket_result(status, bucket, &error);
    PyObject *interrupt = self->interrupt;
    self->interrupt = NULL;
    PyErr_SetObject((PyObject *)Py_TYPE(interrupt), interrupt);
    Py_DECREF(interrupt);
    return NULL;
}

static PyObject *bucketizer_threads(PyObject *Py_UNUSED(module), PyObject *capsule) {
    stream *self = NULL;
    if (!to_stream(capsule, (void *)&self)) return NULL;
    return PyLong_FromLongLong(evtok_bucketizer_threads(self->bucketizer));
}

static PyObject *bucketizer_work(PyObject *Py_UNUSED(module), PyObject *capsule) {
    stream *self = NULL;
    if (!to_stream(capsule, (void *)&self)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_bucketizer_work(self->bucketizer);
    PyEval_RestoreThread(thread);
    return Py_NewRef(Py_None);
}

static PyObject *bucketizer_finish(PyObject *Py_UNUSED(module), PyObject *capsule) {
    stream *self = NULL;
    if (!to_stream(capsule, (void *)&self)) return NULL;
    evtok_bucketizer_finish(self->bucketizer);
    return Py_NewRef(Py_None);
}

static PyObject *bucketizer_cancel(PyObject *Py_UNUSED(module), PyObject *capsule) {
    stream *self = NULL;
    if (!to_stream(capsule, (void *)&self)) return NULL;
    if (self->process == getpid()) evtok_bucketizer_cancel(self->bucketizer);
    return Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    {"bucketizer_new", bucketizer_new, METH_VARARGS, NULL},
    {"bucketizer_feed", bucketizer_feed, METH_VARARGS, NULL},
    {"bucketizer_next", bucketizer_next, METH_O, NULL},
    {"bucketizer_threads", bucketizer_threads, METH_O, NULL},
    {"bucketizer_work", bucketizer_work, METH_O, NULL},
    {"bucketizer_finish", bucketizer_finish, METH_O, NULL},
    {"bucketizer_cancel", bucketizer_cancel, METH_O, NULL},
    {0},
};

int evt_py_add_bucketizer(PyObject *module) {
    return PyModule_AddFunctions(module, functions);
}
