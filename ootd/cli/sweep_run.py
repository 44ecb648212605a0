"""`ootd train`, for as long as the sweep that started it lives.

The sweep holds the other end of this program's input. The system closes that when the sweep ends,
even if it is killed outright.
"""

import os
import signal
import sys
import threading

from ootd.cli import main


def _stop_with_the_sweep() -> None:
    os.read(sys.stdin.fileno(), 1)  # the sweep writes nothing
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_the_sweep, daemon=True).start()
    main(["train", *sys.argv[1:]])
