// Puts the page together.

/** A seed can be an integer that JavaScript's numbers would round, so those stay text. */
function readManifest() {
  const isLong = (value, source) => typeof value === "number" && /^-?\d{16,}$/.test(source);
  return JSON.parse(embedded("manifest"), (key, value, { source } = {}) => (isLong(value, source) ? source : value));
}

function samplingNote(study) {
  const sampled = (study.column("sampled.method")?.cells ?? []).filter((method) => method && method !== "whole");
  if (sampled.length === 0) return "";
  const error = percent(study.column("sampled.error")?.summary.most ?? 0);
  const isUnchecked = study.column("sampled.outputs_valid")?.cells.includes("false");
  const note = ` Sampled: the results of ${counted(sampled.length, "point")} are estimates, with errors of up to ${error}.`;
  return isUnchecked ? `${note} Work was skipped, so outputs were not checked.` : note;
}

function codeNote(study) {
  const names = { sass: "SASS", ptx: "PTX", trace: "traces", mixed: "mixed" };
  const codes = [...new Set(study.column("code")?.cells)].filter((code) => Object.hasOwn(names, code));
  return codes.length > 0 ? ` Code: ${codes.map((code) => names[code]).join(", ")}.` : "";
}

function showSummary(study, table) {
  const varied = study.columns.filter((column) => column.identifies && !column.isLabel).map(({ name }) => name);
  const distinct = (name, noun) => counted(new Set(study.column(name)?.cells).size, noun);
  const scope = `: ${distinct("workload", "workload")} on ${distinct("arch", "architecture")}`;
  const axes = varied.length > 0 ? `, varying ${new Intl.ListFormat("en-GB").format(varied)}` : "";
  const count = study.records.length;
  const notes = codeNote(study) + samplingNote(study);
  byId("summary").textContent = `${counted(count, "point")}${count > 0 ? scope + axes : ""}.${notes}`;

  const byStatus = groupBy(study.column("status")?.cells ?? [], (status) => status);
  for (const status of new Set([...STATUSES, ...byStatus.keys()])) {
    const rows = byStatus.get(status);
    if (!rows) continue;
    const onclick = () => table.filterBy(`status=${status}`);
    const link = { href: "#points", className: `status ${statusClass(status)}`, title: "Show these points", onclick };
    byId("counts").append(element("a", link, `${WHOLE.format(rows.length)} ${status}`));
  }
}

function linkFigures() {
  const figures = document.querySelectorAll("figure");
  for (const figure of figures) {
    // The study's own file may be a PDF or a PNG.
    const download = figure.dataset.file.replace(/(\.(svg|pdf|png))?$/i, ".svg");
    const link = element("a", { href: figure.querySelector("img").src, download }, download);
    figure.querySelector("figcaption").append(link);
  }
  byId("figures").hidden = document.querySelector('nav [href="#figures"]').hidden = figures.length === 0;
}

function main() {
  const csv = embedded("csv");
  const study = readStudy(csv);
  const table = new PointsTable(study, (place) => details.show(place));
  const details = new Details(study, table);
  byId("download").href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
  showSummary(study, table);
  linkFigures();
  showProvenance(readManifest());
}

main();
