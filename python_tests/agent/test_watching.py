"""`ootd play`, in the terminal and in a browser."""

import html
import io
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import textworld
from rich.console import Console
from stand_ins import compiled, use_no_workers

from ootd.cli import main, page
from ootd.cli.terminal import TerminalView
from ootd.envs.episode import Step
from ootd.envs.textworld.levels import benchmark
from ootd.experiments.watching import Option, ShownOutcome, ShownStep

SHORT_GAMES = Path(__file__).parents[1] / "release" / "format-1" / "os"  # a run of 10 moves a game
needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
ODD = "</script><b id=odd>[bold]x[/bold] \x1b[2J /* page.js */ :smile:"


def odd_step():
    triples = [(ODD, "at", "room"), (ODD, "needs", ODD)]
    outcome = ShownOutcome(triples, [], 0, 0, 0, 0)
    options = [Option(ODD, 1.0, 2, outcome, [Option(ODD, 0.5, 1, None, [])])]
    return ShownStep(
        Step(ODD, ODD, (ODD,)), 0, triples, triples[1:], outcome, outcome, options, ODD, [], []
    )


def rendered(path, step, script=""):
    """The page's markup after its scripts have run. The browser can reach no host."""
    shown = path.with_name("shown.html")
    shown.write_text(f"{path.read_text(encoding='utf-8')}<script>{script}</script>", "utf-8")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={path.parent / 'profile'}"]
    command = ["chromium", *flags, "--dump-dom", f"{shown.as_uri()}#{step}"]
    markup = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return markup[: markup.index("</main>")]


def part(markup, name):
    return re.search(rf'id="{name}".*?</(section|header)>', markup, re.DOTALL)[0]


def words(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup))


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    use_no_workers(monkeypatch)


@pytest.fixture(scope="module")
def game(game_cache):
    return str(compiled(benchmark(1, "valid")[:1])[0])


def test_with_no_arguments_the_shipped_agent_wins_and_shows_its_mind(game_cache, capsys):
    main(["play"])
    shown = capsys.readouterr().out
    assert re.search(r"Won after \d+ moves, with 11 of 11 points", shown)
    assert re.search(
        r"> examine cookbook\n.*?goal: [^\n]* is (sliced|diced|chopped)", shown, re.DOTALL
    )
    assert re.search(r"value +\d\.\d\d +eat meal\n", shown)
    assert "belief + meal in player" in shown
    assert "belief - meal in player" in shown


def test_a_goal_is_planned_for_and_judged_by_the_games_facts(game, capsys):
    main(
        [
            "play",
            game,
            "--text-alone",
            "--goal",
            "The knife is in the fridge",
            "--goal=oven is open",
        ]
    )
    shown = capsys.readouterr().out
    assert "goal: knife in fridge, oven is open\n" in shown
    assert re.search(r"plan: .*insert knife into fridge", " ".join(shown.split()))
    assert shown.endswith("The goal is reached.\n")
    with pytest.raises(SystemExit, match=r"has no 'kniffe'\. It has: .*knife"):
        main(["play", game, "--goal", "kniffe in fridge"])


@needs_chromium
def test_the_page_shows_the_goal_the_plan_and_a_departure(game, tmp_path, monkeypatch, capsys):
    path, goal = tmp_path / "goal.html", ["fridge is open", "knife in fridge"]
    monkeypatch.setattr("sys.stdin", io.StringIO("take knife from counter\nopen fridge\nquit"))
    main(["play", game, "--human", "--html", str(path), *(f"--goal={fact}" for fact in goal)])
    assert "Not reached: knife in fridge." in capsys.readouterr().out
    markup = rendered(path, 2)
    assert re.fullmatch(r".*fridgeis open \u2713knifein fridge", words(part(markup, "goal")))
    assert re.search(r"departed.*found .* in fridge.*insert knife", words(part(markup, "plan")))


def test_a_human_types_and_is_shown_what_the_model_expects(game, capsys, monkeypatch):
    typed = [
        "dance",
        "  EXAMINE counter ",
        "take cookbook from table",
        "take cookbook from counter",
        "",
        "quit",
    ]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed)))
    main(["play", game, "--human", "--planner", "dyna-q"])
    shown = capsys.readouterr().out
    assert shown.count("The game admits: ") == 2
    assert "> examine counter\nThe counter is" in shown
    assert re.search(r"expected \+ cookbook in player.*\n.*\nYou take the cookbook", shown)
    assert "Stopped after 3 moves" in shown


