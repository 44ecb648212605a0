from typing import Any

batches: Any
beliefs: Any
mcts: Any
model: Any
plans: Any

cuda_architectures: str
instruction_sets: tuple[str, ...]
openmp: bool

def fill_normal(tensor: Any, seed: int, /) -> None: ...
def have_parts(owners: list[Any], parts: list[Any], /) -> bool: ...
def parts_of(owners: list[Any], /) -> list[Any]: ...
def instruction_set() -> str: ...
def use_instruction_set(name: str, /) -> None: ...
