"""The files that /static serves. Nothing else on disk can be reached, because a request only picks from these."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

HERE = Path(__file__).parent
STATIC = HERE / "static"

MEDIA_TYPES = {
    ".css": "text/css",
    ".csv": "text/csv",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


@cache
def static_files() -> dict[str, Path]:
    """Each file by its path under /static."""
    own = {
        path.relative_to(STATIC).as_posix(): path
        for path in STATIC.rglob("*")
        if path.suffix in (".css", ".js", ".svg")
    }
    swagger = _folder_of("fastapi_swagger") / "resources"
    vendor = [
        _folder_of("plotly") / "package_data" / "plotly.min.js",
        swagger / "swagger-ui-bundle.js",
        swagger / "swagger-ui.css",
    ]
    return own | {f"vendor/{path.name}": path for path in vendor} | _examples()


def _examples() -> dict[str, Path]:
    """By name, so that a table which someone leaves in a checkout's examples folder is not published."""
    packaged = HERE / "examples"
    folder = packaged if packaged.is_dir() else HERE.parents[1] / "examples"
    names = ("houses", "customers", "fruit", "songs")
    return {f"examples/{name}.csv": folder / f"{name}.csv" for name in names}


def _folder_of(package: str) -> Path:
    """Found without importing it, which would cost every API process time and memory."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"The console needs the package {package}. Install fitserve again.")
    return Path(spec.origin).parent
