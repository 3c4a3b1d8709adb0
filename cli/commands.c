#include "commands.h"

#include <string.h>

#include "actions.h"
#include "arguments.h"
#include "completion.h"

static const evt_cli_flag dataset_flag = {
    .id = EVT_FLAG_OUTPUT,
    .letter = 'o',
    .name = "--output",
    .value = "OUT",
    .required = true,
    .help = "the folder to write the dataset to",
    .offer = EVT_CLI_FOLDER,
};
static const evt_cli_flag tokenizer_output_flag = {
    .id = EVT_FLAG_OUTPUT,
    .letter = 'o',
    .name = "--output",
    .value = "FILE",
    .required = true,
    .help = "the file to write the tokenizer to, or '-' to print it",
    .offer = EVT_CLI_PATH,
};
static const evt_cli_flag tokenizer_flag = {
    .id = EVT_FLAG_TOKENIZER,
    .name = "--tokenizer",
    .value = "FILE",
    .help = "encode with this tokenizer (or dataset's); fit none",
    .offer = EVT_CLI_PATH,
};
static const evt_cli_flag extend_flag = {
    .id = EVT_FLAG_EXTEND,
    .name = "--extend",
    .value = "OLD",
    .help = "add to this tokenizer (or dataset's); keep its ids",
    .offer = EVT_CLI_PATH,
};
static const evt_cli_flag stored_flag = {
    .id = EVT_FLAG_OUTPUT,
    .letter = 'o',
    .name = "--output",
    .value = "OUT",
    .required = true,
    .help = "the folder of the dataset to add to",
    .offer = EVT_CLI_FOLDER,
};
static const evt_cli_flag extended_flag = {
    .id = EVT_FLAG_TOKENIZER,
    .name = "--tokenizer",
    .value = "FILE",
    .help = "one that 'evtok fit --extend' made of the dataset's",
    .offer = EVT_CLI_PATH,
};
static const evt_cli_flag from_flag = {
    .id = EVT_FLAG_FROM,
    .name = "--from",
    .value = "FILE",
    .help = "a text file with more ids, one on each line",
    .offer = EVT_CLI_PATH,
};
static const evt_cli_flag kind_flag = {
    .id = EVT_FLAG_KIND,
    .name = "--kind",
    .value = "NAME",
    .help = "the kind of reference that the ids are, in features",
};
static const evt_cli_flag overwrite_flag = {
    .id = EVT_FLAG_OVERWRITE,
    .name = "--overwrite",
    .help = "replace a dataset that evtok wrote to OUT",
};
static const evt_cli_flag spec_output_flag = {
    .id = EVT_FLAG_OUTPUT,
    .letter = 'o',
    .name = "--output",
    .value = "SPEC",
    .help = "write to this file, with paths that start at its folder",
    .offer = EVT_CLI_PATH,
};
static const evt_cli_flag overwrite_spec_flag = {
    .id = EVT_FLAG_OVERWRITE,
    .name = "--overwrite",
    .help = "replace SPEC if it is a spec",
};
static const evt_cli_flag entity_flag = {
    .id = EVT_FLAG_ENTITY,
    .name = "--entity",
    .value = "COLUMN",
    .help = "the column that says whose row it is (default: a guess)",
};
static const evt_cli_flag scheme_flag = {
    .id = EVT_FLAG_SCHEME,
    .name = "--scheme",
    .value = "NAME",
    .help = "kvt, stream or features (default: kvt; stream for MEDS)",
    .choices = "kvt stream features",
};
static const evt_cli_flag encoding_flag = {
    .id = EVT_FLAG_ENCODING,
    .name = "--encoding",
    .value = "NAME",
    .help = "of text files that are not UTF-8, such as windows-1252",
};
static const evt_cli_flag time_flag = {
    .id = EVT_FLAG_TIME,
    .name = "--time",
    .value = "COLUMN",
    .help = "the time, in each table that has it (default: a guess)",
};
static const evt_cli_flag view_flag = {
    .id = EVT_FLAG_VIEW,
    .name = "--view",
    .value = "NAME",
    .help = "look in this view only",
};
static const evt_cli_flag run_flag = {
    .id = EVT_FLAG_RUN,
    .name = "--run",
    .value = "ID",
    .help = "look in this run only",
};
static const evt_cli_flag page_flag = {
    .id = EVT_FLAG_OUTPUT,
    .letter = 'o',
    .name = "--output",
    .value = "FILE",
    .required = true,
    .help = "the file to write the page to, or '-' to print it",
    .offer = EVT_CLI_PATH,
};
static const evt_cli_flag sample_flag = {
    .id = EVT_FLAG_SAMPLE,
    .name = "--sample",
    .value = "N",
    .help = "read about N tokens, or 'all' (default: 10000000)",
    .choices = "all",
};
static const evt_cli_flag at_flag = {
    .id = EVT_FLAG_AT,
    .name = "--at",
    .value = "TIME",
    .help = "compare A's events before TIME with B's from then on",
};
static const evt_cli_flag period_a_flag = {
    .id = EVT_FLAG_PERIOD_A,
    .name = "--period-a",
    .value = "SPAN",
    .help = "only A's events in FROM..TO; TO itself is left out",
};
static const evt_cli_flag period_b_flag = {
    .id = EVT_FLAG_PERIOD_B,
    .name = "--period-b",
    .value = "SPAN",
    .help = "the same for B",
};
static const evt_cli_flag split_flag = {
    .id = EVT_FLAG_SPLIT,
    .name = "--split",
    .value = "NAME",
    .help = "look in this split only",
};
static const evt_cli_flag threshold_flag = {
    .id = EVT_FLAG_THRESHOLD,
    .name = "--threshold",
    .value = "PSI",
    .help = "exit with status 3 if a field's index is above this",
};
static const evt_cli_flag compared_sample_flag = {
    .id = EVT_FLAG_SAMPLE,
    .name = "--sample",
    .value = "N",
    .help = "read about N tokens of each side (default: all)",
    .choices = "all",
};
static const evt_cli_flag comparison_page_flag = {
    .id = EVT_FLAG_OUTPUT,
    .letter = 'o',
    .name = "--output",
    .value = "FILE",
    .help = "also write a web page, or with '-' print only that",
    .offer = EVT_CLI_PATH,
};
static const evt_cli_flag json_flag = {
    .id = EVT_FLAG_JSON,
    .name = "--json",
    .help = "print JSON instead of text",
};
static const evt_cli_flag threads_flag = {
    .id = EVT_FLAG_THREADS,
    .name = "--threads",
    .value = "N",
    .help = "the number of threads (default: one for each core)",
};
static const evt_cli_flag memory_flag = {
    .id = EVT_FLAG_MEMORY,
    .name = "--memory",
    .value = "SIZE",
    .help = "a cap such as 512M (default: half of the usable RAM)",
};
static const evt_cli_flag tmp_flag = {
    .id = EVT_FLAG_TMP,
    .name = "--tmp",
    .value = "DIR",
    .help = "a local folder for what does not fit under the cap",
    .offer = EVT_CLI_FOLDER,
};
static const evt_cli_flag device_flag = {
    .id = EVT_FLAG_DEVICE,
    .name = "--device",
    .value = "NAME",
    .help = "group and tokenize on cpu (default), cuda or cuda:N",
    .choices = "cpu cuda",
};
static const evt_cli_flag scheduler_flag = {
    .id = EVT_FLAG_SCHEDULER,
    .name = "--scheduler",
    .value = "ADDR",
    .help = "run on the Dask cluster at this address",
};
static const evt_cli_flag tasks_flag = {
    .id = EVT_FLAG_TASKS,
    .name = "--tasks",
    .value = "N",
    .help = "tasks in each step there (default: two a thread)",
};
static const evt_cli_flag quiet_flag = {
    .id = EVT_FLAG_QUIET,
    .letter = 'q',
    .name = "--quiet",
    .help = "print no progress bar and no closing message",
};
static const evt_cli_flag help_flag = {
    .id = EVT_FLAG_HELP,
    .letter = 'h',
    .name = "--help",
    .help = "print this help",
};
static const evt_cli_flag version_flag = {
    .name = "--version",
    .help = "print the version",
};

