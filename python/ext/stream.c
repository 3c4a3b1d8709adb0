/* Sequences of the stream scheme. Arrays come as contiguous buffers of int64 or float64. */
#include "ext.h"

typedef struct {
    Py_buffer ids, values;
    evtok_sequence sequence;
} held_sequence;

static int64_t count_of(const Py_buffer *buffer) {
    return buffer->len / (Py_ssize_t)sizeof(int64_t);
}

/* An empty buffer stands for none. */
static const void *unless_empty(const Py_buffer *buffer) {
    return buffer->len > 0 ? buffer->buf : NULL;
}

static bool check_count(const Py_buffer *buffer, int64_t count) {
    if (buffer->len == 0 || count_of(buffer) == count) return true;
    evt_py_raise(EVTOK_USAGE, &(evtok_error){"there must be one value for each id"});
    return false;
}

static bool open_sequence(held_sequence *held) {
    held->sequence =
        (evtok_sequence){held->ids.buf, unless_empty(&held->values), count_of(&held->ids)};
    return check_count(&held->values, held->sequence.count);
}

static void close_sequence(held_sequence *held) {
    PyBuffer_Release(&held->ids);
    PyBuffer_Release(&held->values);
}

static PyObject *stream_decode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_tokenizer *tokenizer = NULL;
    held_sequence held;
    long long start = 0;
    if (!PyArg_ParseTuple(arguments, "O&y*y*L", evt_py_to_tokenizer, &tokenizer, &held.ids,
                          &held.values, &start))
        return NULL;
    PyObject *result = NULL;
    if (open_sequence(&held)) {
        struct ArrowSchema schema;
        struct ArrowArray events;
        evtok_error error;
        PyThreadState *thread = PyEval_SaveThread();
        evtok_status status =
            evtok_stream_decode(&schema, &events, tokenizer, &held.sequence, start, &error);
        PyEval_RestoreThread(thread);
        result = evt_py_batch_result(status, &schema, &events, &error);
    }
    close_sequence(&held);
    return result;
}

evtok_sequence *evt_py_cut_rows(evtok_sequence rest, const Py_buffer *lengths) {
    evtok_sequence *rows = PyMem_Calloc((size_t)count_of(lengths), sizeof *rows);
    if (!rows) return (evtok_sequence *)PyErr_NoMemory();
    for (int64_t i = 0; i < count_of(lengths); i++) {
        int64_t length = ((const int64_t *)lengths->buf)[i];
        if (length < 0 || length > rest.count) {
            PyMem_Free(rows);
            evt_py_raise(EVTOK_USAGE, &(evtok_error){"the rows are longer than the ids"});
            return NULL;
        }
        rows[i] = (evtok_sequence){rest.ids, rest.values, length};
        rest = (evtok_sequence){rest.ids + length, rest.values ? rest.values + length : NULL,
                                rest.count - length};
    }
    return rows;
}

static PyObject *stream_decode_rows(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_tokenizer *tokenizer = NULL;
    held_sequence held;
    Py_buffer lengths, starts, subjects;
    if (!PyArg_ParseTuple(arguments, "O&y*y*y*y*z*", evt_py_to_tokenizer, &tokenizer, &held.ids,
                          &held.values, &lengths, &starts, &subjects))
        return NULL;
    PyObject *result = NULL;
    evtok_sequence *rows = NULL;
    if (starts.len != lengths.len || (subjects.obj && subjects.len != lengths.len)) {
        evt_py_raise(EVTOK_USAGE,
                     &(evtok_error){"there must be one start and subject for each row"});
    } else if (open_sequence(&held)) {
        rows = evt_py_cut_rows(held.sequence, &lengths);
    }
    if (rows) {
        struct ArrowSchema schema;
        struct ArrowArray events;
        evtok_error error;
        PyThreadState *thread = PyEval_SaveThread();
        evtok_status status =
            subjects.obj ? evtok_stream_decode_meds(&schema, &events, tokenizer, rows, starts.buf,
                                                    subjects.buf, count_of(&lengths), &error)
                         : evtok_stream_decode_rows(&schema, &events, tokenizer, rows, starts.buf,
                                                    count_of(&lengths), &error);
        PyEval_RestoreThread(thread);
        result = evt_py_batch_result(status, &schema, &events, &error);
    }
    PyMem_Free(rows);
    close_sequence(&held);
    PyBuffer_Release(&lengths);
    PyBuffer_Release(&starts);
    PyBuffer_Release(&subjects);
    return result;
}

