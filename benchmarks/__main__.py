"""Prints the tables of docs/performance.md, docs/smooth.md and docs/monitoring.md. Run it on an idle Linux machine.

It needs two cores, 16 GB of memory, 10 GB in the temporary folder, wrk, and R with mgcv.
"""

import argparse
import os
import platform
import tempfile
from contextlib import chdir
from importlib import import_module
from importlib.metadata import version

BENCHMARKS = (
    "fitting",
    "first_prediction",
    "serving",
    "starting",
    "beyond_memory",
    "large_models",
    "reading",
    "growing_inputs",
    "monitoring",
    "cluster",
    "smooth",
    "accuracy",
)
LIBRARIES = ("numpy", "scipy", "polars", "scikit-learn", "glum", "pandas", "uvicorn", "distributed")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("benchmark", nargs="?", choices=BENCHMARKS, help="by default, all")
    parser.add_argument("cases", nargs="*", help="by default, all")
    parser.add_argument("--scale", type=float, default=1.0, help="a share of the rows, for a quick look")
    arguments = parser.parse_args()
    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {versions}")
    for name in [arguments.benchmark] if arguments.benchmark else BENCHMARKS:
        print(f"\n## {name}", flush=True)
        with tempfile.TemporaryDirectory(prefix="fitserve-benchmark-") as folder, chdir(folder):
            import_module(f"benchmarks.{name}").run(arguments.scale, arguments.cases)


if __name__ == "__main__":
    main()
