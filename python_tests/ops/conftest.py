import pytest
from instruction_sets import forced_instruction_set
from ops_samples import needs_gpu

from ootd import ops


@pytest.fixture(params=[*ops.build_info().instruction_sets, pytest.param("cuda", marks=needs_gpu)])
def device(request):
    """Runs a test on each instruction set that this machine has, and on its GPU."""
    if request.param == "cuda":
        yield "cuda"
    else:
        with forced_instruction_set(request.param):
            yield "cpu"
