"""Builds on a concurrent.futures.Executor, and how any cluster's work is divided."""

import concurrent.futures
import csv
import gzip
import io
import json
import multiprocessing
import os
import random
import re
import signal
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest

import evtok
from evtok import _core
from tests.support import assassin
from tests.support.cluster_specs import (
    CROWD,
    ROUNDS,
    crowded_spec,
    features_spec,
    hidden,
    kvt_spec,
    long_spec,
    nested_spec,
    result_of,
    stream_spec,
    words_spec,
)
from tests.support.command import ROOT
from tests.support.project import T0, source, spec_of

BANK = ROOT / "examples" / "bank" / "spec.yaml"
FORKSERVER = multiprocessing.get_context("forkserver")


class Inline(concurrent.futures.Executor):
    """The least that an executor can be. It counts the tasks of each round."""

    def __init__(self):
        self.tasks = Counter()

    def submit(self, function, /, *arguments):
        self.tasks[function.__self__.name] += 1
        future = concurrent.futures.Future()
        future.set_result(function(*arguments))
        return future


def build_in_tasks(spec, out, tasks, **options):
    """The result, and how many tasks each round had."""
    executor = Inline()
    found = result_of(evtok.build, spec, out, executor=executor, tasks=tasks, **options)
    return found, executor.tasks


# ---- Pools ----


@pytest.fixture(scope="module")
def pool():
    with ProcessPoolExecutor(2, FORKSERVER) as started:
        yield started


@pytest.mark.parametrize(
    "make", [kvt_spec, long_spec, stream_spec, features_spec, words_spec, nested_spec]
)
def test_a_process_pool_writes_the_same_bytes(pool, tmp_path, make):
    spec = make(tmp_path)
    local = result_of(evtok.build, spec, tmp_path / "local")
    assert result_of(evtok.build, spec, tmp_path / "out", executor=pool) == local
    assert hidden(tmp_path) == []


@pytest.mark.parametrize("scheme", ROUNDS)
def test_a_worker_is_killed_in_each_round(tmp_path, scheme):
    spec, deaths = crowded_spec(tmp_path, scheme), tmp_path / "deaths"
    deaths.mkdir()
    with ProcessPoolExecutor(2, FORKSERVER, assassin.arm, (deaths,)) as doomed:
        found = result_of(evtok.build, spec, tmp_path / "out", executor=doomed, tasks=CROWD)
    assert assassin.rounds_in(deaths) == ROUNDS[scheme]
    assert found == result_of(evtok.build, spec, tmp_path / "local")
    assert hidden(tmp_path) == []


def test_a_worker_that_started_as_its_pool_broke_is_ended(tmp_path):
    late = FORKSERVER.Process(target=signal.pause, daemon=True)
    late.start()
    with ProcessPoolExecutor(1, FORKSERVER) as broken:
        assert broken.submit(assassin.kill_self).exception()
        broken._executor_manager_thread.join()
        broken._processes[late.pid] = late
        evtok.build(BANK, tmp_path / "out", executor=broken)
    late.join(30)
    assert late.exitcode == -signal.SIGTERM


def die_in_every_task():
    _core.task_run = lambda *_: assassin.kill_self()