static const char spec_help[] = "a YAML file that names the sources and their columns";
static const char dataset_help[] = "the folder of a dataset";

static const evt_cli_command init = {
    .name = "init",
    .summary = "draft a spec from the data",
    .description =
        "Read some tables, and print a spec for them: the entity, each table's time and\n"
        "its format, and a role for each column. Files with the same columns become one\n"
        "source. Outcomes, personal data and ids are left out, and a large input is\n"
        "sampled. It is all a guess, so read the comments, above all those that start\n"
        "with \"Unsure\" or \"Warning\".\n",
    .examples = "  evtok init accounts.csv payments.parquet > spec.yaml\n"
                "  evtok init logs/ --entity user_id --time sent_at -o spec.yaml\n",
    .operands = {{.name = "FILE",
                  .help = "a CSV, JSON, Parquet or Arrow file, a folder or a glob",
                  .repeated = true,
                  .offer = EVT_CLI_PATH}},
    .flags = {&spec_output_flag, &overwrite_spec_flag, &scheme_flag, &entity_flag, &time_flag,
              &encoding_flag, &quiet_flag, &help_flag},
    .run = evt_cli_init,
};

static const evt_cli_command build = {
    .name = "build",
    .summary = "turn event tables into a tokenized, sharded dataset",
    .description =
        "Read the sources, group their events into histories, fit a tokenizer on the\n"
        "training split, and write every history to shards. The dataset appears whole or\n"
        "not at all. Threads and the memory cap change the speed, never the result.\n",
    .examples = "  evtok build spec.yaml -o out\n"
                "  evtok build spec.yaml -o out --overwrite --memory 512M\n"
                "  evtok build june.yaml -o june --tokenizer out/tokenizer.json\n",
    .operands = {{.name = "SPEC", .help = spec_help, .offer = EVT_CLI_PATH}},
    .flags = {&dataset_flag, &tokenizer_flag, &overwrite_flag, &threads_flag, &memory_flag,
              &tmp_flag, &device_flag, &scheduler_flag, &tasks_flag, &quiet_flag, &help_flag},
    .run = evt_cli_build,
};

