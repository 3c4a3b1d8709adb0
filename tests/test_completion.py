"""Tab completion, typed into the real shells. Those that are not installed are skipped."""

import os
import pty
import re
import select
import shutil
import subprocess
import sys

import pytest

from tests.conftest import BUILD, COMMANDS
from tests.support.command import Command
from tests.support.surface import of_command

NATIVE = Command(COMMANDS["native"])

# Each shell starts with these lines. In place of the command they define a function that notes its
# arguments, so a test sees the line as the shell completed it.
NOTE = 'evtok() { local IFS="|"; echo "$*" >>../typed; }'
STARTS = {
    "bash": (".bashrc", f'eval "$(evtok completion bash)"\n{NOTE}'),
    "zsh": (".zshrc", f'autoload compinit; compinit -uD\neval "$(evtok completion zsh)"\n{NOTE}'),
    "fish": (
        ".config/fish/config.fish",
        "evtok completion fish | source\nfunction evtok; string join -- '|' $argv >>../typed; end",
    ),
}

LINES = {
    "bu\t": "build",
    "--ver\t": "--version",
    "help ver\t": "help|verify",
    "help verify ver\t": "help|verify|ver",
    "completion z\t": "completion|zsh",
    "build sp\t": "build|spec.yaml",
    "build my\t": "build|my spec.yaml",
    "build spec.yaml sp\t": "build|spec.yaml|sp",
    "build -o out --threads 2 --overwrite sp\t": "build|-o|out|--threads|2|--overwrite|spec.yaml",
    "build -o s3://bucket/out --memory=1G sp\t": "build|-o|s3://bucket/out|--memory=1G|spec.yaml",
    "build spec.yaml -o da\t": "build|spec.yaml|-o|dataset",
    "build spec.yaml --output=da\t": "build|spec.yaml|--output=dataset",
    "build spec.yaml --tokenizer dataset/t\t": "build|spec.yaml|--tokenizer|dataset/tokenizer.json",
    "build --threads sp\t": "build|--threads|sp",
    "build --vie\t": "build|--vie",
    "init data.csv data.csv data.c\t": "init|data.csv|data.csv|data.csv",
    "init --scheme st\t": "init|--scheme|stream",
    "init --scheme=fe\t": "init|--scheme=features",
    "show da\t": "show|dataset",
    "show dataset da\t": "show|dataset|da",
    "show -- da\t": "show|--|dataset",
    "compare dataset da\t": "compare|dataset|dataset",
}


@pytest.fixture(params=STARTS)
def shell(request):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed; `scripts/setup shells` installs it")
    return request.param


def type_lines(shell, home, lines, start=None):
    """The arguments that each line came to, with | between them."""
    for path in ("spec.yaml", "my spec.yaml", "data.csv", "dataset/tokenizer.json"):
        (home / "work" / path).parent.mkdir(parents=True, exist_ok=True)
        (home / "work" / path).touch()
    # Without that folder, fish would start to read every manual page of the machine.
    for folder in (".config/fish", ".local/share/fish", ".cache/fish"):
        (home / folder / "generated_completions").mkdir(parents=True)
    (home / STARTS[shell][0]).write_text(f"{start or STARTS[shell][1]}\n")
    (home / ".zshenv").write_text("unsetopt global_rcs\n")
    (typed := home / "typed").touch()

    ours, theirs = pty.openpty()
    environment = {"HOME": home, "TERM": "dumb", "PATH": f"{BUILD}:{os.environ['PATH']}"}
    with subprocess.Popen(
        [shell, "-i"], cwd=home / "work", env=environment, preexec_fn=lambda: os.login_tty(theirs)
    ) as process:
        try:
            for count, line in enumerate(lines, 1):
                os.write(ours, f"evtok {line}\n".encode())
                wait_for_lines(count, typed, ours)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    # After a folder or a flag, some shells add a mark and others do not.
    return [line.rstrip("/=") for line in typed.read_text().splitlines()]


def wait_for_lines(count, file, terminal):
    screen = b""
    for _ in range(6000):
        if file.read_text().count("\n") >= count:
            return
        if select.select([terminal], [], [], 0.01)[0]:
            screen += os.read(terminal, 65536)
    pytest.fail(f"line {count} did not run; the shell shows {screen!r}")


def test_commands_flags_values_and_paths(shell, tmp_path):
    assert dict(zip(LINES, type_lines(shell, tmp_path, LINES), strict=True)) == LINES


def test_every_command_and_flag_in_the_help_is_offered(shell, tmp_path):
    names = [name for name in of_command(NATIVE) if not re.search(r" -\w|^help ", name)]
    # Less its last letter, a name must be the only one that fits.
    names = [name for name in names if sum(unique_start(name, other) for other in names) == 1]
    assert len(names) > 80
    completed = type_lines(shell, tmp_path, [f"{name[:-1]}\t" for name in names])
    assert completed == [name.replace(" ", "|") for name in names]


def unique_start(name, other):
    return other.startswith(name[:-1]) and other.count(" ") == name.count(" ")


def test_zsh_finds_the_script_as_a_file(tmp_path):
    if not shutil.which("zsh"):
        pytest.skip("zsh is not installed; `scripts/setup shells` installs it")
    (tmp_path / "_evtok").write_text(NATIVE.run("completion", "zsh").stdout)
    start = f"fpath+=(~); autoload compinit; compinit -uD\n{NOTE}"
    assert type_lines("zsh", tmp_path, ["bu\t", "sho\t"], start) == ["build", "show"]


def test_the_schemes_that_are_offered_are_those_that_exist(bank):
    offered = re.search(r"'init --scheme'\) offer='(.*)'", NATIVE.run("completion", "bash").stdout)
    bank.write("spec.yaml", "{scheme: qqqqqqqq, sources: [{path: payments.csv}]}")
    refusal = bank.evtok.run("summary", "spec.yaml", status=2).stderr
    assert offered[1].split() == refusal.partition("; it takes ")[2].strip().split(", ")


def test_the_python_command_prints_the_same_script():
    python = Command([sys.executable, "-m", "evtok"])
    assert python.run("completion", "fish").stdout == NATIVE.run("completion", "fish").stdout


def test_another_shell_is_refused():
    NATIVE.fails("completion", "tcsh", status=2, naming=["'tcsh'", "bash, zsh or fish"])
