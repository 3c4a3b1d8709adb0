"""The generated tables that the CPU is held to the model with give the same bytes on the device."""

import json
from collections import Counter

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.gpu import support
from tests.support.strategies import SPLITS_IN_TIME, specs_with_tables
from tests.support.tables import write_table


def test_a_build_and_an_encoding_give_the_cpus_bytes(tmp_path_factory):
    seen = Counter()

    @settings(
        max_examples=120,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(
        case=specs_with_tables() | specs_with_tables(SPLITS_IN_TIME),
        threads=st.sampled_from([1, 3]),
        memory=st.sampled_from([None, "160K"]),
    )
    def check(case, threads, memory):
        spec, tables = case
        folder = tmp_path_factory.mktemp("generated")
        (folder / "spec.json").write_text(json.dumps(spec))
        for source in spec["sources"]:
            write_table(folder / source["path"], tables[source["name"]])
        with support.device_memory(memory):
            dataset, work = support.build_on_both(folder / "spec.json", folder, threads=threads)
        if dataset is None:
            return
        support.encode_on_both(dataset.tokenizer, tables, threads=threads)
        assert work["rows_sorted"] > 0
        seen.update(built=1, tokenized=work["ids_made"] > 0, in_pieces=work["pieces"] > 2)

    check()
    assert seen["built"] > 40 and seen["tokenized"] > 40 and seen["in_pieces"] > 10, seen