static const evt_cli_command append = {
    .name = "append",
    .summary = "add new events and entities to a dataset",
    .description =
        "Read the spec's files that the dataset does not have yet, and merge their events\n"
        "into its histories, late ones too. New profiles replace the stored ones. Only the\n"
        "shards that change are written, and readers see the old dataset or the new one.\n",
    .examples = "  evtok append spec.yaml -o out\n"
                "  evtok append july.yaml -o out --tokenizer extended.json\n",
    .operands = {{.name = "SPEC", .help = spec_help, .offer = EVT_CLI_PATH}},
    .flags = {&stored_flag, &extended_flag, &json_flag, &threads_flag, &memory_flag, &tmp_flag,
              &scheduler_flag, &tasks_flag, &quiet_flag, &help_flag},
    .run = evt_cli_append,
};

static const evt_cli_command erase = {
    .name = "erase",
    .summary = "remove entities from a dataset",
    .description =
        "Take entities out of every file of a dataset, and list the ids that it does not\n"
        "have. Only the shards that held them are written, and readers see the old dataset\n"
        "or the new one. Put '--' before an id that starts with a dash.\n",
    .examples = "  evtok erase out 1042 A7731\n"
                "  evtok erase out --from requests.txt\n"
                "  evtok erase out 7 --kind refs.customer_id\n",
    .operands = {{.name = "DATASET", .help = dataset_help, .offer = EVT_CLI_FOLDER},
                 {.name = "ID", .help = "an entity's id", .optional = true, .repeated = true}},
    .flags = {&from_flag, &kind_flag, &run_flag, &json_flag, &threads_flag, &memory_flag,
              &scheduler_flag, &tasks_flag, &quiet_flag, &help_flag},
    .run = evt_cli_erase,
};

