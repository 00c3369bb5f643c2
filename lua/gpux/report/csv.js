// Reads results.csv. A study can have millions of cells, so a line is cut up only as far as it is looked at.

/** A quote that is still open at the end of a line carries the record on to the next. */
function splitRecords(text) {
  const records = [];
  let open = false;
  for (const line of text.split("\n")) {
    if (open) records[records.length - 1] += "\n" + line;
    else if (line !== "" && line !== "\r") records.push(line);
    for (let at = line.indexOf('"'); at >= 0; at = line.indexOf('"', at + 1)) open = !open;
  }
  return records.map((record) => (record.endsWith("\r") ? record.slice(0, -1) : record));
}

/** The place of the comma that ends the cell at `start`, or the record's length. */
function cellEnd(record, start) {
  let at = start;
  while (record[at] === '"') at = record.indexOf('"', at + 1) + 1 || record.length;
  const comma = record.indexOf(",", at);
  return comma < 0 ? record.length : comma;
}

function cellText(record, start) {
  const cell = record.slice(start, cellEnd(record, start));
  const text = cell[0] === '"' ? cell.slice(1, -1).replaceAll('""', '"') : cell;
  // That quote is there only to keep a spreadsheet from running the text as a formula.
  return text[0] === "'" && /^'+[ \n\v\f]*[=+\-@\t\r]/.test(text) ? text.slice(1) : text;
}

function cellAt(record, index) {
  let start = 0;
  for (let i = 0; i < index; i++) start = cellEnd(record, start) + 1;
  return cellText(record, start);
}

function cellsOf(record) {
  const cells = [];
  for (let start = 0; start <= record.length; start = cellEnd(record, start) + 1) {
    cells.push(cellText(record, start));
  }
  return cells;
}

function readCsv(text) {
  const records = splitRecords(text);
  return { names: records.length > 0 ? cellsOf(records.shift()) : [], records };
}