def test_from_text_alone_a_human_types_any_move_but_none_of_the_interpreters(
    game, capsys, monkeypatch
):
    typed = ["look. save", "restart", "take " + "é" * 150, "go up", "quit"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed)))
    main(["play", game, "--human", "--text-alone", "--planner", "dyna-q"])
    shown = capsys.readouterr().out
    assert shown.count("The model has: ") == 3
    assert "> go up\nYou can't go that way." in shown


@pytest.mark.parametrize("repeats", [False, True], ids=["no points", "endless points"])
def test_a_game_that_cannot_be_scored_can_be_watched(game_cache, repeats, tmp_path, capsys):
    maker, options = textworld.GameMaker(), textworld.GameOptions()
    maker.set_player(room := maker.new_room("attic"))
    room.add(coin := maker.new("o", "coin"))
    held = textworld.generator.Event(conditions=[maker.new_fact("in", coin, maker.inventory)])
    maker.quests = [
        textworld.generator.Quest([held], optional=True, repeatable=True, reward=1)
    ] * repeats
    options.path = str(tmp_path / "attic.z8")
    textworld.generator.compile_game(maker.build(), options)
    flags = ["--planner", "dyna-q", "--html", str(tmp_path / "page.html")]
    main(["play", str(SHORT_GAMES), options.path, *flags])
    assert re.search(r"Stopped after 10 moves, with \d+ points", capsys.readouterr().out)
    assert "Infinity" not in (tmp_path / "page.html").read_text(encoding="utf-8").split("frames")[1]


def test_a_games_text_stays_text_in_the_terminal():
    console = Console(file=io.StringIO(), force_terminal=True, width=500)
    show, step = TerminalView(console), odd_step()
    show.arrival(step)
    show.options(step)
    show.options(replace(step, plan=[ODD], departure=[ODD]))
    show.command(ODD, step.expected)
    shown = console.file.getvalue()
    assert "\x1b[32m" in shown
    assert "\x1b[2J" not in shown
    assert shown.count(ODD.replace("\x1b", "\N{REPLACEMENT CHARACTER}")) == 12
    assert shown.startswith(ODD.replace(" \x1b[2J", ""))  # the game's text, as a model reads it


@needs_chromium
def test_the_page_steps_through_text_graph_tree_and_outcomes(game, tmp_path, capsys):
    path = tmp_path / "my page é.html"
    main(["play", "cooking", game, "--planner", "dyna-q+mcts", "--html", str(path)])
    played = re.findall(r"^> (.*)", capsys.readouterr().out, re.MULTILINE)
    assert not re.search(r"\b(src|href)=", path.read_text(encoding="utf-8"))
    at = played.index("prepare meal") + 1
    markup = rendered(path, at - 1, 'byId("next").click()')
    assert f"step {at} of {len(played)}, 3 of 4 points" in words(part(markup, "position"))
    assert "Adding the meal to your inventory" in part(markup, "text")
    assert '<tspan class="added">meal</tspan>' in part(markup, "graph")
    assert '<tspan class="removed">' in part(markup, "graph")
    assert re.search(r"eat mealvalue \S+ \d+ visits, reward 1.0, win", words(part(markup, "tree")))
    assert words(part(markup, "outcome")).count("+ meal in player") == 2


@needs_chromium
def test_a_games_text_stays_text_in_the_page(tmp_path):
    page.write(tmp_path / "odd.html", ODD, [replace(odd_step(), plan=[ODD], departure=[ODD])] * 2)
    markup = rendered(tmp_path / "odd.html", 1)
    assert "<b id" not in markup
    assert ODD.replace(" \x1b[2J", "") in words(part(markup, "text"))  # as a model reads it
    for name in ("title", "command", "outcome", "tree", "goal", "graph", "plan"):
        assert ODD in words(part(markup, name))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["old.ulx"], "is Glulx"),
        (["zork.z5"], "is a .z5 story"),
        (["cooking", "nowhere.z8"], "is not a game"),
        (["no-run"], "is missing"),
        (["--html", "no/such/page.html"], "is not a folder"),
    ],
)
def test_what_cannot_be_played_gets_one_line(arguments, message):
    with pytest.raises(SystemExit, match=message):
        main(["play", *arguments])
