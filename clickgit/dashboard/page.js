"use strict";
// Every text from the data goes in as a text node, never as markup.

const STATES = ["failed", "stale", "running", "never started", "current", "reused"];
const APPROVALS = {
  "relayed": "in the user's words, as relayed by the agent",
  "explicit-prompt": "explicitly, in a prompt",
  "explicit-terminal": "explicitly, at the user's terminal",
};
const POLL_MS = 1000;
const byId = (id) => document.getElementById(id);
const drawn = new Map();

function make(tag, classes, ...children) {
  const node = document.createElement(tag);
  node.className = classes;
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

const tone = (state) => state.replaceAll(" ", "-");
const badge = (state, text = state) => make("span", `state ${tone(state)}`, text);
const quiet = (text) => text && make("p", "quiet", text);
const name = (text) => make("span", "name", text);
const kind = (label) => make("span", `kind ${label}`, label);
const plural = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const titled = (node, title) => Object.assign(node, { title });
const some = (names) => names.slice(0, 4).join(", ") + (names.length > 4 ? ` and ${names.length - 4} more` : "");

function duration(seconds) {
  if (seconds >= 7200) return `${(seconds / 3600).toFixed(1)} h`;
  return seconds >= 120 ? `${Math.round(seconds / 60)} min` : `${seconds.toFixed(1)} s`;
}

function folded(key, summary, children) {
  const node = make("details", "", make("summary", "", summary), children);
  node.dataset.key = key;
  return node;
}

// A section is drawn again only if its data changed, and keeps open what the reader opened.
function draw(id, data, title, build) {
  const text = JSON.stringify(data), section = byId(id);
  if (drawn.get(id) === text) return;
  drawn.set(id, text);
  const open = new Set([...section.querySelectorAll("details[open]")].map((it) => it.dataset.key));
  section.replaceChildren(make("h2", "", title), ...build(data).flat().filter(Boolean));
  for (const details of section.querySelectorAll("details")) details.open = open.has(details.dataset.key);
}

const counted = (items) => STATES.map((state) => [state, items.filter((it) => it.state === state).length]);
const byUrgency = (items) => [...items].sort((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state));

function drawVerdict(view) {
  const counts = counted(view.checks), total = view.checks.length;
  const open = counts.slice(0, 4).filter(([, number]) => number).map(([state, number]) => `${number} ${state}`);
  let verdict = total === 1 ? "The one check is current" : `All ${total} checks are current`;
  if (open.length) verdict = `Of ${plural(total, "check")}: ${open.join(", ")}`;
  verdict = total ? verdict : "No check has run here yet";
  if (byId("verdict").textContent !== verdict) byId("verdict").textContent = verdict;
  document.title = `${verdict} · git click`;
  byId("place").textContent = ["git click", view.workspace || `exported ${new Date(view.time * 1000).toLocaleString()}`].join(" · ");
  const tiles = counts.map(([state, number]) => make("li", `${tone(state)} ${number ? "" : "none"}`, make("b", "", number), state));
  byId("tally").replaceChildren(...tiles);
}

function shardsOf(check) {
  if (!check.shards.length) return [];
  const tally = counted(check.shards).filter(([, number]) => number).map(([state, number]) => `${number} ${state}`);
  const cells = check.shards.map((it) => titled(make("i", tone(it.state)), `${it.shard}: ${it.state}`));
  const rows = byUrgency(check.shards).map((it) => make("div", "row", badge(it.state), name(it.shard), quiet(it.explanation)));
  return [make("div", "shards", cells), folded(check.label, `${plural(cells.length, "shard")}: ${tally.join(", ")}`, rows)];
}

function checkRows(checks) {
  if (!checks.length) return [make("p", "quiet", "Run one through git click, and it appears here: ", make("code", "", "git click verify -- pytest -q"))];
  return byUrgency(checks).map((it) =>
    make("div", "row", badge(it.state), name(it.label), it.state !== "running" && quiet(it.explanation), shardsOf(it)));
}

function mapRows(rows) {
  if (!rows.length) return [quiet("No input of a passed check has changed.")];
  const target = (it) => make("li", "", name(it.check), it.shards.length > 0 && quiet(`${plural(it.shards.length, "shard")}: ${some(it.shards)}`));
  const links = rows.map((it) => make("div", "link", name(it.input), " ", make("span", "quiet", it.change), make("ul", "", it.touches.map(target))));
  return [links.slice(0, 6), links.length > 6 && folded("more", `${links.length - 6} more`, links.slice(6))];
}

function contractRows(contract) {
  if (!contract) return [quiet("There is none. Put @Click in a prompt to work under one.")];
  const conditions = (id) => (contract.done_when || []).filter((it) => it.primary_evidence === id).map((it) => it.condition);
  const source = (it) => make("div", "row", badge(it.state), make("span", "", conditions(it.id).join(" ") || it.id),
    quiet(`${it.id} · ${it.kind}${["argv", "browser"].includes(it.kind) ? "" : " · the agent's word"}`));
  return [
    make("p", "", badge(contract.status), " ", make("span", "quiet", APPROVALS[contract.approval] || "waiting for approval")),
    contract.plain_language && make("p", "", contract.plain_language),
    make("ul", "promises", (contract.must_hold || []).map((it) => make("li", "", it))),
    contract.paths?.length > 0 && quiet(`Only these may change: ${contract.paths.join(", ")}`),
    contract.outside_boundary?.length > 0 && make("p", "", badge("failed", `Changed outside them: ${some(contract.outside_boundary)}`)),
    contract.sources.map(source),
    quiet(contract.id),
  ];
}

function plot({ bars, step }) {
  const top = Math.max(...bars.map((bar) => bar.run + bar.avoided));
  const format = step < 86400 ? { weekday: "short", hour: "numeric", minute: "numeric" } : { month: "short", day: "numeric" };
  const when = (bar) => new Date(bar.time * 1000).toLocaleString([], format);
  const piece = (bar, key) => {
    const node = make("span", key);
    node.style.height = `${top ? (100 * bar[key]) / top : 0}%`;
    return node;
  };
  const column = (bar) => titled(make("div", "", piece(bar, "run"), piece(bar, "avoided")),
    `${when(bar)}: ran ${duration(bar.run)}, avoided about ${duration(bar.avoided)}`);
  const legend = `Solid: run. Hatched: avoided. The tallest bar has ${duration(top)}.`;
  return [make("div", "plot", bars.map(column)), make("div", "axis", [when(bars[0]), legend, when(bars.at(-1))].map((it) => make("span", "", it)))];
}

function historyRows(history) {
  if (!history.runs) return [quiet("Nothing has run yet.")];
  const figure = (seconds, words, label) => make("li", "", make("b", "", duration(seconds)), `${words} `, kind(label));
  const { shadow } = history;
  const event = (it) => make("div", "row", badge(it.state), name(it.label),
    quiet(`${new Date(it.time * 1000).toLocaleString()} · ${it.state === "reused" ? "avoided about" : "ran"} ${duration(it.seconds)}`));
  return [
    make("ul", "figures",
      figure(history.measured_seconds, `in ${plural(history.runs, "run")}`, "measured"),
      figure(history.estimated_seconds_avoided, "avoided by reuse", "estimate"),
      shadow.predicted_reuses > 0 && figure(shadow.predicted_seconds,
        `in ${plural(shadow.predicted_reuses, "shadow run")} that would have been reused, ${shadow.wrong} wrongly`, "prediction")),
    plot(history),
    folded("recent", "The latest runs and reuses", history.recent.map(event)),
  ];
}

function coverageRows(commits) {
  if (!commits.some((it) => it.checks.length)) return [make("p", "quiet", "No named check is committed. ", make("code", "", "git click init"), " proposes some.")];
  const finding = (it) => titled(badge(it.covered ? "covered" : "not covered", it.name + (it.covered ? "" : " (not covered)")), it.why || "");
  return commits.map((it) => make("div", "row commit", name(it.commit.slice(0, 7)), it.subject && make("span", "", it.subject),
    make("div", "", it.checks.length ? it.checks.map(finding) : quiet("no check is required"))));
}

function flakyRows(labels) {
  return labels.length ? labels.map((it) => make("div", "link", name(it), quiet("It failed on inputs that it had passed on."))) : [quiet("None has been seen.")];
}

function drawEvidence(view) {
  drawVerdict(view);
  draw("checks", view.checks, "Checks", checkRows);
  draw("map", view.map, "What changed, and what it touches", mapRows);
  draw("contract", view.contract, "Contract", contractRows);
  draw("history", view.history, "History", historyRows);
  draw("flaky", view.checks.filter((it) => it.flaky).map((it) => it.label), "Flaky checks", flakyRows);
}

const drawCoverage = (commits) => draw("coverage", commits, "Coverage of recent commits", coverageRows);

function benchmarkRows(report) {
  if (report.format !== "git-click-history" || report.version !== 1) throw new Error();
  const row = (tag, cells) => make("tr", "", cells.map((it) => make(tag, "", String(it))));
  const totals = Object.entries(report.totals).map(([way, it]) =>
    row("td", [way, duration(it.seconds), it.slower_steps, `${it.worst_ratio.toFixed(2)}x`, it.stale_passes, it.wrong_failures]));
  const head = row("th", ["Run", "Time", "Slower steps", "Worst step", "Stale passes", "Wrong failures"]);
  return [make("table", "", head, totals), quiet(plural(report.steps.length, "commit"))];
}

byId("file").addEventListener("change", async ({ target }) => {
  try {
    byId("benchmark").replaceChildren(...benchmarkRows(JSON.parse(await target.files[0].text())));
  } catch {
    byId("benchmark").replaceChildren(quiet("That file is not a history benchmark."));
  }
});

// A hidden page asks for nothing, so that the server can end when nobody looks.
async function watch(path, show, pause) {
  const headers = { Authorization: `Bearer ${new URLSearchParams(location.search).get("token")}` };
  for (;;) {
    const began = performance.now();
    try {
      if (!document.hidden) {
        const response = await fetch(path, { headers }), body = await response.json();
        if (!response.ok) throw new Error(body.detail);
        show(body);
        byId("trouble").hidden = true;
      }
    } catch (error) {
      const why = error instanceof TypeError ? "The dashboard has stopped. Start it again with: git click dashboard start" : error.message;
      Object.assign(byId("trouble"), { hidden: false, textContent: `What you see may be out of date. ${why}` });
    }
    // In a large repository, looking must not take a processor from the checks.
    await new Promise((resume) => setTimeout(resume, Math.max(pause, 4 * (performance.now() - began))));
  }
}

const exported = JSON.parse(byId("data").textContent);
if (exported) {
  drawEvidence(exported);
  drawCoverage(exported.coverage);
} else {
  watch("api/evidence", drawEvidence, POLL_MS);
  watch("api/coverage", drawCoverage, 5 * POLL_MS);
}
