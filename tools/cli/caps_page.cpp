#include "caps_page.hpp"

#include <nlohmann/json.hpp>

#include "text.hpp"

namespace tenon::cli {
namespace {

constexpr std::string_view head = R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>tenon capabilities</title>
<link rel="icon" href="data:,">
<style>
  :root { color-scheme: light dark; font: 15px system-ui, sans-serif; }
  body { margin: 0; height: 100vh; display: flex; flex-direction: column; }
  header, footer { padding: .7em 1em; }
  h1 { font-size: 1.3em; margin: 0 0 .5em; }
  form { display: flex; flex-wrap: wrap; gap: .5em 1.5em; }
  p { margin: .7em 0 0; }
  main { flex: 1; overflow: auto; border-block: 1px solid #8885; }
  table { border-spacing: 2px; }
  th { position: sticky; background: Canvas; font: 13px ui-monospace, monospace; }
  thead th { top: 0; z-index: 1; vertical-align: bottom; padding: .4em 0; }
  thead span { writing-mode: vertical-rl; rotate: 180deg; }
  tbody th { left: 0; text-align: right; padding: 0 .6em 0 1em; }
  td { min-width: 2em; text-align: center; cursor: pointer; }
  td, p span { border-radius: 3px; }
  p span { padding: 0 .5em; }
  td:hover { outline: 2px solid CanvasText; }
  .native { background: #2a9d5566; }
  .fallback_copy { background: #f0a50077; }
  .unsupported { background: #8882; }
</style>
<header>
  <h1></h1>
  <form onsubmit="return false">
    <label>Operations <input type="search" name="ops" placeholder="reduce, conv"></label>
    <label>Dtypes <input type="search" name="dtypes" placeholder="f16, bf16"></label>
    <label>Mode <select name="mode"></select></label>
    <label>Rows with <select name="level"><option value="">any level</select></label>
  </form>
  <p><span class="native">N</span> native &nbsp; <span class="fallback_copy">c</span> fallback copy
    &nbsp; <span class="unsupported">.</span> unsupported &nbsp; <output></output>
</header>
<main><table><thead></thead><tbody></tbody></table></main>
<footer aria-live="polite">Point at a cell for its whole row.</footer>
<script>
const table = )html";

constexpr std::string_view tail = R"html(
const marks = {native: "N", fallback_copy: "c", unsupported: "."};
const find = selector => document.querySelector(selector);
const words = name => name.replace("_", " ");
const form = find("form");

function add(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

// A word picks the name that it is, or else all that hold it.
function chosen(names, text) {
  const wanted = text.toLowerCase().split(/[\s,]+/).filter(Boolean);
  const picks = (word, name) => names.includes(word) ? name === word : name.includes(word);
  return names.filter(name => !wanted.length || wanted.some(word => picks(word, name)));
}

function describe(op, dtype) {
  const row = table.rows[op][dtype];
  if (row.levels[0] === 0) return `${op} on ${dtype}: unsupported.`;
  const levels = table.modes.map((mode, at) => words(mode) + ": " + words(table.levels[row.levels[at]]));
  const via = row.via ? ` through a copy in ${row.via}` : "";
  return `${op} on ${dtype} gives ${row.output}, by ${row.engine}${via}. ${levels.join("; ")}.`;
}

function draw() {
  const all = Object.keys(table.rows);
  const dtypes = chosen(Object.keys(table.rows[all[0]]), form.dtypes.value);
  const levelOf = (op, dtype) => table.levels[table.rows[op][dtype].levels[form.mode.selectedIndex]];
  const hasLevel = op => dtypes.some(dtype => ["", levelOf(op, dtype)].includes(form.level.value));
  const ops = chosen(all, form.ops.value).filter(hasLevel);
  find("output").textContent = `${ops.length} of ${all.length} operations`;
  find("thead").replaceChildren();
  find("tbody").replaceChildren();
  const titles = add(find("thead"), "tr");
  for (const title of ["", ...dtypes]) add(add(titles, "th"), "span", title);
  for (const op of ops) {
    const line = add(find("tbody"), "tr");
    add(line, "th", op);
    for (const dtype of dtypes) {
      const cell = add(line, "td", marks[levelOf(op, dtype)]);
      cell.className = levelOf(op, dtype);
      cell.onpointerenter = () => find("footer").textContent = describe(op, dtype);
    }
  }
}

find("h1").textContent = `tenon ${table.release}: capabilities of the ${table.backend} backend`;
for (const mode of table.modes) form.mode.add(new Option(words(mode), mode));
for (const level in marks) form.level.add(new Option(words(level), level));
form.oninput = draw;
draw();
</script>
</html>
)html";

Json table_json(std::span<const Capability> rows) {
  Json table = {{"release", TENON_VERSION}, {"backend", rows[0].backend}};
  for (const Mode mode : all_modes) table["modes"].push_back(to_string(mode));
  for (const Support level : {Support::Unsupported, Support::FallbackCopy, Support::Native})
    table["levels"].push_back(to_string(level));
  for (const Capability& row : rows) {
    Json& cell = table["rows"][to_string(row.op)][to_string(row.dtype)];
    for (const Mode mode : all_modes) cell["levels"].push_back(row[mode]);
    if (row.result == Support::Unsupported) continue;
    cell["output"] = to_string(row.output);
    cell["engine"] = row.engine_name();
    if (row.via) cell["via"] = to_string(*row.via);
  }
  return table;
}

}  // namespace

std::string caps_page(std::span<const Capability> rows) {
  std::string page(head);
  // A backend's names must not end the script.
  for (const char each : json_text(table_json(rows)))
    page += each == '<' ? std::string("\\u003c") : std::string(1, each);
  return page.append(tail);
}

}  // namespace tenon::cli
