/* Completion for fish. */
#include "shells.h"

#include <stdio.h>

static const char start[] =
    "# Completion for evtok, as `evtok completion fish` prints it.\n"
    "\n"
    "function __evtok_in -a command -d 'Whether the cursor is after this command'\n"
    "    set -l words (commandline -opc)\n"
    "    test \"$words[2]\" = \"$command\"\n"
    "end\n"
    "\n"
    "# The further arguments are the flags that take a value.\n"
    "function __evtok_position -d 'Print how many arguments of the command precede the cursor'\n"
    "    set -l position 0\n"
    "    set -l state\n"
    "    for word in (commandline -opc)[3..-1]\n"
    "        if test \"$state\" = value\n"
    "            set state\n"
    "        else if test \"$state\" = ended; or not string match -qr -- '^-.' $word\n"
    "            set position (math $position + 1)\n"
    "        else if test \"$word\" = --\n"
    "            set state ended\n"
    "        else if contains -- $word $argv\n"
    "            set state value\n"
    "        end\n"
    "    end\n"
    "    echo $position\n"
    "end\n"
    "\n"
    "complete -c evtok -e\n"
    "complete -c evtok -f\n";

/* As the last word of a line. */
static void print_quoted(const char *text) {
    fputs(" '", stdout);
    for (; *text; text++) {
        if (*text == '\'' || *text == '\\') putchar('\\');
        putchar(*text);
    }
    puts("'");
}

static void print_offer(evt_cli_offer offer, const char *choices) {
    static const char *const options[] = {
        [EVT_CLI_NOTHING] = " -f",
        [EVT_CLI_PATH] = " -F",
        [EVT_CLI_FOLDER] = " -f -a '(__fish_complete_directories (commandline -ct) \"\")'",
        [EVT_CLI_COMMAND] = " -f -a '(__evtok_commands)'"};
    fputs(options[offer], stdout);
    if (choices) printf(" -a '%s'", choices);
}

/* `command` is empty for the flags that stand in place of one. */
static void print_flags(const char *command, const evt_cli_flag *const *flags) {
    for (; *flags; flags++) {
        const evt_cli_flag *flag = *flags;
        printf("complete -c evtok -n '__evtok_in %s' -l %s", command, flag->name + 2);
        if (flag->letter) printf(" -s %c", flag->letter);
        if (flag->value) {
            fputs(" -r", stdout);
            print_offer(flag->offer, flag->choices);
        }
        fputs(" -d", stdout);
        print_quoted(flag->help);
    }
}

static void print_operand(const evt_cli_command *command, size_t position) {
    const evt_cli_operand *operand = &command->operands[position];
    if (operand->offer == EVT_CLI_NOTHING && !operand->choices) return;
    printf("complete -c evtok -n '__evtok_in %s; and test (__evtok_position", command->name);
    for (const evt_cli_flag *const *flag = command->flags; *flag; flag++) {
        if ((*flag)->value) printf(" %s", (*flag)->name);
        if ((*flag)->value && (*flag)->letter) printf(" -%c", (*flag)->letter);
    }
    printf(") %s %zu'", operand->repeated ? "-ge" : "-eq", position);
    print_offer(operand->offer, operand->choices);
    putchar('\n');
}

void evt_cli_print_fish(const evt_cli_program *program) {
    printf("%s\nfunction __evtok_commands\n", start);
    for (const evt_cli_command *const *command = program->commands; *command; command++) {
        printf("    printf '%%s\\t%%s\\n' %s", (*command)->name);
        print_quoted((*command)->summary);
    }
    puts("end\n\ncomplete -c evtok -n __evtok_in -a '(__evtok_commands)'");
    print_flags("", program->flags);
    for (const evt_cli_command *const *command = program->commands; *command; command++) {
        putchar('\n');
        print_flags((*command)->name, (*command)->flags);
        for (size_t i = 0; i < EVT_CLI_MAX_OPERANDS && (*command)->operands[i].name; i++)
            print_operand(*command, i);
    }
}
