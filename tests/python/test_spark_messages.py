"""What a build from a DataFrame says of its copy. It needs no Spark, only a name as Spark gives."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evtok
from evtok._backend import Backend
from evtok._pipeline import run_build
from evtok.spark import _FrameCall
from tests.support.project import T0, source, spec_of


@pytest.mark.parametrize("partition", [0, 120])
def test_messages_name_the_dataframe_and_not_its_copy(tmp_path, partition):
    copy = tmp_path / ".out.frames-1" / "0"
    copy.mkdir(parents=True)
    name = f"part-{partition:05}-1f8bf15b-7ca3-4867-97be-8b4aca1ee048-c000.snappy.parquet"
    pq.write_table(pa.table({"id": [1, 2], "at": [T0, T0], "x": ["1", "?"]}), copy / name)
    place = f"the DataFrame 'payments', partition {partition}"

    def build(**roles):
        call = _FrameCall(Backend(None, None, "auto", None))
        call.copies = {"payments": str(copy)}
        run_build(spec_of(source(copy, **roles)), tmp_path / "out", None, call, False)

    with pytest.raises(evtok.SpecError, match=f"{place} has no column 'y'"):
        build(numeric=["y"])
    with pytest.warns(evtok.EvtokWarning, match=rf"'\?' in {place}, row 2$"):
        build(numeric=["x"])
