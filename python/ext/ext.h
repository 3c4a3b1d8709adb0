/* What the files of the extension evtok._core share. Unless a comment says otherwise, a function
 * needs the GIL, and one that fails sets a Python exception. */
#ifndef EVT_PY_EXT_H
#define EVT_PY_EXT_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>

#include "cli.h"

/* ---- module.c: each of these adds its functions to the module, and gives 0 or -1 ---- */

int evt_py_add_backend(PyObject *module);
int evt_py_add_bpe(PyObject *module);
int evt_py_add_signals(PyObject *module);
int evt_py_add_bucketizer(PyObject *module);
int evt_py_add_buckets(PyObject *module);
int evt_py_add_dataset(PyObject *module);
int evt_py_add_device(PyObject *module);
int evt_py_add_generation(PyObject *module);
int evt_py_add_label_files(PyObject *module);
int evt_py_add_loader(PyObject *module);
int evt_py_add_memory(PyObject *module);
int evt_py_add_options(PyObject *module);
int evt_py_add_pipeline(PyObject *module);
int evt_py_add_stream(PyObject *module);
int evt_py_add_tokenizer(PyObject *module);

/* ---- results.c ---- */

/* Raise the exception of evtok.errors that stands for `status`, and return NULL. */
PyObject *evt_py_raise(evtok_status status, const evtok_error *error);

/* Bytes that are not UTF-8 are replaced. */
PyObject *evt_py_str(const char *text);

/* The result of a call as None, as a str, or as the pair of capsules of Arrow's PyCapsule
 * interface. They take over `text`, `schema` and `rows`. */
PyObject *evt_py_none_result(evtok_status status, const evtok_error *error);
PyObject *evt_py_text_result(evtok_status status, char *text, const evtok_error *error);
PyObject *evt_py_batch_result(evtok_status status, struct ArrowSchema *schema,
                              struct ArrowArray *rows, const evtok_error *error);

/* ---- device.c ---- */

/* The result of a call as a list of its arrays. It takes over `table`. */
PyObject *evt_py_device_table_result(evtok_status status, evtok_device_table *table,
                                     const evtok_error *error);

/* ---- memory.c ---- */

/* A writable buffer of `data`, which keeps `owner` alive. */
PyObject *evt_py_lend(PyObject *owner, void *data, size_t size);

/* ---- handles.c: the library's handles travel as capsules ---- */

/* These take over the handle, even when they fail. `keep` lives as long as the capsule. */
PyObject *evt_py_wrap_spec(evtok_spec *spec);
PyObject *evt_py_wrap_tokenizer(evtok_tokenizer *tokenizer);
PyObject *evt_py_wrap_dataset(evtok_dataset *dataset, PyObject *keep);
PyObject *evt_py_borrow_tokenizer(const evtok_tokenizer *tokenizer, PyObject *keep);

/* Converters for "O&". `out` points to a pointer to the handle. */
int evt_py_to_spec_or_none(PyObject *capsule, void *out);
int evt_py_to_spec(PyObject *capsule, void *out);
int evt_py_to_tokenizer(PyObject *capsule, void *out);
int evt_py_to_dataset(PyObject *capsule, void *out);
int evt_py_to_schema(PyObject *capsule, void *out);
int evt_py_to_array(PyObject *capsule, void *out);

/* ---- stream.c ---- */

/* Cut a sequence into rows of these int64 lengths. The caller frees them with PyMem_Free(). */
evtok_sequence *evt_py_cut_rows(evtok_sequence rest, const Py_buffer *lengths);

/* ---- bpe.c ---- */

int evt_py_to_bpe(PyObject *capsule, void *out);

/* ---- callback.c: calling into Python from the library's threads ---- */

/* Clear the current exception, and return it with its traceback. */
PyObject *evt_py_take_exception(void);

/* Clear the current exception, and ask `handler.describe(exception, action)` for the status and
 * the message that stand for it. */
evtok_status evt_py_describe_failure(PyObject *handler, const char *action, evtok_error *error);

/* End a callback: explain the exception if there is one, drop `result`, and let go of the GIL. */
evtok_status evt_py_end_callback(PyGILState_STATE gil, PyObject *handler, PyObject *result,
                                 const char *action, evtok_error *error);

/* Drop a reference. It needs no GIL. */
void evt_py_drop(PyObject *object);

/* Move `object.__arrow_c_schema__()` to `out`. */
bool evt_py_take_schema(struct ArrowSchema *out, PyObject *object);

/* A stream over an object with `schema`, `next()` and `describe()`. `next()` gives a record batch
 * of that schema, or None at the end. Its callbacks need no GIL. */
bool evt_py_make_stream(struct ArrowArrayStream *out, PyObject *batches);

/* ---- backend.c, backend_table.c ---- */

int evt_py_to_backend(PyObject *capsule, void *out);

/* The callbacks of evtok_backend for tables. They need no GIL. */
evtok_status evt_py_open_table(void *state, evtok_table *table, const char *path,
                               evtok_table_format format, evtok_error *error);
evtok_status evt_py_open_lake_file(void *state, evtok_table *table, const char *path,
                                   const char *snapshot, evtok_error *error);
evtok_status evt_py_open_parquet_bytes(void *state, evtok_table *table, const void *data,
                                       size_t size, evtok_error *error);
evtok_status evt_py_read_table(void *state, struct ArrowArrayStream *stream, void *handle,
                               const evtok_table_request *request, evtok_error *error);
void evt_py_close_table(void *state, void *handle);

/* ---- cluster.c ---- */

/* Over an evtok._cluster.Cluster, which the caller keeps alive. The callbacks need no GIL. */
bool evt_py_make_cluster(evtok_cluster *out, PyObject *cluster);
evtok_cli_scheduler evt_py_make_scheduler(PyObject *cluster);

/* ---- options.c ---- */

typedef struct {
    evtok_options options;
    PyObject *held; /* A tuple of all that `options` points into. */
    evtok_cluster cluster;
    evtok_data *data;
    struct ArrowArrayStream *streams;
} evt_py_options;

/* Read an evtok._call.Options, which the caller keeps alive. After a success, close the result. */
bool evt_py_options_open(evt_py_options *out, PyObject *source);
void evt_py_options_close(evt_py_options *options);

#endif
