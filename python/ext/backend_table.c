/* The backend's callbacks for Parquet and Arrow files, over evtok._tables.Table. */
#include "ext.h"

typedef struct {
    PyObject *table;
    struct ArrowSchema schema;
    int64_t *group_rows;
    int64_t *column_sizes;
} open_table;

static void free_table(open_table *opened) {
    if (opened->schema.release) opened->schema.release(&opened->schema);
    Py_XDECREF(opened->table);
    PyMem_Free(opened->group_rows);
    PyMem_Free(opened->column_sizes);
    PyMem_Free(opened);
}

/* None gives NULL. */
static bool read_numbers(int64_t **out, PyObject *list, int64_t count) {
    if (list == Py_None) return true;
    *out = PyMem_Calloc((size_t)count, sizeof **out);
    if (!*out) PyErr_NoMemory();
    for (Py_ssize_t i = 0; *out && i < count && !PyErr_Occurred(); i++) {
        PyObject *number = PyList_GetItem(list, i);
        if (number) (*out)[i] = PyLong_AsLongLong(number);
    }
    return !PyErr_Occurred();
}

static bool read_layout(evtok_table *table, open_table *opened) {
    PyObject *layout = PyObject_CallMethod(opened->table, "layout", NULL);
    PyObject *schema = NULL;
    PyObject *rows = NULL;
    PyObject *sizes = NULL;
    long long n_groups = 0;
    bool done = layout && PyArg_ParseTuple(layout, "OLOO", &schema, &n_groups, &rows, &sizes) &&
                evt_py_take_schema(&opened->schema, schema) &&
                read_numbers(&opened->group_rows, rows, n_groups) &&
                read_numbers(&opened->column_sizes, sizes, opened->schema.n_children);
    Py_XDECREF(layout);
    if (!done) return false;
    *table = (evtok_table){.handle = opened,
                           .schema = &opened->schema,
                           .n_groups = n_groups,
                           .group_rows = opened->group_rows,
                           .column_sizes = opened->column_sizes};
    return true;
}

/* Takes over `result`, which a method that opens a table returned, and releases the GIL. */
static evtok_status adopt_table(PyGILState_STATE gil, void *state, evtok_table *table,
                                PyObject *result, evtok_error *error) {
    *table = (evtok_table){0};
    evtok_status status = EVTOK_OK;
    open_table *opened = result ? PyMem_Calloc(1, sizeof *opened) : NULL;
    if (opened) {
        opened->table = result;
    } else if (result) {
        Py_DECREF(result);
        PyErr_NoMemory();
    }
    if (!opened || !read_layout(table, opened)) {
        status = evt_py_describe_failure(state, "open_table", error);
        if (opened) free_table(opened);
    }
    PyGILState_Release(gil);
    return status;
}

evtok_status evt_py_open_table(void *state, evtok_table *table, const char *path,
                               evtok_table_format format, evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result =
        PyObject_CallMethod(state, "open_table", "Ni", PyUnicode_DecodeFSDefault(path), format);
    return adopt_table(gil, state, table, result, error);
}

evtok_status evt_py_open_lake_file(void *state, evtok_table *table, const char *path,
                                   const char *snapshot, evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallMethod(state, "open_lake_file", "Ns",
                                           PyUnicode_DecodeFSDefault(path), snapshot);
    return adopt_table(gil, state, table, result, error);
}

evtok_status evt_py_open_parquet_bytes(void *state, evtok_table *table, const void *data,
                                       size_t size, evtok_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *view = PyMemoryView_FromMemory((char *)data, (Py_ssize_t)size, PyBUF_READ);
    PyObject *result = PyObject_CallMethod(state, "open_parquet_bytes", "N", view);
    return adopt_table(gil, state, table, result, error);
}

static PyObject *list_columns(const evtok_table_request *request) {
    PyObject *columns = PyList_New((Py_ssize_t)request->n_columns);
    for (Py_ssize_t i = 0; columns && i < request->n_columns; i++) {
        PyObject *column = PyLong_FromLong(request->columns[i]);
        if (!column || PyList_SetItem(columns, i, column) < 0) Py_CLEAR(columns);
    }
    return columns;
}

evtok_status evt_py_read_table(void *state, struct ArrowArrayStream *stream, void *handle,
                               const evtok_table_request *request, evtok_error *error) {
    const open_table *opened = handle;
    *stream = (struct ArrowArrayStream){0};
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *batches = PyObject_CallMethod(
        state, "read_table", "OLLNLi", opened->table, (long long)request->first_group,
        (long long)request->n_groups, list_columns(request), (long long)request->batch_rows,
        request->dictionaries != 0);
    evtok_status status = EVTOK_OK;
    if (!batches || !evt_py_make_stream(stream, batches)) {
        status = evt_py_describe_failure(state, "read_table", error);
    }
    Py_XDECREF(batches);
    PyGILState_Release(gil);
    return status;
}

void evt_py_close_table(void *Py_UNUSED(state), void *handle) {
    PyGILState_STATE gil = PyGILState_Ensure();
    free_table(handle);
    PyGILState_Release(gil);
}
