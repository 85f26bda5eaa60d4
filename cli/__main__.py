"""The program's entry point."""

import gc
import io
import sys


def run() -> None:
    # Collecting while libraries load, and once more at exit, is a tenth of a short command's time.
    gc.set_threshold(100_000)
    from fdidx.cli.main import main

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # For a terminal that cannot show a title's letters.
    try:
        main(prog_name="fdidx")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
