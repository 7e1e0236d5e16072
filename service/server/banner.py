"""What the server prints once it is ready."""

from service.settings import Settings

FIRST_TABLE = (
    '{"target": "y", "columns": ["x", "y"], "rows": [[1, 3.1], [2, 4.8], [3, 7.2], [4, 9.1], [5, 10.8]]}'
)


def worker_banner(settings: Settings) -> str:
    return f"fitserve is taking jobs from {settings.home}, {settings.train_workers} at a time"


def banner(settings: Settings, port: int, made_key: str | None) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    curl = "curl -H 'Content-Type: application/json'"
    lines = [
        f"fitserve is ready at {url}",
        f"  home       {settings.home}",
        f"  console    {url}/",
        f"  reference  {url}/docs",
    ]
    if host != settings.host:
        lines.append("  listening  on every address of this machine")
    if made_key:
        lines.append(f"  admin key  {made_key} (kept in {settings.home / 'admin.key'})")
    if made_key or settings.has_keys:
        curl += f' -H "Authorization: Bearer {made_key or "$KEY"}"'
    return "\n".join(
        [
            *lines,
            "",
            "Train a model, then predict from it:",
            f"  {curl} '{url}/api/v1/models/line/train?wait=60' -d '{FIRST_TABLE}'",
            f"""  {curl} '{url}/api/v1/models/line/predict' -d '{{"rows": [{{"x": 3.5}}]}}'""",
            "",
        ]
    )