static PyObject *stream_elapsed(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_tokenizer *tokenizer = NULL;
    held_sequence held;
    Py_buffer lengths;
    if (!PyArg_ParseTuple(arguments, "O&y*y*y*", evt_py_to_tokenizer, &tokenizer, &held.ids,
                          &held.values, &lengths))
        return NULL;
    evtok_sequence *rows = open_sequence(&held) ? evt_py_cut_rows(held.sequence, &lengths) : NULL;
    PyObject *result = rows ? PyByteArray_FromStringAndSize(NULL, held.ids.len) : NULL;
    if (result) {
        int64_t *elapsed = (int64_t *)PyByteArray_AsString(result);
        evtok_error error;
        evtok_status status = EVTOK_OK;
        PyThreadState *thread = PyEval_SaveThread();
        for (int64_t i = 0; status == EVTOK_OK && i < count_of(&lengths);
             elapsed += rows[i++].count)
            status = evtok_stream_elapsed(elapsed, tokenizer, &rows[i], &error);
        PyEval_RestoreThread(thread);
        if (status != EVTOK_OK) {
            Py_CLEAR(result);
            evt_py_raise(status, &error);
        }
    }
    PyMem_Free(rows);
    close_sequence(&held);
    PyBuffer_Release(&lengths);
    return result;
}

static PyObject *stream_contexts(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_tokenizer *tokenizer = NULL;
    held_sequence held = {0};
    if (!PyArg_ParseTuple(arguments, "O&y*", evt_py_to_tokenizer, &tokenizer, &held.ids))
        return NULL;
    PyObject *records =
        open_sequence(&held) ? PyByteArray_FromStringAndSize(NULL, held.ids.len) : NULL;
    if (records) {
        evtok_error error;
        evtok_status status = evtok_stream_contexts((int64_t *)PyByteArray_AsString(records),
                                                    tokenizer, &held.sequence, &error);
        if (status != EVTOK_OK) {
            Py_CLEAR(records);
            evt_py_raise(status, &error);
        }
    }
    close_sequence(&held);
    return records;
}

static PyObject *score(const evtok_tokenizer *tokenizer, const evtok_sequence *sequence,
                       const evtok_predictions *predictions) {
    evtok_bits totals = {0};
    evtok_error error;
    evtok_status status = evtok_stream_score(&totals, tokenizer, sequence, predictions, &error);
    if (status != EVTOK_OK) return evt_py_raise(status, &error);
    return Py_BuildValue("y#dLL", (const char *)totals.adjusted, (Py_ssize_t)sizeof totals.adjusted,
                         totals.raw, (long long)totals.rows, (long long)totals.tokens);
}

static PyObject *stream_score(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_tokenizer *tokenizer = NULL;
    held_sequence held;
    Py_buffer bits, means, deviations;
    int censored = 0;
    if (!PyArg_ParseTuple(arguments, "O&y*y*y*y*y*p", evt_py_to_tokenizer, &tokenizer, &held.ids,
                          &held.values, &bits, &means, &deviations, &censored))
        return NULL;
    evtok_predictions predictions = {bits.buf, unless_empty(&means), unless_empty(&deviations),
                                     count_of(&bits), censored};
    bool valid = open_sequence(&held) && check_count(&means, predictions.count) &&
                 check_count(&deviations, predictions.count);
    PyObject *result = valid ? score(tokenizer, &held.sequence, &predictions) : NULL;
    close_sequence(&held);
    PyBuffer_Release(&bits);
    PyBuffer_Release(&means);
    PyBuffer_Release(&deviations);
    return result;
}