static const evt_cli_command fit = {
    .name = "fit",
    .summary = "fit a tokenizer, and write no dataset",
    .description =
        "Fit a tokenizer on the training split and save it, for use with\n"
        "'evtok build --tokenizer'. A file of that name is replaced. With --extend, new\n"
        "values get ids after the old ones, so a trained model's tables only grow.\n",
    .examples = "  evtok fit spec.yaml -o tokenizer.json\n"
                "  evtok fit july.yaml --extend june.json -o july.json\n",
    .operands = {{.name = "SPEC", .help = spec_help, .offer = EVT_CLI_PATH}},
    .flags = {&tokenizer_output_flag, &extend_flag, &threads_flag, &memory_flag, &tmp_flag,
              &quiet_flag, &help_flag},
    .run = evt_cli_fit,
};

static const evt_cli_command summary = {
    .name = "summary",
    .summary = "describe the sources that a spec names",
    .description = "Read every source, and print its rows, entities, fields and time range. Use\n"
                   "it to check a spec against the data before a build.\n",
    .examples = "  evtok summary spec.yaml\n",
    .operands = {{.name = "SPEC", .help = spec_help, .offer = EVT_CLI_PATH}},
    .flags = {&json_flag, &threads_flag, &memory_flag, &tmp_flag, &quiet_flag, &help_flag},
    .run = evt_cli_summary,
};

static const evt_cli_command info = {
    .name = "info",
    .summary = "describe a dataset",
    .description = "Print a dataset's counts, what became of every row that was read, the rates\n"
                   "of unknown values, and the lengths of its histories. No shard is read.\n",
    .examples = "  evtok info out\n"
                "  evtok info out --json\n",
    .operands = {{.name = "DATASET", .help = dataset_help, .offer = EVT_CLI_FOLDER}},
    .flags = {&json_flag, &quiet_flag, &help_flag},
    .run = evt_cli_info,
};

static const evt_cli_command show = {
    .name = "show",
    .summary = "print one history in readable tokens",
    .description = "Print one entity's history, with its tokens spelled out. Put '--' before an\n"
                   "id that starts with a dash.\n",
    .examples = "  evtok show out\n"
                "  evtok show out 1042 --json\n"
                "  evtok show out order-7 --view orders --run world-2\n"
                "  evtok show out -- -5\n",
    .operands = {{.name = "DATASET", .help = dataset_help, .offer = EVT_CLI_FOLDER},
                 {.name = "ENTITY",
                  .help = "an entity's id (default: the dataset's first)",
                  .optional = true}},
    .flags = {&view_flag, &run_flag, &json_flag, &quiet_flag, &help_flag},
    .run = evt_cli_show,
};

static const evt_cli_command verify = {
    .name = "verify",
    .summary = "check that a dataset is whole and well formed",
    .description = "Read every shard, and check it against the manifest, the tokenizer and the\n"
                   "rules of the format. The exit status is 1 if anything is wrong.\n",
    .examples = "  evtok verify out\n",
    .operands = {{.name = "DATASET", .help = dataset_help, .offer = EVT_CLI_FOLDER}},
    .flags = {&threads_flag, &memory_flag, &quiet_flag, &help_flag},
    .run = evt_cli_verify,
};

