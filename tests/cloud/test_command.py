"""The command on buckets. A local build of the same files is the oracle."""

import gzip
import io
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.cloud.servers import assert_same_dataset, files_of

pytestmark = pytest.mark.both_backends


def write_spec(folder, path, extra=""):
    spec = folder / "spec.yaml"
    source = f"{{name: events, path: {path}, time: at, categorical: [kind]}}"
    spec.write_text(f"entity: id\nsources: [{source}]\n{extra}")
    return spec


def rows_of(entity):
    return f"id,at,kind\n{entity},2024-01-01,a\n"


def test_a_bucket_gives_the_bytes_of_a_local_build(evtok, bucket, spec, tmp_path):
    bucket.upload(spec.parent, "in")
    local, remote = tmp_path / "out", bucket.uri("out")
    evtok.run("build", spec, "-o", local)
    evtok.run("build", bucket.uri("in/spec.yaml"), "-o", remote + "/")
    assert_same_dataset(bucket.files("out"), local)
    assert not [name for name in bucket.store.objects(bucket.name) if "evtok-stage" in name]

    assert evtok.json("info", remote)["checksum"] == evtok.json("info", local)["checksum"]
    other_spelling = remote.replace(bucket.store.scheme, bucket.store.other_scheme, 1)
    assert evtok.json("show", other_spelling) == evtok.json("show", local)
    evtok.run("verify", remote)


def test_tokenizers_are_saved_and_loaded(evtok, bucket, spec, tmp_path):
    evtok.run("fit", spec, "-o", bucket.uri("fitted/t.json"))
    evtok.run("build", spec, "-o", tmp_path / "out", "--tokenizer", bucket.uri("fitted/t.json"))
    assert bucket.files("fitted") == {"t.json": (tmp_path / "out/tokenizer.json").read_bytes()}


def test_every_format_is_read(evtok, bucket, tmp_path):
    draw = random.Random(0)
    table = pa.table(
        {
            "id": [str(draw.randrange(500)) for _ in range(60_000)],
            "at": [draw.randrange(10**9, 2 * 10**9) for _ in range(60_000)],
            "kind": [draw.choice("abc") for _ in range(60_000)],
        }
    )
    data = tmp_path / "in" / "data"
    data.mkdir(parents=True)
    pq.write_table(table, data / "a.parquet", data_page_size=1024, use_dictionary=False)
    sink = io.BytesIO()
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table.slice(0, 100))
    (data / "b.arrow").write_bytes(sink.getvalue())
    (data / "c.csv.gz").write_bytes(gzip.compress(rows_of(7).encode()))
    (tmp_path / "in" / "specs").mkdir()
    spec = write_spec(tmp_path / "in" / "specs", "../data")
    bucket.upload(tmp_path / "in", "in")

    evtok.run("build", spec, "-o", tmp_path / "local")
    evtok.run("build", bucket.uri("in/specs/spec.yaml"), "-o", tmp_path / "remote")
    assert files_of(tmp_path / "remote") == files_of(tmp_path / "local")
    assert 0 < bucket.store.count(bucket.store.download, "a.parquet") <= 11


def test_a_listing_of_more_than_a_thousand_objects(evtok, bucket, tmp_path):
    for number in range(1100):
        bucket.put(f"many/{number:04}.csv", rows_of(number))
    spec = write_spec(tmp_path, f"'{bucket.uri('many/??99.csv')}'")
    evtok.run("build", spec, "-o", tmp_path / "out")
    ids = pq.read_table(tmp_path / "out" / "data" / "train")["entity_id"].to_pylist()
    assert sorted(map(int, ids)) == list(range(99, 1100, 100))
    pages = 2 if bucket.store.scheme == "s3" else 1  # The GCS emulator sends all at once.
    assert bucket.store.count(r"prefix=many") == pages


def test_a_shard_of_several_upload_parts(evtok, bucket, tmp_path):
    count = 700_000
    ids, times = [n % 100 for n in range(count)], range(10**9, 10**9 + count)
    pq.write_table(pa.table({"id": ids, "at": times, "kind": ids}), tmp_path / "e.parquet")
    spec = write_spec(tmp_path, "e.parquet", "output: {format: arrow, shards: 1}")
    evtok.run("build", spec, "-o", tmp_path / "out")
    evtok.run("build", spec, "-o", bucket.uri("out"), "--memory", "64M")
    files = bucket.files("out")
    assert max(map(len, files.values())) > 11 << 20
    assert_same_dataset(files, tmp_path / "out")


