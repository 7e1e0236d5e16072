"""Memory limits, read from folders that are laid out as the kernel's are."""

import ctypes
import subprocess

import psutil
import pytest

from service.jobs.container import Container
from service.jobs.memory import memory_budget, memory_limit
from service.jobs.watchdog import Watchdog
from service.runtime import cgroups
from service.settings import Settings

GB = 10**9
V1 = "memory.limit_in_bytes"


@pytest.fixture
def lay_out(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(cgroups, "MOUNT", tmp_path)

    def write(membership, files):
        for name, content in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return write


def pod(anon, kills_all=1):
    stat = f"anon {int(anon * GB)}\nfile {GB // 2}\nshmem {GB // 20}"
    return {"pod/memory.max": GB, "pod/memory.stat": stat, "pod/main/memory.oom.group": kills_all}


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": GB}),
        ("0::/a.slice/b:c", {"a.slice/b:c/memory.max": GB, "a.slice/memory.max": "max"}),
        ("0::/a/b", {"a/b/memory.max": 2 * GB, "a/memory.max": GB}),
        ("4:memory:/docker/unseen\n1:cpu:/\n0::/", {f"memory/{V1}": GB}),
        ("4:cpu,memory:/a/b", {f"memory/a/b/{V1}": 2**63 - 4096, f"memory/a/{V1}": GB}),
    ],
    ids=["container", "service", "parent", "v1 container", "v1 parent"],
)
def test_memory_defaults_follow_the_least_limit_above_the_process(lay_out, membership, files):
    lay_out(membership, files)
    settings = Settings(train_workers=2)
    assert (memory_budget(settings), memory_limit(settings)) == (GB // 4, GB * 3 // 4)


def test_the_limit_of_another_group_is_ignored(lay_out):
    lay_out("0::/a", {"a/memory.max": "max", "b/memory.max": GB, "a/child/memory.max": GB})
    assert memory_limit(Settings()) == psutil.virtual_memory().total * 3 // 4


def test_only_the_largest_job_of_a_full_container_is_ended(lay_out):
    lay_out("0::/pod/main", pod(0.8))
    container = Container()
    assert [container.must_end("small", 1), container.must_end("large", 2)] == [False, False]
    lay_out("0::/pod/main", pod(0.87))
    assert [container.must_end("small", 1), container.must_end("large", 2)] == [False, True]
    container.forget("large")
    assert not container.must_end("small", 1)  # The memory has yet to come back.


def test_where_linux_ends_one_process_it_is_left_to(lay_out):
    lay_out("0::/pod/main", pod(0.94, kills_all=0))
    assert not Container().must_end("large", 2)


def test_the_watchdog_ends_a_job_within_its_own_limit_when_the_container_is_full(lay_out):
    lay_out("0::/pod/main", pod(0.9))
    with subprocess.Popen(["sleep", "30"]) as worker:
        watchdog = Watchdog(Settings(), None, Container(), "w", worker.pid, ctypes.c_int64(7))
    assert (worker.returncode, watchdog.verdict.number) == (-9, 7)
    assert watchdog.verdict.error.code == "job_memory_exceeded" and "container" in str(watchdog.verdict.error)
