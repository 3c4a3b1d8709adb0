/* Completion for bash 4 and later. It does not need the package bash-completion. */
#include "shells.h"

#include <stdio.h>

static const char completer[] =
    "_evtok() {\n"
    "    local rest=$COMP_LINE words=() word\n"
    "    # bash also splits at = and :, as in --scheme=kvt or s3://bucket. Undo that.\n"
    "    for word in \"${COMP_WORDS[@]:0:COMP_CWORD+1}\"; do\n"
    "        if [[ ${#words[@]} == 0 || $rest == [[:space:]]* ]]; then\n"
    "            words+=(\"$word\")\n"
    "        else\n"
    "            words[${#words[@]}-1]+=$word\n"
    "        fi\n"
    "        rest=${rest#*\"$word\"}\n"
    "    done\n"
    "\n"
    "    local last=$((${#words[@]} - 1)) command=evtok position=0 flag= ended= offer i\n"
    "    ((last > 1)) && command=${words[1]}\n"
    "    for ((i = 2; i < last; i++)); do\n"
    "        if [[ $flag ]]; then\n"
    "            flag=\n"
    "        elif [[ $ended || ${words[i]} != -?* ]]; then\n"
    "            position=$((position + 1))\n"
    "        elif [[ ${words[i]} == -- ]]; then\n"
    "            ended=1\n"
    "        elif _evtok_offer \"$command ${words[i]}\"; then\n"
    "            flag=${words[i]}\n"
    "        fi\n"
    "    done\n"
    "    if [[ ! $flag && ! $ended ]]; then\n"
    "        case ${words[last]} in\n"
    "        -*=*) flag=${words[last]%%=*} ;;\n"
    "        -*) flag=flags ;;\n"
    "        esac\n"
    "    fi\n"
    "\n"
    "    COMPREPLY=()\n"
    "    _evtok_offer \"$command ${flag:-$position}\" || return 0\n"
    "    case $offer in\n"
    "    :path) compopt -o default ;;\n"
    "    :folder) compopt -o dirnames ;;\n"
    "    *) mapfile -t COMPREPLY < <(compgen -W \"$offer\" -- \"$2\") ;;\n"
    "    esac\n"
    "}\n"
    "\n"
    "complete -F _evtok evtok\n";

static void print_offer(const evt_cli_program *program, evt_cli_offer offer, const char *choices) {
    fputs(") offer='", stdout);
    if (offer == EVT_CLI_PATH) fputs(":path", stdout);
    if (offer == EVT_CLI_FOLDER) fputs(":folder", stdout);
    for (size_t i = 0; offer == EVT_CLI_COMMAND && program->commands[i]; i++)
        printf(i > 0 ? " %s" : "%s", program->commands[i]->name);
    printf("%s' ;;\n", choices ? choices : "");
}

static void print_flags(const evt_cli_program *program, const char *command,
                        const evt_cli_flag *const *flags) {
    printf("    '%s flags') offer='", command);
    for (size_t i = 0; flags[i]; i++)
        printf(i > 0 ? " %s" : "%s", flags[i]->name);
    puts("' ;;");
    for (; *flags; flags++) {
        const evt_cli_flag *flag = *flags;
        if (!flag->value) continue;
        printf("    '%s %s'", command, flag->name);
        if (flag->letter) printf(" | '%s -%c'", command, flag->letter);
        print_offer(program, flag->offer, flag->choices);
    }
}

void evt_cli_print_bash(const evt_cli_program *program) {
    fputs("# Completion for evtok, as `evtok completion bash` prints it.\n"
          "\n"
          "# Sets `offer` for a command and one of: `flags`, a flag that takes a value, or the\n"
          "# position of an argument.\n"
          "_evtok_offer() {\n"
          "    case $1 in\n"
          "    'evtok 0'",
          stdout);
    print_offer(program, EVT_CLI_COMMAND, NULL);
    print_flags(program, "evtok", program->flags);
    for (const evt_cli_command *const *each = program->commands; *each; each++) {
        const evt_cli_command *command = *each;
        print_flags(program, command->name, command->flags);
        for (size_t i = 0; i < EVT_CLI_MAX_OPERANDS && command->operands[i].name; i++) {
            const evt_cli_operand *operand = &command->operands[i];
            printf("    '%s %zu'", command->name, i);
            if (operand->repeated) printf(" | '%s '[0-9]*", command->name);
            print_offer(program, operand->offer, operand->choices);
        }
    }
    printf("    *) return 1 ;;\n"
           "    esac\n"
           "}\n"
           "\n"
           "%s",
           completer);
}
