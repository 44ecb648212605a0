from typing import Any

mcts: Any
model: Any
routes: Any

cuda_architectures: str
instruction_sets: tuple[str, ...]
openmp: bool

def adamw(parameters: list[Any], /, *settings: float) -> float: ...
def instruction_set() -> str: ...
def use_instruction_set(name: str, /) -> None: ...
