/* Finding the formats that all files of a source agree on, for a tokenizer to record. */
#ifndef EVT_READ_INSPECT_AGREEMENT_H
#define EVT_READ_INSPECT_AGREEMENT_H

#include "read/inspect/file_set.h"

/* Once the files' formats are settled, set `fitted` in each use. `parent` is NULL, or the spec of
 * the tokenizer that is being extended, whose formats the uses hold already. Its sources can keep
 * or lose those but gain none, since the files that it was fitted on may have had another. */
void evt_agree_on_formats(evt_layouts *layouts, const evt_file_set *file_set,
                          const evtok_spec *parent);

#endif
