"""Each limit in docs/reference/data.md, tried at its edge and far beyond, under caps on memory and
time.
"""

import gzip
import json
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from tests.support.project import T0, Project, events, source, spec_of

MIB = 2**20
CPU_SECONDS = 30  # Many times what any case needs. Unlike the clock, it ignores a machine's load.
PROGRAM_MIB = 96  # For what --memory does not count: Arrow's libraries, stacks and the spec.

# It watches resident memory, since Arrow reserves far more addresses than it uses. Those are capped
# too, but loosely, to spare the machine if a limit is broken.
WATCHER = """
import os, resource, sys
seconds, mib, *argv = sys.argv[1:]
resource.setrlimit(resource.RLIMIT_CPU, (int(seconds),) * 2)
resource.setrlimit(resource.RLIMIT_DATA, ((int(mib) + 2048) * 2**20,) * 2)
_, status, usage = os.wait4(os.posix_spawn(argv[0], argv, os.environ), 0)
if usage.ru_maxrss > int(mib) * 1024:
    print(f"it took {usage.ru_maxrss // 1024} MiB", file=sys.stderr)
    sys.exit(99)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def capped(project, mib):
    """The same project, with a command that gets that memory cap and is held to it."""
    watcher = [sys.executable, "-I", "-S", "-c", WATCHER, CPU_SECONDS, mib + PROGRAM_MIB]
    flags = ["sh", "-c", f'exec "$@" --memory {mib}M --threads 2', "sh"]
    return Project(project.evtok.behind(*flags, *watcher), project.folder)


def assert_all_kept(project):
    project.evtok.run("build", "spec.yaml", "-o", "out")
    manifest = json.loads((project.folder / "out" / "manifest.json").read_text())
    assert all(entry["rows_kept"] == entry["rows_read"] > 0 for entry in manifest["sources"])


def packed(before, filler, mib, after):
    """A gzip file with that many MiB of a repeated filler, which is quick to make at any size."""
    block = gzip.compress(filler * (MIB // len(filler)), 1)
    return gzip.compress(before.encode()) + block * mib + gzip.compress(after.encode())


# ---- Rows and cells ----

LINES = {
    "header.csv.gz": ("id,at,x,", f"\n1,{T0},a,b\n"),
    "first.csv.gz": (f"id,at,x,pad\n1,{T0},a,", "\n"),
    "later.csv.gz": ("id,at,x,pad\n" + f"1,{T0},a,b\n" * 500 + f'1,{T0},a,"', '"\n'),
    "first.jsonl.gz": (f'{{"id":1,"at":{T0},"x":"a","pad":"', '"}\n'),
    "later.json.gz": (f'[{{"id":1,"at":{T0},"x":"a"}},\n{{"id":1,"at":{T0},"pad":"', '"}]'),
}


def write_line(project, name, mib):
    before, after = LINES[name]
    spec = spec_of(source(name, categorical=["x"]))
    project.write_spec(spec, events=packed(before, b"p", mib, after))
    return before.count("\n") + 1


@pytest.mark.slow
@pytest.mark.parametrize("name", LINES)
def test_a_line_just_below_the_limit(project, name):
    write_line(project, name, 63)
    assert_all_kept(capped(project, 512))


@pytest.mark.slow
@pytest.mark.parametrize("name", LINES)
@pytest.mark.parametrize(("cap", "reason"), [(512, "64 MiB"), (64, "--memory")])
def test_a_line_far_above_the_limit(project, name, cap, reason):
    line = write_line(project, name, 1024)
    capped(project, cap).build_fails(status=1, naming=[name, f"line {line}", reason])


def write_cell(project, copies):
    """No line can hold such a cell, so it is joined from copies of a MiB."""
    columns = {"long": {"concat": ["x"] * copies}}
    spec = spec_of(source(text=["long"], columns=columns))
    project.write_spec(spec, events=events(x=["x" * MIB]))


def test_a_cell_just_below_the_limit(project):
    write_cell(project, 255)
    summary = capped(project, 2048).evtok.run("summary", "spec.yaml")
    assert "long" in summary.stdout


def test_a_cell_far_above_the_limit(project):
    write_cell(project, 20_000)
    capped(project, 1024).build_fails(status=1, naming=["events.csv", "line 2", "256 MiB"])


@pytest.mark.parametrize("path", ["events.csv", "events.jsonl", "events.parquet"])
def test_the_size_of_an_id(project, path):
    def write(size):
        row = {"id": "i" * size, "at": T0, "x": "a"}
        content = json.dumps(row) if path.endswith("jsonl") else pa.Table.from_pylist([row])
        project.write_spec(spec_of(source(path, categorical=["x"])), events=content)

    write(4 * MIB)
    capped(project, 128).build_fails(status=1, naming=[path, "'id'", 4096])
    write(4096)
    assert capped(project, 128).build().row("i" * 4096)["length"] == 1


def test_columns_at_the_limit(project):
    names = [f"c{i}" for i in range(100_000 - 2)]
    rows = f"1,{T0}{',a' * len(names)}\n" * 3
    spec = spec_of(source(categorical=[names[-1]]))
    project.write_spec(spec, events=f"id,at,{','.join(names)}\n{rows}")
    assert capped(project, 64).build().categories() == ["a"]


@pytest.mark.parametrize(
    ("before", "facts"),
    [("id,at,x", [100_000, "columns"]), (f"id,at,x\n1,{T0},a\n1,{T0},a", ["line 3", "cells"])],
    ids=["header", "row"],
)
def test_columns_far_above_the_limit(project, before, facts):
    spec = spec_of(source("events.csv.gz", categorical=["x"]))
    project.write_spec(spec, events=packed(before, b",c", 8, f"\n1,{T0},a\n"))
    capped(project, 128).build_fails(status=1, naming=["events.csv.gz", *facts])


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"k":', "}")])
def test_the_depth_of_json(project, opening, closing):
    def write(depth):
        nested = opening * (depth - 1) + "0" + closing * (depth - 1)
        lines = (f'{{"id":1,"at":{T0},"x":"a","deep":{value}}}\n' for value in [0, nested])
        spec = spec_of(source("events.jsonl", categorical=["x"]))
        project.write_spec(spec, events="".join(lines))

    write(1_000_000)
    capped(project, 64).build_fails(status=1, naming=["events.jsonl", "line 2", 256])
    write(256)
    assert capped(project, 64).build().manifest["events"] == 2


# ---- The spec ----

SPEC = "entity: id\nsources:\n  - path: events.csv\n    time: at\n    categorical: [x]\n"


def with_aliases(levels):
    """Each list holds the one before it ten times."""
    lists = [f"  - &a{i} [{', '.join([f'*a{i - 1}'] * 10)}]\n" for i in range(1, levels)]
    return f"{SPEC}seed:\n  - &a0 [{', '.join('v' * 10)}]\n{''.join(lists)}"


def with_merges(levels):
    maps = [f"  - &m{i} {{<<: [*m{i - 1}, *m{i - 1}], k{i}: 0}}\n" for i in range(1, levels)]
    return f"{SPEC}seed:\n  - &m0 {{k0: 0}}\n{''.join(maps)}"


TOO_MUCH = {
    "lists": (lambda: f"{SPEC}seed: {'[' * 1_000_000}", ["line 6", 64]),
    "maps": (lambda: f"{SPEC}seed: {'{a: ' * 1_000_000}", ["line 6", 64]),
    "blocks": (lambda: f"{SPEC}seed:\n  {'- ' * 1_000_000}", ["line 7", 64]),
    "JSON": (lambda: '{"seed": ' + "[" * 1_000_000 + "]" * 1_000_000 + "}", ["line 1", 64]),
    "aliases": (lambda: with_aliases(30), ["aliases", 1_000_000]),
    "merges": (lambda: with_merges(20_000), ["aliases", 1_000_000]),
    "values": (lambda: f"{SPEC}seed: [{'0,' * 8_000_000}]", [1_000_000]),
    "values in JSON": (lambda: f'{{"seed": [{"0," * 8_000_000}0]}}', [1_000_000]),
    "text": (lambda: f"{SPEC}seed: [&a {'v' * MIB}{', *a' * 10_000}]", ["aliases", "16 MiB"]),
}


@pytest.mark.parametrize("kind", TOO_MUCH)
def test_a_spec_far_above_a_limit(project, kind):
    make, facts = TOO_MUCH[kind]
    project.write("spec.yaml", make())
    capped(project, 128).build_fails(status=2, naming=["spec.yaml", *facts])


def test_a_large_file_that_is_given_as_the_spec_is_not_read(project):
    with open(project.folder / "spec.yaml", "wb") as file:
        file.truncate(8192 * MIB)
    evtok = capped(project, 64).evtok
    evtok.fails("build", "spec.yaml", "-o", "out", status=2, naming=["spec.yaml", "16 MiB"])


def test_a_spec_as_deep_as_it_may_be_is_judged_by_its_keys(project):
    """No key takes a value so deep."""
    project.write("spec.yaml", f"{SPEC}seed: {'[' * 63}{']' * 63}")
    capped(project, 64).build_fails(status=2, naming=["line 6", "'seed'"])


@pytest.mark.slow
def test_aliases_just_below_the_limit(project):
    values = ", ".join(f"v{i}" for i in range(9_900))
    first = f"&first {{path: events.csv, time: at, categorical: x, where: {{x: [{values}]}}}}"
    others = "".join(f"  - {{<<: *first, name: s{i}}}\n" for i in range(99))
    project.write("spec.yaml", f"entity: id\nsources:\n  - {first}\n{others}")
    project.write("events.csv", events(x=["v9899", "other"]))
    assert capped(project, 512).build().manifest["events"] == 100


def with_sources(count):
    return spec_of(*(source(name=f"s{i}", categorical=["x"]) for i in range(count)))


def with_lookups(count):
    tables = [
        {"name": f"t{i}", "path": "events.csv", "key": "id", "take": {f"y{i}": "x"}}
        for i in range(count)
    ]
    return spec_of(source(categorical=["x", f"y{count - 1}"], lookup=tables))


def with_splits(count):
    shares = {"train": 1} | {f"s{i}": 0 for i in range(count - 1)}
    return spec_of(source(categorical=["x"]), splits=shares)


def with_views(count):
    log = source(references="id", attributes=["x"])
    views = {f"v{i}": "id" for i in range(count)}
    return {"scheme": "features", "sources": [log], "views": views}


def with_nested_columns(depth):
    column = "x"
    for _ in range(depth - 1):
        column = {"concat": [column, {"const": "/"}]}
    return spec_of(source(categorical=["y"], columns={"y": column}))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "limit", "far_above"),
    [
        (with_sources, 1024, 50_000),
        (with_lookups, 64, 50_000),
        (with_splits, 16, 50_000),
        (with_views, 64, 50_000),
        (with_nested_columns, 15, 29),
    ],
)
def test_the_counts_in_a_spec(project, make, limit, far_above):
    project.write("events.csv", events(x=["a"]))
    for count in [far_above, limit + 1]:
        project.write("spec.yaml", json.dumps(make(count)))
        capped(project, 128).build_fails(status=2, naming=["spec.yaml", limit])
    project.write("spec.yaml", json.dumps(make(limit)))
    assert_all_kept(capped(project, 128))


# ---- What must fit in the memory cap ----


def names(count):
    """Distinct texts of 100 bytes."""
    return pc.utf8_lpad(pa.array(np.arange(count)).cast(pa.string()), 100, "v")


def with_lookup(project, rows):
    project.write("shops.parquet", pa.table({"shop": np.arange(rows), "name": names(rows)}))
    lookup = {"path": "shops.parquet", "key": "shop", "take": "name"}
    spec = spec_of(source(categorical=["name"], lookup=[lookup]))
    project.write_spec(spec, events=events(shop=[0, rows - 1]))


def write_distinct(project, rows, spec):
    table = events(id=np.arange(rows) // 50, at=T0 + np.arange(rows), receipt=names(rows))
    project.write_spec(spec, events=table)


def with_groups(project, rows):
    grouped = [{"column": "at", "by": "receipt"}]
    write_distinct(project, rows, spec_of(source("events.parquet", numeric=grouped)))


def with_classes(project, rows):
    spec = spec_of(source("events.parquet", long={"class": "receipt"}), scheme="stream")
    write_distinct(project, rows, spec)


def write_history(project, rows, spec):
    table = events(id=np.full(rows, 4711), at=T0 + np.arange(rows), x=np.arange(rows) % 97 + 0.5)
    project.write_spec(spec, events=table)


def with_kvt_history(project, rows):
    write_history(project, rows, spec_of(source("events.parquet", numeric=["x"])))


def with_stream_history(project, rows):
    write_history(project, rows, spec_of(source("events.parquet", numeric=["x"]), scheme="stream"))


def with_run(project, rows):
    log = source("events.parquet", run="id", references="id", attributes=["x"])
    write_history(project, rows, {"scheme": "features", "sources": [log], "views": {"all": "id"}})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("write", "fits", "too_many", "facts"),
    [
        (with_lookup, 250_000, [1_000_000], ["shops.parquet"]),
        (with_groups, 40_000, [1_000_000], ["`by` of 'at'"]),
        (with_classes, 25_000, [1_000_000], ["receipt"]),
        (with_kvt_history, 500_000, [3_000_000], [4711, "max_events"]),
        (with_stream_history, 500_000, [3_000_000], [4711, "max_events"]),
        (with_run, 125_000, [1_000_000], [4711, "run"]),
    ],
)
def test_what_must_fit_in_the_smallest_cap(project, write, fits, too_many, facts):
    """What is only a little too large fails in a later step, which must name it all the same."""
    for rows in too_many:
        write(project, rows)
        capped(project, 64).build_fails(status=1, naming=[*facts, "--memory"])
    write(project, fits)
    assert_all_kept(capped(project, 64))
