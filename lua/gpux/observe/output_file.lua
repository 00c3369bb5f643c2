-- Checks the path of an output before the run, which may be long, so that a mistake destroys nothing.
local check = require "gpux.base.check"
local core = require "gpux.core"
local file_type = require "gpux.base.file_type"
local files = require "gpux.base.files"
local inputs = require "gpux.reuse.inputs"
local lfs = require "lfs"
local tables = require "gpux.base.tables"

local output_file = {}

---How each kind of output starts.
---@enum (key) gpux.OutputKind
local STARTS = { timeline = '^{"traceEvents":', report = '^{%s*"arch":', recording = "^" .. file_type.RECORDING }

local STREAMS = { "char device", "named pipe", "socket" }

local USERS_ENDINGS = " lua cu cuh ptx c cc cpp h hpp py sh mtx npy csv tsv g trace traceg tracez xz "

---@param path string
---@param start string of its content
---@return string?
local function precious_kind(path, start)
  local ending = path:lower():match "%.(%w+)$"
  return start:find "^#!" and "a program"
    or file_type.name(start)
    or ending and USERS_ENDINGS:find(" " .. ending .. " ", 1, true) and ("a .%s file"):format(ending)
    or nil
end

-- Linux's limit on the links in a path.
local MOST_LINKS = 40

---Where the path leads, though the file itself need not exist yet.
---@param path string
---@return string
function output_file.destination(path)
  for _ = 1, MOST_LINKS do
    local target = lfs.symlinkattributes(path, "mode") == "link" and lfs.symlinkattributes(path, "target")
    if not target then
      break
    end
    path = target:find "^/" and target or (path:match "^.*/" or "") .. target
  end
  local folder = core.real_path(path:match "^.*/" or ".")
  return folder and folder .. "/" .. path:match "[^/]*$" or path
end

---Whether the path stands for a descriptor that is open already, and so is written on and not replaced.
---@param path string
---@return boolean
function output_file.is_descriptor(path)
  return path:find "^/dev/std%l+$" ~= nil or path:find "^/dev/fd/" ~= nil or path:find "^/proc/%w+/fd/" ~= nil
end

---@param a string
---@param b string
---@param what string that names both
function output_file.keep_apart(a, b, what)
  if files.same(a, b) or output_file.destination(a) == output_file.destination(b) then
    check.fail("%s are the same file, %s, and one would replace the other; give each its own", what, a)
  end
end

---Refuses a missing folder, and to replace an input, source code, data, a program or redirected output.
---@param path string
---@param kind gpux.OutputKind an earlier one may always be replaced
---@param words? string[] that may name files which the run reads
function output_file.check(path, kind, words)
  files.refuse_zero_byte("a path", path)
  local mode = lfs.attributes(path, "mode")
  if path == "" or mode and mode ~= "file" and not (kind == "report" and tables.find(STREAMS, mode)) then
    check.fail("cannot write to '%s', which is no ordinary file", path)
  elseif lfs.attributes(path:match "^.*/" or ".", "mode") ~= "directory" then
    check.fail("cannot write %s: there is no such folder", path)
  end
  local _ <close> = inputs.quiet() -- an earlier output is no input of a sweep's point
  if mode == "file" and not (kind == "report" and output_file.is_descriptor(path)) then
    output_file.keep_apart(path, "/dev/stdout", ("the %s and standard output"):format(kind))
    output_file.keep_apart(path, "/dev/stderr", ("the %s and standard error"):format(kind))
  end
  local start = files.peek(path, 32)
  if not start or start:find(STARTS[kind]) then
    return
  end
  local is_input = tables.any(words or {}, function(input)
    return files.same(path, input)
  end)
  local what = is_input and "an input of this command" or precious_kind(path, start)
  if what then
    check.fail("the %s would replace %s, which is %s; give it another name", kind, path, what)
  end
end

---The words of a command line that may name its inputs.
---@param parsed table
---@return string[]
function output_file.inputs_of(parsed)
  local words = tables.join({ parsed.arch, parsed.workload }, parsed.program)
  for _, word in ipairs(tables.join(parsed.settings, parsed.program)) do
    words[#words + 1] = word:match "=(.*)"
  end
  return words
end

return output_file
