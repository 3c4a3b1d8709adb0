/* Opening and reading a dataset. */
#include "ext.h"

static PyObject *dataset_open(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path = NULL;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "yO", &path, &settings)) return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    evtok_dataset *dataset = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_dataset_open(&dataset, path, &given.options, &error);
    PyEval_RestoreThread(thread);
    /* The dataset goes on using the backend. */
    PyObject *result = status == EVTOK_OK ? evt_py_wrap_dataset(dataset, given.held)
                                          : evt_py_raise(status, &error);
    evt_py_options_close(&given);
    return result;
}

static PyObject *dataset_info(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_dataset *dataset = NULL;
    int style = EVTOK_TEXT;
    if (!PyArg_ParseTuple(arguments, "O&i", evt_py_to_dataset, &dataset, &style)) return NULL;

    char *text = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_dataset_info(&text, dataset, (evtok_style)style, &error);
    PyEval_RestoreThread(thread);
    return evt_py_text_result(status, text, &error);
}

static PyObject *dataset_show(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_dataset *dataset = NULL;
    const char *entity = NULL;
    int style = EVTOK_TEXT;
    if (!PyArg_ParseTuple(arguments, "O&zi", evt_py_to_dataset, &dataset, &entity, &style))
        return NULL;

    char *text = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_dataset_show(&text, dataset, entity, (evtok_style)style, &error);
    PyEval_RestoreThread(thread);
    return evt_py_text_result(status, text, &error);
}

static PyObject *dataset_history(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_dataset *dataset = NULL;
    const char *entity = NULL;
    if (!PyArg_ParseTuple(arguments, "O&z", evt_py_to_dataset, &dataset, &entity)) return NULL;

    struct ArrowSchema schema = {0};
    struct ArrowArray rows = {0};
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_dataset_history(&schema, &rows, dataset, entity, &error);
    PyEval_RestoreThread(thread);
    return evt_py_batch_result(status, &schema, &rows, &error);
}

static PyObject *dataset_verify(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_dataset *dataset = NULL;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O", evt_py_to_dataset, &dataset, &settings)) return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_dataset_verify(dataset, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    return evt_py_none_result(status, &error);
}

static PyObject *dataset_tokenizer(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_dataset *dataset = NULL;
    if (!PyArg_ParseTuple(arguments, "O&", evt_py_to_dataset, &dataset)) return NULL;
    return evt_py_borrow_tokenizer(evtok_dataset_tokenizer(dataset), PyTuple_GetItem(arguments, 0));
}

static PyMethodDef functions[] = {
    {"dataset_open", dataset_open, METH_VARARGS, NULL},
    {"dataset_info", dataset_info, METH_VARARGS, NULL},
    {"dataset_show", dataset_show, METH_VARARGS, NULL},
    {"dataset_history", dataset_history, METH_VARARGS, NULL},
    {"dataset_verify", dataset_verify, METH_VARARGS, NULL},
    {"dataset_tokenizer", dataset_tokenizer, METH_VARARGS, NULL},
    {0},
};

int evt_py_add_dataset(PyObject *module) {
    return PyModule_AddFunctions(module, functions);
}
