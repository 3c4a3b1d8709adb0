#include "arguments.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const evt_cli_command *command;
    evt_cli_arguments *arguments;
    char **next;
    char **end;
    evtok_error *error;
} parser;

evtok_status evt_cli_fail_usage(evtok_error *error, const char *format, ...) {
    char raw[sizeof error->message];
    va_list values;
    va_start(values, format);
    vsnprintf(raw, sizeof raw, format, values);
    va_end(values);
    evtok_text_escape(error->message, sizeof error->message, raw);
    return EVTOK_USAGE;
}

/* `name` is "--long" or "-l". */
static const evt_cli_flag *find_flag(const evt_cli_command *command, const char *name) {
    for (const evt_cli_flag *const *flag = command->flags; *flag; flag++) {
        if (strcmp(name, (*flag)->name) == 0) return *flag;
        if (name[1] == (*flag)->letter && name[2] == '\0') return *flag;
    }
    return NULL;
}

static evtok_status fail_unknown_flag(const parser *p, const char *word, const char *name) {
    if (word[1] >= '0' && word[1] <= '9') {
        return evt_cli_fail_usage(
            p->error, "unknown option '%s'; put '--' before an argument that starts with a dash",
            word);
    }
    const char *names[EVT_CLI_MOST_NAMES] = {0};
    size_t count = 0;
    for (; count < EVT_CLI_MOST_NAMES && p->command->flags[count]; count++)
        names[count] = p->command->flags[count]->name;
    const char *nearest = evtok_nearest_name(name, names, count);
    if (nearest) {
        return evt_cli_fail_usage(p->error, "unknown option '%s'; did you mean '%s'?", name,
                                  nearest);
    }
    return evt_cli_fail_usage(p->error, "unknown option '%s'; see 'evtok help %s'", name,
                              p->command->name);
}

static bool is_flag(const char *word) {
    return word[0] == '-' && word[1] != '\0';
}

/* A forgotten value must not swallow the next flag, as in `-o --overwrite`. */
static const char *take_value(parser *p) {
    if (p->next == p->end) return NULL;
    const char *word = *p->next;
    if (is_flag(word) && (word[1] == '-' || find_flag(p->command, word))) return NULL;
    p->next++;
    return word;
}

static evtok_status take_flag(parser *p, const char *word) {
    size_t name_length = strcspn(word, "=");
    const char *value = word[name_length] == '=' ? word + name_length + 1 : NULL;
    char name[128];
    snprintf(name, sizeof name, "%.*s", (int)name_length, word);

    const evt_cli_flag *flag = is_flag(name) ? find_flag(p->command, name) : NULL;
    if (!flag) return fail_unknown_flag(p, word, name);
    if (!flag->value) {
        if (value) return evt_cli_fail_usage(p->error, "%s takes no value", name);
        p->arguments->flags[flag->id] = "";
        return EVTOK_OK;
    }
    if (!value) value = take_value(p);
    if (!value || !*value) {
        return evt_cli_fail_usage(p->error, "%s needs a value: %s", name, flag->help);
    }
    p->arguments->flags[flag->id] = value;
    return EVTOK_OK;
}

static evtok_status take_operand(parser *p, const char *word) {
    size_t at = 0;
    while (at < p->arguments->n_operands && at < EVT_CLI_MAX_OPERANDS &&
           !p->command->operands[at].repeated)
        at++;
    if (at == EVT_CLI_MAX_OPERANDS || !p->command->operands[at].name) {
        return evt_cli_fail_usage(p->error, "unexpected argument '%s'; see 'evtok help %s'", word,
                                  p->command->name);
    }
    p->arguments->operands[p->arguments->n_operands++] = word;
    return EVTOK_OK;
}

static evtok_status check_complete(const parser *p) {
    const evt_cli_command *command = p->command;
    for (size_t i = p->arguments->n_operands; i < EVT_CLI_MAX_OPERANDS; i++) {
        const evt_cli_operand *operand = &command->operands[i];
        if (operand->name && !operand->optional) {
            return evt_cli_fail_usage(p->error, "%s needs %s, %s; see 'evtok help %s'",
                                      command->name, operand->name, operand->help, command->name);
        }
    }
    for (const evt_cli_flag *const *each = command->flags; *each; each++) {
        const evt_cli_flag *flag = *each;
        if (flag->required && !p->arguments->flags[flag->id]) {
            return evt_cli_fail_usage(p->error, "%s needs -%c %s, %s", command->name, flag->letter,
                                      flag->value, flag->help);
        }
    }
    return EVTOK_OK;
}

evtok_status evt_cli_parse(evt_cli_arguments *arguments, const evt_cli_command *command, int count,
                           char **words, evtok_error *error) {
    parser p = {.command = command,
                .arguments = arguments,
                .next = words,
                .end = words + count,
                .error = error};
    bool flags_ended = false;
    while (p.next < p.end) {
        const char *word = *p.next++;
        if (!flags_ended && strcmp(word, "--") == 0) {
            flags_ended = true;
            continue;
        }
        evtok_status status =
            !flags_ended && is_flag(word) ? take_flag(&p, word) : take_operand(&p, word);
        if (status != EVTOK_OK || arguments->flags[EVT_FLAG_HELP]) return status;
    }
    return check_complete(&p);
}

evtok_status evt_cli_read_count(int64_t *count, const char *flag, const char *text,
                                evtok_error *error) {
    if (!text) return EVTOK_OK;
    char *end = NULL;
    errno = 0;
    *count = strtoll(text, &end, 10);
    if (errno != 0 || *end != '\0' || *count < 1) {
        return evt_cli_fail_usage(error, "%s needs a whole number from 1 up, not '%s'", flag, text);
    }
    return EVTOK_OK;
}

static evtok_status read_memory(int64_t *bytes, const char *text, evtok_error *error) {
    if (evtok_size_parse(bytes, text, NULL) != EVTOK_OK || *bytes < 1) {
        return evt_cli_fail_usage(error, "--memory needs a size such as 512M or 4G, not '%s'",
                                  text);
    }
    return EVTOK_OK;
}

evtok_status evt_cli_read_resources(evtok_options *options, const evt_cli_arguments *arguments,
                                    evtok_error *error) {
    const char *threads = arguments->flags[EVT_FLAG_THREADS];
    const char *memory = arguments->flags[EVT_FLAG_MEMORY];
    options->tmp = arguments->flags[EVT_FLAG_TMP];
    options->device = arguments->flags[EVT_FLAG_DEVICE];

    evtok_status status = evt_cli_read_count(&options->threads, "--threads", threads, error);
    if (status == EVTOK_OK && memory) status = read_memory(&options->memory, memory, error);
    return status;
}
