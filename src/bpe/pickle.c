/* The ranks in a pickled tiktoken Encoding. A pickle is a program, and this one is only scanned:
 * the ranks are the pairs of a bytes object and an integer, and nothing else is built or called. */
#include "bpe/model.h"

typedef enum { REFUSED = 0, OTHER, BYTES, INTEGER, LINES, STOP } meaning;

typedef struct {
    meaning meaning;
    uint8_t width; /* Of the little-endian number after the opcode. */
    bool counted;  /* That number is the size of data that follows. */
} opcode;

/* What protocols 3 to 5 write for plain data, and for an object that is made from such. */
static const opcode OPCODES[256] = {
    [0x80] = {OTHER, 1, false},  /* PROTO */
    [0x95] = {OTHER, 8, false},  /* FRAME */
    [0x8c] = {OTHER, 1, true},   /* SHORT_BINUNICODE */
    ['X'] = {OTHER, 4, true},    /* BINUNICODE */
    [0x94] = {OTHER, 0, false},  /* MEMOIZE */
    ['q'] = {OTHER, 1, false},   /* BINPUT */
    ['r'] = {OTHER, 4, false},   /* LONG_BINPUT */
    ['h'] = {OTHER, 1, false},   /* BINGET */
    ['j'] = {OTHER, 4, false},   /* LONG_BINGET */
    [0x93] = {OTHER, 0, false},  /* STACK_GLOBAL */
    ['c'] = {LINES, 0, false},   /* GLOBAL */
    [')'] = {OTHER, 0, false},   /* EMPTY_TUPLE */
    [0x81] = {OTHER, 0, false},  /* NEWOBJ */
    ['}'] = {OTHER, 0, false},   /* EMPTY_DICT */
    ['('] = {OTHER, 0, false},   /* MARK */
    ['s'] = {OTHER, 0, false},   /* SETITEM */
    ['u'] = {OTHER, 0, false},   /* SETITEMS */
    ['b'] = {OTHER, 0, false},   /* BUILD */
    ['C'] = {BYTES, 1, true},    /* SHORT_BINBYTES */
    ['B'] = {BYTES, 4, true},    /* BINBYTES */
    ['K'] = {INTEGER, 1, false}, /* BININT1 */
    ['M'] = {INTEGER, 2, false}, /* BININT2 */
    ['J'] = {INTEGER, 4, false}, /* BININT */
    ['.'] = {STOP, 0, false},
};

typedef struct {
    meaning meaning;
    uint64_t number;
    evt_str data;
} instruction;

static bool take(evt_str *rest, evt_str *taken, uint64_t size) {
    if (size > rest->size) return false;
    *taken = (evt_str){rest->data, (size_t)size};
    *rest = (evt_str){rest->data + size, rest->size - (size_t)size};
    return true;
}

static bool skip_line(evt_str *rest) {
    const char *end = rest->size > 0 ? memchr(rest->data, '\n', rest->size) : NULL;
    evt_str line;
    return end && take(rest, &line, (uint64_t)(end - rest->data) + 1);
}

/* False if it is cut short, or is not one of ours. */
static bool next_instruction(evt_str *rest, instruction *out) {
    evt_str bytes;
    if (!take(rest, &bytes, 1)) return false;
    opcode code = OPCODES[(uint8_t)bytes.data[0]];
    if (code.meaning == REFUSED || !take(rest, &bytes, code.width)) return false;
    *out = (instruction){.meaning = code.meaning};
    for (size_t i = 0; i < bytes.size; i++)
        out->number |= (uint64_t)(uint8_t)bytes.data[i] << (8 * i);
    for (int line = 0; code.meaning == LINES && line < 2; line++) {
        if (!skip_line(rest)) return false;
    }
    return !code.counted || take(rest, &out->data, out->number);
}

static evtok_status read_ranks(evt_context *ctx, evtok_bpe *bpe, evt_str file) {
    evt_str rest = file, key = {0};
    for (;;) {
        size_t at = file.size - rest.size;
        instruction next;
        if (!next_instruction(&rest, &next)) {
            return EVT_FAIL(ctx, EVTOK_INVALID,
                            "at byte %zu it is cut short, or holds more than a tiktoken Encoding",
                            at);
        }
        if (next.meaning == STOP) return evt_ranks_check_bytes(ctx, bpe);
        if (next.meaning == BYTES) key = next.data;
        if (next.meaning != INTEGER || !key.data) continue;
        /* An entry takes at least four bytes. */
        if (!evt_bpe_id_fits((int64_t)next.number, file.size / 4))
            return EVT_FAIL(ctx, EVTOK_INVALID, "at byte %zu a rank is out of range", at);
        EVT_TRY(evt_bpe_add_token(ctx, bpe, (uint32_t)next.number, (evt_token){.bytes = key}));
        key = (evt_str){0};
    }
}

evtok_status evt_bpe_unpickle(evt_context *ctx, evtok_bpe **out, evt_str file) {
    evtok_bpe *bpe = NULL;
    evtok_status status = evt_bpe_new(ctx, &bpe, EVTOK_BPE_TIKTOKEN, NULL);
    if (status == EVTOK_OK) status = read_ranks(ctx, bpe, file);
    return evt_bpe_finish(bpe, status, out);
}
