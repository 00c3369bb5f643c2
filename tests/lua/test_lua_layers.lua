-- What each folder of lua/gpux may require.
local files = require "gpux.base.files"
local helpers = require "helpers"
local lu = require "luaunit"
local tables = require "gpux.base.tables"

local T = {}

-- Beside its own folder, base and gpux.core. "gpux" is init.lua, the module that scripts require.
local LAYERS = {
  base = "",
  data = "",
  policy = "",
  arch = "policy",
  result = "arch",
  report = "result",
  reuse = "data",
  cuda = "arch data reuse",
  kernel = "cuda",
  estimate = "arch result reuse",
  observe = "arch result reuse",
  runtime = "arch cuda data observe policy result",
  exec = "arch cuda data runtime",
  loaders = "cuda data exec",
  workloads = "data kernel runtime",
  workload = "arch cuda loaders observe result runtime workloads",
  columns = "arch estimate policy workload",
  figure = "columns result",
  study = "arch columns estimate figure policy report reuse",
  sweep = "arch columns cuda estimate result reuse study workload",
  gpux = "arch cuda data estimate kernel policy runtime study sweep workload",
  validation = "arch columns cuda data estimate gpux kernel runtime study sweep workloads",
  measuring = "validation",
  cli = "arch columns cuda exec gpux observe result reuse runtime study sweep workload",
}

local function allowed(folder)
  local names = { "core", folder ~= "base" and "base" or nil }
  for name in LAYERS[folder]:gmatch "%S+" do
    names[#names + 1] = name
  end
  return names
end

local function each_module(path, visit)
  for _, name in ipairs(files.list(path)) do
    if name:find "%.lua$" then
      visit(path .. "/" .. name)
    end
    each_module(path .. "/" .. name, visit)
  end
end

-- It also finds a require within a function, and one whose name is put together.
function T.test_each_folder_requires_only_what_its_row_allows()
  local count = 0
  each_module(files.library, function(path)
    local folder = path:sub(#files.library + 2):match "^(.-)/" or "gpux"
    lu.assertNotNil(LAYERS[folder], "no row for " .. folder)
    for name in files.read(path):gmatch 'require[ (]*"gpux%.?([%w_]*)' do
      name, count = name == "" and "gpux" or name, count + 1
      lu.assertTrue(name == folder or tables.find(allowed(folder), name) ~= nil, path .. " requires " .. name)
    end
  end)
  lu.assertTrue(count > 500)
end

function T.test_the_rows_have_no_cycle()
  helpers.assert_no_cycle(LAYERS)
end

function T.test_only_the_entry_and_the_types_lie_loose()
  local loose = tables.keep(files.list(files.library), function(name)
    return name:find "%.lua$"
  end)
  lu.assertEquals(loose, { "core.d.lua", "init.lua" })
end

return T
