/* Calling into Python from the library's threads: failures, and streams of Python's batches. */
#include "ext.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

PyObject *evt_py_take_exception(void) {
    PyObject *type = NULL;
    PyObject *exception = NULL;
    PyObject *traceback = NULL;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (exception && traceback) PyException_SetTraceback(exception, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return exception;
}

evtok_status evt_py_describe_failure(PyObject *handler, const char *action, evtok_error *error) {
    PyObject *answer =
        PyObject_CallMethod(handler, "describe", "Ns", evt_py_take_exception(), action);
    int status = EVTOK_IO;
    const char *message = NULL;
    if (!answer || !PyArg_ParseTuple(answer, "is", &status, &message)) {
        PyErr_Clear();
        message = "Python failed without giving a cause";
    }
    snprintf(error->message, sizeof error->message, "%s", message);
    Py_XDECREF(answer);
    return (evtok_status)status;
}

evtok_status evt_py_end_callback(PyGILState_STATE gil, PyObject *handler, PyObject *result,
                                 const char *action, evtok_error *error) {
    evtok_status status = EVTOK_OK;
    if (PyErr_Occurred()) status = evt_py_describe_failure(handler, action, error);
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return status;
}

void evt_py_drop(PyObject *object) {
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_XDECREF(object);
    PyGILState_Release(gil);
}

bool evt_py_take_schema(struct ArrowSchema *out, PyObject *object) {
    PyObject *capsule = PyObject_CallMethod(object, "__arrow_c_schema__", NULL);
    struct ArrowSchema *schema = capsule ? PyCapsule_GetPointer(capsule, "arrow_schema") : NULL;
    if (schema) {
        *out = *schema;
        schema->release = NULL;
    }
    Py_XDECREF(capsule);
    return schema != NULL;
}

static bool take_array(struct ArrowArray *out, PyObject *batch) {
    PyObject *pair = PyObject_CallMethod(batch, "__arrow_c_array__", NULL);
    PyObject *capsule = pair ? PyTuple_GetItem(pair, 1) : NULL;
    struct ArrowArray *array = capsule ? PyCapsule_GetPointer(capsule, "arrow_array") : NULL;
    if (array) {
        *out = *array;
        array->release = NULL;
    }
    Py_XDECREF(pair);
    return array != NULL;
}

typedef struct {
    PyObject *batches;
    evtok_error error;
} stream_state;

static int stream_failed(stream_state *state) {
    switch (evt_py_describe_failure(state->batches, "read_table", &state->error)) {
    case EVTOK_INVALID:
        return EINVAL;
    case EVTOK_NO_MEMORY:
        return ENOMEM;
    default:
        return EIO;
    }
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    stream_state *state = stream->private_data;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *schema = PyObject_GetAttrString(state->batches, "schema");
    int code = schema && evt_py_take_schema(out, schema) ? 0 : stream_failed(state);
    Py_XDECREF(schema);
    PyGILState_Release(gil);
    return code;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    stream_state *state = stream->private_data;
    *out = (struct ArrowArray){0};
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *batch = PyObject_CallMethod(state->batches, "next", NULL);
    bool done = batch && (batch == Py_None || take_array(out, batch));
    int code = done ? 0 : stream_failed(state);
    Py_XDECREF(batch);
    PyGILState_Release(gil);
    return code;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    const stream_state *state = stream->private_data;
    return state->error.message;
}

static void release(struct ArrowArrayStream *stream) {
    stream_state *state = stream->private_data;
    evt_py_drop(state->batches);
    free(state);
    *stream = (struct ArrowArrayStream){0};
}

bool evt_py_make_stream(struct ArrowArrayStream *out, PyObject *batches) {
    stream_state *state = calloc(1, sizeof *state);
    if (!state) {
        PyErr_NoMemory();
        return false;
    }
    state->batches = Py_NewRef(batches);
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, state};
    return true;
}
