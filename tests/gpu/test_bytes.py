"""The device gives the CPU's bytes, under each rule that grouping and `kvt` have."""

import pyarrow as pa
import pyarrow.parquet as pq

import evtok
from tests.gpu import support
from tests.gpu.support import PLAIN_WIDTH, PROFILE, payments, people, source, spec_of

ROWS = 4000
TIGHT = "1M"  # With three threads, a piece then has a few hundred rows.
BY_SHOP = {
    "numeric": [{"column": "items", "by": "shop"}],
    "signed": [{"column": "amount", "by": "kind"}],
}
TEXTS = {"text": ["memo", "note"], "categorical": ["kind", {"column": "tags", "split": ";"}]}

# The keys of the source, and those of the spec.
VARIANTS = {
    "plain": ({}, {}),
    "groups": (BY_SHOP, {}),
    "short text": ({"text": ["note"]}, {}),
    "long text": (TEXTS, {"tokenizer": {"bpe_vocab_size": 300}}),
    "skip_missing": ({"skip_missing": True}, {}),
    "seq": ({"seq": "line"}, {}),
    "reversed": ({"row_order": "reversed"}, {}),
    "unique": ({"unique": ["line"]}, {}),
    "one bucket": ({}, {"tokenizer": {"num_buckets": 1}}),
    "hash_buckets": ({}, {"tokenizer": {"hash_buckets": 7, "num_buckets": 1000}}),
    "limits": ({}, {"min_events": 9, "max_events": 12}),
    "by entity": ({}, {"splits": {"train": 0.5, "test": 0.5}, "output": {"shards": 3}}),
    "by time": ({}, {"splits": {"by": "time", "train": "2024-01-20", "test": "2024-02-10"}}),
    "by last": ({}, {"splits": {"by": "last", "validation": 1, "test": 2}}),
    "long layout": (TEXTS, {"output": {"layout": "long"}, "tokenizer": {"bpe_vocab_size": 300}}),
    "arrow": ({}, {"output": {"format": "arrow"}}),
}


class SameBytes(support.Case):
    def compare(self, spec, memory=None, threads=3):
        tables = {each["name"]: each["data"] for each in spec["sources"]}
        with support.device_memory(memory):
            dataset, work = support.build_on_both(spec, self.folder, threads=threads)
        self.assertGreater(work["pieces"], 8 if memory else 0)
        layout = spec.get("output", {}).get("layout")
        with support.device_memory(None if layout else memory):  # The long layout's rows are large.
            keeping = support.encode_on_both(
                dataset.tokenizer, tables, threads=threads, layout=layout
            )
        rows = sum(map(len, tables.values()))
        for done in (work, keeping):
            self.assertGreater(done["rows_sorted"], rows / 2)
            self.assertGreater(done["ids_made"], rows / 2)
        return work

    def test_each_rule_in_many_pieces(self):
        for seed, (name, (own, keys)) in enumerate(VARIANTS.items()):
            with self.subTest(name):
                self.compare(spec_of(source(payments(ROWS, seed), **own), **keys), TIGHT)

    def test_each_rule_with_string_ids_a_profile_and_a_second_source(self):
        for seed, (name, (own, keys)) in enumerate(VARIANTS.items()):
            with self.subTest(name):
                sources = [
                    source(payments(ROWS // 2, seed, string_ids=True), **own),
                    {"name": "people", "data": people(), **PROFILE},
                    source(payments(ROWS // 4, seed + 100), "refunds", signed=None),
                ]
                self.compare(spec_of(*sources, **keys), TIGHT if seed % 2 else None)

    def test_the_device_sorts_every_row_and_makes_every_id(self):
        for ordered in (True, False):
            work = self.compare(spec_of(source(payments(ROWS, ordered=ordered))), threads=1)
            self.assertEqual((work["rows_sorted"], work["ids_made"]), (ROWS, ROWS * PLAIN_WIDTH))

    def test_pieces_that_are_larger_than_the_copy_buffers(self):
        table = pa.concat_tables([payments(40_000, entities=5000)] * 8)
        profile = {"name": "people", "data": people(), **PROFILE}
        work = self.compare(spec_of(source(table), profile), threads=2)
        self.assertGreater(work["bytes_up"] / work["pieces"], 1 << 20)

    def test_a_history_that_is_larger_than_a_piece(self):
        table = pa.concat_tables([payments(ROWS), payments(1500, 1, entities=1)])
        self.compare(spec_of(source(table)), TIGHT, threads=1)

    def test_a_giant_history_that_is_trimmed_as_it_is_loaded(self):
        giant = pa.concat_tables([payments(40_000, entities=1)] * 20)
        spec = spec_of(source(giant), max_events=50)
        _, work = support.build_on_both(spec, self.folder)
        self.assertEqual(work["ids_made"], 2 * 50 * PLAIN_WIDTH)

    def test_two_ids_with_one_hash_stay_apart(self):
        ids = ["a", "-6813921786577910248"]  # The integer mixes to the XXH64 of the text.
        table = payments(40).set_column(0, "id", [ids * 20])
        spec = spec_of(source(table))
        dataset, _ = support.build_on_both(spec, self.folder)
        rows = dataset.tokenizer.encode({"payments": table}, device="cuda")
        self.assertEqual(rows["length"].to_pylist(), [20, 20])

    def test_rows_that_repeat_across_files_get_their_warning(self):
        table = payments(ROWS)
        for name, rows in {"a": table, "b": table, "c": payments(ROWS // 10, 1)}.items():
            pq.write_table(rows, self.folder / f"{name}.parquet")
        spec = spec_of(source(None, path=str(self.folder / "*.parquet")))
        del spec["sources"][0]["data"]
        support.build_on_both(spec, self.folder)
        with self.assertWarnsRegex(evtok.EvtokWarning, "rows repeat across files"):
            evtok.build(spec, self.folder / "out", device="cuda")

    def test_a_saved_tokenizer_meets_new_values(self):
        for options in ({}, {"hash_buckets": 5}):
            tokenizer = evtok.fit(spec_of(source(payments(300), **BY_SHOP), tokenizer=options))
            spec = spec_of(source(payments(ROWS, 1), **BY_SHOP))
            _, work = support.build_on_both(spec, self.folder, tokenizer=tokenizer)
            self.assertEqual(work["rows_sorted"], ROWS)

    def test_rows_that_spill_and_values_that_outgrow_their_dictionary(self):
        rows = 300_000
        table = pa.concat_tables([payments(rows // 10, entities=5000)] * 10)
        shops = pa.array([f"{'a shop with a long name ' * 4}{row // 2}" for row in range(rows)])
        spec = spec_of(
            source(table.set_column(2, "shop", shops)), tokenizer={"max_values_per_key": 30_000}
        )
        _, work = support.build_on_both(spec, self.folder, memory="64M", threads=2)
        self.assertEqual(work["rows_sorted"], rows)

    def test_no_rows_and_only_profiles(self):
        profile = {"name": "people", "data": people(), **PROFILE}
        tokenizer = evtok.fit(spec_of(source(payments(300)), profile, min_events=0))
        for threads in (1, 2):
            for tables in ({}, {"payments": payments(0)}, {"people": people()}):
                support.encode_on_both(tokenizer, tables, threads=threads)
