"""Online Retail, month by month."""

import pytest
import yaml

import evtok
from tests.support.command import ROOT

MONTHS = ["2010-12", *(f"2011-{number:02}" for number in range(1, 13))]


@pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")
def test_no_old_id_changes_and_little_is_unknown(shared_data, tmp_path):
    spec = yaml.safe_load((ROOT / "examples" / "online-retail.yaml").read_text())
    tokenizer, vocab = None, {}
    for month in MONTHS:
        spec["sources"][0]["path"] = shared_data / "online-retail" / "by-day" / f"{month}-*.csv.gz"
        tokenizer = evtok.fit(spec, extend=tokenizer)
        assert vocab.items() < (vocab := tokenizer.vocab()).items()
        splits = evtok.build(spec, tmp_path / month, tokenizer=tokenizer).manifest["splits"]
        for name in splits["train"]["fields"]:
            counts = [split["fields"][name] for split in splits.values()]
            assert sum(each["unknown"] for each in counts) < 0.05 * sum(
                each["cells"] for each in counts
            )
