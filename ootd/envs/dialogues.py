"""A language-model agent's episode, as chat messages or as ReAct text (docs/transcripts.md)."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ootd.envs import answers
from ootd.envs.answers import BadAnswer
from ootd.errors import OotdError

Line = dict[str, Any]
"""A step, with the keys of a transcript's line."""

_AGENTS = frozenset({"assistant", "gpt", "model", "ai", "agent"})
_WORLDS = frozenset({"user", "human", "tool", "observation", "environment", "function"})
_OUTCOMES = "won", "success", "is_success", "result", "reward"
_LABEL = r"[ \t]*(?:\*\*)?(?:{})(?: \d+)?(?:\*\*)?:(?:\*\*)?[ \t]*"
_ACTION = re.compile("^" + _LABEL.format("action|act") + r"\s*(.*)", re.I | re.M)
_TAGGED = re.compile(r"<action>(.*?)</action>", re.I | re.S)
_THINKING = re.compile(r"<(think|thinking|thought)>.*?</\1>", re.I | re.S)
_OBSERVATION = re.compile(_LABEL.format("observation|obs"), re.I)
_THOUGHT = re.compile(_LABEL.format("thought|think") + r"|think\[", re.I)
_NOTE = re.compile(r"\w+:\s")  # such as "Plan: ...", after the prompt sign
_TURN = re.compile(
    r"^(?:[ \t]*>[ \t]*|" + _LABEL.format("action|act") + r"|(?=thought(?: \d+)?:))", re.I | re.M
)


def read_chat(messages: Sequence[Mapping[str, Any]], won: bool | None = None) -> list[Line]:
    """An episode for `ootd.fit`, of messages with `role` and `content`, or `from` and `value`."""
    try:
        return with_outcome(from_chat(messages), won)
    except BadAnswer as error:
        raise OotdError(f"This chat cannot be read: {error}.") from None


def read_react(text: str, won: bool | None = None) -> list[Line]:
    """An episode for `ootd.fit`, of text in which ">" or "Action:" stands before each command."""
    try:
        return with_outcome(from_react(text), won)
    except BadAnswer as error:
        raise OotdError(f"This trace cannot be read: {error}.") from None


def from_record(record: object) -> list[Line] | None:
    """The episode that a JSON value holds as a chat or as ReAct text, if it holds one."""
    if is_chat(record):
        return from_chat(record)
    if not isinstance(record, Mapping) or "command" in record or "admissible_commands" in record:
        return None
    chats = [key for key in record if is_chat(record[key])]
    traces = [key for key in record if _is_react(record[key])]
    if len(found := chats or traces) > 1:
        raise BadAnswer(f"its keys {found[0]} and {found[1]} both hold an episode. Keep one")
    if not found or (found == ["text"] and not record.keys() & {*_OUTCOMES}):  # an opening
        return None
    lines = from_chat(record[found[0]]) if chats else from_react(record[found[0]])
    key = next((key for key in _OUTCOMES if record.get(key) is not None), None)
    if key == "reward":
        return with_outcome(lines, answers.checked_number(record[key], key) >= 1)
    return with_outcome(lines, answers.checked_flag(record[key], key) if key else None)


def is_chat(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, Mapping) and bool(first.keys() & {"role", "from"})


def _is_react(value: object) -> bool:
    return isinstance(value, str) and len(_turns(value)) > 1


def with_outcome(lines: list[Line], won: object) -> list[Line]:
    """An episode that was not won ran out of time, as far as anyone can tell."""
    if won is None or len(lines) < 2:
        return lines
    ending = {"won": True, "reward": 1} if answers.checked_flag(won, "won") else {"truncated": True}
    return [*lines[:-1], lines[-1] | ending]


def from_chat(messages: Any) -> list[Line]:
    """The opening is what the world said last before the first command."""
    if isinstance(messages, str | Mapping) or not isinstance(messages, Iterable):
        raise BadAnswer(f"the messages must be a list, not {type(messages).__name__}")
    said = [turn for number, message in enumerate(messages, 1) if (turn := _said(message, number))]
    said = [(is_agent, _THINKING.sub("", text)) for is_agent, text in said]
    is_marked = any(is_agent and _marked(text) is not None for is_agent, text in said)
    lines: list[Line] = []
    command: str | None = None
    for is_agent, text in said:
        if is_agent:
            command = _marked(text) if is_marked else _unmarked(text)
        elif command and lines:
            lines.append({"command": command, "text": _observed(text)})
            command = None
        elif len(lines) < 2 and not (lines and _is_acknowledgement(text)):
            lines = [{"text": _observed(text)}]
    if not lines:
        raise BadAnswer("it has no message from the user, who speaks for the game")
    return lines


def _said(message: object, number: int) -> tuple[bool, str] | None:
    """Whether the agent said it, and what. A system prompt is left out."""
    if not isinstance(message, Mapping):
        raise BadAnswer(f"message {number} must be a dictionary, not {type(message).__name__}")
    role = str(message.get("role", message.get("from"))).lower()
    content = message.get("content", message.get("value"))
    if role in ("system", "developer"):
        return None
    if role not in _AGENTS | _WORLDS:
        raise BadAnswer(f"message {number} has the role {role:.40}. Use user or assistant")
    if isinstance(content, list):
        content = "\n".join(
            str(part.get("text", "")) for part in content if isinstance(part, Mapping)
        )
    return role in _AGENTS, answers.checked_text(content, f"the content of message {number}")


def _marked(text: str) -> str | None:
    """The command after "Action:", or in an action tag. A thought in its place is none."""
    found = _TAGGED.findall(text) or _ACTION.findall(text)
    return (_unmarked(found[-1]) or "") if found else None


def _unmarked(text: str) -> str | None:
    """The last line, unless it is a thought."""
    last = text.strip().rpartition("\n")[2].strip().removeprefix(">").strip()
    return None if _THOUGHT.match(last) else last


def _observed(text: str) -> str:
    label = _OBSERVATION.match(text := text.strip())
    return text[label.end() :] if label else text


def _is_acknowledgement(text: str) -> bool:
    return _observed(text).lower().rstrip(".") == "ok"


def from_react(text: object) -> list[Line]:
    """What the game did not answer is no command, and neither is a thought or a labelled note."""
    if not isinstance(text, str):
        raise BadAnswer(f"it must be a string, not {type(text).__name__}")
    opening, *turns = _turns(text)
    if not turns:
        raise BadAnswer('no line begins with ">" or "Action:", and so it has no command')
    lines: list[Line] = [{"text": _observed(opening)}]
    for turn in turns:
        command, _, answer = turn.partition("\n")
        if (
            command.strip()
            and answer.strip()
            and not (_THOUGHT.match(command) or _NOTE.match(command))
        ):
            lines.append({"command": command.strip(), "text": _observed(answer)})
    return lines


def _turns(text: str) -> list[str]:
    opening, *turns = _TURN.split("\n".join(text.splitlines()))
    return [opening, *(turn for turn in turns if turn.strip())]
