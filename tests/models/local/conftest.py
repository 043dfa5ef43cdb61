import pytest

from support import tiny_models


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    """A folder with a model that takes the packed path."""
    folder = tmp_path_factory.mktemp("llama")
    tiny_models.build(folder)
    return folder


@pytest.fixture(scope="session")
def opt(tmp_path_factory):
    """A folder with a model that falls back to `generate`."""
    folder = tmp_path_factory.mktemp("opt")
    tiny_models.build(folder, "opt", ffn_dim=48, init_std=0.3)
    return folder


@pytest.fixture(params=["llama", "opt"])
def causal(request):
    return request.getfixturevalue(request.param)
