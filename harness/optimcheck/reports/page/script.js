"use strict";

// The page is whole without this script, which adds the buttons' work and the filters.
document.documentElement.classList.add("scripted");

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function enableCopying(button) {
  const code = button.parentElement.querySelector("code");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      // A page served over plain HTTP has no clipboard.
      getSelection().selectAllChildren(code);
      button.textContent = "Selected: copy it";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}

// Returns a function that lists the cells with the given values, and goes to them.
function enableFilters(section) {
  const PAGE = 50;
  const form = section.querySelector("form");
  const more = section.querySelector(".more");
  const { topic, text } = form.elements;
  const columns = all("select", form).filter((select) => select !== topic);
  const cells = all("tbody tr", section).map((row) => ({
    row,
    values: columns.map((_, index) => row.cells[index].textContent),
    topics: all("a", row).map((link) => link.textContent),
    words: [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" "),
  }));

  columns.forEach((select, index) => {
    const values = [...new Set(cells.map((cell) => cell.values[index]))];
    values.sort((a, b) => a.localeCompare(b));
    select.append(...values.map((value) => new Option(value, value)));
  });

  let shown = 0;
  function show(most) {
    const wanted = columns.map((select) => select.value);
    const words = text.value.toLowerCase().split(/\s+/);
    const matches = (cell) =>
      wanted.every((value, index) => !value || value === cell.values[index]) &&
      (!topic.value || cell.topics.includes(topic.value)) &&
      words.every((word) => cell.words.includes(word));
    let count = 0;
    for (const cell of cells) cell.row.hidden = !matches(cell) || ++count > most;
    shown = Math.min(count, most);
    more.hidden = shown === count;
    section.querySelector("[role=status]").textContent =
      `${count} of ${cells.length} cells` + (more.hidden ? "" : `; the first ${shown} are shown`);
  }

  function choose(values) {
    for (const field of [...columns, topic, text]) field.value = values[field.name] ?? "";
    show(PAGE);
  }

  form.addEventListener("input", () => show(PAGE));
  form.addEventListener("reset", () => choose({}));
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => show(4 * shown));
  choose({});
  return (values) => {
    choose(values);
    section.scrollIntoView();
    section.querySelector("h2").focus({ preventScroll: true });
  };
}

// The matrix is one stop for the Tab key, however large it is.
function enableMatrix(table, listCells) {
  const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  const body = table.tBodies[0];
  let current = body.querySelector(".failed") ?? body.querySelector("td");
  current.tabIndex = 0;

  const placeOf = (square) => ({
    optimizer: square.parentElement.cells[0].textContent,
    check: table.rows[0].cells[square.cellIndex].textContent,
  });

  function moveTo(square) {
    if (!square?.matches("tbody td")) return false;
    square.tabIndex = 0;
    square.focus();
    if (square !== current) current.removeAttribute("tabindex");
    current = square;
    return true;
  }

  body.addEventListener("click", ({ target }) => moveTo(target) && listCells(placeOf(target)));
  body.addEventListener("mouseover", ({ target }) => {
    if (target.matches("td")) target.title = Object.values(placeOf(target)).join(", ");
  });
  body.addEventListener("keydown", (event) => {
    if (event.key in ARROWS) {
      const [down, right] = ARROWS[event.key];
      moveTo(table.rows[current.parentElement.rowIndex + down]?.cells[current.cellIndex + right]);
    } else if (event.key === "Enter" || event.key === " ") {
      listCells(placeOf(current));
    } else {
      return;
    }
    event.preventDefault();
  });
}

function openTopic(hash) {
  const target = document.getElementById(hash.slice(1));
  if (target?.matches("details")) target.open = true;
}

all(".copy").forEach(enableCopying);
if (document.querySelector("#cells")) {
  const listCells = enableFilters(document.querySelector("#cells"));
  enableMatrix(document.querySelector("#matrix table"), listCells);
  for (const button of all("[data-topic]")) {
    button.addEventListener("click", () => listCells({ topic: button.dataset.topic }));
  }
}
addEventListener("click", ({ target }) => target.hash && openTopic(target.hash));
openTopic(location.hash);
