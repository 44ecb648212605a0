"""Small games for ALFWorld's own rules and grammar."""

import json
from pathlib import Path

PLACES = {"Fridge": 1, "Microwave": 1, "CounterTop": 1, "Cabinet": 2, "SinkBasin": 1}
THINGS = [("Apple", "Fridge", 0), ("Apple", "CounterTop", 0), ("Mug", "Cabinet", 1)]
THINGS += [("DeskLamp", "CounterTop", 0)]
_PLACED = "(exists (?r - receptacle) (exists (?o - object) (and {} (inReceptacle ?o ?r))))"
TASKS = {
    "put a hot apple in cabinet.": _PLACED.format(
        "(objectType ?o AppleType) (receptacleType ?r CabinetType) (isHot ?o)"
    ),
    "put two apple in microwave.": """(exists (?r - receptacle) (exists (?o1 - object) (and
        (objectType ?o1 AppleType) (receptacleType ?r MicrowaveType) (inReceptacle ?o1 ?r)
        (exists (?o2 - object) (and (not (= ?o1 ?o2)) (objectType ?o2 AppleType)
        (inReceptacle ?o2 ?r))))))""",
    "look at mug under the desklamp.": """(exists (?ot - object ?r - receptacle ?a - agent
        ?l - location) (and (objectType ?ot DeskLampType) (isToggled ?ot) (atLocation ?a ?l)
        (receptacleAtLocation ?r ?l) (inReceptacle ?ot ?r)))
        (exists (?o - object ?a - agent) (and (objectType ?o MugType) (holds ?a ?o)))""",
}
_EARLIER = {
    '"move {o} to {r}"': '"put {o} in/on {r}"',
    "You move the {o.name} to the": "You put the {o.name} in/on the",
    "You arrive at {r.name}": "You arrive at {lend.name}",
}


def _id(kind, number):
    return f"Sink_bar_{number}_bar_SinkBasin" if kind == "SinkBasin" else f"{kind}_bar_{number}"


def problem(goal):
    objects, facts = ["agent1 - agent", "loc_bar_start - location"], []
    objects += [f"{kind}Type - rtype" for kind in PLACES]
    objects += [f"{kind}Type - otype" for kind in sorted({thing[0] for thing in THINGS})]
    for kind, number in ((name, n) for name in PLACES for n in range(PLACES[name])):
        place, spot = _id(kind, number), f"loc_bar_{list(PLACES).index(kind)}_{number}"
        objects += [f"{place} - receptacle", f"{spot} - location"]
        facts += [f"receptacleType {place} {kind}Type", f"receptacleAtLocation {place} {spot}"]
        facts += [f"canContain {kind}Type {thing}Type" for thing in ("Apple", "Mug")]
        facts += [f"openable {place}"] * (kind in ("Fridge", "Microwave", "Cabinet"))
    for number, (kind, *place) in enumerate(THINGS):
        thing, uses = _id(kind, number), ["pickupable", "heatable", "coolable", "cleanable"]
        objects.append(f"{thing} - object")
        facts += [f"objectType {thing} {kind}Type", f"inReceptacle {thing} {_id(*place)}"]
        facts += [f"{use} {thing}" for use in (["toggleable"] if kind == "DeskLamp" else uses)]
    init = " ".join(f"({fact})" for fact in ["atLocation agent1 loc_bar_start", *facts])
    return (
        f"(define (problem small) (:domain alfred) (:objects {' '.join(objects)})\n"
        f"(:init {init})\n(:goal (and {goal})))"
    )


def write_game(folder, task, is_earlier=False):
    from alfworld.info import ALFRED_PDDL_PATH, ALFRED_TWL2_PATH

    domain, grammar = (Path(at).read_text() for at in (ALFRED_PDDL_PATH, ALFRED_TWL2_PATH))
    for words in [("UNKNOWN GOAL.", task), *(_EARLIER.items() if is_earlier else ())]:
        assert words[0] in grammar
        grammar = grammar.replace(*words)
    game = {"pddl_domain": domain, "grammar": grammar, "pddl_problem": problem(TASKS[task])}
    game["solvable"] = True
    folder.mkdir(parents=True)
    (folder / "game.tw-pddl").write_text(json.dumps(game))
    return folder / "game.tw-pddl"
