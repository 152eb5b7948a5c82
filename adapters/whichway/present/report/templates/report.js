"use strict";

// Sorting and searching for each listing. Its rows come best first, as columns of text.

const MORE_ROWS = 50;
const MOST_PRINTED = 100;
const geneNames = JSON.parse(document.getElementById("gene-names").textContent);
const collator = new Intl.Collator("en", { numeric: true, sensitivity: "base" });

// A p-value may be far too small for a float, so its exponent is read apart.
function logarithm(text) {
  const [mantissa, exponent = "0"] = text.replace("<", "").split("e");
  return Math.log10(parseFloat(mantissa)) + parseInt(exponent, 10);
}

const amount = (text) => parseFloat(text.replaceAll(",", ""));
const thousands = (count) => count.toLocaleString("en");

// Empty cells go last either way. Rows that look equal keep their order of evidence.
function sortedRows(cells, kind, sign) {
  const isText = kind !== "p" && kind !== "number";
  const keys = isText ? cells : cells.map(kind === "p" ? logarithm : amount);
  const compare = isText ? collator.compare : (a, b) => a - b;
  return [...cells.keys()].sort(
    (a, b) => !cells[a] - !cells[b] || sign * (compare(keys[a], keys[b]) || a - b),
  );
}

// Each name, and each whole cell of text, in small letters, with the rows that have it.
function indexOf(columns, kinds) {
  const index = { names: new Map(), text: new Map() };
  columns.forEach((cells, column) => {
    const rows = { ...index, phrases: index.text }[kinds[column]];
    if (!rows) return;
    cells.forEach((cell, row) => {
      for (const key of new Set([cell, ...cell.split(kinds[column] === "names" ? ", " : "; ")])) {
        const small = key.toLowerCase();
        rows.has(small) ? rows.get(small).push(row) : rows.set(small, [row]);
      }
    });
  });
  return index;
}

// A query is one whole name or cell, or else a list of names. A name that is not there stands for
// those that start with it. So the gene REN never finds "trend", nor DBP "dbp → site".
function search(query, { names, text }) {
  const whole = names.get(query.toLowerCase()) ?? text.get(query.toLowerCase());
  if (whole) return { rows: new Set(whole), missing: [] };
  const [rows, missing] = [new Set(), []];
  for (const word of new Set(query.split(/[\s,;]+/).filter(Boolean))) {
    const small = word.toLowerCase();
    const keys = names.has(small) ? [small] : [...names.keys()].filter((k) => k.startsWith(small));
    for (const key of keys) for (const row of names.get(key)) rows.add(row);
    if (!keys.length) missing.push(word);
  }
  return { rows, missing };
}

// The genes beyond the table's cut come as runs of [p, q, genes], and have no other cells.
function appendFurther(columns, further) {
  for (const [p, q, genes] of further) {
    for (const gene of genes) {
      const cells = [geneNames[gene], p, q];
      columns.forEach((column, index) => column.push(cells[index] ?? ""));
    }
  }
}

function activate(listing) {
  const find = (selector) => listing.querySelector(selector);
  const [columns, further] = JSON.parse(find("script").textContent);
  appendFurther(columns, further);
  const headings = [...listing.querySelectorAll("th")];
  const kinds = headings.map((heading) => heading.className);
  const [box, more] = [find("input"), find(".more")];
  const { noun, file } = listing.dataset;
  const [total, significant] = [Number(listing.dataset.total), Number(listing.dataset.significant)];
  let order = [...columns[0].keys()];
  let limit = Number(listing.dataset.rows);
  let index;

  function status(shown, matches, query, missing) {
    const count = query ? matches : total;
    const what = `${query ? "matching " : ""}${noun}${count === 1 ? "" : "s"}`;
    const showing = `Showing ${thousands(shown)} of ${thousands(count)} ${what}.`;
    const where = order.length < total ? `Not in this table, but perhaps in ${file}` : "Not found";
    return missing.length ? `${showing} ${where}: ${missing.join(", ")}.` : showing;
  }

  function show(atLeast = 0) {
    const query = box.value.trim();
    const found = query && search(query, (index ??= indexOf(columns, kinds)));
    const rows = found ? order.filter((row) => found.rows.has(row)) : order;
    const shown = rows.slice(0, Math.max(limit, found ? MORE_ROWS : atLeast));
    const body = find("tbody");
    body.replaceChildren();
    for (const row of shown) {
      const line = body.insertRow();
      line.classList.toggle("hit", row < significant);
      columns.forEach((cells, column) => {
        Object.assign(line.insertCell(), { className: kinds[column], textContent: cells[row] });
      });
    }
    listing.classList.toggle("searched", Boolean(query));
    find("[role=status]").textContent = status(shown.length, rows.length, query, found.missing ?? []);
    more.hidden = rows.length === shown.length;
  }

  headings.forEach((heading, column) =>
    heading.addEventListener("click", () => {
      const descending = heading.ariaSort === "ascending";
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = descending ? "descending" : "ascending";
      order = sortedRows(columns[column], kinds[column], descending ? -1 : 1);
      show();
    }),
  );
  more.addEventListener("click", () => {
    limit = find("tbody").rows.length + MORE_ROWS;
    show();
  });
  box.addEventListener("input", () => show());
  // Paper has no "Show more", so it gets the hits. A browser may refill the box after Back.
  addEventListener("beforeprint", () => show(Math.min(significant, MOST_PRINTED)));
  for (const event of ["afterprint", "pageshow"]) addEventListener(event, () => show());
  if (find("th.p")) find("th.p").ariaSort = "ascending";
  find(".tools").hidden = order.length < 2;
  show();
}

document.querySelectorAll(".listing").forEach(activate);
