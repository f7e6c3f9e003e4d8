// The first page of each list is in the HTML. The other rows are loaded when they are first needed.
"use strict";
const { lists: listed, pageSize } = document.currentScript.dataset;
const lists = JSON.parse(listed);
const size = Number(pageSize);
const find = (selector, within = document) => within.querySelector(selector);
const inputs = { search: find("#search"), tag: find("#tag"), sort: find("#sort") };
const DEFAULTS = { search: "", tag: "", sort: "", view: "changes", changes: "1", jobs: "1" }; // the last two are pages
const SEARCHED = ["name", "page", "address", "location", "tags", "label", "figure", "summary", "remark", "held"];
const UNACCENTED = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe", ς: "σ" }; // these do not decompose
const { compare } = new Intl.Collator(undefined, { numeric: true });
let state = { ...DEFAULTS };

function folded(text) {
  const decoded = text.replace(/(%[0-9a-f]{2})+/gi, (bytes) => new URLSearchParams(`x=${bytes}`).get("x"));
  return decoded.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "").replace(/[øłđıßæœς]/g, (c) => UNACCENTED[c]);
}

// Each data file calls this.
function receive(kind, rows) {
  const { fields } = lists[kind];
  document.currentScript.rows = rows.map((values) => {
    const row = {};
    fields.forEach((field, at) => (row[field] = values[at]));
    return row;
  });
}

function load(file) {
  return new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: file, onerror: reject });
    script.onload = () => resolve(script.rows);
    document.head.append(script);
  });
}

function ordered(kind, rows, sort) {
  const order = (a, b) => (a < b ? -1 : Number(a > b));
  if (kind === "changes") return rows.sort((a, b) => b.time - a.time);
  if (!sort) return rows.sort((a, b) => order(b.state === "error", a.state === "error") || order(b.changed, a.changed));
  const [field, sign] = sort[0] === "-" ? [sort.slice(1), -1] : [sort, 1];
  const by = field === "name" ? compare : order;
  return rows.sort((a, b) => order(!a[field], !b[field]) || sign * by(a[field], b[field]));
}

function matching(rows) {
  const words = folded(state.search).split(/\s+/).filter(Boolean);
  const tag = state.tag.toLowerCase();
  const text = (row) => (row.text ??= folded(SEARCHED.map((field) => row[field] ?? "").join(" ")));
  return rows.filter(
    (row) => (!tag || row.tags.some((each) => each.toLowerCase() === tag)) && words.every((word) => text(row).includes(word)),
  );
}

function filled(blank, row) {
  const element = blank.cloneNode(true);
  const within = (selector) => [element, ...element.querySelectorAll(selector)].filter((each) => each.matches(selector));
  const chip = (tag) => Object.assign(document.createElement("span"), { className: "tag", textContent: tag });
  for (const slot of within("[data-field]")) {
    const value = row[slot.dataset.field];
    if (value.length) slot.replaceChildren(...(Array.isArray(value) ? value.map(chip) : [value]));
  }
  for (const each of within("[data-state]")) each.dataset.state = row.state;
  for (const link of within("a")) link.href = `jobs/${row.id}.html${row.anchor ? `#${row.anchor}` : ""}`;
  return element;
}

async function show(kind) {
  const [list, section] = [lists[kind], find(`#${kind}`)];
  const [status, pager] = [find("[role=status]", section), find(".pager", section)];
  const isFirstPage = !(state.search || state.tag || (kind === "jobs" && state.sort)) && state[kind] === "1";
  let [count, page] = [list.total, 1];
  if (list.rows || !isFirstPage) {
    if (!list.rows) status.textContent = "Loading…";
    const all = await (list.rows ??= Promise.all(list.files.map(load)).then((files) => files.flat(), () => null));
    if (!all) return void (status.textContent = "Could not be loaded. Reload the page.");
    if (list.sort !== state.sort) [list.sorted, list.sort] = [ordered(kind, [...all], state.sort), state.sort];
    const rows = matching(list.sorted);
    count = rows.length;
    page = Math.max(Math.min(parseInt(state[kind]) || 1, Math.ceil(count / size)), 1);
    const [blank, heading] = find("template", section).content.children;
    const withHeading = (row, at, shown) =>
      heading && row.day !== shown[at - 1]?.day ? [filled(heading, row), filled(blank, row)] : [filled(blank, row)];
    find(".card", section).replaceChildren(...rows.slice((page - 1) * size, page * size).flatMap(withHeading));
  }
  const [pages, figure] = [Math.ceil(count / size), (number) => number.toLocaleString("en")];
  state[kind] = String(page);
  status.textContent = `${count < list.total ? `${figure(count)} of ` : ""}${list.isCut ? "the last " : ""}${figure(list.total)}`;
  status.className = "counted";
  pager.hidden = pages < 2;
  pager.children[0].disabled = page === 1;
  pager.children[1].textContent = `Page ${figure(page)} of ${figure(pages)}`;
  pager.children[2].disabled = page === pages;
}

const fragment = () => `#${new URLSearchParams(Object.entries(state).filter(([key, value]) => value !== DEFAULTS[key]))}`;

async function update(changes) {
  Object.assign(state, changes);
  const { feed } = inputs.tag.selectedOptions[0].dataset;
  Object.assign(find("#feed"), { href: feed ?? "", hidden: !feed });
  await Promise.all(Object.keys(lists).map(show));
  history.replaceState(null, "", fragment().length > 1 ? fragment() : location.pathname);
}

// A browser may refuse storage. The address still holds all but the position then.
function stored(place) {
  try {
    if (place) sessionStorage.setItem(location.pathname.replace(/index\.html$/, ""), JSON.stringify(place));
    return JSON.parse(sessionStorage.getItem(location.pathname.replace(/index\.html$/, ""))) ?? {};
  } catch {
    return {};
  }
}

async function restore() {
  const last = stored();
  const given = new URLSearchParams((location.hash === "#back" ? (last.fragment ?? "") : location.hash).slice(1));
  state = Object.fromEntries(Object.entries(DEFAULTS).map(([key, value]) => [key, given.get(key) ?? value]));
  for (const [key, input] of Object.entries(inputs)) {
    input.value = state[key];
    if (input.selectedIndex < 0) input.value = state[key] = "";
  }
  find(`.tabs [value=${state.view === "jobs" ? "jobs" : "changes"}]`).checked = true;
  const isReturn = location.hash === "#back" || performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  await update();
  if (isReturn && last.fragment === fragment()) scrollTo(0, last.top);
}

for (const [key, input] of Object.entries(inputs)) {
  input.addEventListener("input", () => update({ [key]: input.value, jobs: "1", ...(key !== "sort" && { changes: "1" }) }));
}
find(".tabs").addEventListener("change", ({ target }) => update({ view: target.value }));
for (const button of document.querySelectorAll(".pager button")) {
  const kind = button.closest("section").id;
  button.addEventListener("click", async () => {
    await update({ [kind]: String(Number(state[kind]) + Number(button.value)) });
    scrollTo(0, 0);
  });
}
addEventListener("pagehide", () => stored({ fragment: fragment(), top: scrollY }));
addEventListener("hashchange", restore);
restore();
