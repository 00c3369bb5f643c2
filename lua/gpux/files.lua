-- Files and folders.
local check = require "gpux.check"
local lfs = require "lfs"

local files = {}

---The library's own folder.
files.library = debug.getinfo(1, "S").source:match "^@(.*)/[^/]*$"

---The folder that holds lua/ and archs/.
files.home = files.library:match "^(.*)/lua/gpux$" or files.library .. "/../.."

---@param path string
---@return boolean
function files.exists(path)
  local mode = lfs.attributes(path, "mode")
  return mode ~= nil and mode ~= "directory"
end

---A relative path is tried from the current folder, then from that of each calling script.
---@param path string
---@return string?
function files.find(path)
  if files.exists(path) then
    return path
  end
  for level = 2, math.maxinteger do
    local frame = debug.getinfo(level, "S")
    if not frame or path:find "^/" then
      break
    end
    local folder = frame.source:match "^@(.*/)"
    if folder and folder:sub(1, #files.library) ~= files.library and files.exists(folder .. path) then
      return folder .. path
    end
  end
  return nil
end

---@param path string
---@return string
function files.read(path)
  local file <close>, problem = io.open(path, "rb")
  if not file then
    return check.fail("cannot read %s", problem)
  end
  local text, reason = file:read "a"
  return text or check.fail("cannot read %s: %s", path, reason)
end

---Runs a Lua file that returns a table, and makes something of that.
---@generic T
---@param path string
---@param what string such as "an arch"
---@param make fun(returned: table): T
---@return T
function files.load(path, what, make)
  local chunk, problem = loadfile(path, "t")
  if not chunk then
    check.fail("%s", problem)
  end
  local loaded, made = pcall(function()
    local returned = assert(chunk)()
    if type(returned) ~= "table" then
      check.fail("%s must return %s, and returned %s", path, what, check.describe(returned))
    end
    return make(returned)
  end)
  if not loaded then
    -- `return gpux.arch { ... }` is a tail call, which leaves no trace of the file.
    error(type(made) == "string" and not made:find(path, 1, true) and ("%s (in %s)"):format(made, path) or made, 0)
  end
  return made
end

---Writes beside the file and renames, so that a failure leaves the old one whole.
---@param path string
---@param text string
function files.write(path, text)
  local partial = path .. ".partial"
  local file, problem = io.open(partial, "wb")
  if not file then
    check.fail("cannot write %s", problem)
    return
  end
  local written, write_problem = file:write(text)
  local closed, close_problem = file:close()
  problem = write_problem or close_problem
  if written and closed then
    problem = select(2, os.rename(partial, path))
  end
  if problem then
    os.remove(partial)
    check.fail("cannot write %s: %s", path, problem)
  end
end

---@param path string
function files.make_folder(path)
  if lfs.attributes(path, "mode") == "directory" then
    return
  end
  local parent = path:match "^(.*[^/])/+[^/]+/*$"
  if parent then
    files.make_folder(parent)
  end
  local made, problem = lfs.mkdir(path)
  if not made and lfs.attributes(path, "mode") ~= "directory" then
    check.fail("cannot make the folder %s: %s", path, problem)
  end
end

---The names of a folder's Lua files, sorted, without their ending.
---@param folder string
---@return string[]
function files.lua_names(folder)
  local names = {}
  for entry in lfs.dir(folder) do
    names[#names + 1] = entry:match "^([^.]+)%.lua$"
  end
  table.sort(names)
  return names
end

---@param text string
---@return string
function files.shell_quote(text)
  return "'" .. text:gsub("'", [['\'']]) .. "'"
end

return files
