// The top of the page: the task, the answer and the chart of prompt sizes. Last, the page starts.

const chart = byId("chart");
const slots = Math.max(steps.length, 12);
const tallest = steps.reduce((most, step) => Math.max(most, step.window, step.tokens), 1);
const gap = steps.length < 150 ? 0.1 : 0;
const heightOf = (tokens) => 100 - (100 * tokens) / tallest;
const barOf = (step) => `M${step.step - 1 + gap} 100V${Math.min(98, heightOf(step.tokens))}H${step.step - gap}V100Z`;

function showAnswer({ pieces, facts, problems, unverified }) {
  const toEvidence = (text, fact) => {
    const source = calls.get(fact.results[0]);
    return source ? Object.assign(link(text, source, fact), { title: fact.label }) : text;
  };
  const shown = pieces.map(({ text, fact, problem }) => {
    if (problem !== undefined) return element("mark", { title: problems[problem] }, text);
    return fact === undefined ? text : toEvidence(text, facts[fact]);
  });
  const items = (contents) => element("ul", {}, contents.map((content) => element("li", {}, content)));
  const checked = facts.map((fact) => [toEvidence(fact.text, fact), `: ${fact.label}`]);
  byId("answer").append(element("p", {}, shown));
  if (problems.length) byId("answer").append(items(problems));
  if (unverified) byId("answer").append(element("p", {}, unverified));
  if (facts.length) {
    byId("answer").append(element("details", {}, element("summary", {}, `What was checked (${facts.length})`), items(checked)));
  }
}

function drawChart() {
  const compacted = steps.filter((step) => step.compacted);
  const paths = {
    bars: steps.map(barOf).join(""),
    window: `M0 ${heightOf(steps[0].window)}${steps.map((s) => `V${heightOf(s.window)}H${s.step}`).join("")}H${slots}`,
    // Many lines of full height would hide the bars.
    compactions: compacted.map((step) => `M${step.step - 1} 0V${compacted.length < 20 ? 100 : 12}`).join(""),
    current: "",
  };
  chart.setAttribute("viewBox", `0 0 ${slots} 100`);
  for (const [name, outline] of Object.entries(paths)) {
    const path = chart.appendChild(document.createElementNS(chart.namespaceURI, "path"));
    path.setAttribute("class", name);
    path.setAttribute("d", outline);
  }
  const largest = steps.reduce((most, step) => (step.tokens > most.tokens ? step : most));
  byId("legend").textContent =
    `by step, at most ${count(largest.tokens)} tokens · dashed: the window of ${count(largest.window)}` +
    (compacted.length ? ` · purple: compactions (${count(compacted.length)})` : "");
  chart.addEventListener("click", (event) => {
    const { left, width } = chart.getBoundingClientRect();
    const step = steps[Math.floor(((event.clientX - left) / width) * slots)];
    if (step) reveal(step);
  });
}

function markStep(row) {
  chart.querySelector(".current")?.setAttribute("d", row.step ? barOf(row) : "");
}

function followAddress() {
  const named = run.rows.find((row) => `#${anchor(row)}` === location.hash);
  if (named) reveal(named);
  return named;
}

document.title = `${run.id} · clew`;
byId("task").textContent = run.task;
Object.assign(byId("status"), { textContent: run.status, className: run.status });
byId("overview").textContent = [`run ${run.id}`, ...run.overview].map((part) => part.replace(" ", "\u00a0")).join(" · ");
byId("answer").hidden = !run.answer;
byId("sizes").hidden = !steps.length;
if (run.answer) showAnswer(run.answer);
if (steps.length) drawChart();
draw();
if (!followAddress()) select(run.rows[0]);
addEventListener("hashchange", followAddress);
list.focus({ preventScroll: true });
