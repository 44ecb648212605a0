"""Environments with the least that the protocol asks for. Workers import this module."""


class Echo:
    """A command is its own reward, then words that say what else it does: "1 terminated won"."""

    def __init__(self, split):
        self._split = split

    def reset(self, *, seed):
        self._name = f"{self._split} {seed}"
        return self._name, {"admissible_commands": ["0"]}

    def step(self, command):
        reward, *words = command.split()
        if "raise" in words:
            raise KeyError("no such room")
        info = {"admissible_commands": ["0"]}
        if "drawn" in words:
            info |= {"won": False, "lost": False}
        info |= {ending: True for ending in ("won", "lost") if ending in words}
        return self._name, float(reward), "terminated" in words, "truncated" in words, info


def only_for_train(split):
    if split != "train":
        raise ValueError(f"no {split} games")
    return Echo(split)
