/* Specs, and the jobs that run on them. */
#include "ext.h"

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

static PyObject *fit(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_spec *spec = NULL;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O", evt_py_to_spec, &spec, &settings)) return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    evtok_tokenizer *tokenizer = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_fit(&tokenizer, spec, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    return status == EVTOK_OK ? evt_py_wrap_tokenizer(tokenizer) : evt_py_raise(status, &error);
}

static PyObject *build(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_spec *spec = NULL;
    const char *path = NULL;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "O&yO", evt_py_to_spec, &spec, &path, &settings)) return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_build(spec, path, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    return evt_py_none_result(status, &error);
}

static PyMethodDef functions[] = {
    {"spec_load", spec_load, METH_VARARGS, NULL},
    {"spec_parse", spec_parse, METH_VARARGS, NULL},
    {"spec_summarize", spec_summarize, METH_VARARGS, NULL},
    {"fit", fit, METH_VARARGS, NULL},
    {"build", build, METH_VARARGS, NULL},
    {0},
};

int evt_py_add_pipeline(PyObject *module) {
    return PyModule_AddFunctions(module, functions);
}
