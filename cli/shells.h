/* Each shell's script of completions, on standard output.
 *
 * A script holds all that it offers, so pressing Tab starts no program. */
#ifndef EVT_CLI_SHELLS_H
#define EVT_CLI_SHELLS_H

#include "command.h"

void evt_cli_print_bash(const evt_cli_program *program);
void evt_cli_print_zsh(const evt_cli_program *program);
void evt_cli_print_fish(const evt_cli_program *program);

#endif
