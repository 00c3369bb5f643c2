-- A finished sweep: its rows, and ways to look at them.
local analysis = require "gpux.study.analysis"
local arch = require "gpux.arch"
local calls = require "gpux.base.calls"
local check = require "gpux.base.check"
local columns = require "gpux.columns"
local csv = require "gpux.columns.csv"
local export = require "gpux.study.export"
local figure = require "gpux.figure"
local files = require "gpux.base.files"
local format = require "gpux.base.format"
local inputs = require "gpux.reuse.inputs"
local json = require "gpux.base.json"
local options = require "gpux.base.options"
local outputs = require "gpux.base.output_paths"
local report = require "gpux.report"
local study_folder = require "gpux.study.folder"
local tables = require "gpux.base.tables"
local text_table = require "gpux.study.text_table"

local study = {}

---@class gpux.Study
---@field name string
---@field folder string
---@field csv string the path of results.csv
---@field rows gpux.Row[]
---@field axes string[]
---@field derived string[]
---@field computed integer points
---@field reused integer points
---@field manifest table?
---@field front gpux.Study? of a search: a row for each of the best designs
---@field has_costs boolean? the estimates are among its own columns
local Study = {}
Study.__index = Study

local OWN_FILES = { "results.csv", "manifest.json" }

---What is in each report, by the list of axes, which a study shares with all that come from it.
---@type table<string[], { figures: gpux.ReportFigure[], csv: string?, has_script: boolean? }>
local pages = setmetatable({}, { __mode = "k" })

---@param self gpux.Study
---@param rows gpux.Row[]
---@return gpux.Study
local function with_rows(self, rows)
  local other = setmetatable(tables.merge(self, { rows = rows }), Study)
  other.front = nil
  return other
end

