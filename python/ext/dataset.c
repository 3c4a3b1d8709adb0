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
    evtok_key key = EVTOK_KEY_INIT;
    int style = EVTOK_TEXT;
    if (!PyArg_ParseTuple(arguments, "O&(zzz)i", evt_py_to_dataset, &dataset, &key.entity,
                          &key.view, &key.run, &style))
        return NULL;

    char *text = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_dataset_show(&text, dataset, &key, (evtok_style)style, &error);
    PyEval_RestoreThread(thread);
    return evt_py_text_result(status, text, &error);
}

static PyObject *dataset_history(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_dataset *dataset = NULL;
    evtok_key key = EVTOK_KEY_INIT;
    if (!PyArg_ParseTuple(arguments, "O&(zzz)", evt_py_to_dataset, &dataset, &key.entity, &key.view,
                          &key.run))
        return NULL;

    struct ArrowSchema schema = {0};
    struct ArrowArray rows = {0};
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_dataset_history(&schema, &rows, dataset, &key, &error);
    PyEval_RestoreThread(thread);
    return evt_py_batch_result(status, &schema, &rows, &error);
}

static PyObject *dataset_entities(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_dataset *dataset = NULL;
    const char *run = NULL;
    if (!PyArg_ParseTuple(arguments, "O&s", evt_py_to_dataset, &dataset, &run)) return NULL;

    struct ArrowSchema schema = {0};
    struct ArrowArray rows = {0};
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_dataset_entities(&schema, &rows, dataset, run, &error);
    PyEval_RestoreThread(thread);
    return evt_py_batch_result(status, &schema, &rows, &error);
}

static PyObject *dataset_decode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_dataset *dataset = NULL;
    const struct ArrowSchema *schema = NULL;
    const struct ArrowArray *rows = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O&O&", evt_py_to_dataset, &dataset, evt_py_to_schema,
                          &schema, evt_py_to_array, &rows))
        return NULL;

    char *text = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_dataset_decode(&text, dataset, schema, rows, EVTOK_JSON, &error);
    PyEval_RestoreThread(thread);
    return evt_py_text_result(status, text, &error);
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

static PyObject *dataset_report(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_dataset *dataset = NULL;
    const char *output = NULL;
    long long sample = 0;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "O&yLO", evt_py_to_dataset, &dataset, &output, &sample,
                          &settings))
        return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    evtok_report_options report_options = {sizeof report_options, *output ? output : NULL, sample};
    char *html = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status =
        evtok_dataset_report(&html, dataset, &report_options, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    return evt_py_text_result(status, html, &error);
}

/* The comparison as JSON, as text and as a page. */
static PyObject *describe_comparison(const evtok_comparison *comparison) {
    char *json = NULL, *text = NULL, *html = NULL;
    evtok_error error;
    evtok_status status = evtok_comparison_describe(&json, comparison, EVTOK_JSON, &error);
    if (status == EVTOK_OK)
        status = evtok_comparison_describe(&text, comparison, EVTOK_TEXT, &error);
    if (status == EVTOK_OK) status = evtok_comparison_page(&html, comparison, &error);
    PyObject *result =
        status == EVTOK_OK ? Py_BuildValue("sss", json, text, html) : evt_py_raise(status, &error);
    evtok_text_free(json);
    evtok_text_free(text);
    evtok_text_free(html);
    return result;
}

static PyObject *dataset_compare(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_dataset *a = NULL, *b = NULL;
    evtok_compare_options asked = EVTOK_COMPARE_OPTIONS_INIT;
    long long sample = 0;
    PyObject *other = NULL, *output = NULL, *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O(zzz)zzLdOO", evt_py_to_dataset, &a, &other, &asked.at,
                          &asked.period_a, &asked.period_b, &asked.split, &asked.view, &sample,
                          &asked.threshold, &output, &settings))
        return NULL;
    if (other != Py_None && !evt_py_to_dataset(other, (void *)&b)) return NULL;
    if (output != Py_None && !PyArg_Parse(output, "y", &asked.output)) return NULL;
    asked.sample = sample;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    evtok_comparison *comparison = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_dataset_compare(&comparison, a, b, &asked, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    PyObject *result =
        status == EVTOK_OK ? describe_comparison(comparison) : evt_py_raise(status, &error);
    evtok_comparison_free(comparison);
    return result;
}

static PyObject *dataset_tokenizer(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_dataset *dataset = NULL;
    if (!PyArg_ParseTuple(arguments, "O&", evt_py_to_dataset, &dataset)) return NULL;
    return evt_py_borrow_tokenizer(evtok_dataset_tokenizer(dataset), PyTuple_GetItem(arguments, 0));
}

static PyMethodDef functions[] = {
    {"dataset_compare", dataset_compare, METH_VARARGS, NULL},
    {"dataset_open", dataset_open, METH_VARARGS, NULL},
    {"dataset_info", dataset_info, METH_VARARGS, NULL},
    {"dataset_show", dataset_show, METH_VARARGS, NULL},
    {"dataset_history", dataset_history, METH_VARARGS, NULL},
    {"dataset_entities", dataset_entities, METH_VARARGS, NULL},
    {"dataset_decode", dataset_decode, METH_VARARGS, NULL},
    {"dataset_verify", dataset_verify, METH_VARARGS, NULL},
    {"dataset_report", dataset_report, METH_VARARGS, NULL},
    {"dataset_tokenizer", dataset_tokenizer, METH_VARARGS, NULL},
    {0},
};

int evt_py_add_dataset(PyObject *module) {
    return PyModule_AddFunctions(module, functions);
}
