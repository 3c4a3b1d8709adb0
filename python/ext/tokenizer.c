/* Loading, saving and serving a tokenizer. */
#include "ext.h"

int evt_py_to_spec_or_none(PyObject *capsule, void *out) {
    return capsule == Py_None || evt_py_to_spec(capsule, out);
}

static PyObject *tokenizer_load(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path = NULL;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "yO", &path, &settings)) return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    evtok_tokenizer *tokenizer = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_tokenizer_load(&tokenizer, path, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    return status == EVTOK_OK ? evt_py_wrap_tokenizer(tokenizer) : evt_py_raise(status, &error);
}

static PyObject *tokenizer_parse(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *text = NULL;
    if (!PyArg_ParseTuple(arguments, "s", &text)) return NULL;

    evtok_tokenizer *tokenizer = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_tokenizer_parse(&tokenizer, text, &error);
    PyEval_RestoreThread(thread);
    return status == EVTOK_OK ? evt_py_wrap_tokenizer(tokenizer) : evt_py_raise(status, &error);
}

static PyObject *tokenizer_save(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_tokenizer *tokenizer = NULL;
    const char *path = NULL;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "O&yO", evt_py_to_tokenizer, &tokenizer, &path, &settings))
        return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status = evtok_tokenizer_save(tokenizer, path, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    return evt_py_none_result(status, &error);
}

static PyObject *tokenizer_text(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_tokenizer *tokenizer = NULL;
    if (!PyArg_ParseTuple(arguments, "O&", evt_py_to_tokenizer, &tokenizer)) return NULL;
    return evt_py_str(evtok_tokenizer_text(tokenizer));
}

static PyObject *tokenizer_headline(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_tokenizer *tokenizer = NULL;
    if (!PyArg_ParseTuple(arguments, "O&", evt_py_to_tokenizer, &tokenizer)) return NULL;
    return evt_py_str(evtok_tokenizer_headline(tokenizer));
}

static PyObject *tokenizer_descends_from(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_tokenizer *tokenizer = NULL, *ancestor = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O&", evt_py_to_tokenizer, &tokenizer, evt_py_to_tokenizer,
                          &ancestor))
        return NULL;
    return PyBool_FromLong(evtok_tokenizer_descends_from(tokenizer, ancestor));
}

static PyObject *tokenizer_vocabulary(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_tokenizer *tokenizer = NULL;
    int index = 0;
    if (!PyArg_ParseTuple(arguments, "O&i", evt_py_to_tokenizer, &tokenizer, &index)) return NULL;
    int64_t size = 0;
    const char *name = evtok_tokenizer_vocabulary(&size, tokenizer, index);
    return name ? Py_BuildValue("sL", name, (long long)size) : Py_NewRef(Py_None);
}

static PyObject *tokenizer_tokens(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_tokenizer *tokenizer = NULL;
    const char *field = NULL, *pattern = NULL;
    if (!PyArg_ParseTuple(arguments, "O&zz", evt_py_to_tokenizer, &tokenizer, &field, &pattern))
        return NULL;
    struct ArrowSchema schema;
    struct ArrowArray tokens;
    evtok_error error;
    evtok_status status =
        evtok_tokenizer_tokens(&schema, &tokens, tokenizer, field, pattern, &error);
    return evt_py_batch_result(status, &schema, &tokens, &error);
}

static PyObject *tokenizer_new_tokens(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_tokenizer *tokenizer = NULL;
    const char *field = NULL;
    if (!PyArg_ParseTuple(arguments, "O&z", evt_py_to_tokenizer, &tokenizer, &field)) return NULL;
    struct ArrowSchema schema;
    struct ArrowArray tokens;
    evtok_error error;
    evtok_status status = evtok_tokenizer_new_tokens(&schema, &tokens, tokenizer, field, &error);
    return evt_py_batch_result(status, &schema, &tokens, &error);
}

static PyObject *tokenizer_special_id(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_tokenizer *tokenizer = NULL;
    int which = 0;
    if (!PyArg_ParseTuple(arguments, "O&i", evt_py_to_tokenizer, &tokenizer, &which)) return NULL;
    int64_t id = evtok_tokenizer_special_id(tokenizer, (evtok_special_token)which);
    return id < 0 ? Py_NewRef(Py_None) : PyLong_FromLongLong(id);
}

static PyObject *tokenizer_encode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_tokenizer *tokenizer = NULL;
    const evtok_spec *spec = NULL;
    PyObject *settings = NULL;
    int keep = 0;
    if (!PyArg_ParseTuple(arguments, "O&O&O|p", evt_py_to_tokenizer, &tokenizer,
                          evt_py_to_spec_or_none, &spec, &settings, &keep))
        return NULL;
    evt_py_options given;
    if (!evt_py_options_open(&given, settings)) return NULL;

    struct ArrowSchema schema = {0};
    struct ArrowArray rows = {0};
    evtok_device_table *table = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status =
        keep ? evtok_tokenizer_encode_to_device(&table, tokenizer, spec, &given.options, &error)
             : evtok_tokenizer_encode(&schema, &rows, tokenizer, spec, &given.options, &error);
    PyEval_RestoreThread(thread);
    evt_py_options_close(&given);
    if (keep) return evt_py_device_table_result(status, table, &error);
    return evt_py_batch_result(status, &schema, &rows, &error);
}

static PyObject *tokenizer_decode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const evtok_tokenizer *tokenizer = NULL;
    const struct ArrowSchema *schema = NULL;
    const struct ArrowArray *rows = NULL;
    int style = EVTOK_TEXT;
    if (!PyArg_ParseTuple(arguments, "O&O&O&i", evt_py_to_tokenizer, &tokenizer, evt_py_to_schema,
                          &schema, evt_py_to_array, &rows, &style))
        return NULL;

    char *text = NULL;
    evtok_error error;
    PyThreadState *thread = PyEval_SaveThread();
    evtok_status status =
        evtok_tokenizer_decode(&text, tokenizer, schema, rows, (evtok_style)style, &error);
    PyEval_RestoreThread(thread);
    return evt_py_text_result(status, text, &error);
}

static PyMethodDef functions[] = {
    {"tokenizer_load", tokenizer_load, METH_VARARGS, NULL},
    {"tokenizer_parse", tokenizer_parse, METH_VARARGS, NULL},
    {"tokenizer_save", tokenizer_save, METH_VARARGS, NULL},
    {"tokenizer_text", tokenizer_text, METH_VARARGS, NULL},
    {"tokenizer_headline", tokenizer_headline, METH_VARARGS, NULL},
    {"tokenizer_descends_from", tokenizer_descends_from, METH_VARARGS, NULL},
    {"tokenizer_vocabulary", tokenizer_vocabulary, METH_VARARGS, NULL},
    {"tokenizer_tokens", tokenizer_tokens, METH_VARARGS, NULL},
    {"tokenizer_new_tokens", tokenizer_new_tokens, METH_VARARGS, NULL},
    {"tokenizer_special_id", tokenizer_special_id, METH_VARARGS, NULL},
    {"tokenizer_encode", tokenizer_encode, METH_VARARGS, NULL},
    {"tokenizer_decode", tokenizer_decode, METH_VARARGS, NULL},
    {0},
};

int evt_py_add_tokenizer(PyObject *module) {
    return PyModule_AddFunctions(module, functions);
}