---@param self gpux.Study
---@param manifest table?
local function set_manifest(self, manifest)
  self.manifest = manifest
  local search = manifest and manifest.search
  if manifest and search then
    local designs = with_rows(self, analysis.designs(self, search, #tables.sorted_keys(manifest.workloads)))
    self.front = designs:pareto { minimize = search.minimize, maximize = search.maximize }
  end
end

---@param fields table
---@return gpux.Study
function study.new(fields)
  local self = setmetatable(fields, Study)
  self.csv, self.computed = self.folder .. "/results.csv", #self.rows - self.reused
  pages[self.axes] = pages[self.axes] or { figures = {} }
  set_manifest(self, self.manifest)
  return self
end

---@param name any
---@return boolean
function study.has_method(name)
  return type(Study[name]) == "function"
end

---@param self gpux.Study
---@return [string, string] its path and text
local function report_file(self)
  local page, manifest = pages[self.axes], self.manifest or { name = self.name }
  local shown = { manifest = manifest, csv = page.csv, figures = page.figures, script = page.has_script }
  return { self.folder .. "/report.html", report.html(shown) }
end

---Writes a finished sweep's files.
---@param self gpux.Study
---@param content gpux.Content
function study.keep(self, content)
  local _ <close> = inputs.quiet()
  set_manifest(self, content.manifest)
  pages[self.axes].csv = content.csv
  if options.on_study then
    options.on_study(self, content)
  end
  if not options.is_replay then
    files.make_folder(self.folder)
    files.write_all {
      { self.csv, content.csv },
      { self.folder .. "/results.lua", content.rows },
      { self.folder .. "/manifest.json", json.lossless(content.manifest) .. "\n" },
      report_file(self),
    }
  end
end

---For a workload that captures a study: how its rows were come by makes no difference.
---@return any
function Study:__identity()
  local manifest = self.manifest or {}
  local designs = { manifest.archs, manifest.workloads, manifest.costs }
  return tables.merge(self, { manifest = designs, computed = false, reused = false, folder = false, csv = false })
end

---The columns that tell one row from another.
---@return string[]
function Study:identity()
  return tables.join({ "arch", "workload" }, self.axes)
end

---@param row gpux.Row
---@return string
function Study:describe(row)
  local settings = tables.map(self.axes, function(axis)
    return (" %s=%s"):format(axis, format.exact(row.point[axis]))
  end)
  return row.arch .. " " .. row.workload .. table.concat(settings)
end

---The rows that have any of the values. On an axis, a value that none has is a mistake.
---@param self gpux.Study
---@param name string
---@param values any[]
---@return table<gpux.Row, boolean>
local function rows_with(self, name, values)
  local groups, found = columns.group(self.rows, { columns.check(self, name) }), {}
  for _, value in ipairs(values) do
    local is_present = false
    for _, row in ipairs(self.rows) do
      if columns.matches(row, name, value) then
        found[row], is_present = true, true
      end
    end
    if not is_present and tables.find(self:identity(), name) then
      local present = tables.map(groups, function(rows)
        return format.exact(columns.value(rows[1], name))
      end)
      check.fail(
        "filter: no row has %s = %s; the values are %s",
        name,
        format.exact(value),
        table.concat(present, ", ")
      )
    end
  end
  return found
end

---@param self gpux.Study
---@param wanted table<string, any>
---@return fun(row: gpux.Row): boolean
local function matcher(self, wanted)
  local names, values = arch.flatten(wanted)
  local sets = tables.map(names, function(name, i)
    return rows_with(self, name, tables.listed(values[i]))
  end)
  return function(row)
    return not tables.any(sets, function(set)
      return not set[row]
    end)
  end
end

---The rows that have the given values (or one of a list of them), or that a function accepts.
---@param wanted table<string, any>|fun(row: gpux.Row): any
---@return gpux.Study
function Study:filter(wanted)
  local accepts = type(wanted) == "function" and wanted
    or matcher(self, check.type("filter", wanted, "table") --[[@as table]])
  return with_rows(self, tables.keep(self.rows, accepts))
end

---Adds a column, which each row that ran then has as `row[name]`.
---@param name string
---@param compute fun(row: gpux.Row, arch: gpux.Arch?): any
---@return gpux.Study self
function Study:add(name, compute)
  check.type("study:add's second argument", compute, "function")
  if tables.find(tables.join(columns.OF_ROW, self.axes), check.type("a column's name", name, "string")) then
    check.fail("study:add: every row already has '%s'", name)
  end
  analysis.add(self, name, compute)
  return self
end

---A study with a `speedup` column.
---@param spec gpux.SpeedupSpec
---@return gpux.Study
function Study:speedup(spec)
  return with_rows(self, analysis.speedup(self, spec))
end

---A study with one more workload, "geomean".
---@param names string|string[]
---@return gpux.Study
function Study:geomean(names)
  return with_rows(self, analysis.geomean(self, names))
end

---A study of each workload's Pareto front.
---@param spec gpux.Objectives
---@return gpux.Study
function Study:pareto(spec)
  return with_rows(self, analysis.pareto(self, spec))
end

---Prints the named columns. With `across`, that axis's values go side by side.
---@param what? { [integer]: string, across: string? }
---@param misplaced? nil
---@return gpux.Study
function Study:print(what, misplaced)
  if misplaced ~= nil then
    check.fail 'study:print takes one list of columns, as in study:print { "cycles", "ipc" }'
  end
  if not options.is_replay then
    io.stdout:write(table.concat(text_table.lines(self, what or {}), "\n"), "\n")
    text_table.explain_gaps(self)
  end
  return self
end

---Draws a figure, adds it to the report, and gives its path.
---@param spec gpux.PlotSpec
---@return string
function Study:plot(spec)
  if options.is_replay then
    return figure.path(self, spec, study_folder.other_author(self.folder))
  end
  local _ <close> = inputs.quiet()
  local page, path, shown = pages[self.axes], figure.plot(self, spec, study_folder.other_author(self.folder))
  -- The same figure in a second format is shown once.
  page.figures = tables.keep(page.figures, function(other)
    return other.path ~= path and other.svg ~= shown.svg
  end)
  table.insert(page.figures, tables.merge(shown, { path = path }))
  if page.csv then
    files.write_all { report_file(self) }
  end
  return path
end

---Writes a table, and gives its path.
---@param file string ending in .csv, .json, .md or .tex; in the study's folder unless the path is absolute
---@param what? { [integer]: string, across: string? }
---@return string
function Study:export(file, what)
  local path = check.type("export: file", file, "string"):find "^/" and file or self.folder .. "/" .. file
  local folder, name = path:match "^(.*/)(.*)"
  local is_own_folder = files.same(folder, self.folder) or files.way_between(folder, self.folder) == "."
  if tables.find(OWN_FILES, name) and is_own_folder then
    check.fail("export: %s is the study's own file; choose another name", file)
  elseif tables.find(OWN_FILES, name) and files.exists(folder .. "results.lua") then
    check.fail("export: %s is another study's own file; choose another name", file)
  end
  if not options.is_replay then
    local text = export(self, file, what)
    path = outputs.find_given(path, text)
    files.make_folder(folder)
    files.write(path, text)
    outputs.note(path, text)
  end
  return path
end

---Writes report.html with these rows and their added columns, and gives its path.
---@param what? { script: boolean? } with `script`, the page has the script's text from here on
---@return string
function Study:report(what)
  check.fields("report", what or {}, { "script" })
  if what and what.script ~= nil then
    pages[self.axes].has_script = check.type("report: script", what.script, "boolean")
  end
  local _ <close> = inputs.quiet()
  pages[self.axes].csv = csv.write(self.rows, columns.all(self))
  local file = report_file(self)
  files.write_all(options.is_replay and {} or { file })
  return file[1]
end

calls.guard(Study, "study:")

return study
