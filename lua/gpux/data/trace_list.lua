-- Which files make up an Accel-Sim trace, and which of its kernels are wanted.
local check = require "gpux.base.check"
local choose = require "gpux.base.choice"
local files = require "gpux.base.files"
local lfs = require "lfs"
local tables = require "gpux.base.tables"
local text = require "gpux.base.text"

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
  return files.open(path)
end

---@param path string
---@return string
local function read_list(path)
  trace_list.open(path):close()
  return text.read(path, MAX_LIST_MIB, "a list of kernels")
end

---@param list string
---@param name string
---@return string
local function path_in(list, name)
  return name:find "^/" and name or (list:match "^.*/" or "") .. name
end

---@param list string
---@param number integer of the line
---@param name string
---@return string
local function find_kernel(list, number, name)
  local path = path_in(list, name)
  local repacked = path:match "^(.*)%.xz$" or path .. ".xz" -- after the list was written
  if files.exists(path) then
    return path
  elseif files.exists(repacked) then
    return repacked
  elseif files.exists(path .. ".gz") then
    check.fail("%s:%d: %s.gz is packed with gzip; unpack it with gunzip, or pack it with xz", list, number, path)
  end
  return check.fail("%s:%d: there is no file %s", list, number, (path:sub(1, 1000):gsub("%c", "?")))
end

---Tracers list commands too, such as `MemcpyHtoD,0x7f00,4096`, and forks add their own.
---@param list string
---@param line string with no space around it
---@return boolean
local function names_kernel(list, line)
  local lower = line:lower()
  if line:find "^#" then
    return false
  elseif lower:find "^kernel" or lower:find "kernel%-%d" or lower:find "%.trace" then
    return true
  end
  return not line:find ",0x" and lfs.attributes(path_in(list, line), "mode") == "file"
end

---The paths of the kernels' files, in order.
---@param located string
---@return string[]
function trace_list.kernels(located)
  if is_kernel_file(located) then
    trace_list.open(located):close()
    return { located }
  end
  local paths, number = {}, 0
  for line in (read_list(located) .. "\n"):gmatch "([^\n]*)\n" do
    number = number + 1
    local start = line:find "%S"
    local name = start and line:match(".*%S", start)
    paths[#paths + 1] = name and names_kernel(located, name) and find_kernel(located, number, name) or nil
  end
  if #paths == 0 then
    check.fail("%s:%d: no line names a kernel's file, such as kernel-1.traceg", located, math.max(number - 1, 1))
  end
  return paths
end

---The post-processor writes a list for each CUDA context, and calls only the first `kernelslist.g`.
---@param located string the list that a folder stands for
function trace_list.check_sole_context(located)
  for _, name in ipairs(files.list(path_in(located, "."))) do
    if name:find "^kernelslist_ctx_.*%.g$" and read_list(path_in(located, name)) ~= read_list(located) then
      check.fail("%s has the kernels of only one CUDA context, and %s has another's; name a list", located, name)
    end
  end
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
