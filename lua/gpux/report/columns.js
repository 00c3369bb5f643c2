// What a column is, and how its values read.

const glossary = JSON.parse(embedded("glossary"));
const lookUp = (table, name) => (Object.hasOwn(table, name) ? table[name] : "");

const NUMBER = /^-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const SHARE = /[._](utilization|hit_rate)$|^simd_efficiency$|^occupancy\.(achieved|theoretical)$|^sampled\.(error|timed_share)$/;
const RESULT_UNITS = [
  [SHARE, "share"],
  [/^seconds$/, "seconds"],
  [/\.bytes_per_second$/, "bytes/s"],
  [/_bytes$|\.(capacity|carveout)$/, "bytes"],
];
const SCALES = {
  bytes: { first: 1, step: 1024, units: ["B", "KiB", "MiB", "GiB", "TiB"] },
  "bytes/s": { first: 1, step: 1000, units: ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"] },
  hertz: { first: 1e6, step: 1000, units: ["MHz"] },
  seconds: { first: 1e-9, step: 1000, units: ["ns", "µs", "ms", "s"], padded: true },
};

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** NaN for text that is no number. */
function toNumber(text) {
  if (NUMBER.test(text)) return Number(text);
  return text === "inf" ? Infinity : text === "-inf" ? -Infinity : NaN;
}

/** Whole numbers in full; others to three or four significant digits. */
function readableNumber(value, whole) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  if (size > 0 && size < 0.01) return value.toPrecision(3);
  if (whole || size >= 1000) return WHOLE.format(value);
  return value.toFixed(size >= 100 ? 1 : size >= 10 ? 2 : 3);
}

function scaled(value, { first, step, units, padded }) {
  let [amount, index] = [value / first, 0];
  for (; Math.abs(amount) >= step && index < units.length - 1; index++) amount /= step;
  const rounded = Number(amount.toPrecision(4));
  return `${padded && rounded > 0 && rounded < 1000 ? rounded.toPrecision(4) : rounded} ${units[index]}`;
}

const percent = (share) => (share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);

function readable(text, unit, whole = Number.isInteger(Number(text))) {
  const value = toNumber(text);
  if (!Number.isFinite(value)) return text;
  if (unit === "share") return percent(value);
  return Object.hasOwn(SCALES, unit) ? scaled(value, SCALES[unit]) : readableNumber(value, whole);
}

/** Users name metrics and parameters, so those names say nothing about a unit. */
function unitOf(name) {
  if (/^(metrics|counters|estimated|workload)\./.test(name)) return "";
  return lookUp(glossary.units, name) || (RESULT_UNITS.find(([pattern]) => pattern.test(name))?.[1] ?? "");
}

class Column {
  #cells;
  #summary;

  /** `identifies`: it is the arch, the workload or a setting. */
  constructor(name, index, records, identifies) {
    Object.assign(this, { name, index, records, identifies });
    this.unit = unitOf(name);
    this.help = lookUp(glossary.help, name);
    this.isEstimate = name.startsWith("estimated.");
    this.isLabel = ["arch", "workload", "status", "error"].includes(name);
    const prefix = name.includes(".") ? name.slice(0, name.indexOf(".")) : "overall";
    this.group = identifies || this.isLabel ? "point" : prefix;
    this.shortName = name.startsWith(this.group + ".") ? name.slice(this.group.length + 1) : name;
  }

  /** The text of every row. */
  get cells() {
    return (this.#cells ??= this.records.map((record) => cellAt(record, this.index)));
  }

  /** Each row's number, or NaN, and what holds for them all. */
  get summary() {
    if (!this.#summary) {
      const numbers = Float64Array.from(this.cells, toNumber);
      const finite = numbers.filter(Number.isFinite);
      const isNumeric = (text, row) => text === "" || text === "nan" || !Number.isNaN(numbers[row]);
      this.#summary = {
        numbers,
        numeric: !this.isLabel && finite.length > 0 && this.cells.every(isNumeric),
        whole: finite.every(Number.isInteger),
        least: finite.reduce((a, b) => Math.min(a, b), Infinity),
        most: finite.reduce((a, b) => Math.max(a, b), -Infinity),
      };
    }
    return this.#summary;
  }

  /** A setting without a unit is never rounded, since two of them might then look alike. */
  readable(text, whole) {
    const isExact = this.isLabel || (this.identifies && !this.unit && !/^-?\d{1,15}$/.test(text));
    return isExact ? text : readable(text, this.unit, whole);
  }
}

function readStudy(text) {
  const { names, records } = readCsv(text);
  const columns = names.map((name, index) => new Column(name, index, records, index < names.indexOf("status")));
  return { records, columns, column: (name) => columns.find((column) => column.name === name) };
}

const USUAL_RESULTS = ["cycles", "sampled.error", "seconds", "ipc", "l1.hit_rate", "dram.utilization", "bottleneck"];
const OTHER_RESULTS = [
  ...["code", "isa", "native_isa", "blocks", "registers", "registers_from"],
  ...["thread_ipc", "simd_efficiency", "issue_utilization"],
];

/** What tells the points apart, what the script added, and a few results. */
function defaultColumns(study) {
  const known = [...USUAL_RESULTS, ...OTHER_RESULTS];
  const some = (count, accepts) => study.columns.filter(accepts).slice(0, count);
  const differs = (column) => new Set(column.cells.filter(Boolean)).size > 1;
  const results = USUAL_RESULTS.map(study.column).filter(Boolean);
  // Wider warps do more work an instruction, so only the threads' rate compares them.
  if (study.column("sm.warp_size") && study.column("thread_ipc") && study.column("ipc")) {
    results[results.indexOf(study.column("ipc"))] = study.column("thread_ipc");
  }
  return [
    ...study.columns.filter((column) => column.identifies || column.name === "status"),
    ...some(4, (column) => column.group === "overall" && !column.help && !known.includes(column.name)),
    ...some(3, (column) => column.isEstimate && !/\.(?!total$)/.test(column.shortName)), // not their parts
    ...some(2, (column) => ["code", "isa"].includes(column.name) && differs(column)),
    ...results,
  ];
}

const estimateTag = (column) => column.isEstimate && element("span", { className: "tag" }, "estimate");
