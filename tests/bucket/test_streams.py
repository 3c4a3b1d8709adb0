"""What a Bucketizer takes and gives, and how a run ends. No test here measures time."""

import array
import itertools
import pickle
import signal
import subprocess
import sys
import textwrap
import threading
import types
import weakref

import numpy as np
import pyarrow as pa
import pytest

from evtok import BPE, DataError, SpecError, _core
from evtok.bucket import Bucketizer, Buckets, by_power
from tests.support.command import TIMEOUT


def join_threads():
    for thread in threading.enumerate():
        if thread.name == "evtok.bucket":
            thread.join(TIMEOUT)
            assert not thread.is_alive()


@pytest.fixture(autouse=True)
def no_thread_is_left():
    yield
    join_threads()


def only(sentence, tokenizer=None, shapes=None, **options):
    (bucket,) = Bucketizer(tokenizer, shapes or by_power(2, 4), **options).run([sentence])
    return bucket


@pytest.mark.parametrize(
    "ids",
    [
        (1, 2, 3),
        range(1, 4),
        array.array("q", [1, 2, 3]),
        *(np.array([1, 2, 3], kind) for kind in ("i4", "i8", "u2", "u8", ">i4")),
        np.array([1, 0, 2, 0, 3])[::2],
        pa.array([1, 2, 3]),
    ],
)
def test_kinds_of_ids(ids):
    assert only(ids).ids.tolist() == [[1, 2, 3, 0]]


@pytest.mark.parametrize(
    ("ids", "words"),
    [
        ("text", "needs a tokenizer"),
        ([1 << 31], "int32"),
        ([1 << 70], "int32"),
        (np.array([-(1 << 31) - 1]), "int32"),
        (np.array([1.5]), "integer"),
        (np.ones((2, 2), int), "integer"),
        (None, "not iterable"),
    ],
)
def test_bad_ids_fail_alone(ids, words):
    buckets = Buckets()
    buckets.push(ids)
    assert words in str(only(ids).error)
    assert words in str(buckets.poll()[0].error)


def test_text_with_our_bpe():
    bpe = BPE.train(["ab"] * 2, 300)
    (ab,) = bpe.encode("ab")
    assert only("ab", bpe).ids.tolist() == only(b"ab", bpe).ids.tolist() == [[ab, 1, 1, 1]]
    assert only("ab", bpe, pad_id=0).ids.tolist() == [[ab, 0, 0, 0]]
    assert only(None, BPE.train(["ab"], 300, "tiktoken")).ids.tolist() == [[0, 0, 0, 0]]
    assert "not UTF-8, at byte 2" in str(only(b"a\xff", bpe).error)
    assert isinstance(only("\ud800", bpe).error, UnicodeError)
    (bucket,) = Bucketizer(bpe).run(pa.chunked_array([["ab"], [None]]))
    assert bucket.lengths.tolist() == [1, 0]


def test_tokenizers_in_the_styles_of_hugging_face():
    style = types.SimpleNamespace
    fast = style(encode=lambda text: style(ids=[5]), padding=None, token_to_id={"<pad>": 7}.get)
    assert only("a", fast).ids.tolist() == [[5, 7, 7, 7]]
    assert only("a", style(encode=lambda text: [5], pad_token_id=7)).ids.tolist() == [[5, 7, 7, 7]]
    settings = style(compile=lambda: fast, to_str=str, padding=None)  # As in `tokenizers` 1.x.
    assert only("a", settings).ids.tolist() == [[5, 7, 7, 7]]
    assert only(("a", "b"), lambda pair: {"input_ids": [5]}).ids.tolist() == [[5, 0, 0, 0]]


def test_arrays_are_the_librarys_memory_and_outlive_the_run():
    bucket = only([1, 2])
    ids, lengths = bucket.ids, bucket.lengths
    assert pickle.loads(pickle.dumps(bucket)).ids.tolist() == [[1, 2, 0, 0]]
    del bucket
    assert type(ids.base) is type(lengths.base) is _core.Memory
    assert ids.flags.writeable and ids.flags.c_contiguous and ids.flags.aligned
    assert (ids.tolist(), lengths.tolist()) == ([[1, 2, 0, 0]], [2])


@pytest.mark.parametrize("tokenizer", [None, list])
def test_references_come_back_and_are_let_go(tokenizer):
    class Thing:
        pass

    things = [Thing() for _ in range(1000)]
    alive = weakref.WeakSet(things)
    with Bucketizer(tokenizer, by_power(3)).run_pairs(([1], thing) for thing in things) as stream:
        assert next(stream).references == things[:3]
    things.clear()
    join_threads()
    assert not alive


def test_a_bucketizer_can_be_pickled_and_run_twice_at_once():
    bucketizer = pickle.loads(pickle.dumps(Bucketizer(BPE.train(["a"]), by_power(2))))
    first, second = bucketizer.run(["a"] * 4), bucketizer.run(["b"] * 3)
    pairs = [(a.references, b.references) for a, b in zip(first, second, strict=True)]
    assert pairs == [([0, 1], [0, 1]), ([2, 3], [2])]


@pytest.mark.parametrize("tokenizer", [None, list])
def test_a_delay_fires_while_the_iterable_blocks(tokenizer):
    """The iterable goes on only once the bucket has come."""
    seen = threading.Semaphore(0)

    def sentences():
        for _ in range(3):
            yield [1]
            assert seen.acquire(timeout=TIMEOUT)

    for position, bucket in enumerate(Bucketizer(tokenizer, max_delay=0.001).run(sentences())):
        assert bucket.references == [position]
        seen.release()
    assert position == 2


