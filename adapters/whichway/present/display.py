"""How a result looks at a prompt and in a notebook."""

from jinja2 import Environment

from whichway.present import wording
from whichway.present.listings import Listing, gene_listing, site_listing
from whichway.results.result import Result
from whichway.results.view import View

ROWS = 5
HINT = 'See .table("sites"), .table("genes"), .table("directions") and ww.plots.'
HTML = """<div><p><strong>{{ title }}</strong></p>
{% for phenotype, headlines, cautions, listing in phenotypes %}
<details{{ " open" if loop.index <= 3 }}>
<summary><strong>{{ phenotype }}</strong>: {{ headlines[0] }}</summary>
<ul>{% for line in headlines[1:] %}<li>{{ line }}</li>{% endfor %}
{% for line in cautions %}<li><strong>Caution.</strong> {{ line }}</li>{% endfor %}</ul>
{% if listing %}<table class="tex2jax_ignore mathjax_ignore">
<tr>{% for column in listing.columns %}<th>{{ column.heading }}</th>{% endfor %}</tr>
{% for row in listing.rows(rows) %}
<tr>{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>
{% endfor %}</table>{% endif %}
</details>{% endfor %}
<p><small>{{ notes | join(" ") }}</small></p></div>"""


def as_lines(result: Result) -> str:
    lines = [_title(result)]
    for phenotype in result.phenotypes:
        cautions = [f"Caution. {line}" for line in wording.cautions(result, phenotype)]
        said = [*wording.headlines(result, phenotype), *cautions]
        lines += [f"{phenotype}:", *(f"  {line}" for line in said)]
    return "\n".join([*lines, HINT])


def as_html(result: Result) -> str:
    listings = [_best(View.of(result, name)) for name in result.phenotypes]
    phenotypes = [
        (name, wording.headlines(result, name), wording.cautions(result, name), listing)
        for name, listing in zip(result.phenotypes, listings, strict=True)
    ]
    notes = [*dict.fromkeys(note for listing in listings for note in listing.footnotes), HINT]
    template = Environment(autoescape=True).from_string(HTML)
    return template.render(title=_title(result), phenotypes=phenotypes, rows=ROWS, notes=notes)


def _title(result: Result) -> str:
    sizes = {
        "site": result.site_count,
        "gene": result.gene_count,
        "phenotype": len(result.phenotypes),
    }
    counts = ", ".join(wording.counted(size, noun) for noun, size in sizes.items())
    return f"whichway result: {counts}"


def _best(view: View) -> Listing:
    if view.found["genes_tested"]:
        return gene_listing(view, ROWS)
    return site_listing(view, view.best_sites(ROWS), len(view.tested))
