/* The library's evt_nfc(), on Python's `unicodedata` in place of utf8proc. */
#include "ext.h"

#include "text/nfc.h"

evtok_status evt_nfc(evt_context *ctx, evt_buffer *out, evt_str text) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *module = PyImport_ImportModule("unicodedata");
    PyObject *normal = module ? PyObject_CallMethod(module, "normalize", "ss#", "NFC", text.data,
                                                    (Py_ssize_t)text.size)
                              : NULL;
    Py_ssize_t size = 0;
    const char *bytes = normal ? PyUnicode_AsUTF8AndSize(normal, &size) : NULL;
    evtok_status status;
    if (bytes) {
        out->size = 0;
        status = evt_buffer_append(ctx, out, bytes, (size_t)size);
    } else if (PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
        status = EVT_FAIL(ctx, EVTOK_CANCELLED, "interrupted");
    } else {
        status = EVT_FAIL(
            ctx, PyErr_ExceptionMatches(PyExc_MemoryError) ? EVTOK_NO_MEMORY : EVTOK_IO,
            "Python's unicodedata cannot normalize '%.*s'", evt_str_shown(text), text.data);
    }
    PyErr_Clear();
    Py_XDECREF(normal);
    Py_XDECREF(module);
    PyGILState_Release(gil);
    return status;
}
