/* The marks that statements and laboratories put beside a number. */
#ifndef EVT_TEXT_NUMBER_MARKS_H
#define EVT_TEXT_NUMBER_MARKS_H

#include "base/str.h"

typedef struct {
    evt_str number;     /* What is left without the marks, and without a spreadsheet's guard. */
    bool credit, debit; /* CR or DR */
    bool bound;         /* It is a limit of what could be measured, as in <0.01 or >=50. */
} evt_marked_number;

evt_marked_number evt_take_number_marks(evt_str cell);

/* Read a cell with or without marks. A debit is negative. `decimal` is as for evt_parse_styled(),
 * or 0 if the number must be plain. */
bool evt_parse_marked(evt_str cell, char decimal, double *out, bool *bound);

#endif