def test_a_task_that_always_kills_its_worker_is_named(tmp_path):
    with (
        ProcessPoolExecutor(1, FORKSERVER, die_in_every_task) as doomed,
        pytest.raises(evtok.StorageError, match=r"^read task 1 of 1: its worker died 3 times"),
    ):
        evtok.build(BANK, tmp_path / "out", executor=doomed, tasks=1)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_workers_do_not_keep_the_lock(tmp_path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as forked:
        first = result_of(evtok.build, BANK, tmp_path / "out", executor=forked)
        assert result_of(evtok.build, BANK, tmp_path / "out", overwrite=True) == first


def test_progress_shows_on_the_driver(tmp_path):
    spec, seen = crowded_spec(tmp_path, "kvt"), []

    class Slow(ThreadPoolExecutor):
        def submit(self, function, index):
            def run():
                # The last reader waits until the driver has shown that the others are done.
                while (
                    function.__self__.name == "read" and index == 3 and ("read", 0.75) not in seen
                ):
                    concurrent.futures.wait([concurrent.futures.Future()], 0.01)
                return function(index)

            return super().submit(run)

    with Slow(1) as slow:
        show = lambda progress: seen.append(progress[:2])  # noqa: E731
        result_of(evtok.build, spec, tmp_path / "out", executor=slow, tasks=4, progress=show)
    assert seen[-1] == ("done", 1)


def test_the_longest_name_of_a_round_stays_apart_from_its_bar():
    assert str(evtok.Progress("shuffle", 0.5, 0)).startswith("shuffle [###")


def test_an_advised_cap_can_be_pasted_into_the_call(tmp_path):
    rows = pa.table(
        {"id": np.full(1_200_000, 7), "at": T0 + np.arange(1_200_000), "x": [1.5] * 1_200_000}
    )
    pq.write_table(rows, tmp_path / "a.parquet")
    spec = spec_of(source(tmp_path / "a.parquet", numeric=["x"]))
    with pytest.raises(evtok.EvtokError, match=r'task 1 of 1: the history .* memory="\d+M"$'):
        build_in_tasks(spec, tmp_path / "out", 1, memory="64M")


def test_a_storage_error_is_tried_again_and_then_named(tmp_path, monkeypatch):
    task_run, failures = _core.task_run, Counter()

    def flaky(limit):
        def run(path, index, call):
            failures[path, index] += 1
            if failures[path, index] <= limit:
                raise evtok.StorageError("the disk is away")
            return task_run(path, index, call)

        return run

    monkeypatch.setattr(_core, "task_run", flaky(2))
    assert build_in_tasks(BANK, tmp_path / "out", 1)[0] == result_of(
        evtok.build, BANK, tmp_path / "a"
    )
    monkeypatch.setattr(_core, "task_run", flaky(3))
    with pytest.raises(evtok.StorageError, match=rf"\(process {os.getpid()}\): the disk is away"):
        build_in_tasks(BANK, tmp_path / "none", 1)


def test_mistakes(tmp_path):
    with pytest.raises(evtok.SpecError, match="`tasks` needs an `executor`"):
        evtok.build(BANK, tmp_path / "out", tasks=4)
    with pytest.raises(TypeError, match="Executor"):
        evtok.build(BANK, tmp_path / "out", executor=4)
    with pytest.raises(TypeError, match="Executor"):
        evtok.build(BANK, tmp_path / "out", executor=ThreadPoolExecutor)
    with pytest.raises(evtok.SpecError, match="another kind of future"):
        evtok.build(BANK, tmp_path / "out", executor=SimpleNamespace(submit=lambda *_: object()))
    with pytest.raises(evtok.SpecError, match=r"^`memory` is 1 MiB"):
        build_in_tasks(BANK, tmp_path / "out", 1, memory="1M")
    with pytest.raises(evtok.SpecError, match=r": read task 1 of 1: there is no folder.* `tmp`"):
        build_in_tasks(BANK, tmp_path / "out", 1, tmp=tmp_path / "none")
    closed = ThreadPoolExecutor()
    closed.shutdown()
    with pytest.raises(evtok.StorageError, match="after shutdown"):
        evtok.build(BANK, tmp_path / "out", executor=closed)
    assert list(tmp_path.iterdir()) == []


# ---- What the tasks read ----


class Counting(pa.fs.FileSystemHandler):
    """A disk that counts how often each file is opened, and the bytes that are read from it."""

    def __init__(self):
        self.disk, self.opened, self.read = pa.fs.LocalFileSystem(), Counter(), Counter()

    def open_input_file(self, path):
        self.opened[path] += 1
        read = self.read

        class File(io.FileIO):
            def read(self, size=-1):
                data = super().read(size)
                read[path] += len(data)
                return data

        return pa.PythonFile(File(path), mode="r")

    open_input_stream = open_input_file

    def open_output_stream(self, path, metadata):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return self.disk.open_output_stream(path)

    def create_dir(self, path, recursive):
        self.disk.create_dir(path, recursive=recursive)

    def get_file_info_selector(self, selector):
        return self.disk.get_file_info(selector)

    def get_type_name(self):
        return "counting"


for _name in pa.fs.FileSystemHandler.__abstractmethods__ - vars(Counting).keys():
    setattr(Counting, _name, lambda self, *more, name=_name: getattr(self.disk, name)(*more))
Counting.__abstractmethods__ = frozenset()


def count_reads(folder, tasks):
    counting = Counting()
    events = source(folder / "in" / "*.parquet", categorical=["shop"], numeric=["amount"])
    spec = spec_of(events, output={"shards": 144})
    filesystem = pa.fs.PyFileSystem(counting)
    evtok.build(spec, folder / f"by-{tasks}", executor=Inline(), tasks=tasks, filesystem=filesystem)
    return counting


def test_reads_grow_with_the_tasks_and_not_with_their_square(tmp_path):
    draw = np.random.default_rng(0)
    (tmp_path / "in").mkdir()
    for n in range(144):
        columns = {
            "id": draw.integers(0, 3000, 300),
            "at": pa.array(T0 + draw.integers(0, 9000, 300), pa.timestamp("s")),
            "shop": [f"shop {n}" for n in draw.integers(0, 5000, 300)],
            "amount": draw.integers(0, 9, 300),
        }
        pq.write_table(pa.table(columns), tmp_path / "in" / f"{n:03}.parquet")
    few, many = count_reads(tmp_path, 36), count_reads(tmp_path, 144)

    sources = [path for path in many.opened if "/in/" in path]
    assert len(sources) == 144
    # Its first bytes, footer and digest are for the driver, and then its rows are for one task.
    # The driver also looks at rows until one has a time of day.
    opens = sorted(many.opened[path] for path in sources)
    assert opens[:100] == [4] * 100 and opens[-1] == 5

    def of_chunks(counts):
        return sum(count for path, count in counts.items() if path.endswith(".chunks"))

    assert of_chunks(many.opened) < 144 * 144 / 10
    assert of_chunks(many.read) < 2 * of_chunks(few.read)
    # Each reader's dictionary and statistics are read once, as are their sums.
    once = [count for path, count in many.opened.items() if path.endswith((".values", ".seen"))]
    assert (len(once), set(once)) == (2 * (144 + 12), {1})


def test_a_second_pass_reads_the_first_from_one_file(tmp_path):
    rows = pa.table({"id": [7] * 9000, "at": [T0] * 9000, "x": [1.5] * 5000 + [2.5] * 4000})
    pq.write_table(rows, tmp_path / "same.parquet", row_group_size=200)
    spec = spec_of(source(tmp_path / "same.parquet", numeric=["x"]), tokenizer={"sample_size": 500})
    found, tasks = build_in_tasks(spec, tmp_path / "out", 45)
    assert found == result_of(evtok.build, spec, tmp_path / "local")
    assert (tasks["read"], tasks["sum"], tasks["merge"]) == (45, 7 + 1, 2)


@pytest.mark.parametrize("rule", [{}, {"min_events": 2}])
def test_a_category_that_only_the_readers_have_room_for(tmp_path, rule):
    """Later tasks carry in their rows, and count apart, what their dictionaries cannot take."""
    n = np.arange(90_000)
    labels = [f"{label:060}" for label in n * 7919 % 60_001]
    rows = pa.table({"id": n % 499, "at": T0 + n, "label": labels})
    pq.write_table(rows, tmp_path / "a.parquet", row_group_size=9000)
    events = source(tmp_path / "a.parquet", categorical=["label"])
    spec = spec_of(events, output={"shards": 2}, tokenizer={"min_entities": 2}, **rule)
    found, _ = build_in_tasks(spec, tmp_path / "out", 10, memory="64M")
    assert found == result_of(evtok.build, spec, tmp_path / "local")
    assert len(json.loads((tmp_path / "out" / "tokenizer.json").read_text())["val_vocab"]) > 9000


def test_more_codes_and_groups_than_a_task_has_room_for(tmp_path):
    """The tasks know different codes, and so different classes, beside a class of free text."""
    n = np.arange(30_000)
    numbers = np.where(n % 4, n, n % 997)
    codes = [f"C{i % 1500}{'//' * (i % 3 > 0)}{'x' * 150}{i * (i % 2)}" for i in numbers.tolist()]
    notes = [f"note {i % 200}" for i in n]
    rows = pa.table({"id": n % 499, "at": T0 + n, "code": codes, "x": n % 13, "note": notes})
    pq.write_table(rows, tmp_path / "a.parquet", row_group_size=3000)
    coded = source(tmp_path / "a.parquet", long={"code": "code", "number": "x"})
    free = source(tmp_path / "a.parquet", text=["note"]) | {"name": "notes"}
    spec = spec_of(coded, free, scheme="stream", output={"shards": 2})
    found, _ = build_in_tasks(spec, tmp_path / "out", 6, memory="64M")
    assert found == result_of(evtok.build, spec, tmp_path / "local")
    tokenizer = json.loads((tmp_path / "out" / "tokenizer.json").read_text())
    assert len(tokenizer["groups"]) > 900
    assert tokenizer["classes"]["note"] == "bpe"


def test_a_driver_with_no_room_to_look_for_dates_does_not_guess(tmp_path):
    """Its tasks might have more memory, and would then leave these midnights where they are."""
    days = T0 // 86400 * 86400 + np.arange(5_000_000) % 9 * 86400
    table = pa.table({"id": days % 7, "at": days})
    with pa.ipc.new_file(tmp_path / "a.arrow", table.schema) as writer:
        writer.write_table(table)
    spec, executor = spec_of(source(tmp_path / "a.arrow", categorical=["at"])), Inline()
    with pytest.raises(evtok.EvtokError, match=r"^reading '.*a\.arrow' takes about"):
        evtok.build(spec, tmp_path / "out", executor=executor, memory="64M")
    assert not executor.tasks


def test_formats_are_settled_among_all_files(tmp_path):
    """Alone, the second file's dates could be either way round, and its numbers thousands."""
    (tmp_path / "kind=a").mkdir()
    (tmp_path / "kind=a" / "1.csv").write_text("id;at;x\n" + "1;25/03/2024;0,5\n" * 900)
    (tmp_path / "kind=a" / "2.csv").write_text("id;at;x\n" + "2;02/03/2024;1,250\n" * 900)
    (tmp_path / "names.csv").write_text("id,name\n1,one\n2,two\n")
    lookup = {"path": tmp_path / "names.csv", "key": "id", "take": "name"}
    roles = {"categorical": ["kind", "name"], "numeric": ["x"]}
    spec = spec_of({"path": tmp_path / "kind=a", "time": "at", "lookup": lookup, **roles})
    found, tasks = build_in_tasks(spec, tmp_path / "out", 2)
    assert (found, tasks["read"]) == (result_of(evtok.build, spec, tmp_path / "local"), 2)


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_tasks_are_told_how_to_reach_nested_values(tmp_path, name):
    extra = json.dumps({"tags": [{"kind": "in text"}, {"kind": "too"}]})
    records = [
        {"id": n % 9, "at": T0, "items": [{"sku": f"s{n % 5}"}, {"sku": "x"}], "extra": extra}
        for n in range(2000)
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet", row_group_size=500)
    events = source(
        tmp_path / name, explode="items", categorical=["items.sku", "extra.tags[1].kind"]
    )
    found, tasks = build_in_tasks(spec_of(events), tmp_path / "out", 4)
    assert (found, tasks["read"]) == (result_of(evtok.build, spec_of(events), tmp_path / "a"), 4)


# ---- Sharing a text file ----


def awkward_notes(seed, count):
    """Cells that look like rows, or like the end of a quoted cell, and a few that span tasks."""
    draw = random.Random(seed)
    pieces = ['"', '""', "\n", "\r\n", ",", f"9,{T0},x,1\n", '",', "word ", '\n"', "é"]
    for n in range(count):
        repeats = 30_000 if n % 997 == 500 else draw.choice([0, 0, 1, 5, 60])
        yield "".join(draw.choices(pieces, k=repeats))


def write_awkward_csv(path, seed, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        writer = csv.writer(file, **dialect)
        writer.writerow(["id", "at", "note", "amount"])
        for n, note in enumerate(awkward_notes(seed, 4000)):
            writer.writerow([n % 50, T0, note.replace("é", " café "), "?" if n == 3456 else n])


def shared_and_whole(path, tasks=9, **source_keys):
    """All rows tie in time, so their order shows too. The warning has the line of a bad number."""
    events = source(path, categorical=["note"], numeric=["amount"], **source_keys)
    spec = spec_of(events, output={"layout": "long"})
    local = result_of(evtok.build, spec, path.parent / "local")
    assert re.search(r"line \d{4}", local[1][0])
    found, counts = build_in_tasks(spec, path.parent / "out", tasks)
    assert found == local
    return counts["read"]


@pytest.mark.parametrize(
    ("seed", "options"),
    [
        (0, {}),
        (1, {"lineterminator": "\n", "quoting": csv.QUOTE_ALL}),
        (2, {"encoding": "utf-8-sig", "delimiter": "\t"}),
        (3, {"encoding": "cp1252"}),
        (4, {"quotechar": "'"}),
        (5, {"quoting": csv.QUOTE_ALL, "doublequote": False, "escapechar": "\\"}),
        (6, {"quoting": csv.QUOTE_NONE, "quotechar": None, "escapechar": "\\"}),
    ],
)
def test_a_large_csv_file_is_shared(tmp_path, seed, options):
    write_awkward_csv(tmp_path / "a.csv", seed, **options)
    keys = {
        "encoding": options.get("encoding"),
        "quote": options.get("quotechar", '"') or "none",
        "escape": options.get("escapechar"),
    }
    assert shared_and_whole(tmp_path / "a.csv", tasks=7 + seed, csv=keys) >= 5


def plain_rows(count=30_000):
    return [f'{n % 50},{T0},5" disk,{"?" if n == 23_456 else n}' for n in range(count)]


@pytest.mark.parametrize("newline", ["\n", "\r"])
def test_stray_quotes_a_preamble_and_a_late_accent(tmp_path, newline):
    rows = ['Exported by "me', "", "id,at,note,amount", *plain_rows(), f"1,{T0},café,1"]
    (tmp_path / "a.csv").write_bytes(
        newline.join(rows[1:] if newline == "\r" else rows).encode("cp1252")
    )
    assert shared_and_whole(tmp_path / "a.csv", csv={"encoding": "cp1252"}) == 9


def test_a_large_json_lines_file_is_shared(tmp_path):
    with (tmp_path / "a.jsonl").open("w") as file:
        for n, note in enumerate(awkward_notes(4, 4000)):
            record = {"id": n % 50, "at": T0, "note": note, "amount": "?" if n == 3456 else n}
            file.write(json.dumps(record, ensure_ascii=False) + "\n" * (1 + n % 2))
    assert shared_and_whole(tmp_path / "a.jsonl") >= 5


@pytest.mark.parametrize("form", ["utf-16", "gzip"])
def test_other_text_is_read_whole(tmp_path, form):
    text = "\n".join(["id,at,note,amount", *plain_rows()])
    stored = gzip.compress(text.encode(), 0) if form == "gzip" else text.encode(form)
    (tmp_path / "a.csv").write_bytes(stored)
    assert shared_and_whole(tmp_path / "a.csv") == 1


@pytest.mark.parametrize("fault", [f'1,{T0},"open,1'.encode(), b"1,2,3,4,5", b"1,2,\xff\xfe\x81,4"])
def test_a_fault_in_a_shared_file_gives_the_local_error(tmp_path, fault):
    rows = [row.replace('"', "é").encode() for row in ["id,at,note,amount", *plain_rows()]]
    rows[20_000] = fault
    (tmp_path / "a.csv").write_bytes(b"\n".join(rows))
    spec = spec_of(source(tmp_path / "a.csv", categorical=["note"]))
    with pytest.raises(evtok.DataError, match="line 20001") as local:
        evtok.build(spec, tmp_path / "local")
    with pytest.raises(evtok.DataError) as found:
        build_in_tasks(spec, tmp_path / "out", 9)
    assert re.fullmatch(rf"read task \d of \d: {re.escape(str(local.value))}", str(found.value))
