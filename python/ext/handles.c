/* The library's handles as capsules. A capsule's context is an object that it keeps alive. */
#include "ext.h"

#define SPEC "evtok.spec"
#define TOKENIZER "evtok.tokenizer"
#define DATASET "evtok.dataset"

static void drop_kept(PyObject *capsule) {
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

static void free_spec(PyObject *capsule) {
    evtok_spec_free(PyCapsule_GetPointer(capsule, SPEC));
}

static void free_tokenizer(PyObject *capsule) {
    evtok_tokenizer_free(PyCapsule_GetPointer(capsule, TOKENIZER));
}

static void free_dataset(PyObject *capsule) {
    evtok_dataset_free(PyCapsule_GetPointer(capsule, DATASET));
    drop_kept(capsule);
}

PyObject *evt_py_wrap_spec(evtok_spec *spec) {
    PyObject *capsule = PyCapsule_New(spec, SPEC, free_spec);
    if (!capsule) evtok_spec_free(spec);
    return capsule;
}

PyObject *evt_py_wrap_tokenizer(evtok_tokenizer *tokenizer) {
    PyObject *capsule = PyCapsule_New(tokenizer, TOKENIZER, free_tokenizer);
    if (!capsule) evtok_tokenizer_free(tokenizer);
    return capsule;
}

PyObject *evt_py_wrap_dataset(evtok_dataset *dataset, PyObject *keep) {
    PyObject *capsule = PyCapsule_New(dataset, DATASET, free_dataset);
    if (capsule) {
        PyCapsule_SetContext(capsule, Py_NewRef(keep));
    } else {
        evtok_dataset_free(dataset);
    }
    return capsule;
}

PyObject *evt_py_borrow_tokenizer(const evtok_tokenizer *tokenizer, PyObject *keep) {
    PyObject *capsule = PyCapsule_New((void *)tokenizer, TOKENIZER, drop_kept);
    if (capsule) PyCapsule_SetContext(capsule, Py_NewRef(keep));
    return capsule;
}

int evt_py_to_spec(PyObject *capsule, void *out) {
    const evtok_spec **spec = (const evtok_spec **)out;
    *spec = PyCapsule_GetPointer(capsule, SPEC);
    return *spec != NULL;
}

int evt_py_to_tokenizer(PyObject *capsule, void *out) {
    const evtok_tokenizer **tokenizer = (const evtok_tokenizer **)out;
    *tokenizer = PyCapsule_GetPointer(capsule, TOKENIZER);
    return *tokenizer != NULL;
}

int evt_py_to_dataset(PyObject *capsule, void *out) {
    const evtok_dataset **dataset = (const evtok_dataset **)out;
    *dataset = PyCapsule_GetPointer(capsule, DATASET);
    return *dataset != NULL;
}

int evt_py_to_schema(PyObject *capsule, void *out) {
    const struct ArrowSchema **schema = (const struct ArrowSchema **)out;
    *schema = PyCapsule_GetPointer(capsule, "arrow_schema");
    return *schema != NULL;
}

int evt_py_to_array(PyObject *capsule, void *out) {
    const struct ArrowArray **array = (const struct ArrowArray **)out;
    *array = PyCapsule_GetPointer(capsule, "arrow_array");
    return *array != NULL;
}
