-- `gpux verify DIR`: runs a study's script again, reusing nothing, and names what differs.
local check = require "gpux.base.check"
local files = require "gpux.base.files"
local format = require "gpux.base.format"
local lfs = require "lfs"
local options = require "gpux.base.options"
local tables = require "gpux.base.tables"
local text = require "gpux.base.text"

local MOST_SHOWN = 20

---@param heading string
---@param lines string[]
local function print_some(heading, lines)
  if #lines > 0 then
    local more = #lines > MOST_SHOWN and { ("and %d more"):format(#lines - MOST_SHOWN) } or {}
    local shown = tables.join({ heading }, table.move(lines, 1, math.min(#lines, MOST_SHOWN), 1, {}), more)
    io.stdout:write(format.message(table.concat(shown, "\n  ")), "\n")
  end
end

---Goes to the folder that the script ran in, wherever the project is now.
---@param folder string the study's
---@param stored table the manifest's `script`
---@return string path
---@return string text
local function find_script(folder, stored)
  local original, path = files.normalised(folder .. "/" .. stored.folder), stored.relative or stored.path
  for _, place in ipairs { original, "." } do
    if files.exists(place .. "/" .. path) and lfs.chdir(place) then
      return files.same(path, stored.path) and stored.path or path, files.read(path)
    end
  end
  lfs.chdir(original)
  if files.exists(stored.path) then
    return stored.path, files.read(stored.path)
  end
  io.stdout:write(("%s is gone, so the manifest's copy of it runs.\n"):format(stored.path))
  return stored.path, stored.text
end

---@param folder string
---@param manifest table
---@param study gpux.Study of the new run
---@param content gpux.Content likewise
---@return boolean is_same
local function compare(folder, manifest, study, content)
  local differences, path = require "gpux.study.differences", folder .. "/results.csv"
  local found, new_columns = differences.of_results(text.read(path), text.decode(content.csv, path), manifest.axes)
  if not require("gpux.study.stored").rows(folder, manifest) then
    table.insert(found, 1, "results.lua is missing, or not the one that manifest.json describes")
  end
  print_some(
    "Changed since the study was made:",
    tables.join(differences.of_manifests(manifest, content.manifest), new_columns)
  )
  print_some(("%s: NOT reproduced. The differences:"):format(manifest.name), found)
  local ran = tables.where(study.rows, "status", "ok")
  if #found == 0 and #ran == 0 then
    print(("%s: NOT reproduced. None of its points runs, so there is no result to compare."):format(manifest.name))
  elseif #found == 0 then
    io.stdout:write(
      ("%s: reproduced; all %d points give the same results.\n"):format(manifest.name, content.manifest.points)
    )
  end
  return #found == 0 and #ran > 0
end

---@param folder string an absolute path
---@param manifest table
local function verify(folder, manifest)
  local stored, met = manifest.script, 0
  local path, code = find_script(folder, stored)
  -- Sweeps that come before it are taken from their stores, and nothing is written.
  options.out, options.fresh, options.is_replay = files.way_between(".", folder .. "/.."), manifest.name, true
  function options.on_study(study, content)
    met = met + (study.name == manifest.name and 1 or 0)
    if met == (stored.occurrence or 1) then
      os.exit(compare(folder, manifest, study, content), true)
    end
  end
  require("gpux.cli.script").run { path = path, text = code, arguments = manifest.arguments }
  check.fail("%s no longer makes a study named '%s'", stored.path, manifest.name)
end

---@type gpux.Command
return {
  name = "verify",
  summary = "Run a finished study's script again, and name any difference.",
  declare = function(parser)
    parser:argument("folder", "The study's folder, as in results/warps.")
  end,
  prepare = function(parsed)
    local folder = require("gpux.study.load").folder(parsed.folder) -- not at the top, as every command loads this file
    return function()
      local manifest = files.exists(folder .. "/manifest.json") and require("gpux.study.stored").manifest(folder) or {}
      local stored = manifest.script or {}
      if not (stored.path and stored.folder and stored.text and manifest.arguments) then
        check.fail("%s has no manifest.json that names its script; run that script again to make one", folder)
      end
      verify(files.absolute(folder), manifest)
    end
  end,
}
