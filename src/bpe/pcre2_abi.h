/* What evtok uses of libpcre2-8, whose binary interface has been stable since 10.30.
 *
 * Nearly every Linux has the library, because grep and git need it, but few have its header. With
 * these declarations a pip install on such a machine still takes custom patterns. Where pcre2.h is
 * included first, as in the tests, the compiler checks the functions against it. */
#ifndef EVT_BPE_PCRE2_ABI_H
#define EVT_BPE_PCRE2_ABI_H

#include <stddef.h>
#include <stdint.h>

enum {
    EVT_PCRE2_JIT_COMPLETE = 0x1,
    EVT_PCRE2_NO_JIT = 0x2000,
    EVT_PCRE2_UCP = 0x20000,
    EVT_PCRE2_UTF = 0x80000,
    EVT_PCRE2_NEVER_BACKSLASH_C = 0x100000,
    EVT_PCRE2_NO_UTF_CHECK = 0x40000000,

    EVT_PCRE2_ERROR_HEAP_FAILED = 121,
    EVT_PCRE2_ERROR_NOMATCH = -1,
    EVT_PCRE2_ERROR_JIT_STACKLIMIT = -46,
    EVT_PCRE2_ERROR_NOMEMORY = -48
};

typedef struct pcre2_real_general_context_8 pcre2_general_context_8;
typedef struct pcre2_real_compile_context_8 pcre2_compile_context_8;
typedef struct pcre2_real_match_context_8 pcre2_match_context_8;
typedef struct pcre2_real_match_data_8 pcre2_match_data_8;
typedef struct pcre2_real_code_8 pcre2_code_8;

pcre2_general_context_8 *pcre2_general_context_create_8(void *(*)(size_t, void *),
                                                        void (*)(void *, void *), void *);
void pcre2_general_context_free_8(pcre2_general_context_8 *);
pcre2_compile_context_8 *pcre2_compile_context_create_8(pcre2_general_context_8 *);
void pcre2_compile_context_free_8(pcre2_compile_context_8 *);
pcre2_match_context_8 *pcre2_match_context_create_8(pcre2_general_context_8 *);
void pcre2_match_context_free_8(pcre2_match_context_8 *);
pcre2_match_data_8 *pcre2_match_data_create_8(uint32_t, pcre2_general_context_8 *);
void pcre2_match_data_free_8(pcre2_match_data_8 *);

pcre2_code_8 *pcre2_compile_8(const uint8_t *, size_t, uint32_t, int *, size_t *,
                              pcre2_compile_context_8 *);
int pcre2_jit_compile_8(pcre2_code_8 *, uint32_t);
void pcre2_code_free_8(pcre2_code_8 *);
int pcre2_match_8(const pcre2_code_8 *, const uint8_t *, size_t, size_t, uint32_t,
                  pcre2_match_data_8 *, pcre2_match_context_8 *);
size_t *pcre2_get_ovector_pointer_8(pcre2_match_data_8 *);
int pcre2_get_error_message_8(int, uint8_t *, size_t);

#endif
