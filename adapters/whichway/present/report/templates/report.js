"use strict";

// Sorting, printing, the search, and links to Terms. A listing is columns of text, best row first.

const MORE_ROWS = 50;
const MOST_PRINTED = 100;
const MOST_SUGGESTED = 8;
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const thousands = (count) => count.toLocaleString("en");
const geneNames = JSON.parse(one("#gene-names").textContent);
const collator = new Intl.Collator("en", { numeric: true, sensitivity: "base" });

// Terms

// The page spells an arrow with the phenotype's name, so only the site's half is looked for.
const spelt = (term) => term.textContent.replace(/^phenotype (?=→)|(?<=→) phenotype$/, "");
const terms = new Map(all("#terms dt").map((term) => [spelt(term).toLowerCase(), term]));
const anyTerm = [...terms.keys()]
  .sort((a, b) => b.length - a.length)
  .map((text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
const termPattern = new RegExp(`(?<![\\p{L}\\d_])(${anyTerm.join("|")})s?(?![\\p{L}\\d_])`, "giu");

// Links the first use of each term in these elements' own text.
function linkTerms(elements) {
  const seen = new Set();
  for (let node of terms.size ? elements.flatMap((parent) => [...parent.childNodes]) : []) {
    if (node.nodeType !== Node.TEXT_NODE) continue;
    let start = 0;
    for (const match of [...node.data.matchAll(termPattern)]) {
      const term = terms.get(match[1].toLowerCase());
      const startsPhrase = /(^|[;:] )$/.test(match.input.slice(0, match.index));
      if (!term || seen.has(term) || ("whole" in term.dataset && !startsPhrase)) continue;
      seen.add(term);
      const used = node.splitText(match.index - start);
      node = used.splitText(match[0].length);
      start = match.index + match[0].length;
      const title = term.nextElementSibling.textContent;
      used.replaceWith(
        element("a", { className: "term", href: `#${term.id}`, title, textContent: used.data }),
      );
    }
  }
}

// Listings

// A p-value may be far too small for a float, so its exponent is read apart.
function logarithm(text) {
  const [mantissa, exponent = "0"] = text.replace("<", "").split("e");
  return Math.log10(parseFloat(mantissa)) + parseInt(exponent, 10);
}

// Empty cells go last either way. Rows that look equal keep their order of evidence.
function sortedRows(cells, kind, sign) {
  const key = { p: logarithm, number: (text) => parseFloat(text.replaceAll(",", "")) }[kind];
  const [keys, compare] = key ? [cells.map(key), (a, b) => a - b] : [cells, collator.compare];
  return [...cells.keys()].sort(
    (a, b) => !cells[a] - !cells[b] || sign * (compare(keys[a], keys[b]) || a - b),
  );
}

function activate(listing, title) {
  const [columns, further] = JSON.parse(one("script", listing).textContent);
  // The genes beyond the table's cut come as runs of [p, q, genes], and have no other cells.
  for (const [p, q, genes] of further) {
    for (const gene of genes) {
      columns.forEach((column, index) => column.push([geneNames[gene], p, q][index] ?? ""));
    }
  }
  const headings = all("th", listing);
  const kinds = headings.map((heading) => heading.className);
  const [total, significant] = [Number(listing.dataset.total), Number(listing.dataset.significant)];
  let order = [...columns[0].keys()];
  let limit = Number(listing.dataset.rows);

  function fill(body, rows) {
    body.replaceChildren();
    for (const row of rows) {
      const line = body.insertRow();
      line.classList.toggle("hit", row < significant);
      columns.forEach((cells, column) => {
        Object.assign(line.insertCell(), { className: kinds[column], textContent: cells[row] });
      });
    }
    linkTerms(all(".text, .phrases", body));
  }

  function show(rows = order.slice(0, limit)) {
    fill(one("tbody", listing), rows);
    one(".shown", listing).textContent = thousands(rows.length);
    one(".more", listing).hidden = rows.length === order.length;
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
  one(".more", listing).addEventListener("click", () => {
    limit += MORE_ROWS;
    show();
  });
  // Paper has no "Show more". It gets the best rows, and a sort changes only their order.
  const hits = listing.dataset.noun === "hit" ? total : significant;
  const printed = () => Math.max(limit, Math.min(hits, MOST_PRINTED));
  addEventListener("beforeprint", () => show(order.filter((row) => row < printed())));
  addEventListener("afterprint", () => show());
  if (one("th.p", listing)) one("th.p", listing).ariaSort = "ascending";
  show();
  const { noun, file, unsearched } = listing.dataset;
  const rest = order.length < total && ["site", "gene", "region", "set"].includes(noun) && file;
  return unsearched === undefined ? [{ title, columns, kinds, headings, fill, rest }] : [];
}

const listings = [];
let [section, part] = ["", ""];
for (const node of all("h2, h3, summary, .listing")) {
  if (node.matches("h2")) [section, part] = [node.textContent, ""];
  else if (!node.matches(".listing")) part = node.textContent;
  else listings.push(...activate(node, [section, part].filter(Boolean).join(": ") || "Phenotypes"));
}

// The search

// "chr5:373,378", "5:100-200" or "chr5", as [chromosome, start, end].
function placeOf(text) {
  const found = /^(?:chr([^:\s]+)$|(?:chr)?([^:\s]+):([\d,]+)(?:[-–]([\d,]+))?$)/i.exec(text);
  if (!found) return null;
  const [start, end = start] = found.slice(3).map((n) => n && Number(n.replaceAll(",", "")));
  return [(found[1] ?? found[2]).toLowerCase(), start ?? 0, end ?? Infinity];
}

// Each whole name and phrase, in small letters, with the rows that have it; and each place.
function indexOf({ columns, kinds }) {
  const index = { names: new Map(), phrases: new Map(), places: [] };
  columns.forEach((cells, column) => {
    const kind = kinds[column] === "text" ? "phrases" : kinds[column];
    cells.forEach((cell, row) => {
      if (kind === "place") index.places.push([row, ...(placeOf(cell) ?? [])]);
      if (!index[kind]) return;
      for (const key of new Set([cell, ...cell.split(kind === "names" ? ", " : "; ")])) {
        const small = key.toLowerCase();
        (index[kind].get(small) ?? index[kind].set(small, []).get(small)).push(row);
      }
    });
  });
  return index;
}

// For each listing, the rows with this name or place or, if there are none, with this phrase.
function rowsWith(word) {
  const [small, place] = [word.toLowerCase(), placeOf(word)];
  const overlaps = ([, name, start, end]) => name === place[0] && start <= place[2] && end >= place[1];
  const indexes = listings.map((listing) => (listing.index ??= indexOf(listing)));
  const named = indexes.map(({ names, places }) => [
    ...(names.get(small) ?? []),
    ...(place ? places.filter(overlaps).map(([row]) => row) : []),
  ]);
  return [named, indexes.map(({ phrases }) => phrases.get(small) ?? [])].find((rows) =>
    rows.some((some) => some.length),
  );
}

// A name may hold commas or spaces, so a query is cut only where it is not found whole.
function wordsIn(text, [cut, ...finer] = [/\s*(?:[;\t]|,(?!\d{3}(?!\w)))\s*/, /\s+/]) {
  if (!text || !cut || rowsWith(text)) return text ? [text] : [];
  return text.split(cut).flatMap((piece) => wordsIn(piece.replace(/^["']|["']$/g, ""), finer));
}

function absence(words) {
  const said = [`Not on this page: ${words.join(", ")}.`];
  const files = new Set(listings.map(({ rest }) => rest).filter(Boolean));
  if (files.size) said.push(`It holds only the best rows of ${[...files].join(" and ")}.`);
  const names = listings.flatMap(({ columns, kinds }) => (kinds[0] === "names" ? columns[0] : []));
  const start = words.at(-1).toLowerCase();
  const alike = [...new Set(names.filter((name) => name.toLowerCase().startsWith(start)))];
  if (alike.length) said.push(`Names that begin so: ${alike.slice(0, MOST_SUGGESTED).join(", ")}.`);
  return said.join(" ");
}

function search() {
  const words = [...new Set(wordsIn(one("#search input").value.trim()))];
  const found = words.map(rowsWith);
  const absent = words.filter((_, at) => !found[at]);
  one("#search [role=status]").textContent = absent.length ? absence(absent) : "";
  one("#found").replaceChildren();
  listings.forEach(({ title, headings, fill }, at) => {
    const rows = [...new Set(found.flatMap((some) => some?.[at] ?? []))].sort((a, b) => a - b);
    if (!rows.length) return;
    const most = Math.max(MORE_ROWS, words.length);
    const cut = rows.length > most ? `, the best ${most} of ${thousands(rows.length)}` : "";
    const [table, frame] = [element("table"), element("div", { className: "scroll" })];
    const cells = headings.map(({ className, textContent }) => ({ className, textContent }));
    table.createTHead().insertRow().append(...cells.map((cell) => element("th", cell)));
    fill(table.createTBody(), rows.slice(0, most));
    frame.append(table);
    one("#found").append(element("h3", { textContent: title + cut }), frame);
  });
}

for (const block of all("article, figure, section:not(#terms, #methods)")) {
  const own = (node) => node.closest("article, figure, section") === block;
  linkTerms(all("p, li, dd, figcaption, .grade strong, td.text", block).filter(own));
}
one("#search").hidden = false;
one("#search input").addEventListener("input", search);
// A browser may refill the box after Back.
addEventListener("pageshow", search);
addEventListener("beforeprint", () => all("details.printed").forEach((fold) => (fold.open = true)));