def test_only_a_dataset_is_overwritten(evtok, bucket, spec, tmp_path):
    evtok.run("build", spec, "-o", tmp_path / "old")
    bucket.upload(tmp_path / "old", "out")
    out = bucket.uri("out")
    evtok.fails("build", spec, "-o", out, status=2, naming=["--overwrite"])
    bucket.put("out/notes.txt", "mine")
    evtok.fails("build", spec, "-o", out, "--overwrite", status=2, naming=["notes.txt"])
    assert bucket.files("out") == files_of(tmp_path / "old") | {"notes.txt": b"mine"}


@pytest.mark.parametrize("moment", ["shard_upload", "switch"])
def test_a_server_that_dies(evtok, bucket, spec, tmp_path, moment):
    evtok.run("build", spec, "-o", tmp_path / "old")
    bucket.upload(tmp_path / "old", "out")
    (tmp_path / "e.csv").write_text(rows_of(1))
    other, out = write_spec(tmp_path, "e.csv"), bucket.uri("out")

    bucket.store.die_at(getattr(bucket.store, moment))
    lines = evtok.run("build", other, "-o", out, "--overwrite", status=1).stderr.splitlines()
    if pa.cpp_version_info.major < 21:  # Old releases log an upload that fails to close.
        lines = [line for line in lines if "Error ignored when destroying" not in line]
    assert len(lines) == 1, lines
    assert lines[0].startswith("evtok: error: ") and out in lines[0]
    assert bucket.store.dead
    bucket.store.revive()
    assert files_of(tmp_path / "old").items() <= bucket.files("out").items()
    evtok.run("verify", out)

    evtok.run("build", other, "-o", out, "--overwrite")
    evtok.run("build", other, "-o", tmp_path / "new")
    assert_same_dataset(bucket.files("out"), tmp_path / "new")


def test_outputs_in_a_bucket_spare_other_files(evtok, bucket, spec):
    bucket.upload(spec.parent, "in")
    evtok.run("build", spec, "-o", bucket.uri("in/out"))
    bucket.put("in/out/README.md", "My own words.")
    before = bucket.files("in")
    for name in ("payments.csv", "spec.yaml", "out/tokenizer.json", "out/manifest.json"):
        evtok.fails("fit", spec, "-o", bucket.uri(f"in/{name}"), status=2, naming=[name])
    out = bucket.uri("in/out")
    evtok.fails("build", spec, "-o", out, "--overwrite", status=2, naming=["README.md"])
    evtok.fails("build", spec, "-o", f"{out}/data", "--overwrite", status=2, naming=["out/data"])
    assert bucket.files("in") == before


def test_outputs_among_the_inputs_in_a_bucket_are_not_read(evtok, bucket, tmp_path):
    bucket.put("in/a.csv", rows_of(1))
    spec = write_spec(tmp_path, bucket.uri("in"))
    evtok.run("build", spec, "-o", bucket.uri("in/out"))
    evtok.run("fit", spec, "-o", bucket.uri("in/t.json"))
    assert evtok.json("summary", spec)["sources"][0]["rows"] == 1


def test_what_is_missing_is_named(evtok, bucket, tmp_path):
    absent = bucket.uri("absent.csv")
    evtok.fails("summary", write_spec(tmp_path, absent), status=1, naming=[absent, "no file"])
    evtok.fails("summary", absent, status=2, naming=[absent, "no such file"])


def test_credentials_in_a_uri_are_refused_unseen(evtok, s3, spec, tmp_path):
    uri = f"s3://key:hu/sh@{s3.name}/x"
    for arguments in (
        ["info", uri],
        ["summary", s3.uri("x?X-Amz-Signature=hu/sh")],
        ["summary", write_spec(tmp_path, f"'{uri}'")],
        ["build", spec, "-o", uri],
        ["fit", spec, "-o", uri],
        ["build", spec, "-o", tmp_path / "out", "--tokenizer", uri],
    ):
        done = evtok.run(*arguments, status=2)
        assert "AWS_SECRET_ACCESS_KEY" in done.stderr
        assert "hu/sh" not in done.stdout + done.stderr
    assert s3.store.requests == []
