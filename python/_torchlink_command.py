"""The entry point of the `torchlink` command.

It stands outside the package, so that it can report in one line why the package does not load.
"""

import sys


def main() -> int:
    try:
        from torchlink import cli
    except ImportError as error:
        print("torchlink:", str(error).replace("\n", ". "), file=sys.stderr)
        return 2
    return cli.main()
