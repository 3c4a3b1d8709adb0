/* The library's memory, lent to Python as a buffer. */
#include "ext.h"

typedef struct {
    PyObject base;
    PyObject *owner;
    void *data;
    Py_ssize_t size;
} memory;

static PyObject *memory_type;

static int lend_memory(PyObject *object, Py_buffer *view, int flags) {
    const memory *self = (memory *)object;
    return PyBuffer_FillInfo(view, object, self->data, self->size, 0, flags);
}

static void free_memory(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    Py_DECREF(((memory *)object)->owner);
    PyObject_Free(object);
    Py_DECREF(type);
}

int evt_py_add_memory(PyObject *module) {
    /* Python's slots hold functions as data pointers, which POSIX allows and ISO C does not. */
    PyType_Slot slots[] = {{Py_bf_getbuffer, __extension__(void *) lend_memory},
                           {Py_tp_dealloc, __extension__(void *) free_memory},
                           {0}};
    PyType_Spec spec = {"evtok._core.Memory", sizeof(memory), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    memory_type = PyType_FromSpec(&spec);
    return PyModule_AddObjectRef(module, "Memory", memory_type);
}

PyObject *evt_py_lend(PyObject *owner, void *data, size_t size) {
    memory *self = PyObject_New(memory, (PyTypeObject *)memory_type);
    if (!self) return NULL;
    self->owner = Py_NewRef(owner);
    self->data = data;
    self->size = (Py_ssize_t)size;
    return &self->base;
}
