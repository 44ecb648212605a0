"""Which parts each network of this package has.

Stored runs name a layout, so none of these may change. A new one needs a name of its own, which
`ModelSettings.network` must allow.
"""

from dataclasses import asdict, dataclass, fields
from typing import Any

from ootd.settings.config import Config
from ootd.settings.model import ModelSettings
from ootd.settings.tables import as_typed, flatten


@dataclass(frozen=True)
class Layout(ModelSettings):
    """The model's settings, with a switch for each part. The defaults are the earlier reader's."""

    word_size: int = 64
    node_size: int = 64
    """The sizes of the embeddings of a word and of an object."""
    text_encoder: str = "convolution"
    """Or `transformer`."""
    bases: int = 1
    """Basis matrices that the relations of an R-GCN layer share."""
    attention: bool = True
    """Objects read a text through BiDAF. Without it (NAt), each gets the mean of the tokens."""
    all_objects: bool = False
    """Every belief holds all the training games' names, not only those met so far."""
    mentions: bool = True
    """An object also reads the tokens that name it, and the two words before each."""
    sentences: bool = False
    """With `mentions`, it reads the sentences around each, as in the main network."""
    binding: int = 0
    """With `sentences`, so many complex numbers of a state tell which sentence named its object."""
    reads_candidates: bool = True
    """With `mentions`, it reads the candidates that it is in. The heads trust any list."""
    relational: bool = False
    """It has parts that follow the edges between what a command names."""
    tagger: bool = False
    whereabouts: bool = False
    listed_names: bool = False
    """A candidate of a known form gives the words in an object's place as a name."""
    previous_bonus: bool = True
    """The graph decoder adds a learned bonus to the edges of the previous graph."""
    masked: bool = False
    """The decoder gives a triple only if labels have had its subject, and its object, in that
    place of its relation."""
    goal: bool = True
    """Q and the reward model read the extracted goal (A.3)."""
    named_objects: bool = True
    """The heads are like the main network's. Without this, they pool the states (Eq. 4)."""
    reward_context: bool = False
    """The pooled reward model also reads the pooled belief that Q reads."""
    latent_relations: int = 0
    """Relations of the latent dynamics' soft graph."""
    carry: bool = True
    """With latent dynamics, an object also reads its last state, and a gate keeps part of it."""
    marks: int = 0
    """With latent dynamics, a state also records which of this many templates were played on it."""
    word_marks: int = 0
    """With latent dynamics, this much more of a state records the words before its name."""
    relations: int = 5
    """Relations of GATA's continuous graph, each with its inverse."""
    recall: bool = False
    """That graph is also pre-trained to recall earlier texts, and their maxima update it."""
    name_doubt: float = 0.0
    """A command has at least this share of the chance that it would have if the objects were
    anonymous. So a name alone, as of a rare shelf, never rules a command out."""

    @property
    def whole_state_size(self) -> int:
        return self.state_size + 2 * self.marks + self.word_marks

    @staticmethod
    def of(config: Config) -> "Layout":
        model = config.model
        network = "earlier" if model.network == "main" else model.network  # for a baseline
        switches = _usual(network, flatten(config.to_dict()))
        switches |= model.stored_parts
        if switches["reads_candidates"]:
            switches["name_doubt"] = 0.0  # it doubts no command
        fields: dict[str, Any] = asdict(model) | switches | {"network": network}
        return Layout(**fields)


_PUBLISHED = {
    "text_encoder": "transformer",
    "all_objects": True,
    "mentions": False,
    "previous_bonus": False,
    "masked": True,
    "named_objects": False,
    "reward_context": True,
}
LAYOUTS: dict[str, dict[str, Any]] = {
    "earlier": {},
    "sentences": {"sentences": True, "reads_candidates": False, "tagger": True},
    "published": _PUBLISHED,
    "no-attention": _PUBLISHED | {"attention": False},
}
"""The values of `model.network`, with what each changes in the defaults of `Layout`."""
_PUBLISHED_LATENT = {"latent_relations": 4, "carry": False, "previous_bonus": True}
_LATENT = {
    "earlier": {"latent_relations": 4, "marks": 24},
    "sentences": {"latent_relations": 4, "marks": 24},
    "published": _PUBLISHED_LATENT,
    "no-attention": _PUBLISHED_LATENT,
}
"""What the objective `ss` changes in each."""
_WORD_MARKS = 127  # of the earlier reader, when it has no labels at all
_BASELINES = {
    "kg-a2c": {"attention": False},
    "gata-og": {"recall": True},
    "gata-coc": {"recall": True},
}
_BASELINE_EMBEDDINGS = 32  # their largest size

EXTRACTOR = Layout(
    network="earlier",
    width=64,
    state_size=48,
    vocabulary=2048,
    graph_layers=2,
    mixing_size=96,
    object_weights="shared+own",
    hide_identity=1.0,
    swap_identity=0.0,
)
"""Of the object extractor (A.4). No stored file records it."""
_DEFAULTS = {field.name: field.default for field in fields(Layout)[len(fields(ModelSettings)) :]}


def nearest(flat: dict[str, Any]) -> dict[str, Any]:
    """For a stored run's switches: the settings that name its layout, and how it differs."""
    stored = {name: flat.get(f"model.{name}", flat.get(f"baseline.{name}")) for name in _DEFAULTS}
    stored["binding"] = stored["binding"] if stored["sentences"] else 0
    stored["name_doubt"] = 0.0  # which tells no network from another
    differences = {}
    for network in LAYOUTS:
        usual = _usual(network, flat)
        changed = [name for name in stored if stored[name] != usual[name]]
        differences[network] = [f"{name} = {as_typed(stored[name])}" for name in changed]
    network = min(differences, key=lambda name: len(differences[name]))
    return {"model.network": network, "model.stored_layout": differences[network]}


def _usual(network: str, flat: dict[str, Any]) -> dict[str, Any]:
    """The switches of a network, in a run with those settings."""
    switches, size = _DEFAULTS | LAYOUTS[network], flat.get("model.width")
    switches["listed_names"] = bool(flat.get("games.env") or flat.get("games.transcripts"))
    if flat.get("objective.kind") == "ss":
        switches |= _LATENT[network]
        if flat.get("model.dynamics") == "generating":
            switches["carry"] = True
        if network == "earlier" and flat.get("labels.source") == "none":
            switches["word_marks"] = _WORD_MARKS
    if (agent := str(flat.get("agent"))) not in ("ootd", "oo-dqn"):
        switches |= {"text_encoder": "transformer"} | _BASELINES.get(agent, {})
        size = min(size, _BASELINE_EMBEDDINGS) if isinstance(size, int) else size
    return switches | {"word_size": size, "node_size": size}
