"""The command line: help, usage errors, and what goes to which stream."""

import os
import pty
import re
from contextlib import suppress

import pytest

from tests.support.command import ROOT, assert_mentions
from tests.support.dataset import Dataset, snapshot

OPTIONS = {
    "init": ["FILE...", "-o", "--overwrite", "--scheme", "--entity", "--time", "--encoding"],
    "build": ["-o", "--tokenizer", "--overwrite", "--threads", "--memory", "--tmp"],
    "fit": ["-o", "--threads", "--memory"],
    "summary": ["--json"],
    "info": ["--json"],
    "show": ["ENTITY", "--json"],
    "verify": [],
    "report": ["-o", "--sample", "--memory"],
}


@pytest.mark.parametrize("flag", ["--help", "-h"])
def test_help_lists_the_commands(evtok, flag):
    done = evtok.run(flag)
    assert_mentions(done.stdout, *OPTIONS)
    assert done.stderr == ""


@pytest.mark.parametrize("command", OPTIONS)
def test_each_command_has_its_help(evtok, command):
    assert_mentions(evtok.run(command, "--help").stdout, f"evtok {command}", *OPTIONS[command])


def test_the_version_is_that_of_the_header(evtok):
    header = (ROOT / "include" / "evtok.h").read_text()
    version = re.search(r'#define EVTOK_VERSION "(.+)"', header)[1]
    assert evtok.run("--version").stdout.split()[:2] == ["evtok", version]


def test_no_command_is_bad_usage(evtok):
    done = evtok.run(status=2)
    assert done.stderr and not done.stdout


@pytest.mark.parametrize(
    ("line", "facts"),
    [
        ("biuld spec.yaml", ["biuld"]),
        ("build -o out", []),
        ("build spec.yaml", ["-o"]),
        ("build spec.yaml -o", ["-o"]),
        ("build spec.yaml surplus -o out", ["surplus"]),
        ("build spec.yaml -o out --overwite", ["--overwite"]),
        ("build spec.yaml -o out --threads many", ["--threads", "many"]),
        ("build spec.yaml -o out --threads -1", ["--threads"]),
        ("build spec.yaml -o out --memory lots", ["lots"]),
        ("build spec.yaml -o -", ["standard output", "./-"]),
        ("build spec.yaml -o out --tasks 4", ["--tasks", "--scheduler"]),
        ("build spec.yaml -o out --scheduler unused --tasks 0", ["--tasks", "'0'"]),
        ("fit spec.yaml", ["-o"]),
        ("info", []),
    ],
)
def test_bad_usage(bank, line, facts):
    bank.evtok.fails(*line.split(), status=2, naming=facts)
    assert not (bank.folder / "out").exists()


@pytest.mark.parametrize(
    "line", ["build absent -o out", "summary absent", "info absent", "show absent", "verify absent"]
)
def test_a_path_that_does_not_exist(project, line):
    status = 2 if line.startswith(("build", "summary")) else 1  # A spec is part of the usage.
    project.evtok.fails(*line.split(), status=status, naming=["absent"])


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("rides.csv", b"id,at\n1,2024-01-01\n", "`evtok init`"),
        ("rides.jsonl", b'{"id": 1}\n{"id": 2}\n', "`evtok init`"),
        ("rides.parquet", b"PAR1\x15\x00", "`evtok init`"),
        ("RIDES.CSV.gz", b"\x1f\x8b\x08", "`evtok init`"),
        ("spec.json", b'{"sorces": []}', "did you mean 'sources'"),
        ("spec.txt", b"sorces: []", "did you mean 'sources'"),
    ],
)
def test_a_table_in_place_of_the_spec(project, name, content, advice):
    (project.folder / name).write_bytes(content)
    project.evtok.fails("build", name, "-o", "out", status=2, naming=[name, advice])


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("biuld", "'build'"),
        ("ver", "'verify'"),
        ("-version", "'--version'"),
        ("build spec.yaml --treads 2", "'--threads'"),
        ("build spec.yaml --mem 1G", "'--memory'"),
        ("build spec.yaml --colour", "see 'evtok help build'"),
    ],
)
def test_a_mistyped_word_gets_the_nearest(project, line, meant):
    project.evtok.fails(*line.split(), status=2, naming=[meant])


def test_a_build_closes_with_a_few_lines_and_shows_no_progress_in_a_pipe(project, payments_spec):
    done = project.evtok.run("build", payments_spec, "-o", "out")
    manifest = Dataset(project.folder / "out").manifest
    assert_mentions(done.stdout, manifest["entities"], manifest["events"], manifest["tokens"])
    assert len(done.stdout.splitlines()) <= 10
    assert done.stderr == ""


def read_until_closed(descriptor):
    received = b""
    with suppress(OSError):  # Linux reports the end of a terminal as an error.
        while chunk := os.read(descriptor, 4096):
            received += chunk
    os.close(descriptor)
    return received.decode()


def test_progress_goes_to_a_terminal(project, payments_spec):
    screen, terminal = pty.openpty()
    arguments = ["build", payments_spec, "-o", "out", "--threads", 1]
    with project.evtok.start(
        *arguments, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as run:
        os.close(terminal)
        shown = read_until_closed(screen)
        result = run.stdout.read()
    assert run.returncode == 0
    assert re.search(r"\r.*\d%", shown), shown
    assert result and "\x1b" not in result


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_result_that_cannot_be_written_is_a_failure(bank):
    bank.build()
    with open("/dev/full", "w") as full:
        done = bank.evtok.run("info", "out", stdout=full, status=1)
    assert done.stderr.startswith("evtok: error: ")


@pytest.mark.parametrize("command", OPTIONS)
def test_help_keeps_each_flag_apart_from_its_meaning(evtok, command):
    options = evtok.run("help", command).stdout.partition("Options:\n")[2].partition("\n\n")[0]
    assert "--help" in options
    for line in options.splitlines():
        assert re.fullmatch(r" +(-\w, )?--\w+( [A-Z]+)?  +[a-z].*", line) and len(line) <= 80


@pytest.mark.parametrize("line", ["init payments.csv", "fit spec.yaml", "report out"])
def test_a_dash_is_standard_output(bank, line):
    bank.build()
    printed = bank.evtok.run(*line.split(), "-o", "-").stdout
    assert not (bank.folder / "-").exists()
    bank.evtok.run(*line.split(), "-o", "./-")
    assert printed == (bank.folder / "-").read_text()


@pytest.mark.parametrize(
    "path", ["out/manifest.json", "out/data/../tokenizer.json", "alias/README.md", "link"]
)
def test_a_report_replaces_no_file_of_its_dataset(bank, path):
    out = bank.build().folder
    (bank.folder / "alias").symlink_to("out")
    (bank.folder / "link").symlink_to(next(out.glob("data/test/*")))
    before = snapshot(out)
    bank.evtok.fails("report", "out", "-o", path, status=2, naming=[path, "cannot write"])
    assert snapshot(out) == before


def test_a_report_replaces_an_earlier_one_in_the_datasets_folder(bank):
    bank.build()
    bank.evtok.run("report", "out", "-o", "out/page.html")
    page = bank.folder / "out" / "page.html"
    fresh = page.read_text()
    page.write_text(fresh + "old")
    bank.evtok.run("report", "out", "-o", "out/page.html")
    assert page.read_text() == fresh
