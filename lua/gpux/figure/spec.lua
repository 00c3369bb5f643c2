-- Checks what can be checked of a plot's spec without looking at the rows.
local axis = require "gpux.figure.axis"
local check = require "gpux.base.check"
local formats = require "gpux.figure.formats"
local limits = require "gpux.figure.limits"
local tables = require "gpux.base.tables"

local specs = {}

---docs/figures.md says which kinds take which fields.
---@class gpux.PlotSpec
---@field kind string? "line" unless given
---@field x string?
---@field y string|string[]|nil
---@field z string?
---@field value string? the same as z
---@field series string|string[]?
---@field panels string|string[]?
---@field file string? ending in .svg, .pdf or .png; in the study's folder unless the path is absolute
---@field title string?
---@field xlabel string?
---@field ylabel string?
---@field zlabel string?
---@field width "column"|"page"|number|nil inches
---@field height number? inches
---@field connect boolean? lines run across their gaps
---@field diagonal boolean? a scatter has the line y = x
---@field logx boolean?
---@field logy boolean?
---@field logz boolean?
---@field xrange number[]?
---@field yrange number[]?
---@field zrange number[]?
---@field per "total"|"instruction"|"run"|nil
---@field label string|string[]|false|nil
---@field mark table<string, any>|(fun(row: gpux.Row): any)|nil
---@field marklabel string?
---@field minimize string|string[]?
---@field maximize string|string[]?
---@field flops string|false|nil
---@field peak string?

---@class gpux.Kind
---@field fields string[] beyond those that every kind has
---@field required string[] of them, the columns that it cannot do without
---@field subject fun(spec: gpux.PlotSpec): string names a figure that has no title or file
---@field arrange fun(study: gpux.Study, spec: gpux.PlotSpec): gpux.Chart

-- Each is a file in kinds/.
local KINDS = { "line", "bar", "stacked", "heatmap", "scatter", "pareto", "roofline" }
local COMMON = { "kind", "panels", "file", "title", "xlabel", "ylabel", "width", "height" }
local INCHES = { column = 3.33, page = 7 }

---@param name string
---@return gpux.Kind
local function kind_called(name)
  return (require("gpux.figure.kinds." .. name))
end

---@param spec gpux.PlotSpec
---@param name string of its kind
local function check_fields(spec, name)
  local own = tables.join(kind_called(name).fields, COMMON)
  for _, field in ipairs(tables.sorted_keys(spec)) do
    local others = tables.find(own, field) and {}
      or tables.keep(KINDS, function(other)
        return tables.find(kind_called(other).fields, field)
      end)
    if #others > 0 then
      check.fail("plot: a %s plot has no '%s'; that is for kind %s", name, field, table.concat(others, ", "))
    end
  end
  check.fields("plot", spec, own)
end

---@param field string
---@param range any
local function check_range(field, range)
  local expected = "{ least, most }: finite numbers in that order, of which one may be nil"
  if type(range) ~= "table" then
    check.wrong("plot: " .. field, range, expected)
  end
  local is_sound = true
  for index, limit in pairs(range) do
    is_sound = is_sound and (index == 1 or index == 2) and axis.can_show(limit)
  end
  if not is_sound or range[1] and range[2] and range[1] >= range[2] then
    check.fail("plot: %s must be %s", field, expected)
  end
end

---@param spec gpux.PlotSpec
local function check_values(spec)
  for _, field in ipairs { "file", "title", "xlabel", "ylabel", "zlabel", "marklabel" } do
    local given = check.type("plot: " .. field, spec[field] or "", "string")
    limits.check("characters in a title or a label", field ~= "file" and (utf8.len(given) or #given) or 0)
  end
  for _, name in ipairs { "x", "y", "z" } do
    check.type("plot: log" .. name, spec["log" .. name] or false, "boolean")
    check_range(name .. "range", spec[name .. "range"] or {})
  end
  check.type("plot: connect", spec.connect or false, "boolean")
  for _, side in ipairs { "width", "height" } do
    local size = side == "width" and INCHES[spec.width] or spec[side]
    if size ~= nil and not (type(size) == "number" and size >= 0.5 and size <= 50) then
      check.wrong("plot: " .. side, size, (side == "width" and '"column", "page" or ' or "") .. "inches from 0.5 to 50")
    end
  end
  if spec.file and not formats[(spec.file:match "[^/]%.(%w+)$" or ""):lower()] then
    check.wrong("plot: file", spec.file, "a name ending in .svg, .pdf or .png")
  end
end

---@param spec gpux.PlotSpec
---@return gpux.Kind
function specs.check(spec)
  check.type("plot", spec, "table")
  local name = check.name("plot kind", check.type("plot: kind", spec.kind or "line", "string"), KINDS)
  check_fields(spec, name)
  check_values(spec)
  for _, field in ipairs(kind_called(name).required) do
    check.type("plot: " .. field, spec[field], "string")
  end
  return kind_called(name)
end

---In whole hundredths of an inch.
---@param spec gpux.PlotSpec
---@param panels integer
---@return { width: number, height: number? }
function specs.inches(spec, panels)
  local width = INCHES[spec.width or (panels > 1 and "page" or "column")] or spec.width
  return {
    width = math.floor(100 * width + 0.5) / 100,
    height = spec.height and math.floor(100 * spec.height + 0.5) / 100,
  }
end

return specs
