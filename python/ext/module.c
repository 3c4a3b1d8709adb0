/* The module evtok._core, and its functions that need no handle. */
#include "ext.h"

static PyObject *version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    return PyUnicode_FromString(evtok_version());
}

static PyObject *size_parse(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *text = NULL;
    if (!PyArg_ParseTuple(arguments, "s", &text)) return NULL;
    int64_t bytes = 0;
    evtok_error error;
    evtok_status status = evtok_size_parse(&bytes, text, &error);
    return status == EVTOK_OK ? PyLong_FromLongLong(bytes) : evt_py_raise(status, &error);
}

static PyObject *cli_main(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *words = NULL, *cluster = NULL;
    const evtok_backend *backend = NULL;
    if (!PyArg_ParseTuple(arguments, "O!O&O", &PyTuple_Type, &words, evt_py_to_backend, &backend,
                          &cluster)) {
        return NULL;
    }
    Py_ssize_t count = PyTuple_Size(words);
    char **argv = (char **)PyMem_Calloc((size_t)count + 1, sizeof *argv);
    if (!argv) return PyErr_NoMemory();

    bool valid = true;
    for (Py_ssize_t i = 0; valid && i < count; i++) {
        valid = PyBytes_AsStringAndSize(PyTuple_GetItem(words, i), &argv[i], NULL) == 0;
    }
    int status = 0;
    if (valid) {
        evtok_cli_scheduler scheduler = evt_py_make_scheduler(cluster);
        PyThreadState *thread = PyEval_SaveThread();
        status = evtok_cli_main((int)count, argv, backend, &scheduler);
        PyEval_RestoreThread(thread);
    }
    PyMem_Free((void *)argv);
    return valid ? PyLong_FromLong(status) : NULL;
}

static PyMethodDef functions[] = {
    {"version", version, METH_NOARGS, NULL},
    {"size_parse", size_parse, METH_VARARGS, NULL},
    {"cli_main", cli_main, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "evtok._core",
    .m_doc = "The C library. Its interface is in _core.pyi.",
    .m_size = -1,
    .m_methods = functions,
};

static int (*const parts[])(PyObject *) = {
    evt_py_add_backend,    evt_py_add_dataset, evt_py_add_options,     evt_py_add_pipeline,
    evt_py_add_tokenizer,  evt_py_add_bpe,     evt_py_add_stream,      evt_py_add_loader,
    evt_py_add_memory,     evt_py_add_buckets, evt_py_add_bucketizer,  evt_py_add_signals,
    evt_py_add_generation, evt_py_add_device,  evt_py_add_label_files,
};

PyMODINIT_FUNC PyInit__core(void) { // NOLINT(misc-use-internal-linkage): Python looks it up.
    PyObject *module = PyModule_Create(&definition);
    for (size_t i = 0; module && i < sizeof parts / sizeof parts[0]; i++) {
        if (parts[i](module) < 0) Py_CLEAR(module);
    }
    return module;
}
