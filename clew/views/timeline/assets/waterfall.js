// The waterfall. Only the rows in view exist, and the time axis fits them, so a long run reads like a short one.

const ROW_HEIGHT = 24;
const list = byId("rows");
let listed = unfolded();
let selected = null;

// The rows, without the items of the jobs that are folded.
function unfolded() {
  let below = Infinity;
  return run.rows.filter((row) => {
    if (row.depth > below) return false;
    below = row.folded ? row.depth : Infinity;
    return true;
  });
}

// A click on a job's row opens it, and the next folds it again.
function toggle(row) {
  if (row.folded !== undefined && !byId("search").value.trim()) {
    row.folded = !row.folded;
    listed = unfolded();
  }
  select(row);
}

function draw() {
  byId("canvas").style.height = `${listed.length * ROW_HEIGHT}px`;
  const first = Math.floor(list.scrollTop / ROW_HEIGHT);
  const inView = listed.slice(first, Math.ceil((list.scrollTop + list.clientHeight) / ROW_HEIGHT));
  // A worker may span far more than its rows in view.
  const brief = inView.filter((row) => row.kind !== "worker");
  const timed = brief.length ? brief : inView;
  const from = Math.min(...timed.map((row) => row.start));
  const length = Math.max(0.001, ...timed.map((row) => row.end - from));
  const share = (moment) => 100 * Math.min(1, Math.max(0, (moment - from) / length));
  byId("canvas").replaceChildren(...inView.map((row, index) => rowElement(row, first + index, share)));
  const digits = length < 0.1 ? 3 : length < 10 ? 2 : 1;
  const ticks = timed.length ? [0, 0.5, 1].map((part) => `${(from + part * length).toFixed(digits)} s`) : [];
  byId("ticks").replaceChildren(...ticks.map((tick) => element("span", {}, tick)));
  list.setAttribute("aria-activedescendant", `row-${listed.indexOf(selected)}`);
}

function rowElement(row, index, share) {
  const label = element("span", { className: "label", title: row.summary }, element("b", {}, `${{ true: "▸ ", false: "▾ " }[row.folded] ?? ""}${row.name}`), " ", row.summary);
  const bar = element("span", { className: "bar" });
  label.style.paddingLeft = `${row.depth * 16}px`;
  bar.style.left = `${share(row.start)}%`;
  bar.style.width = `${share(row.end) - share(row.start)}%`;
  const made = element(
    "div",
    { id: `row-${index}`, className: `row ${row.kind} ${row.state}`, onclick: () => toggle(row) },
    label,
    element("span", { className: "time" }, row.timed && duration(row.end - row.start)),
    element("span", { className: "track" }, bar),
  );
  made.style.top = `${index * ROW_HEIGHT}px`;
  return Object.assign(made, { role: "treeitem", ariaLevel: row.depth + 1, ariaSelected: row === selected });
}

function select(row, fact) {
  if (!row) return;
  selected = row;
  const top = listed.indexOf(row) * ROW_HEIGHT;
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
  draw();
  showDetail(row, fact);
  markStep(row);
}

// Select a row that a search may have hidden, or that is far away.
function reveal(row, fact) {
  if (!listed.includes(row)) {
    let depth = row.depth;
    for (const above of run.rows.slice(0, run.rows.indexOf(row)).reverse()) {
      if (above.depth >= depth) continue;
      depth = above.depth;
      above.folded &&= false;
    }
    search((byId("search").value = ""));
  }
  const offset = listed.indexOf(row) * ROW_HEIGHT - list.scrollTop;
  if (offset < 0 || offset > list.clientHeight) list.scrollTop += offset - list.clientHeight / 2;
  select(row, fact);
}

function search(words) {
  const wanted = words.trim().toLowerCase();
  const textOf = (row) => (row.text ??= [row.name, row.summary, ...row.sections.flat()].join(" ").toLowerCase());
  listed = wanted ? run.rows.filter((row) => textOf(row).includes(wanted)) : unfolded();
  byId("matches").textContent = wanted ? `${count(listed.length)} of ${count(run.rows.length)} rows` : "";
  list.scrollTop = 0;
  draw();
}

function nextProblem() {
  const after = listed.indexOf(selected) + 1;
  select([...listed.slice(after), ...listed.slice(0, after)].find((row) => row.state === "problem"));
}

list.addEventListener("keydown", (event) => {
  const page = Math.floor(list.clientHeight / ROW_HEIGHT);
  const by = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }[event.key];
  if (!by) return;
  event.preventDefault();
  select(listed[Math.max(0, Math.min(listed.length - 1, listed.indexOf(selected) + by))]);
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === byId("search")) {
    if (event.key !== "Enter") return;
    list.focus();
    select(listed[0]);
  } else if (event.key === "/") {
    event.preventDefault();
    byId("search").select();
  } else if (event.key === "p") {
    list.focus();
    nextProblem();
  }
});

list.addEventListener("scroll", draw);
new ResizeObserver(draw).observe(list);
byId("search").addEventListener("input", (event) => search(event.target.value));

