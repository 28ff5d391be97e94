"use strict";
// What all parts of the page use. Strings only ever enter the document as text nodes, through `element`.

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("run").textContent);
const steps = run.rows.filter((row) => row.step).sort((a, b) => a.step - b.step);
const calls = new Map(run.rows.filter((row) => row.kind === "call").map((row) => [row.name, row]));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

function link(text, row, fact) {
  const onclick = (event) => {
    event.preventDefault();
    reveal(row, fact);
  };
  return element("a", { href: `#${anchor(row)}`, onclick }, text);
}

const anchor = (row) => row.name.replace(" ", "-");
const count = (number) => number.toLocaleString("en");

function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  return seconds < 600 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

