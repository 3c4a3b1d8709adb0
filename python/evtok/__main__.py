"""The `evtok` command: the C code of the native one, on the pyarrow backend."""

import os
import signal
import sys
from contextlib import closing

from evtok import _core
from evtok._backend import Backend
from evtok._dask import CommandCluster


def main() -> int:
    # Arrow's default pool keeps freed memory for each thread, which a memory cap cannot afford.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # pyarrow imports NumPy, whose BLAS would map a thread and a buffer for each core, all unused.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Outside the C code, which handles it, Ctrl-C has nothing to clean up and needs no traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    words = (b"evtok", *map(os.fsencode, sys.argv[1:]))
    backend = Backend()
    with closing(CommandCluster(backend)) as cluster:
        return _core.cli_main(words, _core.backend_new(backend), cluster)


if __name__ == "__main__":
    sys.exit(main())
