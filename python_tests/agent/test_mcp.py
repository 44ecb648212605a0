"""`ootd mcp`, driven by the official client."""

import asyncio
import os
import sys

import pytest
from bedroom import BED, DESK, OPENING, TAKE

import ootd
from ootd.cli import main
from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.environment import TextWorldEnv
from ootd.envs.textworld.levels import benchmark

mcp = pytest.importorskip("mcp")


def with_client(server, play):
    async def talk():
        async with mcp.Client(server) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                if result.is_error:
                    return {"error": result.content[0].text}
                return result.structured_content.get("result", result.structured_content)

            return await play(call)

    return asyncio.run(talk())


@pytest.fixture
def server():
    from ootd.cli.mcp_tools import new_server

    agent = ootd.load("household")
    return new_server(agent.world, agent._player)


def test_the_command_serves_a_whole_game_on_its_standard_streams(game_cache, tmp_path):
    env = TextWorldEnv(obtain(benchmark(4, "valid")[:1]))

    async def play(call):
        text, info = env.reset(seed=0)
        game = (await call("begin", text=text))["game"]
        for _ in range(60):
            command = await call("suggest", game=game)
            text, _, is_over, _, info = env.step(command)
            await call("observe", game=game, command=command, text=text)
            if is_over:
                break
        return info["won"]

    arguments = ["-m", "ootd", "mcp", "cooking"]
    server = mcp.StdioServerParameters(
        command=sys.executable, args=arguments, env=dict(os.environ), cwd=tmp_path
    )
    assert with_client(server, play)


def test_several_games_are_followed_apart_and_at_once(server):
    async def follow(call, *steps):
        game = (await call("begin", text=OPENING))["game"]
        for command, text in steps:
            await call("observe", game=game, command=command, text=text)
        tools = [("check", {"command": TAKE[0]}), ("describe", {}), ("suggest", {})]
        return [await call(tool, game=game, **more) for tool, more in tools]

    async def play(call):
        return await asyncio.gather(follow(call, DESK), follow(call, DESK, BED))

    (here, at_desk, take), (away, at_bed, go_back) = with_client(server, play)
    assert (here["chance"] > 0.9, "player is at the desk 1" in at_desk, take) == (
        True,
        True,
        TAKE[0],
    )
    assert (away["missing"], away["first"]) == ([["player", "at", "desk 1"]], [DESK[0]])
    assert "player is at the bed 1" in at_bed and go_back == DESK[0]


def test_a_bad_call_says_what_to_do_and_ends_no_game(server):
    async def play(call):
        assert "Call begin" in (await call("describe", game=1))["error"]
        begun = await call("begin", text=OPENING)
        for tool, arguments, message in [
            ("begin", {"text": " "}, "Give the game's opening"),
            ("begin", {"text": "a " * 60_000}, "characters of text"),
            ("suggest", {"game": 2}, "Use a number from 1 to 1"),
            ("observe", {"game": 0, "command": "look", "text": ""}, "no game 0"),
            ("observe", {"game": 1, "text": DESK[1]}, "command"),
            ("observe", {"game": 1, "command": "a" * 2000, "text": ""}, "Shorten it"),
            ("check", {"game": "first", "command": "look"}, "integer"),
        ]:
            assert message in (await call(tool, **arguments))["error"]
        return begun["belief"], await call("describe", game=1), await call("begin", text=OPENING)

    before, now, second = with_client(server, play)
    assert before == now and second["game"] == 2


def test_a_text_that_means_nothing_to_the_model_is_said_to_the_client(server):
    async def play(call):
        return await call("begin", text="Voici une cuisine avec une pomme rouge sur la table.")

    assert "cannot follow the game" in with_client(server, play)["warnings"][0]


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr("ootd.cli.mcp.find_spec", lambda name: name == "mcp")
    with pytest.raises(SystemExit, match="pip install"):
        main(["mcp", "cooking"])