def test_the_input_is_read_only_so_far_ahead():
    read = []
    endless = (read.append(number) or [1] for number in itertools.count())
    stream = Bucketizer(shapes=by_power(2), max_pending=4, max_ready=3).run(endless)
    for taken, _ in enumerate(itertools.islice(stream, 200), 1):
        assert len(read) <= 2 * taken + 2 * 3 + 4 + 1  # The last is in the feeder's hand.


def test_a_failing_iterable_raises_after_what_it_gave():
    stream = Bucketizer().run([1 // n] for n in (1, 1, 0))
    assert next(stream).references == [0, 1]
    with pytest.raises(ZeroDivisionError):
        next(stream)
    assert list(stream) == []


def test_a_failing_shape_function_fails_its_sentence():
    error = only([], shapes=lambda n: (1 // n, n)).error
    assert isinstance(error, DataError)
    assert str(error).startswith("the shape function failed: ZeroDivisionError")
    assert "integer" in str(only([1], shapes=lambda n: (1.5, n)).error)


def test_an_exit_in_a_callback_reaches_the_consumer():
    for settings in (sys.exit, None), (None, sys.exit), (list, sys.exit):
        with pytest.raises(SystemExit):
            list(Bucketizer(*settings).run([[1]]))
    with pytest.raises(SystemExit):
        Buckets(sys.exit).push([1])


def test_closing_from_another_thread_ends_the_loop():
    released = threading.Event()
    stream = Bucketizer(list).run(iter(released.wait, True))
    threading.Timer(0.01, stream.close).start()
    assert list(stream) == []
    released.set()


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: Bucketizer("gpt2"), TypeError, "`tokenizer` must be"),
        (lambda: Bucketizer(by_power()), TypeError, "`tokenizer` must be"),
        (lambda: Bucketizer(shapes=by_power), TypeError, "call it"),
        (lambda: Bucketizer(shapes=(32, 8)), TypeError, "`shapes` must be"),
        (lambda: Bucketizer(pad_id=1 << 31), SpecError, "`pad_id` must fit int32"),
        (lambda: Bucketizer(max_delay=float("nan")), SpecError, "`max_delay`"),
        (lambda: Bucketizer(max_pending=0), SpecError, "`max_pending`"),
        (lambda: Bucketizer(threads=5000), SpecError, "threads"),
        (lambda: Bucketizer().run("text"), TypeError, "many sentences"),
        (lambda: list(Bucketizer().run_pairs(["ab"])), TypeError, "item 0 is not a pair"),
        (lambda: by_power(1.5), TypeError, "`batch_size`"),
    ],
)
def test_mistakes_are_named(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


PRELUDE = """
import itertools, os, sys, threading, time
from evtok import BPE, EvtokError
from evtok.bucket import Bucketizer

started = threading.Event()

def stuck():
    yield "a"
    started.set()
    threading.Event().wait()

def endless():
    started.set()
    return itertools.repeat("a b")

def slow(text):
    time.sleep(0.001)
    return [1]

bpe = BPE.train(["a b"])
"""


def python(script):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", PRELUDE + textwrap.dedent(script)], **pipes)


def outcome(process):
    """Its standard input stays open until it has ended."""
    with process:
        try:
            return process.wait(TIMEOUT), process.stdout.read(), process.stderr.read()
        finally:
            process.kill()


@pytest.mark.slow
@pytest.mark.parametrize("source", ["stuck", "endless"])
def test_ctrl_c(source):
    process = python(f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            stream = Bucketizer(bpe).run({source}())
            print(started.wait(), flush=True)
            for bucket in stream:
                pass
        except KeyboardInterrupt:
            sys.exit(3)
    """)
    assert process.stdout.readline() == b"True\n"
    process.send_signal(signal.SIGINT)
    assert outcome(process) == (3, b"", b"")


@pytest.mark.slow
@pytest.mark.parametrize("tokenizer", ["bpe", "slow"])
def test_the_interpreter_exits_cleanly_while_streams_run(tokenizer):
    process = python(f"""
        bucketizer = Bucketizer({tokenizer}, lambda n: (2, n), threads=3, max_delay=0.001)
        def consume():
            while True:
                for bucket in bucketizer.run(endless()):
                    pass
        threading.Thread(target=consume, daemon=True).start()
        streams = [bucketizer.run(source) for source in (stuck(), endless(), sys.stdin)]
        next(streams[0]), next(streams[1])
    """)
    assert outcome(process) == (0, b"", b"")


@pytest.mark.slow
@pytest.mark.parametrize("source", ["sys.stdin.buffer", "iter(input, None)"])
def test_the_interpreter_exits_cleanly_while_standard_input_blocks(source):
    assert outcome(python(f"stream = Bucketizer(bpe).run({source})")) == (0, b"", b"")


@pytest.mark.slow
def test_a_forked_child_is_told_and_can_start_its_own_run():
    process = python("""
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        stream = Bucketizer(bpe).run(endless())
        if os.fork() == 0:
            try:
                next(stream)
            except EvtokError as error:
                print("fork" in str(error), len(list(Bucketizer(bpe).run(["a"]))))
            sys.exit()
        print(os.wait()[1], next(stream).n_sentences)
    """)
    assert outcome(process) == (0, b"True 1\n0 32\n", b"")
