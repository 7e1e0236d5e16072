"""Where the `fitserve` script and `python -m fitserve` begin.

It imports little at the top, since each child of a server imports the script that started it.
"""

import sys
from contextlib import ExitStack
from pathlib import Path


def main() -> None:
    with ExitStack() as stack:
        first_api = None
        if sys.argv[1:2] == ["serve"] and "--help" not in sys.argv:  # Typer would add a sixth to its start.
            from service.server.launch import launch_api

            first_api = stack.enter_context(launch_api())
        from fitserve import cli

        cli.main(first_api)


if __name__ == "__main__":
    # `-m` puts the current folder first on the path, where a user's own `models/` would hide ours.
    if Path(sys.path[0]).resolve() == Path.cwd() != Path(__file__).resolve().parents[1]:
        del sys.path[0]
    main()
