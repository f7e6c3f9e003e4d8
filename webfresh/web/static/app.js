// What every page has: results without a reload, search as you type, ticks that follow jobs, and keys.

export const all = (selector, scope = document) => [...scope.querySelectorAll(selector)];
export const one = (selector, scope = document) => scope.querySelector(selector);

const root = new URL("..", import.meta.url); // of the app, which may be under a path

export async function call(path, body) {
  const response = await fetch(new URL(`api/${path}`, root), body && { method: "POST", body: JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.errors.join("\n"));
  return answer;
}

const served = new Map(all("[data-live]").map((part) => [part.id, part.innerHTML]));
let generation = Number(one("[data-generation]").dataset.generation);
let latest = 0;

// Each entry of the browser's history has its own ticks, by job.
const remember = (state, address) => history.replaceState({ ...history.state, ...state }, "", address);

function showTicks() {
  const { jobs = [], matches } = history.state ?? {};
  const boxes = all("[type=checkbox][name=job]");
  const everything = one("[name=all]");
  if (everything) everything.checked = everything.value === matches;
  for (const box of boxes) box.checked = everything?.checked || jobs.includes(box.value);
  for (const page of all("[data-page]")) page.checked = boxes.length > 0 && boxes.every((box) => box.checked);
}

function tick(target) {
  const boxes = all("[type=checkbox][name=job]");
  if (target.name !== "job") for (const box of boxes) box.checked = target.checked;
  const matches = target.name === "all" && target.checked ? target.value : null;
  remember({ jobs: boxes.filter((box) => box.checked).map((box) => box.value), matches });
  showTicks();
}

// Swaps the parts that differ from what was last served, and keeps what is ticked, open and in focus.
async function refresh() {
  const turn = ++latest;
  const response = await fetch(location.href);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (turn !== latest || !response.ok) return;
  document.title = page.title;
  one("#zone").textContent = one("#zone", page).textContent;
  for (const part of all("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh || fresh.innerHTML === served.get(part.id)) continue;
    served.set(part.id, fresh.innerHTML);
    const name = (each) => each.getAttribute("href") ?? each.value ?? each.closest(".card")?.id + each.firstChild?.textContent;
    const open = all("details[open]", part).map(name);
    const focused = part.contains(document.activeElement) && name(document.activeElement);
    part.replaceChildren(...fresh.childNodes);
    for (const details of all("details", part)) details.open ||= open.includes(name(details));
    all("a, button, input:not([type=hidden])", part).find((each) => name(each) === focused)?.focus({ preventScroll: true });
  }
  showTicks();
  markRead();
}

function markRead() {
  const job = one("[data-reads]")?.dataset.reads;
  if (job) call("jobs/actions", { action: "read", jobs: [job] });
}

async function poll() {
  try {
    const now = document.hidden ? generation : (await call("status")).generation;
    if (now !== generation && served.size > 1) await refresh();
    generation = now;
    one("#offline").hidden = true;
  } catch {
    one("#offline").hidden = false;
  }
  setTimeout(poll, 1500);
}

document.addEventListener("input", ({ target }) => {
  if (target.form?.matches(".choosable")) {
    tick(target);
  } else if (target.form?.id === "edit") {
    target.form.dataset.unsaved = "";
  } else if (target.form?.matches("[data-instant]")) {
    remember({}, `?${new URLSearchParams(new FormData(target.form))}`);
    refresh();
  }
});

// The second click of a double click may land on the next page, where Pause has become Resume.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button:not([type=button]), a")) event.preventDefault();
});

addEventListener("beforeunload", (event) => one("[data-unsaved]") && event.preventDefault());
addEventListener("pageshow", ({ persisted }) => (persisted && served.size > 1 ? refresh() : showTicks()));

document.addEventListener("submit", ({ target, submitter }) => {
  delete target.dataset.unsaved;
  if (target.closest("#list")) sessionStorage.place = JSON.stringify([location.search, scrollY]);
  if (!target.dataset.busy || !submitter) return;
  const label = submitter.textContent;
  const show = (text, disabled) => Object.assign(submitter, { textContent: text, disabled });
  setTimeout(show, 0, target.dataset.busy, true); // later, or the button's value would not be sent
  addEventListener("pageshow", () => show(label, false), { once: true });
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("textarea, select, input:not([type=checkbox])")) return;
  const rows = all("main .name");
  const step = { j: 1, k: -1 }[event.key];
  const row = event.target.closest("article");
  const keyed = all("[data-key]").find((each) => each.dataset.key === event.key);
  if (step) rows[row ? rows.indexOf(one(".name", row)) + step : 0]?.focus();
  else if (event.key === "x" && row) one("[name=job]", row)?.click();
  else if (keyed) keyed.matches("input") ? keyed.focus() : keyed.click();
  else return;
  event.preventDefault();
});

const bookmarklet = one("#bookmarklet");
if (bookmarklet) {
  one("a", bookmarklet).href = `javascript:void open("${root}add?url="+encodeURIComponent(location.href))`;
  bookmarklet.hidden = false;
}

const mistaken = one("textarea[data-line]");
if (mistaken) {
  const lines = mistaken.value.split("\n").slice(0, mistaken.dataset.line);
  const end = lines.join("\n").length;
  mistaken.focus();
  one("[role=alert]").scrollIntoView({ block: "center" });
  mistaken.setSelectionRange(end - lines.at(-1).length, end);
}

// Times are written by the server, which learns the reader's zone at the first visit.
const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
document.cookie = `zone=${timeZone}; path=${root.pathname.slice(0, -1) || "/"}; max-age=31536000; samesite=lax`;
if (one("#zone").textContent !== timeZone && served.size > 1) refresh();

const address = new URL(location);
address.searchParams.delete("done");
remember({}, address);
showTicks();
if (one("#list") && sessionStorage.place) {
  const [search, top] = JSON.parse(sessionStorage.place);
  const filled = (query) => String([...new URLSearchParams(query)].filter(([, value]) => value));
  if (filled(search) === filled(address.search)) scrollTo(0, top);
  delete sessionStorage.place;
}
markRead();
setTimeout(poll, 500);
