// Click a part of the page's copy to watch or ignore it. The copy runs nothing: this script reaches into it.
// Selectors are made and tried on the server, by the code that the job will use.

import { all, call, one } from "./app.js";

const form = one("#picker");
const frame = one("iframe");
const output = one("#preview");
const sample = `samples/${form.dataset.sample}`;
const STYLE = `
  html, body { display: block !important; overflow: auto !important; visibility: visible !important; opacity: 1 !important }
  * { cursor: crosshair !important; pointer-events: auto !important }
  [data-picked=only] { outline: 2px solid #14803f !important; box-shadow: inset 0 0 0 100vmax #14803f22 !important }
  [data-picked=without] { outline: 2px solid #c0281f !important; opacity: .4 !important; text-decoration: line-through }
  [data-hovered] { outline: 2px dashed #0b62c4 !important }`;
const BASE = "@layer webfresh { body { margin: 16px 24px; font: 15px/1.5 system-ui, sans-serif } td, th { padding: 2px 8px } }";

const element = (number) => one(`[data-webfresh="${number}"]`, frame.contentDocument);
const parts = () => [...all("#parts [name=only]:enabled"), ...all("#parts [name=without]")].filter((part) => part.value.trim());
const filter = () => one("[name=filter]:checked").value;
let found = new Map(); // for each part, the numbers of its elements
let latest = 0;

function show(text, isError = false) {
  output.textContent = text;
  output.classList.toggle("bad", isError);
  output.removeAttribute("aria-busy");
}

function mark() {
  if (!frame?.contentDocument) return;
  for (const each of all("[data-picked]", frame.contentDocument)) delete each.dataset.picked;
  for (const [part, numbers] of found) numbers.map(element).forEach((each) => each?.setAttribute("data-picked", part.name));
}

async function preview() {
  const turn = ++latest;
  for (const part of all("#parts [name=only]")) part.disabled = filter() === "html2text"; // the whole page
  const chosen = parts();
  const of = (name) => chosen.filter((part) => part.name === name).map((part) => part.value);
  const usual = one("[name=filter][value=content]");
  if (usual && one("#parts")) usual.nextSibling.textContent = one("#parts [name=only]") ? "Picked parts" : "Main content";
  output.setAttribute("aria-busy", "true");
  const choice = { filter: filter(), only: of("only"), without: of("without") };
  const answer = await call(`${sample}/preview`, choice).catch((error) => ({ error, elements: [] }));
  if (turn !== latest) return;
  found = new Map(answer.elements.map((numbers, at) => [chosen[at], numbers]));
  one("#size").textContent = answer.error ? "" : `${answer.length.toLocaleString("en")} characters`;
  show(answer.error?.message.replace(/^the selection:\d+: /, "") ?? answer.text, Boolean(answer.error));
  mark();
}

// `where` is an element's number or a text. Without a `part` to change, one is added.
async function pick(where, part) {
  try {
    const { selector } = await call(`${sample}/selector`, { where });
    if (!part) {
      one("#parts").append(one("#part").content.cloneNode(true));
      part = Object.assign(one("#parts li:last-child input"), { name: form.elements.mode.value });
    }
    part.value = selector;
    const takesNoPart = /^(price|feed|items-)/.test(filter()) || (filter() === "html2text" && part.name === "only");
    if (takesNoPart) one("[name=filter]").checked = true;
    await preview();
  } catch (error) {
    show(error.message, true);
  }
}

function remove(part) {
  part.parentElement.remove();
  preview();
}

function attach() {
  const page = frame.contentDocument;
  if (!page?.body?.dataset.webfresh || page.isAttached) return;
  page.isAttached = true;
  page.head.prepend(Object.assign(page.createElement("style"), { textContent: BASE }));
  page.head.append(Object.assign(page.createElement("style"), { textContent: STYLE }));
  // Banners would cover the page, with no script to close them.
  const fixed = all("body *", page).filter((each) => frame.contentWindow.getComputedStyle(each).position === "fixed");
  for (const each of fixed) each.style.setProperty("position", "static", "important");
  page.addEventListener("mouseover", ({ target }) => target.setAttribute("data-hovered", ""));
  page.addEventListener("mouseout", ({ target }) => target.removeAttribute("data-hovered"));
  page.addEventListener("click", (event) => {
    event.preventDefault();
    if (event.detail > 1) return;
    const number = Number(event.target.closest("[data-webfresh]").dataset.webfresh);
    const [again] = [...found].find(([, numbers]) => numbers.includes(number)) ?? [];
    again ? remove(again) : pick(number);
  });
  // Without its style sheets, a page may begin with screens of menus.
  const top = (one("main h1", page) ?? one("main, h1", page))?.getBoundingClientRect().top;
  if (top > frame.clientHeight / 2) frame.contentWindow.scrollTo(0, top - 40);
  frame.dataset.ready = "";
  mark();
}

form.addEventListener("change", ({ target }) => target.matches("[name=filter], #parts input") && preview());
form.addEventListener("click", ({ target }) => {
  const part = target.dataset.do && one("input", target.parentElement);
  if (target.dataset.do === "remove") remove(part);
  const parent = target.dataset.do === "widen" && element(found.get(part)?.[0])?.parentElement.closest("[data-webfresh]");
  if (parent) pick(Number(parent.dataset.webfresh), part);
});
form.addEventListener("keydown", (event) => {
  const { target } = event;
  if (event.key !== "Enter" || !target.matches("#containing, #parts input")) return;
  event.preventDefault();
  if (target.id !== "containing") return preview();
  if (target.value.trim()) pick(target.value);
  target.value = "";
});
frame?.addEventListener("load", attach);
if (frame?.contentDocument?.readyState === "complete") attach();
preview();
