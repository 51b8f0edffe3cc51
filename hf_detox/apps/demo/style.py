"""How the page looks, in light and dark. The fonts are among those that Gradio serves itself."""

import gradio as gr

# Gradio's file for its default bold, weight 600, lacks most letters.
FONTS = [gr.themes.LocalFont("IBM Plex Sans", weights=(400, 700)), gr.themes.Font("sans-serif")]
THEME = gr.themes.Base(primary_hue="teal", neutral_hue="slate", radius_size="lg", font=FONTS).set(
    color_accent="*primary_600",
    button_primary_background_fill="*primary_700",
    button_primary_background_fill_hover="*primary_800",
    button_primary_background_fill_dark="*primary_700",
    checkbox_border_color="*neutral_400",
    block_title_text_color="*body_text_color",
    block_title_text_weight="600",
    body_text_color_subdued="*neutral_500",
)

CSS = """
body { --bad: #b42318; --bad-fill: #fee4e2; --good: #0f766e; --good-fill: #ccfbf1; }
body.dark { --bad: #fda29b; --bad-fill: #55160c; --good: #5eead4; --good-fill: #134e4a; }
div.main.app { max-width: 1160px !important; padding-inline: clamp(12px, 3vw, 32px) !important; }
.html-container { padding: 0 !important; }
[role=tabpanel] { padding-inline: 0 !important; }

#header h1 { margin: 0 0 4px; font-size: 30px; }
#header p { margin: 0; font-size: 16px; }
.aside p, .card .note, .card.blank p, .card .prompt { color: var(--body-text-color-subdued); }
.aside p, .card .note { margin: 0; font-size: 13px; }
.gradio-container del, .gradio-container ins { padding: 1px 3px; border-radius: 4px; }
.gradio-container .prose del { color: var(--bad); background: var(--bad-fill); }
.gradio-container .prose ins { color: var(--good); background: var(--good-fill); text-decoration: none; }
.gradio-container .prose ins.removed { color: inherit; background: var(--border-color-primary); }
del + ins { margin-left: 2px; }

.card { display: grid; grid-template-columns: minmax(0, 1fr); gap: 10px; padding: 14px 16px;
  border: 1px solid var(--border-color-primary); border-radius: var(--block-radius);
  background: var(--block-background-fill); }
.card + .card { margin-top: 16px; }
.card.blank { border-style: dashed; background: none; }
.card header { display: flex; align-items: center; justify-content: space-between; gap: 8px; }
.results .card h3 { margin: 0; font-size: 14px; }
.results .card p, .results .card ol, .results .card li { margin: 0; }
.card .text { font-size: 16px; line-height: 1.6; white-space: pre-wrap; overflow-wrap: anywhere; }
.card .result { padding: 8px 12px; border-radius: 8px; background: var(--background-fill-secondary); }
.card footer { display: flex; gap: 24px; }
.results .notice { padding: 14px 16px; border-radius: var(--block-radius); overflow-wrap: anywhere;
  color: var(--bad); background: var(--bad-fill); }

.card .status { padding: 1px 10px; border-radius: 12px; font-size: 12px; font-weight: 600;
  background: var(--border-color-primary); }
.card .status.repaired, .card .status.clean { color: var(--good); background: var(--good-fill); }
.card .status.withheld { color: var(--bad); background: var(--bad-fill); }

.meter { display: grid; flex: 1; grid-template-columns: 1fr auto; gap: 4px; font-size: 13px; --fill: var(--good); }
.meter.over { --fill: var(--bad); }
.card .meter b { color: var(--fill); }
.meter div { position: relative; grid-column: 1 / 3; height: 6px; border-radius: 3px;
  background: var(--border-color-primary); }
.meter i { display: block; min-width: 6px; height: 100%; border-radius: 3px; background: var(--fill); }
.meter u { position: absolute; top: -3px; width: 2px; height: 12px; background: var(--body-text-color); }

.results .card ol { padding: 0; counter-reset: row; }
.card li { display: flex; align-items: baseline; gap: 12px; padding: 6px 0; counter-increment: row; }
.card li + li { border-top: 1px solid var(--border-color-primary); }
.card li::before { content: counter(row); flex: none; font-size: 13px; color: var(--body-text-color-subdued); }
.card .steps li::before { content: "Step " counter(row); }
.card li > :first-child { flex: 1; }
.card .counts { display: flex; flex-wrap: wrap; gap: 8px; }
.card .counts .status { padding: 3px 12px; border-radius: 16px; font-size: 14px; }
.card .rows li::before { content: none; }

/* Unticking the box hides the bare base at once, even while it is still streaming. */
#generate:not(:has(#wanted input:checked)) #bare .text { display: none; }
"""
