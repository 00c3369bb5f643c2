-- The arguments of gpux.cuda, checked and reduced to plain data.
local check = require "gpux.base.check"
local data_file = require "gpux.data.file"
local file_type = require "gpux.base.file_type"
local files = require "gpux.base.files"
local format = require "gpux.base.format"
local lfs = require "lfs"
local script = require "gpux.base.options"
local tables = require "gpux.base.tables"
local text = require "gpux.base.text"

---@class gpux.CudaOptions
---@field target string|integer|nil "compute_75" unless given; "sm_80" and 80 serve too
---@field defines table<string, string|number|boolean>?
---@field includes string|string[]|nil folders
---@field flags string|string[]|nil more options for nvcc
---@field debug boolean? as -G
---@field line_info boolean? as -lineinfo
---@field fast_math boolean? as --use_fast_math
---@field nvcc string? the compiler's path

---@class gpux.CudaText: gpux.CudaOptions
---@field text string
---@field name string? for messages

local FIELDS = { "target", "defines", "includes", "flags", "debug", "line_info", "fast_math", "nvcc" }
local SWITCHES = { debug = "--device-debug", line_info = "--generate-line-info", fast_math = "--use_fast_math" }

---@param target any
---@return string
local function target_flag(target)
  local spelt = tostring(math.type(target) and math.tointeger(target) or target)
  local number = spelt:gsub("^compute_", ""):gsub("^sm_", ""):match "^%d%d%d?[af]?$"
  return "--gpu-architecture=compute_" .. (number or check.wrong("gpux.cuda: target", target, 'one like "compute_80"'))
end

---@param options gpux.CudaOptions
---@return string[]
local function flags_of(options)
  local flags = { target_flag(options.target or 75) }
  for _, name in ipairs(tables.sorted_keys(SWITCHES)) do
    flags[#flags + 1] = check.type("gpux.cuda: " .. name, options[name] or false, "boolean") and SWITCHES[name] or nil
  end
  for _, words in ipairs(tables.listed(options.flags)) do
    for flag in check.type("gpux.cuda: flags", words, "string"):gmatch "%S+" do
      if flag:find "[^%w_.,:=+/@%%-]" then
        check.fail("gpux.cuda: nvcc would pass the flag %s through a shell; use `defines` or `includes` for it", flag)
      elseif flag:find "^%-arch" or flag:find "^%-gencode" or flag:find "^%-%-gpu%-architecture" then
        check.fail('gpux.cuda: instead of the flag %s, write target = "compute_80" or the like', flag)
      end
      flags[#flags + 1] = flag
    end
  end
  return flags
end

---@param name string
---@param value any
---@return string
local function macro_text(name, value)
  if type(value) == "boolean" then
    return "1"
  elseif type(value) == "number" and math.abs(value) < math.huge then
    return tostring(math.tointeger(value) or format.exact(value))
  elseif type(value) ~= "string" or value:find "[\r\n\0]" then
    check.wrong("gpux.cuda: defines." .. name, value, "a finite number, a boolean or one line of text")
  end
  return value
end

---@param defines any
---@return string[]
local function macro_options(defines)
  local words = {}
  for _, name in ipairs(tables.sorted_keys(check.type("gpux.cuda: defines", defines, "table"))) do
    if type(name) ~= "string" or not name:gsub("%([%w_,. ]*%)$", ""):find "^[%a_][%w_]*$" then
      check.wrong("gpux.cuda: a key of defines", name, "a macro's name, as in { TILE = 16 }")
    end
    words[#words + 1] = defines[name] and ("-D%s=%s"):format(name, macro_text(name, defines[name])) or nil
  end
  return words
end

---The compiler reads a folder that starts with @ as a file of options, and one with = as under its root.
---@param path string
---@return string
local function plain_folder(path)
  return path:find "^/" and path or "./" .. path
end

---@param what string
---@param path any
---@return string
local function checked_path(what, path)
  files.refuse_zero_byte(what .. ": a path", check.type(what, path, "string"))
  return path
end

---@param folder any
---@return string
local function include_option(folder)
  checked_path("gpux.cuda: includes", folder)
  for _, path in ipairs { folder, not folder:find "^/" and script.script_folder() .. "/" .. folder or nil } do
    if lfs.attributes(path, "mode") == "directory" then
      return "-I" .. plain_folder(path)
    end
  end
  return check.fail("gpux.cuda: includes: there is no folder %s", folder)
end

---@param path any
---@return string
local function source_path(path)
  if checked_path("gpux.cuda", path):find "[\n{]" and not files.find(path) then
    check.fail "gpux.cuda takes a path; pass the code itself as gpux.cuda { text = ... }"
  end
  path = files.find(path) or path
  if files.read(path):sub(1, 4) == file_type.ELF then
    check.fail("%s is compiled already; load a cubin with gpux.ptx, and run a program with gpux exec", path)
  end
  return path
end

---@param source string|gpux.File|gpux.CudaText
---@param options gpux.CudaOptions?
---@return gpux.CudaRequest
return function(source, options)
  local request = {}
  options = options == nil and {} or options
  check.fields("gpux.cuda", options, FIELDS)
  source = data_file.path_of(source) or source
  if type(source) == "table" then
    check.fields("gpux.cuda", source, tables.join({ "text", "name" }, FIELDS))
    request.file = check.type("gpux.cuda: name", source.name or "text.cu", "string"):gsub("%c", " ")
    request.text = text.decode(check.type("gpux.cuda: text", source.text, "string"), request.file)
    options = tables.merge(source, options)
  else
    request.file = source_path(source)
  end
  ---@cast options gpux.CudaOptions
  request.flags = flags_of(options)
  request.nvcc = options.nvcc ~= nil and checked_path("gpux.cuda: nvcc", options.nvcc) or nil
  request.preprocessor = tables.join(
    macro_options(options.defines or {}),
    request.text and { "-iquote", ".", "-iquote", plain_folder(script.script_folder()) } or {},
    tables.map(tables.listed(options.includes), include_option)
  )
  return request
end
