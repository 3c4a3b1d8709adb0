/* Completion for zsh. The script works both as the file _evtok in $fpath, and under `eval`. */
#include "shells.h"

#include <stdio.h>
#include <string.h>

/* Within single quotes, and within a description for _arguments or _describe. */
static void print_escaped(const char *text) {
    for (; *text; text++) {
        if (*text == '\'') fputs("'\\'", stdout);
        if (strchr("[]:\\", *text)) putchar('\\');
        putchar(*text);
    }
}

static void print_action(evt_cli_offer offer, const char *choices) {
    static const char *const actions[] = {[EVT_CLI_NOTHING] = " ",
                                          [EVT_CLI_PATH] = "_files",
                                          [EVT_CLI_FOLDER] = "_directories",
                                          [EVT_CLI_COMMAND] = "_evtok_commands"};
    printf(choices ? ":(%s)" : ":%s", choices ? choices : actions[offer]);
}

/* `name` is one of the flag's spellings. Once either is on the line, neither is offered again. */
static void print_flag(const evt_cli_flag *flag, const char *name) {
    fputs(" \\\n            '", stdout);
    if (flag->letter) printf("(-%c %s)", flag->letter, flag->name);
    printf("%s%s[", name, flag->value ? "=" : "");
    print_escaped(flag->help);
    putchar(']');
    if (flag->value) {
        printf(":%s", flag->value);
        print_action(flag->offer, flag->choices);
    }
    putchar('\'');
}

static void print_flags(const evt_cli_flag *const *flags) {
    for (; *flags; flags++) {
        print_flag(*flags, (*flags)->name);
        if ((*flags)->letter) print_flag(*flags, (char[]){'-', (*flags)->letter, '\0'});
    }
}

static void print_command(const evt_cli_command *command) {
    printf("    %s)\n        _arguments -S :", command->name);
    print_flags(command->flags);
    for (size_t i = 0; i < EVT_CLI_MAX_OPERANDS && command->operands[i].name; i++) {
        const evt_cli_operand *operand = &command->operands[i];
        printf(" \\\n            '%s:", operand->repeated ? "*" : "");
        print_escaped(operand->help);
        print_action(operand->offer, operand->choices);
        putchar('\'');
    }
    puts("\n        ;;");
}

void evt_cli_print_zsh(const evt_cli_program *program) {
    fputs("#compdef evtok\n"
          "# Completion for evtok, as `evtok completion zsh` prints it.\n"
          "\n"
          "_evtok_commands() {\n"
          "    local -a names=(\n",
          stdout);
    for (const evt_cli_command *const *command = program->commands; *command; command++) {
        printf("        '%s:", (*command)->name);
        print_escaped((*command)->summary);
        puts("'");
    }
    fputs("    )\n"
          "    _describe command names\n"
          "}\n"
          "\n"
          "_evtok() {\n"
          "    if ((CURRENT == 2)); then\n"
          "        _arguments : ':command:_evtok_commands'",
          stdout);
    print_flags(program->flags);
    fputs("\n"
          "        return\n"
          "    fi\n"
          "    shift words\n"
          "    ((CURRENT--))\n"
          "    case $words[1] in\n",
          stdout);
    for (const evt_cli_command *const *command = program->commands; *command; command++)
        print_command(*command);
    fputs("    esac\n"
          "}\n"
          "\n"
          "if [[ $funcstack[1] == _evtok ]]; then\n"
          "    _evtok \"$@\"\n"
          "else\n"
          "    compdef _evtok evtok\n"
          "fi\n",
          stdout);
}
