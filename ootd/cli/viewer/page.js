// Steps through the episode. Whatever the game said enters the page as text nodes only.
const byId = (id) => document.getElementById(id);
const { title, review, frames } = JSON.parse(byId("episode").textContent);
const NOTABLE = 0.05;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const holds = (triples, triple) => triples.some((other) => other.join("\n") === triple.join("\n"));
const percent = (chance) => `${Math.round(100 * chance)} %`;

// The changes of `outcome`, underlined where `other` lacks them.
function changes(outcome, other) {
  const lines = [["added", "+"], ["removed", "\u2212"]].flatMap(([kind, sign]) =>
    outcome[kind].map((triple) => {
      const text = element("span", holds(other[kind], triple) ? "" : "wrong", triple.join(" "));
      return element("div", kind, `${sign} `, text);
    }));
  return lines.length ? lines : ["no change"];
}

function outcomeTable({ expected, real }) {
  if (!expected) return element("p", "note", "Nothing was imagined for this step.");
  const row = (name, ...cells) =>
    element("tr", "", element("th", "", name), ...cells.map((cell) => element("td", "", ...[cell].flat())));
  return element("table", "",
    element("tr", "", ...["", "imagined", "real"].map((name) => element("th", "", name))),
    row("reward", expected.reward.toFixed(2), `${real.reward}`),
    row("ending", `win ${percent(expected.won)}, loss ${percent(expected.lost)}`,
      real.won ? "won" : real.lost ? "lost" : "goes on"),
    row("news", percent(expected.reveals), ""),
    row("belief", changes(expected, real), changes(real, expected)));
}

function branch(option, open, played) {
  const { reward = 0, won = 0, lost = 0, reveals = 0 } = option.expected ?? {};
  const chances = Object.entries({ win: won, loss: lost, news: reveals }).filter(([, x]) => x >= NOTABLE);
  const notes = [
    `value ${option.value.toFixed(2)}`,
    ...(option.visits ? [`${option.visits} visit${option.visits > 1 ? "s" : ""}`] : []),
    ...(Math.abs(reward) >= NOTABLE ? [`reward ${reward.toFixed(1)}`] : []),
    ...chances.map(([name, chance]) => `${name} ${percent(chance)}`),
  ];
  const label = [
    element("span", option.command === played ? "played" : "", option.command),
    element("span", "note", notes.join(", ")),
  ];
  if (!option.then.length) return element("div", "leaf", ...label);
  const below = option.then.map((next, rank) => branch(next, open && rank === 0));
  return Object.assign(element("details", "", element("summary", "", ...label), ...below), { open });
}

function goalLines({ goal, graph }) {
  const lines = [...new Set(goal.map(([subject]) => subject))].map((subject) => {
    const wants = goal.filter((triple) => triple[0] === subject)
      .map((triple) => triple.slice(1).join(" ") + (holds(graph, triple) ? " \u2713" : ""));
    return element("div", "", subject, element("span", "note", wants.join(", ")));
  });
  return lines.length ? lines : ["None has been read yet."];
}

function planLines({ plan, departure }) {
  const off = departure.map((line) => element("div", "wrong", line));
  return [
    ...(off.length ? [element("p", "", "The world departed from the last plan:", ...off)] : []),
    ...(plan.length ? [element("ol", "", ...plan.map((command) => element("li", "", command)))] : []),
  ];
}

function show() {
  const at = Math.max(0, Math.min(frames.length - 1, parseInt(location.hash.slice(1)) || 0));
  const frame = frames[at], { step, real } = frame;
  byId("slider").value = at;
  byId("back").disabled = at === 0;
  byId("next").disabled = at === frames.length - 1;
  byId("position").textContent = `step ${at} of ${frames.length - 1}, ${frame.points}`;
  byId("command").textContent = at ? `> ${step.action}` : "";
  byId("text").textContent = step.text;
  byId("verdict").textContent = frame.verdict;
  byId("outcome").replaceChildren(outcomeTable(frame));
  const options = frame.options.map((option, rank) => branch(option, rank === 0, frames[at + 1]?.step.action));
  byId("tree").replaceChildren(...(options.length ? options : ["The game is over."]));
  byId("goal").replaceChildren(...goalLines(frame));
  byId("plan").replaceChildren(...planLines(frame));
  byId("plan").parentElement.hidden = !byId("plan").children.length;
  const edge = ([subject, relation, target], change) => ({ subject, relation, target, change });
  byId("graph").replaceChildren(drawGraph([
    ...frame.graph.map((triple) => edge(triple, holds(real.added, triple) ? "added" : "kept")),
    ...real.removed.map((triple) => edge(triple, "removed")),
  ]));
}

function go(at) {
  history.replaceState(null, "", `#${Math.max(0, Math.min(frames.length - 1, at))}`);
  show();
}

const move = (by) => go(Number(byId("slider").value) + by);
document.title = byId("title").textContent = title;
byId("review").textContent = review;
byId("review").parentElement.hidden = !review;
byId("slider").max = frames.length - 1;
byId("slider").oninput = () => move(0);
byId("back").onclick = () => move(-1);
byId("next").onclick = () => move(1);
onkeydown = ({ key, target }) => {
  if (target !== byId("slider") && (key === "ArrowLeft" || key === "ArrowRight")) move(key === "ArrowLeft" ? -1 : 1);
};
onhashchange = show;
show();
