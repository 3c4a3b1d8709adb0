/* Specs, and the jobs that run on them. */
#include "ext.h"

static evtok_status append_path(void *list, const char *path, int64_t Py_UNUSED(size)) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *text = PyUnicode_DecodeFSDefault(path);
    bool added = text && PyList_Append(list, text) == 0;
    Py_XDECREF(text);
    PyErr_Clear();
    PyGILState_Release(gil);
    return added ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static PyObject *files_list(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path = NULL;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "yO", &path, &settings)) return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    PyObject *paths = PyList_New(0);
    evtok_status status = EVTOK_OK;
    evtok_error error;
    if (paths) {
        PyThreadState *thread = PyEval_SaveThread();
        status = evtok_files_list(path, append_path, paths, &given.options, &error);
        PyEval_RestoreThread(thread);
    }
    evt_py_options_close(&given);
    if (status == EVTOK_OK) return paths;
    Py_DECREF(paths);
    return evt_py_raise(status, &error);
}

static PyObject *spec_load(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path = NULL;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "yO", &path, &settings)) return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    evtok_spec *spec = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_spec_load(&spec, path, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    return status == EVTOK_OK ? evt_py_wrap_spec(spec) : evt_py_raise(status, &error);
}

static PyObject *spec_parse(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *text = NULL;
    if (!PyArg_ParseTuple(arguments, "y", &text)) return NULL;

    evtok_spec *spec = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_spec_parse(&spec, text, NULL, &error);
    PyEval_RestoreThread(thread);
    return status == EVTOK_OK ? evt_py_wrap_spec(spec) : evt_py_raise(status, &error);
}

/* Those of a tuple of bytes, which they borrow from. The caller frees the array with PyMem_Free().
 * NULL means that an exception is set. */
static const char **strings_of(PyObject *tuple) {
    Py_ssize_t count = PyTuple_Size(tuple);
    const char **strings = (const char **)PyMem_Calloc((size_t)count + 1, sizeof *strings);
    if (!strings) PyErr_NoMemory();
    for (Py_ssize_t i = 0; strings && i < count; i++) {
        if (PyArg_Parse(PyTuple_GetItem(tuple, i), "y", &strings[i])) continue;
        PyMem_Free((void *)strings);
        return NULL;
    }
    return strings;
}

static PyObject *draft_from(const char *const *paths, Py_ssize_t count,
                            const evtok_draft_options *draft_options, PyObject *settings) {
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    char *text = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status =
        evtok_spec_draft(&text, paths, count, draft_options, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    return evt_py_text_result(status, text, &error);
}

static PyObject *spec_draft(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *tuple = NULL, *output = NULL, *settings = NULL;
    evtok_draft_options draft_options = EVTOK_DRAFT_OPTIONS_INIT;
    if (!PyArg_ParseTuple(arguments, "O!zzzzOO", &PyTuple_Type, &tuple, &draft_options.scheme,
                          &draft_options.entity, &draft_options.time, &draft_options.encoding,
                          &output, &settings)) {
        return NULL;
    }
    if (output != Py_None && !PyArg_Parse(output, "y", &draft_options.output)) return NULL;
    const char **paths = strings_of(tuple);
    PyObject *text =
        paths ? draft_from(paths, PyTuple_Size(tuple), &draft_options, settings) : NULL;
    PyMem_Free((void *)paths);
    return text;
}

static PyObject *spec_summarize(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_spec *spec = NULL;
    int style = EVTOK_TEXT;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "O&iO", evt_py_to_spec, &spec, &style, &settings)) return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    char *text = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status =
        evtok_spec_summarize(&text, spec, (evtok_style)style, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    return evt_py_text_result(status, text, &error);
}

/* It extends the options' tokenizer, if they have one. */
static PyObject *fit(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_spec *spec = NULL;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O", evt_py_to_spec, &spec, &settings)) return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    evtok_tokenizer *tokenizer = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    const evtok_tokenizer *parent = given.options.tokenizer;
    evtok_status status =
        parent ? evtok_tokenizer_extend(&tokenizer, parent, spec, &given.options, &error)
               : evtok_fit(&tokenizer, spec, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    return status == EVTOK_OK ? evt_py_wrap_tokenizer(tokenizer) : evt_py_raise(status, &error);
}

typedef evtok_status (*dataset_writer)(const evtok_spec *spec, const char *path,
                                       const evtok_options *options, evtok_error *error);

static PyObject *write_dataset(dataset_writer writer, PyObject *arguments) {
    const evtok_spec *spec = NULL;
    const char *path = NULL;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "O&yO", evt_py_to_spec, &spec, &path, &settings)) return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = writer(spec, path, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    return evt_py_none_result(status, &error);
}

static PyObject *build(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return write_dataset(evtok_build, arguments);
}

static evtok_status append_without_summary(const evtok_spec *spec, const char *path,
                                           const evtok_options *options, evtok_error *error) {
    return evtok_append(NULL, spec, path, EVTOK_JSON, options, error);
}

static PyObject *append(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return write_dataset(append_without_summary, arguments);
}

static PyObject *erase_with(const char *path, const evtok_erasure *erasure, PyObject *settings) {
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    char *text = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_erase(&text, path, erasure, EVTOK_JSON, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    return evt_py_text_result(status, text, &error);
}

static PyObject *erase(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path = NULL;
    PyObject *tuple = NULL, *settings = NULL;
    evtok_erasure erasure = EVTOK_ERASURE_INIT;
    if (!PyArg_ParseTuple(arguments, "yO!zzO", &path, &PyTuple_Type, &tuple, &erasure.kind,
                          &erasure.run, &settings)) {
        return NULL;
    }
    erasure.ids = strings_of(tuple);
    erasure.n_ids = PyTuple_Size(tuple);
    PyObject *text = erasure.ids ? erase_with(path, &erasure, settings) : NULL;
    PyMem_Free((void *)erasure.ids);
    return text;
}

static PyObject *task_run(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *round = NULL;
    long long index = 0;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "yLO", &round, &index, &settings)) return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    uint64_t attempt_id = 0;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_task_run(&attempt_id, round, index, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    return status == EVTOK_OK ? PyLong_FromUnsignedLongLong(attempt_id)
                              : evt_py_raise(status, &error);
}

static PyMethodDef functions[] = {
    {"files_list", files_list, METH_VARARGS, NULL},
    {"spec_load", spec_load, METH_VARARGS, NULL},
    {"spec_parse", spec_parse, METH_VARARGS, NULL},
    {"spec_draft", spec_draft, METH_VARARGS, NULL},
    {"spec_summarize", spec_summarize, METH_VARARGS, NULL},
    {"fit", fit, METH_VARARGS, NULL},
    {"build", build, METH_VARARGS, NULL},
    {"append", append, METH_VARARGS, NULL},
    {"erase", erase, METH_VARARGS, NULL},
    {"task_run", task_run, METH_VARARGS, NULL},
    {0},
};

int evt_py_add_pipeline(PyObject *module) {
    return PyModule_AddFunctions(module, functions);
}
