"""Ctrl-C, progress, and the end of the interpreter. The sources here never end by themselves."""

import signal
import sys
import textwrap
import threading
import types

import pyarrow as pa
import pytest

import evtok
from tests.python.test_sources import spec_with
from tests.support.command import TIMEOUT, Command
from tests.support.project import events

PRELUDE = """
import sys, threading, time
import pyarrow as pa
import evtok

table = pa.table({"id": range(2000), "at": [1_700_000_000] * 2000, "x": ["a"] * 2000})
started, released = threading.Event(), threading.Event()

def endless():
    while True:
        yield from table.to_batches()
        started.set()

def stuck():
    yield from table.to_batches()
    started.set()
    released.wait()

def build(batches):
    data = pa.RecordBatchReader.from_batches(table.schema, batches)
    source = {"data": data, "time": "at", "categorical": ["x"]}
    evtok.build({"entity": "id", "sources": [source]}, "out", memory="64M")
"""


def python(folder, script):
    return Command([sys.executable, "-c", PRELUDE + textwrap.dedent(script)], folder)


def stream_until(event):
    table = events(x=["a"])

    def batches():
        yield from table.to_batches()
        assert event.wait(TIMEOUT)

    return pa.RecordBatchReader.from_batches(table.schema, batches())


@pytest.mark.slow
@pytest.mark.parametrize("source", ["endless", "stuck"])
def test_ctrl_c_stops_a_build_and_leaves_nothing(tmp_path, source):
    script = f"""
        threading.Thread(target=lambda: print(started.wait(), flush=True)).start()
        try:
            build({source}())
        except KeyboardInterrupt:
            print("interrupted")
        released.set()
    """
    with python(tmp_path, script).start() as process:
        try:
            assert process.stdout.readline() == "True\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=TIMEOUT) == ("interrupted\n", "")
        finally:
            process.kill()
    assert process.returncode == 0
    assert not any(tmp_path.iterdir())


def test_a_build_in_a_daemon_thread_lets_the_process_end(tmp_path):
    script = """
        threading.Thread(target=build, args=[endless()], daemon=True).start()
        started.wait()
        time.sleep(0.2)
    """
    assert python(tmp_path, script).run().stderr == ""
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
def test_so_do_builds_of_files(tmp_path, payments_spec):
    script = f"""
        def forever(out):
            while True:
                evtok.build({str(payments_spec)!r}, out, overwrite=True, threads=4).tokens()
                started.set()

        for out in "ab":
            threading.Thread(target=forever, args=[out], daemon=True).start()
        started.wait()
        time.sleep(0.05)
    """
    assert python(tmp_path, script).run().stderr == ""
    assert {path.name for path in tmp_path.iterdir()} <= {"a", "b"}


def test_a_callable_hears_of_progress_on_the_callers_thread():
    heard, reports = threading.Event(), []

    def note(progress):
        reports.append((progress.step, threading.current_thread()))
        heard.set()

    evtok.fit(spec_with(stream_until(heard)), progress=note)
    assert reports[0][0] in ("open", "read")
    assert reports[-1][0] == "done"
    assert {thread for _, thread in reports} == {threading.current_thread()}


def test_an_exception_from_the_callable_stops_the_build(tmp_path):
    released = threading.Event()
    with pytest.raises(ZeroDivisionError):
        evtok.build(spec_with(stream_until(released)), tmp_path / "out", progress=lambda _: 1 / 0)
    released.set()
    assert not any(tmp_path.iterdir())


class Screen:
    """Standard error, which lets a source end once something has been drawn."""

    def __init__(self, is_terminal):
        self.text, self.drawn = "", threading.Event()
        self.isatty = lambda: is_terminal

    def write(self, text):
        self.text += text
        self.drawn.set()

    def flush(self):
        pass


@pytest.mark.parametrize("place", ["terminal", "notebook"])
def test_a_line_is_drawn_and_cleared(monkeypatch, place):
    screen = Screen(place == "terminal")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen)
    if place == "notebook":
        shell = types.SimpleNamespace(kernel=object())
        monkeypatch.setitem(
            sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell)
        )
    evtok.fit(spec_with(stream_until(screen.drawn)))
    assert screen.text.startswith(("\ropen", "\rread")) and screen.text.endswith(" \r")


def test_nothing_is_drawn_in_a_pipe(capsys):
    late = threading.Event()
    threading.Timer(0.8, late.set).start()
    evtok.fit(spec_with(stream_until(late)))
    assert capsys.readouterr().err == ""
