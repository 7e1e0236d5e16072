"""`python -m fitserve`, the same as the `fitserve` command."""

import sys
from pathlib import Path

from fitserve.cli import main

if __name__ == "__main__":
    # `-m` puts the current folder first on the path, where a user's own `models/` would hide ours.
    if Path(sys.path[0]).resolve() == Path.cwd() != Path(__file__).resolve().parents[1]:
        del sys.path[0]
    main()
