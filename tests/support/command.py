"""Running the command under test."""

import json
import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TIMEOUT = 300  # Seconds. It only keeps a hang from stopping the suite.


def assert_mentions(text, *facts):
    """An integer must stand alone, and may have commas between its thousands."""
    for fact in facts:
        if isinstance(fact, int):
            assert re.search(rf"(?<![\w.])({fact}|{fact:,})(?!\w)", text), (fact, text)
        else:
            assert fact in text


@dataclass(frozen=True)
class Command:
    argv: list
    folder: Path | None = None

    def inside(self, folder):
        return replace(self, folder=folder)

    def behind(self, *wrapper):
        """The same command as the last arguments of another."""
        return replace(self, argv=[*wrapper, *self.argv])

    def start(self, *arguments, **options):
        defaults = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "encoding": "utf-8",
            "cwd": self.folder,
        }
        argv = [str(word) for word in [*self.argv, *arguments]]
        return subprocess.Popen(argv, **defaults | options)

    def run(self, *arguments, status=0, **options):
        """With a status of None, any is accepted."""
        with self.start(*arguments, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=TIMEOUT)
            finally:
                process.kill()
        assert status in (None, process.returncode), f"status {process.returncode}: {stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def fails(self, *arguments, status, naming=()):
        """Expect one line of error that holds the facts in `naming`, and no result."""
        done = self.run(*arguments, status=status)
        lines = [line for line in done.stderr.splitlines() if not line.startswith("evtok: warning")]
        assert len(lines) == 1, done.stderr
        assert lines[0].startswith("evtok: error: ")
        assert_mentions(lines[0], *naming)
        assert done.stdout == ""
