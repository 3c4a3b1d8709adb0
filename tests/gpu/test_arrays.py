"""Columns that stay on the device, as PyTorch and NumPy take them through DLPack."""

import gc
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

import evtok
from tests.gpu import support
from tests.gpu.support import ON_GPU, PLAIN_WIDTH, payments, source, spec_of

ROWS = 20_000
PLACE = "cuda:0" if ON_GPU else "cpu"


class Arrays(support.Case):
    def setUp(self):
        super().setUp()
        self.tables = {"payments": payments(ROWS)}
        self.tokenizer = evtok.fit(spec_of(source(self.tables["payments"])))
        self.expected = support.flat_columns(self.tokenizer.encode(self.tables))

    def encode(self, device="cuda"):
        return self.tokenizer.encode(self.tables, device=device, keep_on_device=True)

    def test_torch_takes_every_column_where_it_lies(self):
        for name, array in self.encode(torch.device("cuda", 0)).items():
            tensor = torch.from_dlpack(array)
            self.assertEqual((str(tensor.device), array.device), (PLACE, PLACE))
            self.assertEqual(str(tensor.dtype), f"torch.{array.dtype}")
            self.assertEqual((tuple(tensor.shape), len(tensor)), (array.shape, len(array)))
            np.testing.assert_array_equal(tensor.cpu().numpy(), self.expected[name], name)

    def test_tensors_share_the_memory_under_both_versions_of_dlpack(self):
        array = self.encode()["val_ids"]
        self.assertIn('"dltensor"', repr(array.__dlpack__()))
        self.assertIn('"dltensor_versioned"', repr(array.__dlpack__(max_version=(1, 0))))
        old, new = torch.from_dlpack(array.__dlpack__()), torch.from_dlpack(array)
        old += 1
        np.testing.assert_array_equal(new.cpu().numpy(), self.expected["val_ids"] + 1)

    def test_a_column_lives_as_long_as_its_last_tensor(self):
        gc.collect()
        before = support.totals()["bytes_held"]
        columns = self.encode()
        tensor = torch.from_dlpack(columns["val_ids"])
        unused = [columns["times"].__dlpack__(), columns["times"].__dlpack__(max_version=(1, 0))]
        del columns, unused, self.tokenizer
        self.assertEqual(support.totals()["bytes_held"] - before, ROWS * PLAIN_WIDTH * 4)
        np.testing.assert_array_equal(tensor.cpu().numpy(), self.expected["val_ids"])
        del tensor
        self.assertEqual(support.totals()["bytes_held"], before)

    @unittest.skipUnless(ON_GPU, "it needs kernels that wait in a queue")
    def test_a_column_outlasts_the_kernels_that_are_queued_to_read_it(self):
        tensor = torch.from_dlpack(self.encode()["val_ids"])
        with torch.cuda.stream(torch.cuda.Stream()):
            tensor.sum()  # Loading its kernel later would wait for the device.
            torch.cuda._sleep(100_000_000)
            total = tensor.sum()
            del tensor
            self.assertEqual(total.item(), self.expected["val_ids"].sum())

    def test_plain_events_tokens_never_cross(self):
        with support.device_work() as returning:
            self.tokenizer.encode(self.tables, device="cuda")
        with support.device_work() as keeping:
            self.encode()
        size = ROWS * PLAIN_WIDTH * 4
        self.assertEqual(returning["bytes_down"] - keeping["bytes_down"], size)
        self.assertLess(keeping["bytes_up"] - returning["bytes_up"], size / 4)

    def test_a_copy_or_another_device_is_refused(self):
        array = self.encode()["length"]
        for wish in ({"copy": True}, {"dl_device": (2, 7)}):
            with self.assertRaisesRegex(BufferError, PLACE):
                array.__dlpack__(**wish)

    def test_threads_encode_at_once(self):
        with ThreadPoolExecutor(4) as pool:
            for columns in pool.map(self.encode, ["cuda"] * 8):
                found = support.to_numpy(columns["val_ids"])
                np.testing.assert_array_equal(found, self.expected["val_ids"])

    @unittest.skipUnless(torch.cuda.device_count() > 1, "it needs two GPUs")
    def test_another_gpu_leaves_torchs_own_as_it_was(self):
        torch.zeros(1, device="cuda:0")
        tensor = torch.from_dlpack(self.encode("cuda:1")["val_ids"])
        self.assertEqual((tensor.device.index, torch.cuda.current_device()), (1, 0))
        with torch.cuda.device(1):
            self.assertEqual(self.encode()["val_ids"].device, "cuda:1")
        np.testing.assert_array_equal(tensor.cpu().numpy(), self.expected["val_ids"])
