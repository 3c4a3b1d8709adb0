"""A device that is missing or too small gives a clear error, and the old dataset stays."""

import json
import os
import subprocess
import sys
import unittest

import pyarrow as pa
import pyarrow.parquet as pq

import evtok
from tests.gpu import support
from tests.gpu.support import payments, source, spec_of


class Errors(support.Case):
    def setUp(self):
        super().setUp()
        self.table = pa.concat_tables([payments(500), payments(20_000, entities=1)])
        pq.write_table(self.table, self.folder / "payments.parquet")
        self.spec = spec_of(source(None, path=str(self.folder / "payments.parquet")))
        del self.spec["sources"][0]["data"]
        (self.folder / "spec.json").write_text(json.dumps(self.spec))
        self.tokenizer = evtok.build(self.spec | {"max_events": 5}, self.folder / "out").tokenizer
        before = support.files_of(self.folder), sorted(self.folder.iterdir())
        self.addCleanup(
            lambda: self.assertEqual(
                (support.files_of(self.folder), sorted(self.folder.iterdir())), before
            )
        )

    def assert_refused(self, words, device="cuda"):
        with support.device_work() as work, self.assertRaisesRegex(evtok.DeviceError, words):
            evtok.build(self.spec, self.folder / "out", overwrite=True, device=device)
        self.assertEqual(work["bytes_held"], 0)

    def run_command(self, **environment):
        words = [
            "-m",
            "evtok",
            "build",
            "spec.json",
            "-o",
            "out",
            "--overwrite",
            "--device",
            "cuda",
        ]
        return subprocess.run(
            [sys.executable, *words],
            cwd=self.folder,
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )

    def test_a_device_that_is_not_there(self):
        self.assert_refused("^cuda:99: there is no such device", "cuda:99")

    @unittest.skipUnless(support.ON_GPU, "it needs NVIDIA's driver")
    def test_a_driver_with_no_device(self):
        done = self.run_command(CUDA_VISIBLE_DEVICES="")
        self.assertEqual(done.returncode, 1)
        self.assertIn("cuda:0: there is no such device: the driver shows 0", done.stderr)

    def test_too_little_memory_for_the_tokenizer(self):
        with support.device_memory("1K"):
            self.assert_refused("too little memory for the tokenizer.*raise EVTOK_DEVICE_MEMORY")

    def test_too_little_memory_for_one_history(self):
        with support.device_memory("512K"):
            self.assert_refused(r"too little memory for a piece of \d+ rows.*`max_events`")
        done = self.run_command(EVTOK_DEVICE_MEMORY="512K")
        self.assertEqual(done.returncode, 1)
        self.assertIn("evtok: error: cuda:0: too little memory", done.stderr)

    def test_too_little_memory_for_the_rows_that_stay(self):
        tables = {"payments": payments(20_000)}
        with support.device_memory("1500K"), support.device_work() as work:
            self.assertEqual(
                self.tokenizer.encode(tables, device="cuda"), self.tokenizer.encode(tables)
            )
            spec = self.tokenizer.spec | {"max_events": None}
            with self.assertRaisesRegex(
                evtok.DeviceError, "too little memory for the encoded rows"
            ):
                self.tokenizer.encode(tables, spec=spec, device="cuda", keep_on_device=True)
        self.assertEqual(work["bytes_held"], 0)

    @unittest.skipUnless(support.ON_GPU, "it needs a GPU to fill")
    def test_a_device_that_another_program_has_filled(self):
        import torch

        tables = {"payments": pa.concat_tables([payments(50_000, entities=5000)] * 200)}
        spec = self.tokenizer.spec | {"max_events": None}
        taken = torch.empty(
            torch.cuda.mem_get_info()[0] - (512 << 20), dtype=torch.uint8, device="cuda"
        )
        with self.assertRaisesRegex(
            evtok.DeviceError, "too little memory.*free some on the device"
        ):
            self.tokenizer.encode(tables, spec=spec, device="cuda", keep_on_device=True)
        # A new process then has no room even to start CUDA.
        rest = torch.empty(
            torch.cuda.mem_get_info()[0] - (32 << 20), dtype=torch.uint8, device="cuda"
        )
        self.assertIn("cuda:0: too little memory", self.run_command().stderr)
        del taken, rest
        torch.cuda.empty_cache()
        support.encode_on_both(self.tokenizer, {"payments": self.table})
