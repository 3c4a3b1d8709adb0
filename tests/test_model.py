"""The product against the plain model, on generated tables."""

from pathlib import Path

import pyarrow as pa
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from tests.model import pipeline
from tests.model.ids import hash_of
from tests.support.dataset import plain_rows, read_shard
from tests.support.project import Project
from tests.support.strategies import SPLITS_IN_TIME, specs_with_tables
from tests.support.tables import is_text


def entity_type(spec, tables):
    for source in spec["sources"]:
        ids = tables[source["name"]][source.get("entity", spec["entity"])]
        if is_text(Path(source["path"])) or not pa.types.is_integer(ids.type):
            return "string"
    return "int64"


@settings(
    max_examples=250,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.data_too_large],
)
@given(
    case=specs_with_tables() | specs_with_tables(SPLITS_IN_TIME), threads=st.sampled_from([1, 3])
)
def test_a_build_agrees_with_the_model(evtok, tmp_path_factory, case, threads):
    spec, tables = case
    project = Project(evtok, tmp_path_factory.mktemp("generated"))
    assume(pipeline.has_training_data(spec, project.model_input(spec, **tables)))

    dataset = project.build_and_compare(spec, "--threads", threads, **tables)

    assert dataset.manifest["entity_type"] == entity_type(spec, tables)
    if shards := spec.get("output", {}).get("shards"):
        numbers = {
            hash_of(row["entity_id"]): int(path.stem.removeprefix("part-"))
            for path in dataset.shards()
            for row in plain_rows(read_shard(path))
        }
        by_hash = [numbers[key] for key in sorted(numbers)]
        assert by_hash == sorted(by_hash) and by_hash[-1] < shards
    project.evtok.run("verify", "out")
