/* Following what a model generates. These keep the GIL, which guards the handle: a step is short.
 */
#include "ext.h"

#define GENERATION "evtok.generation"

static void free_generation(PyObject *capsule) {
    evtok_generation_free(PyCapsule_GetPointer(capsule, GENERATION));
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

static int to_generation(PyObject *capsule, void *out) {
    evtok_generation **generation = (evtok_generation **)out;
    *generation = PyCapsule_GetPointer(capsule, GENERATION);
    return *generation != NULL;
}

static PyObject *generation_new(PyObject *Py_UNUSED(module), PyObject *owner) {
    const evtok_tokenizer *tokenizer = NULL;
    if (!evt_py_to_tokenizer(owner, (void *)&tokenizer)) return NULL;
    evtok_generation *generation;
    evtok_error error;
    evtok_status status = evtok_generation_new(&generation, tokenizer, &error);
    if (status != EVTOK_OK) return evt_py_raise(status, &error);
    PyObject *capsule = PyCapsule_New(generation, GENERATION, free_generation);
    if (capsule) {
        PyCapsule_SetContext(capsule, Py_NewRef(owner));
    } else {
        evtok_generation_free(generation);
    }
    return capsule;
}

static PyObject *generation_aim(PyObject *Py_UNUSED(module), PyObject *arguments) {
    evtok_generation *generation = NULL;
    evtok_goal goal = EVTOK_GOAL_INIT;
    long long prompt_length = 0;
    Py_buffer outcome, waited;
    if (!PyArg_ParseTuple(arguments, "O&Lzy*y*", to_generation, &generation, &prompt_length,
                          &goal.horizon, &outcome, &waited))
        return NULL;
    goal.prompt_length = prompt_length;
    goal.outcome = outcome.buf;
    goal.n_outcome = outcome.len / (Py_ssize_t)sizeof(int64_t);
    goal.waited = waited.buf;
    goal.n_waited = waited.len / (Py_ssize_t)sizeof(int64_t);
    evtok_error error;
    evtok_status status = evtok_generation_aim(generation, &goal, &error);
    PyBuffer_Release(&outcome);
    PyBuffer_Release(&waited);
    return evt_py_none_result(status, &error);
}

/* The rows of a matrix of int64, which may be the first columns of a wider one. */
static evtok_sequence *matrix_rows(const Py_buffer *ids) {
    if (ids->ndim != 2 || ids->itemsize != sizeof(int64_t) ||
        (ids->len > 0 && ids->shape[1] > 1 && ids->strides[1] != ids->itemsize)) {
        PyErr_SetString(PyExc_ValueError, "the ids must be rows of int64");
        return NULL;
    }
    evtok_sequence *rows = PyMem_Calloc((size_t)ids->shape[0], sizeof *rows);
    if (!rows) return (evtok_sequence *)PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < ids->shape[0]; i++) {
        rows[i].ids = (const int64_t *)((const char *)ids->buf + i * ids->strides[0]);
        rows[i].count = ids->shape[1];
    }
    return rows;
}

static PyObject *follow(evtok_generation *generation, const evtok_sequence *rows, int64_t n_rows,
                        const Py_buffer *mask) {
    evtok_error error;
    evtok_status status = evtok_generation_follow(generation, rows, n_rows, &error);
    if (status == EVTOK_OK && mask->len > 0 && n_rows > 0)
        status = evtok_generation_allowed(mask->buf, mask->len / n_rows, generation, &error);
    if (status != EVTOK_OK) return evt_py_raise(status, &error);
    PyObject *endings = PyByteArray_FromStringAndSize(NULL, n_rows);
    for (int64_t i = 0; endings && i < n_rows; i++)
        PyByteArray_AsString(endings)[i] = (char)evtok_generation_ending(generation, i);
    return endings;
}

/* The ids are a matrix, or one row that `lengths` cuts. Fill the mask unless it is empty, and give
 * each row's ending. */
static PyObject *generation_follow(PyObject *Py_UNUSED(module), PyObject *arguments) {
    evtok_generation *generation = NULL;
    PyObject *matrix = NULL, *result = NULL;
    Py_buffer ids, lengths, mask;
    if (!PyArg_ParseTuple(arguments, "O&Oz*w*", to_generation, &generation, &matrix, &lengths,
                          &mask))
        return NULL;
    if (PyObject_GetBuffer(matrix, &ids, lengths.obj ? PyBUF_SIMPLE : PyBUF_STRIDES) == 0) {
        const Py_ssize_t width = sizeof(int64_t);
        evtok_sequence all = {ids.buf, NULL, ids.len / width};
        evtok_sequence *rows = lengths.obj ? evt_py_cut_rows(all, &lengths) : matrix_rows(&ids);
        if (rows)
            result =
                follow(generation, rows, lengths.obj ? lengths.len / width : ids.shape[0], &mask);
        PyMem_Free(rows);
        PyBuffer_Release(&ids);
    }
    PyBuffer_Release(&lengths);
    PyBuffer_Release(&mask);
    return result;
}

static PyMethodDef functions[] = {
    {"generation_new", generation_new, METH_O, NULL},
    {"generation_aim", generation_aim, METH_VARARGS, NULL},
    {"generation_follow", generation_follow, METH_VARARGS, NULL},
    {0},
};

int evt_py_add_generation(PyObject *module) {
    return PyModule_AddFunctions(module, functions);
}
