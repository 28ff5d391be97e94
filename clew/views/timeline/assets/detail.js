// The pane that shows the selected row in full.

function showDetail(row, fact) {
  const timing = row.timed && `${duration(row.end - row.start)}, starting at ${duration(row.start)}`;
  const size = row.step && `${count(row.tokens)} of ${count(row.window)} tokens in`;
  const about = [row.model, size, row.model && `${count(row.written)} out`, timing];
  const pane = element(
    "div",
    { className: `${row.kind} ${row.state}` },
    element("h2", {}, [row.name, row.tool].filter(Boolean).join(" ")),
    element("p", { className: "faint" }, about.filter(Boolean).join(" · ")),
    (row.state !== "ok" || !row.sections.length) && element("p", {}, row.summary),
    fact && evidence(fact),
    row.sections.flatMap(([title, text]) => section(title, text, title.startsWith("Result") && fact)),
    row.step && consequences(row),
    row.step && promptOf(row),
  );
  byId("detail").replaceChildren(pane);
  byId("detail").scrollTop = 0;
  const found = pane.querySelector("pre mark");
  if (found?.getBoundingClientRect().bottom > innerHeight) found.scrollIntoView({ block: "center" });
}

function section(title, text, fact) {
  return [element("h3", {}, title), element("pre", {}, fact ? marked(text, fact) : text)];
}

function evidence(fact) {
  const sources = fact.results.flatMap((id) => [" ", calls.has(id) ? link(id, calls.get(id), fact) : id]);
  const label = `: ${fact.label}${fact.value === fact.text ? "" : ` = ${fact.value}`}, from`;
  return element("div", { className: "evidence" }, element("b", {}, fact.text), label, sources);
}

// A derived figure, such as a total, stands nowhere in the result, and then nothing is marked.
function marked(text, fact) {
  const forms = [fact.value, fact.value.replaceAll(",", ""), fact.text].filter(Boolean);
  const escaped = forms.map((form) => form.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const parts = text.split(new RegExp(`(?<![\\w.-])(${escaped.join("|")})(?![.,]?\\d)`));
  return parts.map((part, index) => (index % 2 ? element("mark", {}, part) : part));
}

function consequences(step) {
  const lines = [];
  for (let index = run.rows.indexOf(step) + 1; run.rows[index]?.depth > step.depth; index++) {
    const row = run.rows[index];
    lines.push(element("p", {}, link(row.name, row), ` ${row.summary}`));
  }
  return lines.length ? [element("h3", {}, "What came of it"), ...lines] : [];
}

// A prompt holds only what is new: its first `shared` messages are those of the one before it.
function messagesOf(prompt) {
  const parts = [prompt.messages];
  for (let missing = prompt.shared; missing > 0; missing = Math.min(missing, prompt.shared)) {
    prompt = run.prompts[prompt.previous];
    parts.push(prompt.messages.slice(0, Math.max(0, missing - prompt.shared)));
  }
  return parts.reverse().flat();
}

function promptOf(step) {
  const prompt = run.prompts[step.prompt];
  const folded = (title, open, ...content) => element("details", { open }, element("summary", {}, title), ...content);
  const message = ([role, text]) => folded(role, true, element("pre", {}, text));
  const schema = (title, index) => index !== null && folded(title, false, element("pre", {}, run.schemas[index]));
  const before = folded(`messages unchanged from the prompt before (${count(prompt.shared)})`, false);
  // Built on demand, as a late step can have thousands.
  const fill = () => before.append(...messagesOf(prompt).slice(0, prompt.shared).map(message));
  before.addEventListener("toggle", fill, { once: true });
  return [
    element("h3", {}, step.compacted ? "Prompt, after a compaction" : "Prompt"),
    schema("tools", prompt.tools),
    schema("reply schema", prompt.schema),
    prompt.shared > 0 && before,
    ...prompt.messages.map(message),
  ];
}

