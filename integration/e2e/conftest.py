import itertools

import pytest

from ..sandbox.cluster import clusters
from ..sandbox.definitions import JOB_KINDS, define
from ..sandbox.hub import Hub
from ..sandbox.processes import Workspace
from .nodes import Nodes
from .site import Site
from .way import WAYS, Way
from .world import World

namespaces = (f"team-{number}" for number in itertools.count(1))


@pytest.fixture(scope="session")
def workers():
    """East is a plain cluster. West has the CRD of every kind of job."""
    with clusters(["east", "west"]) as started:
        define(started[1], JOB_KINDS)
        yield started


@pytest.fixture
def workspace():
    with Workspace() as made:
        yield made
        print(made.logs())  # Shown only if the test has failed.


@pytest.fixture
def hub(workspace):
    """A hub with no queues and no workers."""
    return Hub(workspace)


@pytest.fixture
def world(workspace, workers):
    made = World(workspace, *workers, next(namespaces))
    yield made
    for worker in workers:
        worker.kubelet.hold_deletions(False)
        worker.api.send("DELETE", f"/api/v1/namespaces/{made.ns}")
        worker.vacate(made.ns)


@pytest.fixture(scope="session")
def home():
    """The management cluster."""
    with clusters(["home"]) as started:
        define(started[0], JOB_KINDS)
        yield started[0]


@pytest.fixture
def site(workspace, home, workers):
    made = Site(workspace, home, *workers, next(namespaces))
    yield made
    made.close()


@pytest.fixture(params=WAYS)
def way(request, site):
    return Way(site, request.param)


@pytest.fixture
def nodes():
    made = Nodes(next(namespaces))
    yield made
    made.close()