/* False, with an exception, unless the spans add up to the positions. */
static bool fill_list(PyObject *list, PyObject *table, const int32_t *positions,
                      const Py_buffer *spans) {
    const int32_t *bounds = spans->buf;
    Py_ssize_t count = PyList_Size(list), filled = 0;
    for (size_t i = 0; i + 1 < (size_t)spans->len / sizeof *bounds; i += 2) {
        for (int32_t at = bounds[i]; at >= 0 && at < bounds[i + 1] && at < count; at++) {
            PyObject *item = PyTuple_GetItem(table, positions[at]);
            if (!item || PyList_SetItem(list, filled++, Py_NewRef(item)) != 0) return false;
        }
    }
    if (filled != count) PyErr_SetString(PyExc_ValueError, "the spans leave out some positions");
    return filled == count;
}

/* A list of the items of `table` at the int32 positions, which are taken in the order of `spans`:
 * pairs of an int32 start and end. */
static PyObject *take_list(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *table = NULL;
    Py_buffer positions, spans;
    if (!PyArg_ParseTuple(arguments, "O!y*y*", &PyTuple_Type, &table, &positions, &spans))
        return NULL;
    /* Setting an item reads the old one. With PyList_New() that would fault each page in twice. */
    PyObject *one = Py_BuildValue("[O]", Py_None);
    PyObject *list =
        one ? PySequence_Repeat(one, positions.len / (Py_ssize_t)sizeof(int32_t)) : NULL;
    if (list && !fill_list(list, table, positions.buf, &spans)) Py_CLEAR(list);
    Py_XDECREF(one);
    PyBuffer_Release(&positions);
    PyBuffer_Release(&spans);
    return list;
}

static int to_scaling(PyObject *fields, void *out) {
    evtok_scaling *scaling = out;
    int distribution = 0;
    int parsed = PyArg_ParseTuple(fields, "idddd", &distribution, &scaling->parameters[0],
                                  &scaling->parameters[1], &scaling->low, &scaling->high);
    scaling->distribution = (evtok_distribution)distribution;
    return parsed;
}

static PyObject *scale(PyObject *Py_UNUSED(module), PyObject *arguments) {
    evtok_scaling scaling;
    double number = 0;
    int clip = 0;
    if (!PyArg_ParseTuple(arguments, "O&dp", to_scaling, &scaling, &number, &clip)) return NULL;
    return PyFloat_FromDouble(evtok_scale(&scaling, number, clip));
}

static PyObject *unscale(PyObject *Py_UNUSED(module), PyObject *arguments) {
    evtok_scaling scaling;
    double scaled = 0;
    if (!PyArg_ParseTuple(arguments, "O&d", to_scaling, &scaling, &scaled)) return NULL;
    return PyFloat_FromDouble(evtok_unscale(&scaling, scaled));
}

static PyMethodDef functions[] = {
    {"stream_decode", stream_decode, METH_VARARGS, NULL},
    {"stream_decode_rows", stream_decode_rows, METH_VARARGS, NULL},
    {"stream_elapsed", stream_elapsed, METH_VARARGS, NULL},
    {"stream_contexts", stream_contexts, METH_VARARGS, NULL},
    {"stream_score", stream_score, METH_VARARGS, NULL},
    {"take_list", take_list, METH_VARARGS, NULL},
    {"scale", scale, METH_VARARGS, NULL},
    {"unscale", unscale, METH_VARARGS, NULL},
    {0},
};

int evt_py_add_stream(PyObject *module) {
    return PyModule_AddFunctions(module, functions);
}
