"""A build through the Python package.

Run as `python -m bench.python_build SPEC OUT`. It prints its seconds, imports left out.
"""

import sys
import time

import pyarrow.parquet  # noqa: F401 - The package would import it while the clock runs.

import evtok

if __name__ == "__main__":
    started = time.perf_counter()
    evtok.build(sys.argv[1], sys.argv[2], progress=False)
    print(time.perf_counter() - started)
