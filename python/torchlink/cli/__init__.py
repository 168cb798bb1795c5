"""The `torchlink` command. It exits with 1 if `verify` fails, and with 2 on an error."""

import io
import os
import sys

import torchlink
from torchlink.cli import arguments, terminal


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    given = arguments.parse()
    try:
        code: int = given.command(given)
        sys.stdout.flush()
    except BrokenPipeError:
        # A reader such as `head` has had enough. Python would flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (torchlink.Error, OSError, ValueError, TypeError, LookupError, MemoryError) as error:
        # A KeyError would print its message in quotes.
        terminal.warn(str(error.args[0] if isinstance(error, KeyError) else error) or repr(error))
        return 2
    return code
