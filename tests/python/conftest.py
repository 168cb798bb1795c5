import pytest
import torchlink
from hypothesis import HealthCheck, settings
from support import CASES

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def mlp():
    """Takes x of [batch, 64]."""
    return torchlink.Module.load(CASES / "basics/mlp.pt2")


@pytest.fixture(scope="session")
def masked():
    """Takes values and mask of [batch, seq], and gives a dict of kept and total."""
    return torchlink.Module.load(CASES / "basics/masked.pt2")


@pytest.fixture(scope="session")
def typed():
    """Has a method for each kind of value: see groups/scripts.py."""
    return torchlink.Module.load(CASES / "scripts/typed.pt")
