import pytest


@pytest.fixture
def ros():
    """A namespace of its own, for nodes that one test starts."""
    from ros_graph import Graph

    with Graph() as graph:
        yield graph
