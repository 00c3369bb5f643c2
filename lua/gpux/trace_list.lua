-- Which files make up an Accel-Sim trace, and which of its kernels are wanted.
local check = require "gpux.check"
local choose = require "gpux.choice"
local files = require "gpux.files"
local lfs = require "lfs"
local tables = require "gpux.tables"

local trace_list = {}

local MAX_LIST_MIB = 64

---@param path string
---@return boolean
local function is_kernel_file(path)
  return path:lower():gsub("%.xz$", ""):find "%.trace[gz]?$" ~= nil
end

---The list or the kernel's file that a path stands for, if it looks like a trace.
---@param path string
---@return string?
function trace_list.locate(path)
  if is_kernel_file(path) or path:find "%.[gG]$" or path:match "[^/]*$" == "kernelslist" then
    return files.find(path) or path
  end
  local folder = path:gsub("/+$", "")
  return files.find(folder .. "/kernelslist.g") or files.find(folder .. "/traces/kernelslist.g")
end

---A kernel's file goes by its own name, and a list by its folder's. The tracer calls that `traces`.
---@param located string
---@return string
function trace_list.name_of(located)
  if is_kernel_file(located) then
    return (located:match("[^/]*$"):gsub("%.[xX][zZ]$", ""):gsub("%.%a+$", ""))
  end
  return files.normalised(located):gsub("/[^/]*$", ""):gsub("/traces$", ""):match "[^/]+$" or "trace"
end

---Only a plain file, since a pipe or a device may never end.
---@param path string
---@return file*
function trace_list.open(path)
  if (lfs.attributes(path, "mode") or "file") ~= "file" then
    check.fail("cannot read %s: a trace must be a plain file", path)
  end
  local file, problem = io.open(path, "rb")
  return file or check.fail("cannot read %s", problem)
end

---@param path string
---@return string
local function read_list(path)
  trace_list.open(path):close()
  local text = files.read(path, MAX_LIST_MIB, "a list of kernels")
  if text:find("\0", 1, true) then
    check.fail("%s:1: the file holds zero bytes; a list of kernels is ASCII or UTF-8 text", path)
  end
  return (text:gsub("^\u{FEFF}", ""):gsub("\r\n?", "\n"))
end

---@param list string
---@param number integer of the line
---@param name string
---@return string
local function find_kernel(list, number, name)
  local path = (list:match "^.*/" or "") .. name
  if files.exists(path) then
    return path
  elseif files.exists(path .. ".xz") then -- compressed after the list was written
    return path .. ".xz"
  elseif files.exists(path .. ".gz") then
    check.fail("%s:%d: %s.gz is packed with gzip; unpack it with gunzip, or pack it with xz", list, number, path)
  end
  return check.fail("%s:%d: there is no file %s", list, number, (path:sub(1, 1000):gsub("%c", "?")))
end

---The paths of the kernels' files, in order. The list's other lines, such as copies, do nothing.
---@param located string
---@return string[]
function trace_list.kernels(located)
  if is_kernel_file(located) then
    trace_list.open(located):close()
    return { located }
  end
  local paths, number, stray = {}, 0, nil
  for line in (read_list(located) .. "\n"):gmatch "([^\n]*)\n" do
    number = number + 1
    local start = line:match "^%s*()kernel"
    paths[#paths + 1] = start and find_kernel(located, number, line:match(".*%S", start))
    stray = stray or not start and not line:find "^%s*#" and line:find "/kernel[^/]*%.trace" and number
  end
  local advice = "%s:%d: a kernel's file must be beside the list, and be named without a folder"
  if stray and #paths == 0 then
    check.fail(advice, located, stray)
  elseif stray then
    check.warn(advice:format(located, stray) .. ", so this line is skipped")
  elseif #paths == 0 then
    check.fail("%s:%d: no line names a kernel's file, such as kernel-1.traceg", located, math.max(number - 1, 1))
  end
  return paths
end

---@param paths string[]
---@param choice any "all", or places in the list as in 3, "1,4-6", "2-" or { 1, 3 }
---@return string[] # in the list's order
function trace_list.choose(paths, choice)
  local is_chosen = choose("the trace's parameter kernels", choice, #paths, nil, true)
  return tables.map(tables.sorted_keys(is_chosen), function(number)
    return paths[number]
  end)
end

return trace_list
