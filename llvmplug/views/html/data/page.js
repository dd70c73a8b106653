"use strict";

// The system chooses light or dark, and the button overrides it.
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const looks = document.documentElement.classList;
looks.toggle("dark", prefersDark.matches);
prefersDark.addEventListener("change", () => looks.toggle("dark", prefersDark.matches));
document.getElementById("theme").addEventListener("click", () => looks.toggle("dark"));

// Pointing at a source line or an instruction lights it in every pane.
document.addEventListener("mouseover", (event) => {
  for (const lit of document.querySelectorAll(".lit")) lit.classList.remove("lit");
  const item = event.target.closest("[data-index], [data-line]");
  if (!item) return;
  const panes = item.closest(".prediction");
  const all = [...panes.querySelectorAll("[data-index], [data-line]")];
  const key = "index" in item.dataset ? "index" : "line";
  const direct = all.filter((other) => other.dataset[key] === item.dataset[key]);
  const indices = new Set(direct.map((other) => other.dataset.index));
  const lines = new Set(direct.map((other) => other.dataset.line));
  for (const other of all) {
    const { index, line } = other.dataset;
    if (index === undefined ? lines.has(line) : indices.has(index)) other.classList.add("lit");
  }
  if (key !== "index") return;
  for (const edge of panes.querySelectorAll(`[data-ends~="${item.dataset.index}"]`)) {
    edge.classList.add("lit");
  }
});

// A page has at most one index, which sorts by any column and filters by any text.
const index = document.querySelector("table.index");
index?.tHead.addEventListener("click", (event) => {
  const heading = event.target.closest("th");
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const compare = heading.classList.contains("number")
    ? (a, b) => (parseFloat(text(a)) || 0) - (parseFloat(text(b)) || 0)
    : (a, b) => text(a).localeCompare(text(b), "en", { numeric: true });
  const body = index.tBodies[0];
  for (const row of [...body.rows].sort((a, b) => sign * compare(a, b))) body.append(row);
});
document.getElementById("filter")?.addEventListener("input", (event) => {
  const wanted = event.target.value.toLowerCase();
  for (const row of index.tBodies[0].rows) {
    row.hidden = !row.textContent.toLowerCase().includes(wanted);
  }
});
