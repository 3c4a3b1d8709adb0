#include "read/plan/origin.h"

void evt_plan_origins(evt_layouts *layouts, size_t n_files) {
    const evtok_spec *spec = layouts->spec;
    bool explodes = false;
    for (size_t i = 0; i < spec->n_sources; i++)
        explodes |= spec->sources[i].n_lists > 0;
    int file_bits = 1;
    while ((size_t)1 << file_bits < n_files)
        file_bits++;
    for (size_t i = 0; explodes && i < spec->n_sources; i++)
        layouts->sources[i].row_bits = 64 - file_bits;
}
