"""Where the `fitserve` script and `python -m fitserve` begin."""

import sys
from pathlib import Path


def main() -> None:
    """Each child of a server imports the script that started it, and has no use for the commands."""
    if sys.argv[1:2] == ["serve"]:  # Building every other command would add a tenth to its start.
        from fitserve.commands import server

        server.app(prog_name="fitserve")
    else:
        from fitserve import cli

        cli.main()


if __name__ == "__main__":
    # `-m` puts the current folder first on the path, where a user's own `models/` would hide ours.
    if Path(sys.path[0]).resolve() == Path.cwd() != Path(__file__).resolve().parents[1]:
        del sys.path[0]
    main()
