const body = document.querySelector("tbody");
const search = document.querySelector("#search");
const tag = document.querySelector("#tag");
const rows = [...body.rows].map((row) => ({
  row,
  text: `${row.cells[0].textContent} ${row.cells[1].textContent}`.toLowerCase(),
  tags: row.dataset.tags.split("\n"),
}));

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const { row, text, tags } of rows) {
    row.hidden = !words.every((word) => text.includes(word)) || Boolean(tag?.value && !tags.includes(tag.value));
    shown += !row.hidden;
  }
  document.querySelector("#count").textContent = shown < rows.length ? `${shown} of ${rows.length} jobs` : "";
}

function sort(heading) {
  const column = heading.cellIndex;
  const isDescending = heading.ariaSort ? heading.ariaSort === "ascending" : column === 2 || column === 3;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = isDescending ? "descending" : "ascending";
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  const keyed = rows.map(({ row }) => [row.cells[column].firstChild?.textContent ?? "", row]);
  keyed.sort(([a], [b]) => (isDescending ? compare(b, a) : compare(a, b)));
  body.replaceChildren();
  for (const [, row] of keyed) body.append(row);
}

search.addEventListener("input", filter);
tag?.addEventListener("change", filter);
for (const heading of document.querySelectorAll("th")) heading.addEventListener("click", () => sort(heading));
if (search.value || tag?.value) filter();
