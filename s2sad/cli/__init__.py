"""The s2sad command."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from s2sad.cli.options import parser
from s2sad.cli.usage import UsageError
from s2sad.errors import CacheMiss, DifferentiationError


def main(argv: Sequence[str] | None = None) -> int:
    options = parser().parse_args(argv)
    try:
        return int(options.run(options) or 0)
    except UsageError as error:
        print(f"s2sad: error: {error}", file=sys.stderr)
        return 2
    except (CacheMiss, DifferentiationError) as error:
        print(error, file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
