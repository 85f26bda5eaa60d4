"""The program's entry point."""

import gc


def run() -> None:
    # Collecting while libraries load, and once more at exit, is a tenth of a short command's time.
    gc.set_threshold(100_000)
    from fdidx.cli.main import main

    try:
        main(prog_name="fdidx")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
