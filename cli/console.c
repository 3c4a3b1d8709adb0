#include "console.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define ERASE_TO_END_OF_LINE "\033[K"

enum { BAR_WIDTH = 30, DEFAULT_COLUMNS = 80 };

static bool is_watched(void) {
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

static int terminal_columns(void) {
    struct winsize size;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return DEFAULT_COLUMNS;
    return size.ws_col;
}

static void format_bar(char *out, size_t size, double fraction) {
    int percent = fraction < 1 ? (int)(fraction * 100) : 100;
    char cells[BAR_WIDTH + 1] = {0};
    memset(cells, '-', BAR_WIDTH);
    memset(cells, '#', (size_t)(percent * BAR_WIDTH / 100));
    snprintf(out, size, "[%s] %3d%%  ", cells, percent);
}

static void format_rows(char *out, size_t size, int64_t rows) {
    if (rows < 1000000) {
        snprintf(out, size, "%" PRId64 " rows", rows);
    } else {
        snprintf(out, size, "%" PRId64 ".%" PRId64 "M rows", rows / 1000000, rows / 100000 % 10);
    }
}

static void on_progress(void *user_data, const evtok_progress *progress) {
    evt_cli_console *console = user_data;
    char bar[64] = "";
    char rows[48] = "";
    char line[160];
    if (progress->fraction >= 0) format_bar(bar, sizeof bar, progress->fraction);
    if (progress->rows > 0) format_rows(rows, sizeof rows, progress->rows);
    snprintf(line, sizeof line, "%-6s %s%s", progress->step, bar, rows);

    /* A line that wrapped could not be drawn over. */
    fprintf(stderr, "\r%.*s" ERASE_TO_END_OF_LINE, terminal_columns() - 1, line);
    console->bar_shown = true;
}

void evt_cli_clear_progress(evt_cli_console *console) {
    if (console->bar_shown) fputs("\r" ERASE_TO_END_OF_LINE, stderr);
    console->bar_shown = false;
}

static void on_warning(void *user_data, const char *message) {
    evt_cli_clear_progress(user_data);
    fprintf(stderr, "evtok: warning: %s\n", message);
}

void evt_cli_console_attach(evt_cli_console *console, evtok_options *options, bool quiet) {
    options->user_data = console;
    options->on_warning = on_warning;
    options->on_progress = !quiet && is_watched() ? on_progress : NULL;
}

void evt_cli_print(evt_cli_console *console, const char *text) {
    evt_cli_clear_progress(console);
    fputs(text, stdout);
    size_t length = strlen(text);
    if (length > 0 && text[length - 1] != '\n') putchar('\n');
}

evtok_status evt_cli_print_part(void *console, const char *text, size_t size) {
    evt_cli_clear_progress(console);
    return fwrite(text, 1, size, stdout) == size ? EVTOK_OK : EVTOK_IO;
}

void evt_cli_print_error(evt_cli_console *console, const char *message) {
    evt_cli_clear_progress(console);
    fprintf(stderr, "evtok: error: %s\n", message);
}

double evt_cli_seconds(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
