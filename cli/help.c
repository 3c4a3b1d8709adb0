#include "help.h"

#include <stdio.h>

#include "commands.h"

static void print_usage(const evt_cli_command *command) {
    printf("Usage: evtok %s", command->name);
    for (size_t i = 0; i < EVT_CLI_MAX_OPERANDS && command->operands[i].name; i++) {
        printf(command->operands[i].optional ? " [%s]" : " %s", command->operands[i].name);
        if (command->operands[i].repeated) fputs("...", stdout);
    }
    for (const evt_cli_flag *const *flag = command->flags; *flag; flag++) {
        if ((*flag)->required) printf(" -%c %s", (*flag)->letter, (*flag)->value);
    }
    puts(" [OPTIONS]");
}

static void print_entry(const char *label, const char *help) {
    printf("  %-22s%s\n", label, help);
}

static void print_flag(const evt_cli_flag *flag) {
    char letter[4] = "";
    char label[64];
    if (flag->letter) snprintf(letter, sizeof letter, "-%c,", flag->letter);
    snprintf(label, sizeof label, "%-4s%s %s", letter, flag->name, flag->value ? flag->value : "");
    print_entry(label, flag->help);
}

static void print_flags(const evt_cli_flag *const *flags) {
    for (; *flags; flags++)
        print_flag(*flags);
}

void evt_cli_print_overview(void) {
    fputs("Usage: evtok COMMAND [ARGUMENTS]\n"
          "\n"
          "Turn raw event tables into a tokenizer and a sharded dataset of histories.\n"
          "\n"
          "Commands:\n",
          stdout);
    for (const evt_cli_command *const *command = evt_cli_evtok.commands; *command; command++) {
        printf("  %-12s%s\n", (*command)->name, (*command)->summary);
    }
    puts("\nOptions:");
    print_flags(evt_cli_evtok.flags);
    fputs("\n"
          "Exit status: 0 when done, 1 for bad data or a failed operation, 2 for bad usage\n"
          "or a bad spec.\n",
          stdout);
}

void evt_cli_print_help(const evt_cli_command *command) {
    print_usage(command);
    printf("\n%s\nArguments:\n", command->description);
    for (size_t i = 0; i < EVT_CLI_MAX_OPERANDS && command->operands[i].name; i++) {
        print_entry(command->operands[i].name, command->operands[i].help);
    }
    puts("\nOptions:");
    print_flags(command->flags);
    printf("\nExamples:\n%s", command->examples);
}
