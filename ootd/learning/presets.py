"""Named overlays on the settings' defaults, in the form of a config file."""

from typing import Any, Literal, NamedTuple

from ootd.games.levels import Level

Preset = Literal["default", "paper", "smoke"]
AgentName = Literal[
    "ootd", "oo-dqn", "dqn", "drqn", "drqn+", "kg-a2c", "gata-gtp", "gata-og", "gata-coc", "random"
]

LEVELS: dict[Level, dict[str, Any]] = {
    0: {"env_steps": 2_000},
    1: {"env_steps": 4_000},
    2: {"env_steps": 5_000},
    3: {"env_steps": 18_000},
    4: {"env_steps": 10_000},
    5: {"env_steps": 14_000},
    "general": {
        "env_steps": 160_000,
        "model": {"head_layers": 6},
        "learning": {"updates_per_step": 0.075, "seats": 24, "episode_moves": 80},
    },
}
"""The benchmark's levels differ only in their budgets. `general` has larger houses to cross."""
OWN_GAMES = {"env_steps": 10_000}
"""In place of those, for a folder of games that is given no level."""


class Method(NamedTuple):
    """An agent that has no world model: its learning rate, as chosen on `valid`, and its parts."""

    learning_rate: float
    recurrent: bool = False
    graph: Literal["rules", "extractor", "generation", "contrast"] | None = None
    actor_critic: bool = False


BASELINES: dict[AgentName, Method] = {
    "dqn": Method(1e-3),
    "drqn": Method(3e-4, recurrent=True),
    "drqn+": Method(1e-3, recurrent=True),
    "kg-a2c": Method(3e-3, recurrent=True, graph="rules", actor_critic=True),
    "gata-gtp": Method(3e-4, graph="extractor"),
    "gata-og": Method(3e-4, graph="generation"),
    "gata-coc": Method(3e-3, graph="contrast"),
    "random": Method(1e-3),
}
MODEL_FREE: dict[str, Any] = {
    "model": {"text_encoder": "transformer", "hide_identity": 0.0},
    "labels": {"extractor_updates": 600},
    "learning": {
        "updates_per_step": 0.2,
        "sequence_length": 4,
        "paying_share": 0.25,
        "revealing_share": 0.0,
        "mistaken_share": 0.125,
        "weight_decay": 0.0,
        "word_dropout": 0.0,
        "curious": False,
        "target_rate": 0.02,
        "first_epsilon": 1.0,
        "final_epsilon": 0.1,
    },
    "incentives": dict.fromkeys(["discovery_bonus", "winning_bonus", "losing_penalty"], 0.0),
    "search": {"discount": 0.9},
}
"""What those agents lay over `default`. They learn from the game's points alone."""
_RECURRENT = {"learning": {"batch_size": 8}}  # sequences of four moves
_GATA = {"baseline": {"steps_ahead": 3}}
AGENTS: dict[AgentName, dict[str, Any]] = {
    "ootd": {},
    "oo-dqn": {"learning": {"imagined": 0}},
    "dqn": {},
    "drqn": _RECURRENT,
    "drqn+": _RECURRENT | {"baseline": {"count_bonus": 0.1}},
    "kg-a2c": {"model": {"attention": False}},
    "gata-gtp": _GATA,
    "gata-og": _GATA,
    "gata-coc": _GATA,
    "random": {"incentives": {"repeat_penalty": 0.0}},
}

SELF_SUPERVISED: dict[Preset, dict[str, Any]] = {
    "default": {
        "labels": {"source": "recipes"},
        "model": {"latent_relations": 4, "marks": 24, "graph_layers": 1, "head_layers": 1},
        "learning": {"updates_per_step": 0.1, "head_updates": 4},
    },
    "paper": {
        "labels": {"source": "recipes"},
        "model": {"latent_relations": 10, "carry": False, "marks": 0, "previous_bonus": True},
        "objective": {
            "graph_loss": "exact",
            "kl_weight": 0.2,
            "observation_weight": 1.0,
            "reward_weight": 1.0,
        },
    },
    "smoke": {"learning": {"head_updates": 2}},
}
"""What `--objective ss` lays over each preset."""

PRESETS: dict[Preset, dict[str, Any]] = {
    "default": {
        "search": {"simulations": 48, "exploration": 0.5, "discount": 0.8, "backup": "max"}
    },
    "paper": {
        "memory": {"link_rooms": False, "marks": False},
        "labels": {"source": "extractor"},
        "model": {
            "width": 32,
            "state_size": 32,
            "word_size": 300,
            "node_size": 100,
            "text_encoder": "transformer",
            "graph_layers": 6,
            "bases": 3,
            "all_objects": True,
            "hide_identity": 0.0,
            "mentions": False,
            "mixing_size": 0,
            "object_weights": "own",
            "previous_bonus": False,
            "head_layers": 0,
            "named_objects": False,
        },
        "objective": {"graph_loss": "resampled", "kl_weight": 1.0, "prior_graph_weight": 0.0},
        "learning": {
            "batch_size": 64,
            "mistaken_share": 0.0,
            "learning_rate": 1e-4,
            "final_rate_share": 1.0,
            "weight_decay": 0.0,
            "word_dropout": 0.0,
            "imagined": 1,
            "head_updates": 1,
            "curious": False,
            "imagine_best": False,
            "first_epsilon": 1.0,
            "final_epsilon": 0.1,
        },
        "incentives": dict.fromkeys(
            ["discovery_bonus", "winning_bonus", "losing_penalty", "repeat_penalty"], 0.0
        ),
        "search": {"simulations": 300, "exploration": 0.1, "discount": 0.9, "backup": "mean"},
    },
    "smoke": {
        "env_steps": 600,
        "games": {"train": 8, "held_out": 2, "moves": 20},
        "labels": {"extractor_games": 2, "extractor_updates": 50},
        "model": {"width": 32, "state_size": 32, "word_size": 32, "node_size": 32},
        "learning": {"batch_size": 16, "learning_rate": 5e-3, "updates_per_step": 0.25},
        "search": {"simulations": 16},
    },
}
