-- `gpux new`: a first study, and the settings that let an editor complete it.
local check = require "gpux.base.check"
local files = require "gpux.base.files"
local json = require "gpux.base.json"
local lfs = require "lfs"

local STUDY = [[
-- How do warp size and the number of SM partitions change these workloads?
local gpux = require "gpux"

local study = gpux.sweep {
  name = %q,
  -- `gpux archs` lists the presets, and `gpux show v100` their keys. Few SMs are quick to simulate.
  arch = gpux.arch("v100"):with { sms = 4 },
  -- `gpux workloads` lists these, with their parameters.
  workloads = { gpux.workload("spmv"):with { n = 4096 }, gpux.workload("sgemm"):with { n = 64 } },
  vary = {
    ["sm.warp_size"] = { 32, 64 },
    ["sm.partitions"] = { 1, 2, 4 },
  },
}

study:print { "cycles", "simd_efficiency", "bottleneck" }
print(study:plot { x = "sm.partitions", y = "thread_ipc", series = "sm.warp_size", panels = "workload" })
]]

---@param path string
---@return boolean # true also of a folder, and of a link to nothing
local function is_taken(path)
  return lfs.symlinkattributes(path, "mode") ~= nil
end

---@param folder string empty, or ending in a slash
local function set_up_editor(folder)
  local path = folder .. ".luarc.json"
  if not is_taken(path) and not is_taken(path .. "c") then
    local settings = { ["runtime.version"] = "Lua 5.4", ["workspace.library"] = { files.home .. "/lua" } }
    files.write(path, json.indented(settings) .. "\n")
    io.stdout:write(("Wrote %s, which shows gpux's types to an editor.\n"):format(path))
  end
end

---@type gpux.Command
return {
  name = "new",
  summary = "Write a small study to start from.",
  declare = function(parser)
    parser:argument("name", "The study's name. It is written to NAME.lua, unless that exists.")
  end,
  prepare = function(parsed)
    local folder, name = parsed.name:gsub("%.lua$", ""):match "^(.-)([^/]*)$"
    if not name:find "^[%w_][%w_. -]*$" then
      check.fail("a study's name has letters, digits, spaces, '_', '-' and '.', as in my_study; got '%s'", name)
    end
    local path = folder .. name .. ".lua"
    return function()
      if is_taken(path) then
        check.fail("%s exists already; choose another name", path)
      end
      files.make_folder(folder == "" and "." or folder)
      files.write(path, STUDY:format(name))
      set_up_editor(folder)
      local word = path:find "[^%w_./-]" and files.shell_quote(path) or path
      io.stdout:write(("Wrote %s. Run it with: gpux %s\n"):format(path, word))
      io.stdout:write(("There are more studies in %s/experiments.\n"):format(files.home))
    end
  end,
}
