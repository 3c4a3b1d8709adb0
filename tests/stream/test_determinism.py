"""The bytes of a dataset depend on its spec and rows alone."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evtok import Tokenizer
from tests.stream import cases
from tests.stream.helpers import Dataset, build, row, stream_spec, table
from tests.support.dataset import snapshot
from tests.support.project import Project
from tests.support.workloads import SMALLEST_CAP

OPTIONS = {
    "sample_size": 500,
    "bpe_training_sample": 300,
    "final_vocab_size": 900,
    "time_scales": [3600],
    "milestone_per_state": {"default": "8hr"},
}
NO_SCRATCH = ["--tmp", "/proc"]  # So a build fails if it spills.
ROOMY = ["--memory", "4G"]


def large_table(count=120_000):
    """No worker sees all texts of the class `rare`, which has just enough of them for BPE."""
    rng = np.random.default_rng(0)
    kinds = rng.choice(["lab", "note", "drug"], count).astype(object)
    texts = np.array([f"t{code}" for code in rng.integers(0, 40, count)], object)
    texts[kinds == "note"] = [f"n{i % 997}" + " words" * 200 for i in range(sum(kinds == "note"))]
    kinds[:65], texts[:65] = "rare", [f"r{i}" for i in range(65)]
    numbers = np.where(kinds == "lab", rng.lognormal(size=count), rng.integers(0, 5, count))
    columns = {
        "id": rng.integers(0, 3000, count),
        "time": pa.array(1_700_000_000 + rng.integers(0, 10**4, count) * 60, pa.timestamp("s")),
        "class": kinds,
        "text_value": texts,
        "numeric_value": pa.array(numbers, mask=kinds == "note"),
    }
    return pa.table(columns)


@pytest.fixture(scope="module", params=["discrete", "continuous"])
def plain(evtok, request, tmp_path_factory):
    project = Project(evtok, tmp_path_factory.mktemp("plain"))
    spec = stream_spec(tokenizer=OPTIONS | {"num_type": request.param}, output={"shards": 3})
    dataset = build(project, spec, "--threads", 1, *ROOMY, *NO_SCRATCH, events=large_table())
    assert dataset.tokenizer["classes"]["rare"] == "bpe"
    return dataset.folder


@pytest.mark.parametrize(
    "flags", [[2, *ROOMY], [8, *ROOMY], [1, *SMALLEST_CAP], [8, *SMALLEST_CAP]], ids=str
)
def test_threads_and_spilling_change_no_byte(project, plain, flags):
    project.evtok.run("build", plain.parent / "spec.yaml", "-o", "out", "--threads", *flags)
    assert snapshot(project.folder / "out") == snapshot(plain)


def test_the_smallest_cap_does_spill(project, plain):
    spec = plain.parent / "spec.yaml"
    project.build_fails(*SMALLEST_CAP, *NO_SCRATCH, spec=spec, status=1, naming=["--tmp"])


def test_a_saved_tokenizer_takes_more_new_concepts_than_the_cap_holds(project):
    spec = stream_spec(tokenizer={"text_mode_default": "concept"})
    build(project, spec, out="fitted", events=table(row("lab", "known"), row("lab", "")))
    texts = ["known", "", None, *(f"{i:010}" * 100 for i in range(70_000))]
    events = table(*(row("lab", text, id=i // 3) for i, text in enumerate(texts)))
    project.write_spec(spec, events=events)
    pq.write_table(events, project.folder / "events.parquet", row_group_size=2000)
    project.evtok.run("build", "spec.yaml", "-o", "out", "--tokenizer", "fitted", *SMALLEST_CAP)
    dataset = Dataset(project.folder / "out")
    assert dataset.text(0) == "<|lab|> known <|lab|>  <|lab|>"
    assert dataset.text(1) == " ".join(["<|lab|> <|unk|>"] * 3)


def test_other_splits_may_have_more_concepts_than_the_cap_holds(project):
    spec = stream_spec(tokenizer={"text_mode_default": "concept"})
    spec["splits"] = {"train": 0.01, "test": 0.99}
    events = table(*(row("lab", f"{i:010}" * 100, id=i // 3) for i in range(70_000)))
    project.write_spec(spec, events=events)
    pq.write_table(events, project.folder / "events.parquet", row_group_size=2000)
    project.evtok.run("build", "spec.yaml", "-o", "out", *SMALLEST_CAP)
    assert sum(pq.read_table(project.folder / "out" / "data")["length"].to_pylist()) == 70_000


@pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")
@pytest.mark.parametrize("num_type", ["discrete", "continuous"])
def test_serving_and_a_saved_tokenizer_equal_a_build(project, num_type):
    maker = cases.Maker(3)
    tables = {name: cases.as_table(maker.rows(name)) for name in cases.SOURCES}
    options = OPTIONS | {"num_type": num_type, "num_seq": "fused"}
    spec = stream_spec(*map(cases.source_named, tables), tokenizer=options)
    dataset = build(project, spec, **tables)

    served = Tokenizer.load(dataset.folder).encode(tables).to_pylist()

    expected = {key: (row["times"], dataset.events(row)) for key, row in dataset.rows().items()}
    assert {str(r["entity_id"]): (r["times"], dataset.events(r)) for r in served} == expected
    again = build(project, spec, "--tokenizer", "out", out="again")
    assert snapshot(again.folder) == snapshot(dataset.folder)
