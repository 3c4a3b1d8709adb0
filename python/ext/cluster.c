/* An evtok_cluster whose callbacks are the methods of an evtok._cluster.Cluster. */
#include "ext.h"

static evtok_status start(void *state, const char *round, int64_t count, evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallMethod(state, "start", "yL", round, (long long)count);
    return evt_py_end_callback(gil, state, result, "start", error);
}

static evtok_status wait_for_tasks(void *state, uint64_t *attempt_ids, evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *list = PyObject_CallMethod(state, "wait", NULL);
    for (Py_ssize_t i = 0; !PyErr_Occurred() && i < PyList_Size(list); i++)
        attempt_ids[i] = PyLong_AsUnsignedLongLong(PyList_GetItem(list, i));
    return evt_py_end_callback(gil, state, list, "wait", error);
}

static void stop(void *state) {
    evtok_error ignored;
    PyGILState_STATE gil = PyGILState_Ensure();
    (void)evt_py_end_callback(gil, state, PyObject_CallMethod(state, "stop", NULL), "stop",
                              &ignored);
}

bool evt_py_make_cluster(evtok_cluster *out, PyObject *cluster) {
    PyObject *counts = PyObject_CallMethod(cluster, "count_tasks", NULL), *count = NULL;
    long long per_machine = 0;
    if (counts && PyArg_ParseTuple(counts, "OL", &count, &per_machine)) {
        int overflow = 0; /* It gives -1, which the library refuses like any count out of range. */
        int64_t n_tasks = PyLong_AsLongLongAndOverflow(count, &overflow);
        *out = (evtok_cluster){sizeof *out,    cluster, n_tasks,    start,
                               wait_for_tasks, stop,    per_machine};
    }
    Py_XDECREF(counts);
    return !PyErr_Occurred();
}

static evtok_status connect_to(void *state, evtok_cluster *out, const char *address,
                               evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result =
        PyObject_CallMethod(state, "connect", "N", PyUnicode_DecodeFSDefault(address));
    if (result) (void)evt_py_make_cluster(out, state);
    return evt_py_end_callback(gil, state, result, "connect", error);
}

evtok_cli_scheduler evt_py_make_scheduler(PyObject *cluster) {
    return (evtok_cli_scheduler){cluster, connect_to};
}