static const evt_cli_command report = {
    .name = "report",
    .summary = "show what became of the data, as a web page",
    .description =
        "Write one HTML page that needs no network: the row accounting, unknown rates,\n"
        "lengths, events over time, each field's values, padding by batching choice, and\n"
        "a few histories. It quotes the data. A file of that name is replaced.\n",
    .examples = "  evtok report out -o report.html\n"
                "  evtok report out -o report.html --sample all\n",
    .operands = {{.name = "DATASET", .help = dataset_help, .offer = EVT_CLI_FOLDER}},
    .flags = {&page_flag, &sample_flag, &memory_flag, &quiet_flag, &help_flag},
    .run = evt_cli_report,
};

static const evt_cli_command compare = {
    .name = "compare",
    .summary = "show the drift between two datasets or two periods",
    .description =
        "For each field, print the unknown and missing rates, the population stability\n"
        "index (PSI), and the values that rose, fell, came and went. It quotes the data.\n",
    .examples = "  evtok compare june july\n"
                "  evtok compare out --at 2025-07-01 -o drift.html\n"
                "  evtok compare june today --threshold 0.25 --json\n",
    .operands = {{.name = "A", .help = dataset_help, .offer = EVT_CLI_FOLDER},
                 {.name = "B",
                  .help = "another dataset (default: A)",
                  .optional = true,
                  .offer = EVT_CLI_FOLDER}},
    .flags = {&at_flag, &period_a_flag, &period_b_flag, &split_flag, &view_flag, &threshold_flag,
              &json_flag, &comparison_page_flag, &compared_sample_flag, &memory_flag, &quiet_flag,
              &help_flag},
    .run = evt_cli_compare,
};

static const evt_cli_command completion = {
    .name = "completion",
    .summary = "print a script that makes the Tab key complete evtok's words",
    .description = "Print a script with which a shell completes commands, options and paths. Put\n"
                   "the example for your shell in the file that it names.\n",
    .examples = "  eval \"$(evtok completion bash)\"    # ~/.bashrc\n"
                "  eval \"$(evtok completion zsh)\"     # ~/.zshrc, after compinit\n"
                "  evtok completion fish | source     # ~/.config/fish/config.fish\n",
    .operands = {{.name = "SHELL", .help = "bash, zsh or fish", .choices = "bash zsh fish"}},
    .flags = {&help_flag},
    .run = evt_cli_completion,
};

/* It has nothing to run, because cli.c answers it before it looks for a command. */
static const evt_cli_command help = {
    .name = "help",
    .summary = "print the help of a command: evtok help build",
    .operands =
        {{.name = "COMMAND", .help = "a command", .optional = true, .offer = EVT_CLI_COMMAND}},
};

static const evt_cli_command *const commands[] = {&init,    &build,      &append, &erase,  &fit,
                                                  &summary, &info,       &show,   &verify, &report,
                                                  &compare, &completion, &help,   NULL};
static const evt_cli_flag *const program_flags[] = {&help_flag, &version_flag, NULL};

const evt_cli_program evt_cli_evtok = {.commands = commands, .flags = program_flags};

const evt_cli_command *evt_cli_find_command(const char *name, evtok_error *error) {
    const char *names[EVT_CLI_MOST_NAMES] = {0};
    size_t count = 0;
    for (const evt_cli_flag *const *flag = program_flags; *flag; flag++)
        names[count++] = (*flag)->name;
    for (const evt_cli_command *const *command = commands; *command; command++) {
        if (strcmp(name, (*command)->name) == 0) return *command;
        if (count < EVT_CLI_MOST_NAMES) names[count++] = (*command)->name;
    }
    const char *nearest = evtok_nearest_name(name, names, count);

    const char *kind = name[0] == '-' ? "option" : "command";
    if (nearest) {
        evt_cli_fail_usage(error, "unknown %s '%s'; did you mean '%s'?", kind, name, nearest);
    } else {
        evt_cli_fail_usage(error, "unknown %s '%s'; see 'evtok --help'", kind, name);
    }
    return NULL;
}
