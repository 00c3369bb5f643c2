-- Files and folders.
local check = require "gpux.base.check"
local core = require "gpux.core"
local defer = require "gpux.base.defer"
local format = require "gpux.base.format"
local lfs = require "lfs"

local files = {}

---The library's own folder.
files.library = debug.getinfo(1, "S").source:match "^@(.*)/base/"

---The folder that holds lua/ and archs/.
files.home = files.library:match "^(.*)/lua/gpux$" or files.library .. "/../.."

local SHIPPED = { lua = true, archs = true }

---A name for a file of gpux's lua/ or archs/ that is the same wherever gpux is installed.
---@param path string
---@return string? # as in "gpux:archs/t4.lua"; nil for any other file
function files.shipped_name(path)
  local rest = path:sub(1, #files.home + 1) == files.home .. "/" and path:sub(#files.home + 2) or ""
  return SHIPPED[rest:match "^[^/]*"] and "gpux:" .. rest or nil
end

---@param name string a path, or a name from files.shipped_name
---@return string
function files.path_of_name(name)
  local rest = name:match "^gpux:(.*)" or ""
  return SHIPPED[rest:match "^[^/]*"] and files.home .. "/" .. rest or name
end

---The system would stop reading at a zero byte, and so act on another name.
---@param what string
---@param text string
function files.refuse_zero_byte(what, text)
  if text:find("\0", 1, true) then
    check.fail("%s cannot hold a zero byte, as %s does", what, format.printable(text))
  end
end

---@param path string
---@return boolean
function files.exists(path)
  local mode = not path:find("\0", 1, true) and lfs.attributes(path, "mode") or nil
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
---@return file*
function files.open(path)
  files.refuse_zero_byte("a path", path)
  local file, problem = io.open(path, "rb")
  return file or check.fail("cannot read %s", problem)
end

---@param path string
---@param most_mib? integer
---@param what? string that has this limit, such as "a PTX file"
---@param check_piece? fun(piece: string, path: string) which may refuse the file before all of it is read
---@return string
function files.read(path, most_mib, what, check_piece)
  local file <close> = files.open(path)
  -- Piece by piece, as a pipe or a device has no size to ask for. Freeing a larger buffer would make
  -- glibc stop mapping a chip's tables afresh, and clear them instead.
  local pieces_a_mib = 16
  local pieces = {}
  repeat
    local piece, reason = file:read((1 << 20) // pieces_a_mib)
    if reason then
      check.fail("cannot read %s: %s", path, reason)
    elseif piece and #pieces / pieces_a_mib == most_mib then
      check.fail("%s: %s can have at most %d MiB", path, what or "the file", most_mib)
    elseif piece and check_piece then
      check_piece(piece, path)
    end
    pieces[#pieces + 1] = piece
  until not piece
  return table.concat(pieces)
end

---A plain file's first bytes, or all of them. Nil for anything else, as opening a pipe would wait for its writer.
---@param path string
---@param count? integer
---@return string?
function files.peek(path, count)
  local file <close> = lfs.attributes(path, "mode") == "file" and io.open(path, "rb") or nil
  return file and file:read(count or "a")
end

local PARTIAL = "^%.%x+%.partial$"

---A file that is to replace the path. It has no name until `files.commit`, so a run that is killed leaves nothing.
---@param path string
---@return file*
function files.draft(path)
  files.refuse_zero_byte("a path", path)
  local file, problem = core.unnamed_file(path:match "^.*/" or ".")
  return file or check.fail("cannot write %s: %s", path, problem)
end

---Names the drafts beside their paths and then renames them all, so that a failure leaves the old files
---whole and no reader sees half of one.
---@param drafts [string, file*][] each path and its draft
function files.commit(drafts)
  local _ <close> = core.hold_signals()
  local partials = {}
  local function stop_on(path, problem)
    for _, partial in ipairs(problem and partials or {}) do
      os.remove(partial)
    end
    return problem and check.fail("cannot write %s: %s", path, problem)
  end
  for i, draft in ipairs(drafts) do
    partials[i] = ("%s.%s.partial"):format(draft[1]:match "^.*/" or "", core.unique())
    stop_on(draft[1], (select(2, core.name_file(draft[2], partials[i]))))
  end
  for i, draft in ipairs(drafts) do
    stop_on(draft[1], select(2, os.rename(partials[i], draft[1])))
  end
end

---Writes all of the files, or none.
---@param contents [string, string][] each path and its text
function files.write_all(contents)
  local drafts = {}
  local _ <close> = defer(function()
    for _, draft in ipairs(drafts) do
      draft[2]:close()
    end
  end)
  for i, content in ipairs(contents) do
    drafts[i] = { content[1], files.draft(content[1]) }
    local is_written, problem = drafts[i][2]:write(content[2])
    if not is_written then
      check.fail("cannot write %s: %s", content[1], problem)
    end
  end
  files.commit(drafts)
end

---@param path string
---@param text string
function files.write(path, text)
  files.write_all { { path, text } }
end

---A folder's entries, sorted; none if it cannot be read.
---@param folder string
---@return string[]
function files.list(folder)
  local names, is_open, entries, state = {}, pcall(lfs.dir, folder)
  for name in is_open and entries or function() end, state do
    names[#names + 1] = name ~= "." and name ~= ".." and name or nil
  end
  table.sort(names)
  return names
end

---Whether the file has been left alone for so long that no other run can be busy with it.
---@param path string
---@return boolean
function files.is_abandoned(path)
  return os.time() - (lfs.attributes(path, "modification") or math.huge) > 3600
end

---Removes what SIGKILL or a crash of the host left in the middle of `files.commit`.
---@param folder string
function files.remove_partials(folder)
  for _, name in ipairs(files.list(folder)) do
    if name:find(PARTIAL) and files.is_abandoned(folder .. "/" .. name) then
      os.remove(folder .. "/" .. name)
    end
  end
end

---@param a string
---@param b string
---@return boolean
function files.same(a, b)
  local first, second = lfs.attributes(a), lfs.attributes(b)
  return first ~= nil and second ~= nil and first.dev == second.dev and first.ino == second.ino
end

---@param path string
---@return string
function files.absolute(path)
  return path:find "^/" and path or lfs.currentdir() .. "/" .. path
end

-- Linux's. A longer one fails before any of its folders is made.
local LONGEST_PATH = 4096

---@param path string
function files.make_folder(path)
  files.refuse_zero_byte("a path", path)
  if lfs.attributes(path, "mode") == "directory" then
    return
  end
  local parent = #path <= LONGEST_PATH and path:match "^(.*[^/])/+[^/]+/*$"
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
  for _, entry in ipairs(files.list(folder)) do
    names[#names + 1] = entry:match "^([^.]+)%.lua$"
  end
  return names
end

---The folders on the way to a path, with `..` taken by its spelling and not through links.
---@param path string
---@return string[]
local function steps(path)
  local names = {}
  for name in files.absolute(path):gmatch "[^/]+" do
    names[#names + (name == ".." and 0 or 1)] = name ~= "." and name ~= ".." and name or nil
  end
  return names
end

---@param path string
---@return string
function files.normalised(path)
  return "/" .. table.concat(steps(path), "/")
end

---The way from a folder to a path.
---@param from string
---@param to string
---@return string
function files.way_between(from, to)
  local up, down, shared = steps(from), steps(to), 0
  while up[shared + 1] and up[shared + 1] == down[shared + 1] do
    shared = shared + 1
  end
  local way = ("../"):rep(#up - shared) .. table.concat(down, "/", shared + 1)
  return way ~= "" and way:gsub("/$", "") or "."
end

---Waits to lock one byte of a file. Where the file system has no locks, it returns without one.
---@param file file*
---@param byte integer
function files.wait_for_lock(file, byte)
  while true do
    local _, problem = lfs.lock(file, "w", byte, 1)
    if not tostring(problem):find "temporarily" then
      return
    end
    core.sleep(0.01)
  end
end

---@param text string
---@return string
function files.shell_quote(text)
  files.refuse_zero_byte("a program's argument", text)
  return "'" .. text:gsub("'", [['\'']]) .. "'"
end

---Runs a shell command with no input.
---@param command string
---@return integer status
---@return string output with its errors
function files.shell(command)
  local pipe = io.popen(("{ %s; } 2>&1 </dev/null"):format(command)) or check.fail("cannot run %s", command)
  local output = pipe:read "a"
  return select(3, pipe:close()), output
end

return files
