"""Chats and ReAct text, as agents' harnesses save them."""

import json

import pytest

import ootd
from ootd.envs import transcripts

OPENING = "A hall.\nYour task: leave."
STEPS = [
    {"text": OPENING},
    {"command": "open door", "text": "It opens.\nYou see a yard."},
    {"command": "go out", "text": "Free!"},
]
WON = [*STEPS[:2], STEPS[2] | {"won": True, "reward": 1}]
TRACES = [
    f"{OPENING}\n> think: a door?\nOK.\n> open door\nIt opens.\nYou see a yard.\n> go out\nFree!\n",
    f"{OPENING}\n> Plan: go\n> open door\nIt opens.\nYou see a yard.\n>\n> go out\nFree!\n> stop",
    f"{OPENING}\nThought 1: A door.\nAction 1: open door\nObservation 1: It opens.\nYou see a yard."
    "\nThought 2: Good.\nSo I leave.\nAction 2: go out\nObservation 2: Free!",
    f"{OPENING}\r\nAct 1: open door\r\nObs 1: It opens.\r\nYou see a yard.\r\nAct 2: go out\r\n"
    "Obs 2: Free!\r\n",
]


def chat(*texts, keys=("role", "content"), roles=("user", "assistant")):
    return [{keys[0]: roles[at % 2], keys[1]: text} for at, text in enumerate(texts)]


ANSWERS = STEPS[1]["text"], "Free!"
PLAIN = chat(OPENING, "open door", ANSWERS[0], "go out", ANSWERS[1])
CHATS = [
    [{"role": "system", "content": "Play well."}, *PLAIN, {"role": "assistant", "content": "look"}],
    chat(*(m["content"] for m in PLAIN), keys=("from", "value"), roles=("human", "gpt")),
    [message | {"content": [{"type": "text", "text": message["content"]}]} for message in PLAIN],
    chat(
        OPENING, "think: hm", "OK.", "> open door", ANSWERS[0], "<think>a\nb</think>go out", "Free!"
    ),
    chat(
        "Answer with a thought and an action.",
        "OK. I will.",
        OPENING,
        "Thought: A door.\nAction: open door",
        f"Observation: {ANSWERS[0]}",
        "THOUGHT: Good.\n ACTION: go out\n",
        "Observation: Free!",
    ),
    chat(OPENING, "Hm. <action>open door</action>", ANSWERS[0], "<action>go out</action>", "Free!"),
]


@pytest.mark.parametrize("trace", TRACES)
def test_a_trace_gives_its_commands_and_no_thought(trace):
    assert ootd.read_react(trace) == STEPS


@pytest.mark.parametrize("messages", CHATS)
def test_a_chat_gives_its_commands_and_no_thought(messages):
    assert ootd.read_chat(messages, won=True) == WON


FILES = {
    "a trace a line": json.dumps({"name": "x", "result": True, "traj": TRACES[0]}),
    "a chat a line": json.dumps({"messages": PLAIN, "success": 1}) + "\n",
    "a list of chats": json.dumps([{"conversations": CHATS[1], "reward": 1.0}], indent=2),
    "one record": "\ufeff"
    + json.dumps({"won": True, "chat": PLAIN}, indent=1).replace("\n", "\r\n"),
    "a list of steps": json.dumps([WON]),
    "our lines": "\n".join(map(json.dumps, WON)),
}


def steps_in(path, content):
    path.write_bytes(content.encode())
    return [episode.steps for episode in transcripts.read([path])]


@pytest.mark.parametrize("form", FILES)
def test_a_file_of_any_form_gives_the_same_episode(form, tmp_path):
    assert steps_in(tmp_path / "log", FILES[form]) == [transcripts.from_python([WON])[0].steps]


@pytest.mark.parametrize("content", [TRACES[0], json.dumps(PLAIN, indent=4)])
def test_a_file_may_be_one_episode_with_no_outcome(content, tmp_path):
    ((*_, last),) = steps_in(tmp_path / "log", content)
    assert (last.action, last.is_final) == ("go out", False)


def test_an_episode_that_was_not_won_is_not_taken_for_lost(tmp_path):
    ((*_, last),) = steps_in(tmp_path / "log", json.dumps({"traj": TRACES[0], "result": False}))
    assert (last.last, last.won, last.lost) == (True, False, False)


def test_an_opening_that_shows_a_prompt_is_no_trace(tmp_path):
    lines = [{"text": "Type, as in:\n> look\nA hall."}, STEPS[1]]
    ((opening, _),) = steps_in(tmp_path / "log", "\n".join(map(json.dumps, lines)))
    assert opening.text == lines[0]["text"]


def test_a_log_with_no_candidates_is_written_with_its_rejections(tmp_path):
    (episode,) = transcripts.from_python([[STEPS[0], STEPS[1] | {"rejected": True}, STEPS[2]]])
    transcripts.write(tmp_path / "log", [episode.steps])
    assert [step.foreign for step in episode.steps] == [False, True, False]
    assert transcripts.read([tmp_path / "log"])[0].steps == episode.steps


BAD = {
    "message 2 has the role judge": json.dumps(chat("a", "b", roles=("user", "judge"))),
    "line 1: result must be true or false": json.dumps({"traj": TRACES[0], "result": "yes"}),
    "keys a and b both hold an episode": json.dumps({"a": PLAIN, "b": PLAIN}),
    "no line begins with": "Just some notes.",
    r"not JSON .*line 4": json.dumps(PLAIN, indent=1).replace(",", "", 1),
    "line 2: it has admissible_commands, and": "\n".join(
        map(json.dumps, [STEPS[0], STEPS[1] | {"admissible_commands": ["go out"]}])
    ),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_log_is_reported_with_its_cause(message, tmp_path):
    with pytest.raises(ootd.OotdError, match=f"my log.*{message}"):
        steps_in(tmp_path / "my log", BAD[message])


def test_the_readers_name_what_they_cannot_read():
    with pytest.raises(ootd.OotdError, match="must be a list, not str"):
        ootd.read_chat(TRACES[0])
    with pytest.raises(ootd.OotdError, match="must be a string, not list"):
        ootd.read_react(PLAIN)
