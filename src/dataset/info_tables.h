/* The tables of the full description of a dataset: splits, rows, cells, rates and lengths. */
#ifndef EVT_DATASET_INFO_TABLES_H
#define EVT_DATASET_INFO_TABLES_H

#include "dataset/manifest.h"

void evt_info_write_tables(evt_text *text, const evt_manifest *manifest);

/* What the privacy floor kept out of the tokenizer, if anything. */
void evt_info_write_held_back(evt_text *text, const evtok_tokenizer *tokenizer);

#endif
