"""The supervisor ends a job that passes its time or its memory."""

from tests.support.calls import MODELS, endless, line, refused, train


def test_a_job_past_its_time_fails_and_the_next_one_runs(supervised):
    server = supervised(max_job_seconds=3)
    reply = server.client.post(f"{MODELS}/m/train?wait=60", json=endless())
    assert "FITSERVE_MAX_JOB_SECONDS" in refused(reply, 422, "job_timed_out")["detail"]
    assert train(server.client, "m", **line(1))["version"] == 1


def test_a_job_past_its_memory_fails_and_the_next_one_runs(supervised):
    rows = [{f"x{j}": (row * 7 + j) ** 3 % 1009 for j in range(12)} | {"y": row % 3} for row in range(20_000)]
    greedy = endless() | {"rows": rows, "degree": 4, "interactions": True}
    server = supervised(max_job_memory="300MB", train_memory="4GB")
    reply = server.client.post(f"{MODELS}/m/train?wait=60", json=greedy)
    assert "FITSERVE_MAX_JOB_MEMORY" in refused(reply, 422, "job_memory_exceeded")["detail"]
    assert train(server.client, "m", **line(1))["version"] == 1
