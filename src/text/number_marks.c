#include "text/number_marks.h"

#include <math.h>

#include "text/normalize.h"
#include "text/number.h"
#include "text/number_style.h"

static bool take_prefix(evt_str *text, const char *mark) {
    size_t size = strlen(mark);
    if (text->size <= size || !evt_str_equal_folded((evt_str){text->data, size}, evt_str_of(mark)))
        return false;
    *text = evt_strip_blanks((evt_str){text->data + size, text->size - size});
    return true;
}

/* It may end in a full stop, as in "12.00 Dr.". */
static bool take_suffix(evt_str *text, const char *mark) {
    size_t size = strlen(mark);
    if (text->size <= size) return false;
    size_t start = text->size - size - (text->data[text->size - 1] == '.');
    if (!evt_str_equal_folded((evt_str){text->data + start, size}, evt_str_of(mark))) return false;
    *text = evt_strip_blanks((evt_str){text->data, start});
    return true;
}

evt_marked_number evt_take_number_marks(evt_str cell) {
    static const char *const bounds[] = {"<=", ">=", "<", ">", "≤", "≥"};
    evt_marked_number out = {.number = evt_strip_guard(cell)};
    for (size_t i = 0; !out.bound && i < EVT_COUNT_OF(bounds); i++)
        out.bound = take_prefix(&out.number, bounds[i]);
    if (out.bound) return out;
    out.credit = take_suffix(&out.number, "CR") || take_prefix(&out.number, "CR");
    out.debit = !out.credit && (take_suffix(&out.number, "DR") || take_prefix(&out.number, "DR"));
    return out;
}

bool evt_parse_marked(evt_str cell, char decimal, double *out, bool *bound) {
    evt_marked_number marked = evt_take_number_marks(cell);
    *bound = marked.bound;
    double value = 0;
    if (decimal ? !evt_parse_styled(marked.number, decimal, &value)
                : !evt_parse_double(marked.number, &value))
        return false;
    /* In "-12.00 DR", nothing says whether the two signs agree or cancel. */
    if ((marked.credit || marked.debit) && signbit(value)) return false;
    *out = marked.debit ? -value : value;
    return true;
}
