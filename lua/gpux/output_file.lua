-- Checks the path of an output before the run, which may be long, so that a slip destroys nothing.
local check = require "gpux.check"
local files = require "gpux.files"
local lfs = require "lfs"
local recording = require "gpux.exec.recording"
local tables = require "gpux.tables"

local output_file = {}

---How each kind of output starts.
---@enum (key) gpux.OutputKind
local STARTS = { timeline = '^{"traceEvents":', report = '^{%s*"arch":', recording = "^" .. recording.SIGNATURE }

local USERS_ENDINGS = " lua cu cuh ptx c cc cpp h hpp py sh mtx npy csv tsv g trace traceg tracez xz "

---@param path string
---@return string? # nil if it is empty
local function start_of(path)
  local _ <close> = require("gpux.reuse.inputs").quiet() -- an earlier output is no input of a sweep's point
  local file <close> = io.open(path, "rb")
  return file and file:read(32)
end

---@param path string
---@param start string of its content
---@return string?
local function precious_kind(path, start)
  local ending = path:lower():match "%.(%w+)$"
  return (start:find "^\x7FELF" or start:find "^#!") and "a program"
    or start:find(STARTS.recording) and "a recording"
    or ending and USERS_ENDINGS:find(" " .. ending .. " ", 1, true) and ("a .%s file"):format(ending)
    or nil
end

---Refuses a missing folder, and to replace an input, source code, data or a program.
---@param path string
---@param kind gpux.OutputKind an earlier one may always be replaced
---@param inputs? string[] words that may name files which the run reads
function output_file.check(path, kind, inputs)
  if lfs.attributes(path:match "^.*/" or ".", "mode") ~= "directory" then
    check.fail("cannot write %s: there is no such folder", path)
  end
  local start = lfs.attributes(path, "mode") == "file" and start_of(path)
  if not start or start:find(STARTS[kind]) then
    return
  end
  local same = tables.keep(inputs or {}, function(input)
    return files.same(path, input)
  end)
  local what = same[1] and "an input of this command" or precious_kind(path, start)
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
