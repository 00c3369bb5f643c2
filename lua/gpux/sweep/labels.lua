-- What a study's rows call its archs and its workloads.
local arch = require "gpux.arch"
local format = require "gpux.base.format"
local tables = require "gpux.base.tables"

---@param items (gpux.Arch|gpux.Workload)[]
---@return table<string, table<string, true>> # by name, the parameters in which the workloads of that name differ
local function differing_parameters(items)
  local differing, firsts = {}, {}
  for _, item in ipairs(items) do
    local first = firsts[item.name] or item
    firsts[item.name], differing[item.name] = first, differing[item.name] or {}
    for name in pairs(arch.is(item) and {} or tables.merge(first.params, item.params)) do
      differing[item.name][name] = differing[item.name][name] or first.params[name] ~= item.params[name] or nil
    end
  end
  return differing
end

---Labels that tell the items apart: their names, with more where two share one.
---@param items (gpux.Arch|gpux.Workload)[]
---@return string[]
return function(items)
  local labels, taken, differing = {}, {}, differing_parameters(items)
  for i, item in ipairs(items) do
    local differences = {}
    for _, name in ipairs(tables.sorted_keys(differing[item.name])) do
      local value = item.params[name]
      differences[#differences + 1] = value ~= nil and name .. "=" .. format.exact(value) or nil
    end
    local label = item.name .. (#differences > 0 and "(" .. table.concat(differences, " ") .. ")" or "")
    labels[i] = label
    while taken[labels[i]] do -- a name may itself end in "#2"
      taken[label] = taken[label] + 1
      labels[i] = label .. "#" .. taken[label]
    end
    taken[labels[i]] = 1
  end
  return labels
end
