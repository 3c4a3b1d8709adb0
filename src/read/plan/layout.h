/* The plan for reading each source, which is called its layout. It has three lists:
 *
 * An input is a column that the files must have. A use is one way of reading a column or an
 * expression: as an id, a time, a number and so on. A slot is a column of the source's blocks, and
 * is filled from a use. */
#ifndef EVT_READ_PLAN_LAYOUT_H
#define EVT_READ_PLAN_LAYOUT_H

#include "arrow/type.h"
#include "chunk/block.h"
#include "read/plan/dictionary.h"
#include "read/plan/entity.h"
#include "read/plan/hierarchy.h"
#include "read/plan/term.h"
#include "spec/explode.h"
#include "text/dates.h"

/* How a column was written when a tokenizer was fitted, for cells that cannot show it themselves.
 * Zeroed means that nothing is known. See inspect/agreement.h. */
typedef struct {
    uint8_t date_order; /* See text/time_probe.h. */
    char decimal;       /* ',', or '.' if another column of the source has ','. */
} evt_fitted_format;

/* One use of a column. A column that is used twice is listed twice. */
typedef struct {
    evt_name column;
    evt_purpose purpose;
    evt_term term;
    bool takes_marks;        /* For a number: see text/number_marks.h. */
    evt_date_rule date_rule; /* For a time. */
    evt_fitted_format fitted;
} evt_use;

typedef struct evt_slot {
    const evt_declared *declared;
    evt_purpose purpose;
    size_t use;
    uint32_t column; /* Its index among the columns of the source's blocks. */
    /* An index in the layouts' dictionaries. Categories of one name share a dictionary of their
     * values. For leaves, it holds their names. */
    size_t dictionary;
    uint32_t carried; /* The column for values that do not fit that dictionary. 0: there is none. */
    /* For a number: the slot that keeps its original text, and the slot of the category that it is
     * bucketed `by`. Either may be NULL. */
    const struct evt_slot *as_text, *by;
} evt_slot;

/* One condition of `where`. */
typedef struct {
    evt_term term;
    evt_table keys;
    bool lists_missing;
    bool negated; /* It keeps the rows that have none of the listed values. */
    bool of_ids;  /* It tests the entity, to which `missing` does not apply. */
} evt_filter;

/* A lookup's table, and once it is loaded, its rows. */
typedef struct {
    /* NULL if there is no table, because the source has the columns itself. */
    const evt_lookup *lookup;
    evt_term *keys;           /* The source's side of the key. NULL for the table of splits. */
    struct evt_layout *table; /* Its uses are the keys, and then the columns that are taken. */

    evt_table rows;   /* The key of each row. */
    evt_buffer cells; /* evt_str[rows][takes] */
    evt_arena texts;
    evt_kind *kinds; /* The kind of each taken column in its files, before it became text. */
    char delimiter;  /* Of its files, if they are text. */
    int64_t n_rows;
    size_t size;                         /* The most memory that its rows take. */
    bool dropped;                        /* They did not fit the cap, and were only measured. */
    struct evt_split_table *split_table; /* For the table of splits: it takes the rows instead. */
    evt_hierarchy *hierarchy;            /* Likewise for the table of parents. */
} evt_join;

typedef struct evt_layout {
    const evt_source *source;
    uint16_t index; /* Of the source. */

    const evt_name *inputs; /* The columns that the files must have. The exploded lists are last. */
    size_t n_inputs;
    evt_join *joins;     /* For each of the source's lookups. */
    evt_filter *filters; /* For each of its conditions. */
    evt_use *uses;
    size_t n_uses;
    size_t entity_use, time_use;
    bool normalize;   /* Ids, keys and categories are normalized. See text/normalize.h. */
    bool takes_lists; /* The scheme has categories with several values in a cell. */
    bool exact_times; /* Times are also kept as unrounded seconds, as for a simulation. */

    /* A row with an empty time is kept if `all_static`, or if its cell of `static_slot` has one of
     * `static_names`. That slot may be NULL. */
    bool all_static;
    const evt_slot *static_slot;
    evt_table static_names;

    evt_slot *slots; /* In the order of the source's declared columns. */
    size_t n_slots;
    size_t n_stored; /* `n_slots`, plus the extra slots that `as_text` and `by` point to. */
    const evt_block_shape *shape;

    int row_bits; /* Of an origin, below the file's index. All sources have the same. */
    size_t seq_use;
    evt_term *unique;
    /* The columns of the blocks that hold the `seq` that breaks ties, and the first of two for the
     * key of `unique`. 0: the source has none. */
    uint32_t seq_column, key_column;
} evt_layout;

