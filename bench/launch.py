"""Run the command in argv, then print a last line: wall seconds, peak RSS in bytes, CPU seconds.

A child's ru_maxrss starts from the size of the process that forked it, so the fork happens here,
in an interpreter that has imported next to nothing.
"""

import os
import sys
import time

if __name__ == "__main__":
    started = time.perf_counter()
    child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)
    _, status, usage = os.wait4(child, 0)
    unit = 1 if sys.platform == "darwin" else 1024
    cpu = usage.ru_utime + usage.ru_stime
    print(f"\n{time.perf_counter() - started} {usage.ru_maxrss * unit} {cpu}")
    sys.exit(os.waitstatus_to_exitcode(status))
