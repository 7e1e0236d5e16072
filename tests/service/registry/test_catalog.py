from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from service.errors import StartupError
from service.jobs.leases import LeaseLostError, claim
from service.jobs.queue import NewJob, Queue
from service.registry.catalog import Catalog
from service.registry.datasets import NewDataset
from service.registry.home import occupy
from service.registry.schema import REVISION, metadata
from service.registry.startup import prepare
from service.runtime.signals import Signals
from service.settings import Settings
from service.tables import ReadLimits, ReadOptions, store_table


@pytest.fixture
def catalog(tmp_path, database_url):
    with occupy(tmp_path / "home") as home:
        catalog = Catalog(Settings(database_url=database_url), home, Signals())
        prepare(catalog)
        yield catalog
        catalog.engine.dispose()


@pytest.fixture
def job(catalog, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,2\n3,5\n")
    folder = catalog.home.make_aside()
    profile = store_table(tmp_path / "t.csv", folder, ReadOptions(), ReadLimits())
    return Queue(catalog, 9).add(NewJob("train", "m", NewDataset.of(folder, profile, None), {}), None)


def test_the_migrations_give_the_schema(catalog):
    with catalog.read() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []
        assert MigrationContext.configure(db).get_current_revision() == REVISION


def test_a_catalog_from_a_newer_release_is_refused(catalog):
    with catalog.write() as transaction:
        transaction.db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StartupError, match="newer release"):
        prepare(catalog)


def test_losing_the_catalog_does_not_sweep_away_the_files(catalog, job):
    with catalog.engine.begin() as db:
        metadata.drop_all(db)
        db.execute(text("DROP TABLE alembic_version"))
    with pytest.raises(StartupError, match="don't belong"):
        prepare(catalog)
    assert catalog.home.dataset(job.dataset).is_dir()


def test_a_second_server_leaves_the_scratch_folder_of_the_first(catalog):
    with occupy(catalog.home.root):
        assert catalog.home.scratch.is_dir()


def test_a_job_is_claimed_once(catalog, job):
    with ThreadPoolExecutor(8) as threads:
        leases = threads.map(lambda worker: claim(catalog, worker, 600, 3), "abcdefgh")
    assert [lease.id for lease in leases if lease] == [job.id]


def test_a_worker_that_stalled_past_its_lease_cannot_publish(catalog, job):
    stalled = claim(catalog, "stalled", -1, 3)
    successor = claim(catalog, "successor", 600, 3)
    assert (stalled.renew("fitting", 0.5), successor.renew("fitting", 0.1)) == (False, True)
    with pytest.raises(LeaseLostError), stalled.publishing():
        pass


def test_a_cancelled_job_cannot_publish(catalog, job):
    lease = claim(catalog, "worker", 600, 3)
    Queue(catalog, 9).cancel(job.id)
    with pytest.raises(LeaseLostError), lease.publishing():
        pass
