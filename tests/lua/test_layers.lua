-- The arrows of docs/architecture.md: what each folder of C may include.
local files = require "gpux.base.files"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}

-- Beside its own folder, base and gpux.h. A folder allows all of its headers.
local ENGINE = {
  base = "",
  module = "",
  ptx = "alu module",
  arch = "",
  alu = "arch",
  record = "arch alu",
  policy = "arch",
  exec = "arch alu record policy",
  passes = "alu exec",
  decode = "ptx alu exec passes",
  sass = "module alu exec passes",
  trace = "record exec",
  memory = "arch alu record/record.h policy",
  sm = "arch record memory",
  gpu = "exec memory sm",
  system = "exec memory/warming.h sm gpu",
  sample = "alu exec memory sm system",
  submit = "exec gpu system sample",
}

local function each_include(folder, visit)
  local count = 0
  for _, name in ipairs(files.list(helpers.home .. "/" .. folder)) do
    if name:find "%.[ch]$" then
      for header in files.read(("%s/%s/%s"):format(helpers.home, folder, name)):gmatch '#include "(.-)"' do
        visit(header, ("%s/%s includes %s"):format(folder, name, header))
        count = count + 1
      end
    end
  end
  lu.assertTrue(count > 0, folder)
end

function T.test_the_engines_folders_look_one_way()
  for _, folder in ipairs(files.list(helpers.home .. "/engine")) do
    if not folder:find "%." then
      lu.assertNotNil(ENGINE[folder], "no row for engine/" .. folder)
      local allowed = (" gpux.h base %s %s "):format(folder, ENGINE[folder])
      each_include("engine/" .. folder, function(header, place)
        local of_folder = allowed:find(" " .. header:match "^[^/]*" .. " ", 1, true)
        lu.assertNotNil(of_folder or allowed:find(" " .. header .. " ", 1, true), place)
      end)
    end
  end
end

function T.test_no_folder_of_the_engine_may_depend_on_itself()
  helpers.assert_no_cycle(ENGINE)
end

function T.test_the_bindings_use_only_the_public_header()
  for _, folder in ipairs { "cli", "cudart", "lua" } do
    each_include("bindings/" .. folder, function(header, place)
      lu.assertFalse(header ~= "gpux.h" and files.exists(helpers.home .. "/engine/" .. header), place)
    end)
  end
end

return T
