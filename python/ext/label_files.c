/* Delimited files of labels, of `at` or of `entities`, as typed columns. */
#include "ext.h"

#include "loader/label_files.h"

/* Borrow the texts of a tuple of bytes. Free the result with PyMem_Free(), also after a failure. */
static bool borrow_texts(const char *const **out, size_t *count, PyObject *tuple) {
    Py_ssize_t size = tuple ? PyTuple_Size(tuple) : -1;
    if (size < 0) return false;
    const char **texts = (const char **)PyMem_Calloc((size_t)size + 1, sizeof *texts);
    *out = texts;
    *count = (size_t)size;
    if (!texts) PyErr_NoMemory();
    for (Py_ssize_t i = 0; texts && i < size; i++) {
        texts[i] = PyBytes_AsString(PyTuple_GetItem(tuple, i));
        if (!texts[i]) return false;
    }
    return texts != NULL;
}

static PyObject *bytes_of(const evt_buffer *buffer) {
    return PyBytes_FromStringAndSize(buffer->data, (Py_ssize_t)buffer->size);
}

/* For each column: the index of its file, its name, its type, its values and its texts' ends. */
static PyObject *columns_result(evt_label_column (*files)[EVT_LABEL_ROLES], size_t count) {
    PyObject *list = PyList_New(0);
    for (size_t file = 0; file < count; file++) {
        for (size_t role = 0; list && role < EVT_LABEL_ROLES; role++) {
            const evt_label_column *column = &files[file][role];
            if (!column->name) continue;
            PyObject *item =
                Py_BuildValue("nsiNN", (Py_ssize_t)file, column->name, (int)column->type,
                              bytes_of(&column->values), bytes_of(&column->ends.bytes));
            if (!item || PyList_Append(list, item) < 0) Py_CLEAR(list);
            Py_XDECREF(item);
        }
    }
    return list;
}

static PyObject *read_request(const evt_label_request *request, PyObject *settings) {
    evt_label_column(*files)[EVT_LABEL_ROLES] = PyMem_Calloc(request->n_paths + 1, sizeof *files);
    if (!files) return PyErr_NoMemory();
    PyObject *result = NULL;
    evt_py_options given;
    if (evt_py_options_open(&given, settings)) {
        evtok_error error;
        PyThreadState *thread = PyEval_SaveThread();
        evtok_status status = evt_read_label_files(files, request, &given.options, &error);
        PyEval_RestoreThread(thread);
        evt_py_options_close(&given);
        result = status == EVTOK_OK ? columns_result(files, request->n_paths)
                                    : evt_py_raise(status, &error);
    }
    for (size_t file = 0; file < request->n_paths; file++) {
        for (size_t role = 0; role < EVT_LABEL_ROLES; role++) {
            evt_buffer_free(&files[file][role].values);
            evt_buffer_free(&files[file][role].ends.bytes);
        }
    }
    PyMem_Free(files);
    return result;
}

static PyObject *label_files_read(PyObject *Py_UNUSED(module), PyObject *arguments) {
    evt_label_request request = {0};
    PyObject *paths = NULL, *roles = NULL, *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "O&OOO", evt_py_to_tokenizer, &request.tokenizer, &paths,
                          &roles, &settings))
        return NULL;
    bool valid = borrow_texts(&request.paths, &request.n_paths, paths);
    for (Py_ssize_t i = 0; valid && i < EVT_LABEL_ROLES; i++)
        valid = borrow_texts(&request.roles[i].names, &request.roles[i].count,
                             PyTuple_GetItem(roles, i));
    PyObject *result = valid ? read_request(&request, settings) : NULL;
    PyMem_Free((void *)request.paths);
    for (size_t i = 0; i < EVT_LABEL_ROLES; i++)
        PyMem_Free((void *)request.roles[i].names);
    return result;
}

static PyMethodDef functions[] = {
    {"label_files_read", label_files_read, METH_VARARGS, NULL},
    {0},
};

int evt_py_add_label_files(PyObject *module) {
    return PyModule_AddFunctions(module, functions);
}
