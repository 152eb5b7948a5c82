"use strict";

// Sorting and searching for each listing. Its rows come best first, as columns of text.

const MORE_ROWS = 50;
const collator = new Intl.Collator("en", { numeric: true, sensitivity: "base" });

// A p-value may be far too small for a float, so its exponent is read apart.
function logarithm(text) {
  const [mantissa, exponent = "0"] = text.replace("<", "").split("e");
  return Math.log10(parseFloat(mantissa)) + parseInt(exponent, 10);
}

// Empty cells go last either way. Rows that look equal keep their order of evidence.
function sortedRows(cells, kind, sign) {
  const keys = kind === "text" ? cells : cells.map(kind === "p" ? logarithm : parseFloat);
  const compare = kind === "text" ? collator.compare : (a, b) => a - b;
  return [...cells.keys()].sort(
    (a, b) => !cells[a] - !cells[b] || sign * (compare(keys[a], keys[b]) || a - b),
  );
}

function activate(listing) {
  const find = (selector) => listing.querySelector(selector);
  const columns = JSON.parse(find("script").textContent);
  const headings = [...listing.querySelectorAll("th")];
  const [search, more] = [find("input"), find(".more")];
  let order = [...columns[0].keys()];
  let limit = Number(listing.dataset.rows);
  let texts;

  function matching() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    if (!words.length) return order;
    const searched = columns.filter((_, index) => headings[index].className === "text");
    texts ??= columns[0].map((_, row) => searched.map((c) => c[row]).join("\n").toLowerCase());
    return order.filter((row) => words.every((word) => texts[row].includes(word)));
  }

  function show() {
    const rows = matching();
    const body = find("tbody");
    body.replaceChildren();
    for (const row of rows.slice(0, limit)) {
      const line = body.insertRow();
      line.classList.toggle("hit", row < Number(listing.dataset.significant));
      columns.forEach((cells, index) => {
        const className = headings[index].className;
        Object.assign(line.insertCell(), { className, textContent: cells[row] });
      });
    }
    const total = rows.length.toLocaleString("en");
    find("[role=status]").textContent = rows.length
      ? `Showing ${Math.min(limit, rows.length).toLocaleString("en")} of ${total}`
      : `No ${listing.dataset.noun} in this table matches`;
    more.hidden = rows.length <= limit;
  }

  headings.forEach((heading, index) =>
    heading.addEventListener("click", () => {
      const descending = heading.ariaSort === "ascending";
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = descending ? "descending" : "ascending";
      order = sortedRows(columns[index], heading.className, descending ? -1 : 1);
      show();
    }),
  );
  search.addEventListener("input", show);
  more.addEventListener("click", () => {
    limit += MORE_ROWS;
    show();
  });
  find("th.p").ariaSort = "ascending";
  find(".tools").hidden = order.length < 2;
  show();
}

document.querySelectorAll(".listing").forEach(activate);
