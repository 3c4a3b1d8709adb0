/* Python's sentences, references and shape rules, as the library takes them. */
#include "bucket.h"

#include <stdio.h>
#include <string.h>

evt_py_ticket *evt_py_ticket_new(PyObject *reference) {
    evt_py_ticket *ticket = PyMem_Calloc(1, sizeof *ticket);
    if (ticket) {
        ticket->reference = Py_NewRef(reference);
    } else {
        PyErr_NoMemory();
    }
    return ticket;
}

void evt_py_ticket_free(void *ticket) {
    evt_py_ticket *self = ticket;
    Py_DECREF(self->reference);
    Py_XDECREF(self->sentence);
    Py_XDECREF(self->failure);
    PyMem_Free(self);
}

bool evt_py_ticket_blame(evt_py_ticket *ticket) {
    if (!PyErr_ExceptionMatches(PyExc_Exception)) return false;
    ticket->failure = evt_py_take_exception();
    return true;
}

static bool refuse(const char *message) {
    evtok_error error;
    snprintf(error.message, sizeof error.message, "%s", message);
    evt_py_raise(EVTOK_INVALID, &error);
    return false;
}

static bool refuse_range(void) {
    return refuse("a token id is outside the range of int32");
}

static bool allocate_ids(evt_py_ids *out, Py_ssize_t count) {
    out->data = PyMem_New(int32_t, (size_t)count);
    out->count = count;
    if (!out->data) PyErr_NoMemory();
    return out->data != NULL;
}

static bool read_items(evt_py_ids *out, PyObject *sentence) {
    PyObject *items = PySequence_Tuple(sentence);
    bool valid = items && allocate_ids(out, PyTuple_Size(items));
    for (Py_ssize_t i = 0; valid && i < out->count; i++) {
        int overflow = 0;
        long long id = PyLong_AsLongLongAndOverflow(PyTuple_GetItem(items, i), &overflow);
        if (overflow || id < INT32_MIN || id > INT32_MAX) valid = refuse_range();
        if (id == -1 && PyErr_Occurred()) valid = false;
        out->data[i] = (int32_t)id;
    }
    Py_XDECREF(items);
    return valid;
}

static bool is_plain_array(const Py_buffer *view) {
    return view->ndim == 1 && (view->itemsize == 4 || view->itemsize == 8) && view->format &&
           strlen(view->format) == 1 && strchr("ilq", view->format[0]);
}

static bool read_array(evt_py_ids *out, const Py_buffer *view) {
    if (!allocate_ids(out, view->len / view->itemsize)) return false;
    if (view->itemsize == 4) {
        if (view->len > 0) memcpy(out->data, view->buf, (size_t)view->len);
        return true;
    }
    bool fits = true;
    for (int64_t i = 0; i < out->count; i++) {
        int64_t id = 0;
        memcpy(&id, (const char *)view->buf + i * 8, sizeof id); /* It may be unaligned. */
        out->data[i] = (int32_t)id;
        fits &= out->data[i] == id;
    }
    return fits || refuse_range();
}

/* Tensors and other arrays make their items faster all at once than one by one. */
static bool read_listed(evt_py_ids *out, PyObject *sentence) {
    if (!PyObject_HasAttrString(sentence, "tolist")) return read_items(out, sentence);
    PyObject *list = PyObject_CallMethod(sentence, "tolist", NULL);
    bool valid = list && read_items(out, list);
    Py_XDECREF(list);
    return valid;
}

bool evt_py_ids_read(evt_py_ids *out, PyObject *sentence) {
    *out = (evt_py_ids){0};
    if (PyList_Check(sentence) || PyTuple_Check(sentence)) return read_items(out, sentence);
    if (PyUnicode_Check(sentence) || PyBytes_Check(sentence))
        return refuse("token ids were expected, but this is text, which needs a tokenizer");
    Py_buffer view;
    if (PyObject_GetBuffer(sentence, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
        PyErr_Clear();
        return read_listed(out, sentence);
    }
    bool valid = is_plain_array(&view) ? read_array(out, &view) : read_listed(out, sentence);
    PyBuffer_Release(&view);
    return valid;
}

/* `state` is an evtok.bucket._shapes.CustomShapes. */
static evtok_status call_shape_function(void *state, evtok_shape *shape, int64_t length,
                                        evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    long long rows = 0;
    long long width = 0;
    PyObject *pair = PyObject_CallMethod(state, "shape", "L", (long long)length);
    bool valid = pair && PyArg_ParseTuple(pair, "LL", &rows, &width);
    evtok_status status = valid ? EVTOK_OK : evt_py_describe_failure(state, "shape", error);
    *shape = (evtok_shape){rows, width};
    Py_XDECREF(pair);
    PyGILState_Release(gil);
    return status;
}

int evt_py_to_shape_rule(PyObject *tuple, void *out) {
    int kind = 0;
    long long size = 0;
    long long min_length = 0;
    double base = 0;
    PyObject *custom = NULL;
    if (!PyArg_ParseTuple(tuple, "iLLdO", &kind, &size, &min_length, &base, &custom)) return 0;
    *(evtok_shape_rule *)out = (evtok_shape_rule){
        kind, size, min_length, base, custom == Py_None ? NULL : call_shape_function, custom};
    return 1;
}

int evt_py_to_bucket_rules(PyObject *tuple, void *out) {
    evt_py_bucket_rules *rules = out;
    rules->options = (evtok_bucket_options)EVTOK_BUCKET_OPTIONS_INIT;
    long long max_delay = 0;
    int batch_padding = 0;
    PyObject *pad_id = NULL;
    if (!PyArg_ParseTuple(tuple, "O&LpO", evt_py_to_shape_rule, &rules->options.shapes, &max_delay,
                          &batch_padding, &pad_id))
        return 0;
    rules->options.max_delay = max_delay;
    rules->options.batch_padding = batch_padding;
    rules->options.drop_reference = evt_py_ticket_free;
    if (pad_id == Py_None) return 1;
    rules->options.pad_id = &rules->pad_id;
    return PyArg_Parse(pad_id, "i", &rules->pad_id);
}
