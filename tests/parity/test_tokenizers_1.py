"""`tokenizers` 1.x, which fastpragma cannot run with. So it gets a process of its own."""

import os
import sys
from pathlib import Path

from tests.support.command import Command

PRELUDE = """
import json, pickle, sys
sys.path.insert(0, sys.argv[1])
import polars as pl, pytest, tokenizers
import evtok
from evtok import BPE, bucket, fastpragma

assert tokenizers.__version__.startswith("1.")
TEXTS = ["it's the théâtre's 漢字 😀", "the  end\\n\\n of 12345 themes", "the theme"] * 2
"""


def run(script, folder):
    version_1 = os.fspath(Path(sys.prefix, "tokenizers-1"))
    Command([sys.executable, "-c", PRELUDE + script, version_1], folder).run()


def test_its_files(tmp_path):
    script = r"""
for pattern in (None, r"\p{L}+|\s"):
    ours = BPE.train(TEXTS, 300, pattern=pattern)
    theirs = tokenizers.Tokenizer.from_str(ours.to_text())
    theirs.save("theirs.json")
    assert json.loads(theirs.to_str())["version"] == "2.0"
    again = BPE.load("theirs.json")
    assert again.to_text() == ours.to_text()
    for text in [*TEXTS, "zebra ünseen!"]:
        assert again.encode(text) == theirs.compile().encode(text).ids
theirs.piece_normalizer = tokenizers.piece_normalizers.PrefixSpace()
with pytest.raises(evtok.DataError, match="piece_normalizer"):
    BPE.from_text(theirs.to_str())
"""
    run(script, tmp_path)


def test_bpe_tokenizer(tmp_path):
    script = """
frame = pl.LazyFrame({"entity_id": range(3), "bio": TEXTS[:3]})
source = fastpragma.DataSource(frame, texts=["bio"], is_profile=True)
tokenizer = fastpragma.Tokenizer(cardinality_threshold=1, bpe_vocab_size=270).fit([source])
rows = tokenizer.encode_source(source).collect()
ids = (rows.filter(entity_id=0)["val_id"] - tokenizer.bpe_offset).to_list()
bpe = pickle.loads(pickle.dumps(tokenizer.bpe_tokenizer))
assert bpe.encode(TEXTS[0]).ids == ids
assert bpe.decode(ids) == TEXTS[0]
assert bpe.get_vocab_size() == tokenizer.n_vals - tokenizer.bpe_offset
for other in (
    fastpragma.Tokenizer.from_dict(tokenizer.to_dict() | {"bpe": bpe.to_str()}),
    fastpragma.Tokenizer.from_dict(tokenizer.to_dict() | {"bpe": None}),
):
    other.bpe_tokenizer = other.bpe_tokenizer or tokenizers.Tokenizer.from_str(bpe.to_str())
    assert other.encode_source(source).collect().equals(rows)
"""
    run(script, tmp_path)


def test_bucketing(tmp_path):
    script = """
ours = BPE.train(TEXTS, 300)
theirs = tokenizers.Tokenizer.from_str(ours.to_text())
expected = [each.ids.tolist() for each in bucket.Bucketizer(ours).run(TEXTS)]
for tokenizer in (theirs, theirs.compile()):
    assert [each.ids.tolist() for each in bucket.Bucketizer(tokenizer).run(TEXTS)] == expected
theirs.padding = tokenizers.Padding(pad_id=77)
(only,) = bucket.Bucketizer(theirs).run(["the"])
assert only.ids.tolist() == [ours.encode("the") + [77] * 7]
"""
    run(script, tmp_path)
