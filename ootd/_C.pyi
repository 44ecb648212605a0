from typing import Any

mcts: Any
model: Any

cuda_architectures: str
instruction_sets: tuple[str, ...]
openmp: bool

def fill_normal(tensor: Any, seed: int, /) -> None: ...
def instruction_set() -> str: ...
def use_instruction_set(name: str, /) -> None: ...
