"""The `fdidx` command, and its one error handler."""

import logging
import os
import sys
from typing import Any

import click

from fdidx.cli import evaluating, quoting, searching, serving, status, writing
from fdidx.cli.terminal import Messages, clean, erase_progress
from fdidx.cli.wording import in_flags
from fdidx.errors import FdidxError


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        log, handler = logging.getLogger("fdidx"), Messages()
        log.setLevel(logging.DEBUG if ctx.params["debug"] else logging.INFO)
        log.addHandler(handler)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(1)
        except (FdidxError, OSError) as error:
            raise click.ClickException(clean(in_flags(str(error)))) from None
        except KeyboardInterrupt:
            click.echo("\nInterrupted. Run the same command again to go on.", err=True)
            ctx.exit(130)
        finally:
            erase_progress()
            log.removeHandler(handler)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="fdidx")
@click.option("--debug", is_flag=True, help="Show each request and its time on stderr.")
def main(debug: bool) -> None:
    """Rank OpenSearch results by Factual Density (FD*): how many checkable claims a document makes.

    Start with `fdidx demo`.
    """


for module in (serving, writing, status, searching, quoting, evaluating):
    for command in module.COMMANDS:
        main.add_command(command)