typedef struct {
    const evtok_spec *spec;
    evt_layout *sources;
    evt_block_shape *shapes; /* Of each source's blocks. */
    evt_join splits;         /* The user's table of splits, if its `lookup` is set. */
    evt_join parents;        /* The same for the table of codes' parents. */
    evt_dictionary *dictionaries;
    size_t n_dictionaries;
    atomic_size_t dictionaries_size;   /* Of those that have a limit. */
    evt_dictionary *shared[EVT_ROLES]; /* For each role whose rule names a dictionary. */
    evt_arena arena;
} evt_layouts;

typedef struct {
    const evtok_spec *spec;
    /* A saved tokenizer's categories, or NULL. The long layout writes every value, and ignores
     * it. */
    const evt_table *frozen;
    const evtok_options *options; /* Has the tables in memory. */
    bool given_only;              /* Serving: only tables in memory are read, and no file. */
    /* No text gets a dictionary. Rows that are not for training may bring any number of new
     * texts, and those in chunks can be spilled. */
    bool plain_texts;
    bool normalize;         /* A saved tokenizer's rule, or else the spec's. */
    const evtok_spec *kept; /* A saved tokenizer's spec, or NULL. */
} evt_layout_setting;

/* `layouts` starts zeroed, and is freed also after a failure. */
evtok_status evt_layouts_make(evt_context *ctx, evt_layouts *layouts,
                              const evt_layout_setting *setting);
void evt_layouts_free(evt_layouts *layouts);

/* Whether any row holds a text. */
bool evt_layouts_have_texts(const evt_layouts *layouts);

/* For an error about a column of lists: whether declaring it as the advice says would do. That
 * takes the column's name twice. */
bool evt_may_list_values(const evt_layout *layout, const char *column);
#define EVT_LIST_ADVICE                                                                          \
    "declare it as {column: %s, list: true} for a token of each value, add it to `explode` for " \
    "an event of each, or name an element, as in '%s[0]'"

/* The table that the options give under that name, or NULL. */
const evtok_data *evt_find_given(const evtok_options *options, const char *name);

/* For an error in serving: the table of a lookup that would supply this column, but was not given;
 * or NULL. */
const evt_source *evt_absent_lookup(const evt_layout *layout, const char *column);

/* The value of a cell whose code is EVT_CODE_UNSEEN. It is empty if the dictionary is frozen. */
static inline evt_str evt_row_carried(const evt_row *row, const evt_slot *slot) {
    bool carried = slot->carried > 0 && evt_block_has_column(row->block, slot->carried);
    evt_str value = carried ? evt_row_text(row, slot->carried) : (evt_str){0};
    return value.data ? value : (evt_str){"", 0};
}

/* The value of any cell of a category, whose dictionary is complete and not frozen. */
static inline evt_str evt_row_category(const evt_row *row, const evt_slot *slot,
                                       const evt_layouts *layouts) {
    uint32_t code = evt_row_code(row, slot->column);
    if (code == EVT_CODE_UNSEEN) return evt_row_carried(row, slot);
    return evt_dictionary_value(&layouts->dictionaries[slot->dictionary], code);
}

static inline size_t evt_list_input(const evt_layout *layout, const evt_exploded *list) {
    return layout->n_inputs - layout->source->n_lists + (size_t)(list - layout->source->lists);
}

static inline bool evt_is_list_input(const evt_layout *layout, size_t input) {
    return input >= layout->n_inputs - layout->source->n_lists;
}

/* The innermost exploded list in whose elements an input is, or NULL. */
const evt_exploded *evt_list_around(const evt_layout *layout, size_t input);

/* The inputs in an order in which each comes after the lists around it. */
static inline size_t evt_input_to_bind(const evt_layout *layout, size_t turn) {
    return (turn + layout->n_inputs - layout->source->n_lists) % layout->n_inputs;
}

static inline evt_entity evt_row_entity(const evt_row *row) {
    return (evt_entity){(uint64_t)evt_row_int(row, EVT_HASH_COLUMN),
                        row->block->has_ids ? evt_row_text(row, EVT_ID_COLUMN) : (evt_str){0}};
}

#endif
