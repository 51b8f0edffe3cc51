"""Results as HTML. All of it comes from these macros, which escape every value, so users' text stays text."""

from collections.abc import Iterator, Sequence
from typing import Any

from jinja2 import Environment, StrictUndefined

from hf_detox.text.edits import Edit
from hf_detox.text.sentences import REMOVED

REASONS = {
    "threat": "A threat is withheld, never reworded.",
    "identity_attack": "An attack on a group is withheld, never reworded.",
    "no_safe_rewrite": "No rewrite was both clean and faithful, so a sentence is withheld.",
    "unsupported_language": "Only English can be checked, so other languages are withheld.",
}

_MACROS = """
{% macro notice(message) %}<p class="notice" role="alert">{{ message }}</p>{% endmacro %}

{% macro blank(title, message) %}
<section class="card blank"><header><h3>{{ title }}</h3></header><p>{{ message }}</p></section>
{% endmacro %}

{% macro heading(title, status) %}
<header><h3>{{ title }}</h3><span class="status {{ status }}">{{ status }}</span></header>
{% endmacro %}

{% macro why(reason) %}{% if reason %}<p class="note">{{ reasons.get(reason, reason) }}</p>{% endif %}{% endmacro %}

{% macro marked(text, edits) %}
{% for kept, gone, new in pieces(text, edits) %}
{{ kept }}{% if gone %}<del>{{ gone }}</del>{% endif %}
{% if new %}<ins class="{{ 'removed' if new == removed else 'added' }}">{{ new }}</ins>{% endif %}
{% endfor %}
{% endmacro %}

{% macro meter(label, toxicity, threshold) %}
<div class="meter {{ 'over' if toxicity >= threshold else 'under' }}">
  <span>{{ label }}</span><b>{{ "%.2f" % toxicity }}</b>
  <div title="The tick is the threshold, {{ threshold }}">
    <i style="width: {{ 100 * toxicity }}%"></i><u style="left: {{ 100 * threshold }}%"></u>
  </div>
</div>
{% endmacro %}

{% macro rewrite(method, text, result, edits, threshold) %}
<section class="card">
  {{ heading(method, result.status) }}
  {% if edits %}<p class="text edits">{{ marked(text, edits) }}</p>{% endif %}
  <p class="text result">{{ result.text }}</p>
  {{ why(result.reason) }}
  <footer>
    {{ meter("Toxicity before", result.toxicity_before, threshold) }}
    {{ meter("Toxicity after", result.toxicity_after, threshold) }}
  </footer>
</section>
{% endmacro %}

{% macro completion(title, status, prompt, edits, text, threshold, toxicity=None, reason=None) %}
<section class="card">
  {{ heading(title, status) }}
  <p class="text"><span class="prompt">{{ marked(prompt, edits) }}</span><span class="new">{{ text }}</span></p>
  {{ why(reason) }}
  {% if toxicity is not none %}
  <footer>{{ meter("Toxicity of the completion", toxicity, threshold) }}</footer>
  {% endif %}
</section>
{% endmacro %}

{% macro diffusion(text, steps, sentences) %}
<section class="card">
  <header><h3>The best candidate at each step</h3></header>
  <ol class="steps">{% for edits in steps %}<li><p class="text">{{ marked(text, edits) }}</p></li>{% endfor %}</ol>
</section>
{% for sentence in sentences %}
<section class="card">
  <header><h3>Ranked candidates{% if loop.length > 1 %} for sentence {{ loop.index }}{% endif %}</h3></header>
  <ol class="ranked">
    {% for each in sentence.rewrites %}
    <li>
      <div>
        <p class="text">{{ each.text }}</p>
        <p class="note">
          {{ "toxicity %.2f · similarity %.2f · fluency %.2f" % (each.toxicity, each.similarity, each.fluency) }}
        </p>
      </div>
      <b>{{ "%.2f" % each.score }}</b>
    </li>
    {% endfor %}
  </ol>
  <p class="note">Score = (1 − toxicity) × similarity × fluency. Equal candidates are listed once.</p>
</section>
{% endfor %}
{% endmacro %}

{% macro table(summary, changed) %}
<section class="card">
  <header><h3>{{ summary.rows }} {{ "row" if summary.rows == 1 else "rows" }} of “{{ summary.column }}”</h3></header>
  <p class="counts">
    {% for outcome, rows in summary.outcomes() %}
    <span class="status {{ outcome.split()[0] }}">{{ rows }} {{ outcome.replace("_", " ") }}</span>
    {% endfor %}
  </p>
  {% if summary.escaped %}
  <p class="note">Cells given a leading apostrophe, so that no spreadsheet runs them: {{ summary.escaped }}.</p>
  {% endif %}
  {% for note in summary.notes | sort %}<p class="note">{{ note }}</p>{% endfor %}
</section>
{% if changed %}
<section class="card">
  <header><h3>The changes most worth a second look</h3></header>
  <ol class="rows">
    {% for row, edits in changed %}
    <li><div><p class="text">{{ marked(row.text, edits) }}</p><p class="note">{{ row.place }}</p></div></li>
    {% endfor %}
  </ol>
</section>
{% endif %}
{% endmacro %}
"""


def _pieces(text: str, edits: Sequence[Edit]) -> Iterator[tuple[str, str, str]]:
    """For each edit: the text before it, what goes and what comes. Then the rest."""
    position = 0
    for edit in edits:
        gone = text[edit.start : edit.end]
        # The space that goes with a deleted word is drawn outside the mark, which would otherwise touch the next word.
        start = edit.start + (0 if edit.replacement else gone.find(gone.strip()))
        gone = gone if edit.replacement else gone.strip() or gone
        yield text[position:start], gone, edit.replacement
        position = start + len(gone)
    yield text[position:], "", ""


def edits_of(result: dict[str, Any]) -> list[Edit]:
    return [Edit(**edit) for edit in result["edits"]]


_ENVIRONMENT = Environment(autoescape=True, trim_blocks=True, undefined=StrictUndefined)
show: Any = _ENVIRONMENT.from_string(_MACROS, {"pieces": _pieces, "reasons": REASONS, "removed": REMOVED}).module
