import pytest

import market_sim as ms


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    return tmp_path_factory.mktemp("reproductions")


@pytest.fixture(scope="session")
def aucb(folders):
    return ms.reproduce("aucb", quick=True, out=folders / "aucb")


@pytest.fixture(scope="session")
def blocking(folders):
    return ms.reproduce("blocking", quick=True, out=folders / "blocking", format="csv")
